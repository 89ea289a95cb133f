#include "registry/plugin_info.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/limits.hpp"
#include "registry/options.hpp"

namespace crs::host {
namespace {

unsigned count_at(const json::value& value, const char* name) {
  return static_cast<unsigned>(integer_at(value, name));
}

std::string name_at(const json::value& value, const char* field, const char* what) {
  std::string name = text_at(value, field);
  if (!is_plain_name(name))
    throw Error(
        fmt::format("{} is '{}', but must be lower-case letters, digits and dashes", what, name));
  return name;
}

void check_type_id(const std::string& type, const std::string& step) {
  if (!is_type_id(type))
    throw Error(fmt::format("step '{}' names the type '{}'; an id has a version, as in note/1",
                            step, type));
}

InputInfo input_from(const json::value& description, const StepInfo& step) {
  InputInfo input{text_at(description, "type"), count_at(description, "mode"),
                  std::clamp<size_t>(count_at(description, "batch"), 1, limits::kBatch),
                  flag_at(description, "optional")};
  if (!input.is_any()) check_type_id(input.type, step.name);
  if (input.mode > CRS_EARLIER || (input.is_any() && input.mode == CRS_EARLIER))
    throw Error(fmt::format("step '{}' consumes {} in a mode that this crs does not have",
                            step.name, input.type));
  if (step.input(input.type))
    throw Error(fmt::format("step '{}' consumes {} twice", step.name, input.type));
  return input;
}

StepInfo step_from(const json::value& description) {
  StepInfo step;
  step.name = name_at(description, "name", "a step's name");
  step.description = text_at(description, "description");
  if (!flag_at(description, "runs"))
    throw Error(fmt::format("step '{}' has no run callback", step.name));
  for (const json::value& input : array_at(description, "consumes"))
    step.consumes.push_back(input_from(input, step));
  step.produces = texts_at(description, "produces");
  for (const std::string& type : step.produces) check_type_id(type, step.name);
  step.flags = count_at(description, "flags");
  step.cores = std::max(1U, count_at(description, "cores"));
  step.max_cores = std::max(step.cores, count_at(description, "max_cores"));
  step.memory_mb = count_at(description, "memory_mb");
  step.timeout_seconds = count_at(description, "timeout_seconds");
  step.prepares = flag_at(description, "prepares");
  return step;
}

json::value document_at(const json::value& description, const char* field, const char* what) {
  return member(description, field).is_null() ? json::value()
                                              : parse_json(text_at(description, field), what);
}

}  // namespace

const char* InputInfo::mode_name() const {
  return mode == CRS_EACH ? "each" : mode == CRS_ALL ? "all" : "earlier";
}

bool StepInfo::makes(std::string_view type) const {
  return std::ranges::find(produces, type) != produces.end();
}

const InputInfo* StepInfo::input(std::string_view type) const {
  const auto found = std::ranges::find(consumes, type, &InputInfo::type);
  return found == consumes.end() ? nullptr : &*found;
}

json::object StepInfo::to_json() const {
  json::array inputs;
  for (const InputInfo& input : consumes)
    inputs.push_back(
        {{"type", input.type}, {"mode", input.mode_name()}, {"optional", input.optional}});
  return {{"name", name},       {"description", description},
          {"consumes", inputs}, {"produces", json_array(produces)},
          {"cores", cores},     {"memory_mb", memory_mb}};
}

PluginInfo::PluginInfo(fs::path its_file, const json::value& described)
    : file(std::move(its_file)),
      digest(text_at(described, "digest")),
      abi(text_at(described, "abi")),
      name(name_at(described, "name", "its name")),
      version(text_at(described, "version")),
      role(member(described, "role").is_null() ? "" : name_at(described, "role", "its role")),
      description(text_at(described, "description")),
      options(document_at(described, "options", "its options schema")),
      environment(texts_at(described, "environment")) {
  if (version.empty()) throw Error("it has no version");
  for (const json::value& type : array_at(described, "types"))
    types.emplace_back(document_at(type, "descriptor", "a type's descriptor"),
                       document_at(type, "schema", "a type's schema"));
  for (const json::value& entry : array_at(described, "steps")) {
    StepInfo next = step_from(entry);
    if (std::ranges::count(steps, next.name, &StepInfo::name))
      throw Error(fmt::format("it has two steps named '{}'", next.name));
    steps.push_back(std::move(next));
  }
  check_options_schema(options);
  for (const auto& option : object_at(options, "properties"))
    for (const std::string& reader : texts_at(option.value(), "x-steps")) step(reader);
}

const StepInfo& PluginInfo::step(std::string_view step_name) const {
  const auto found = std::ranges::find(steps, step_name, &StepInfo::name);
  if (found == steps.end())
    throw Error(fmt::format("plugin '{}' has no step '{}'", name, step_name));
  return *found;
}

json::object PluginInfo::to_json() const {
  json::array type_ids;
  for (const TypeInfo& type : types) type_ids.emplace_back(type.id);
  json::array step_list;
  for (const StepInfo& entry : steps) step_list.push_back(entry.to_json());
  return {{"name", name},      {"version", version},
          {"role", role},      {"description", description},
          {"abi", abi},        {"file", file.string()},
          {"digest", digest},  {"options", object_at(options, "properties")},
          {"types", type_ids}, {"steps", step_list}};
}

}  // namespace crs::host
