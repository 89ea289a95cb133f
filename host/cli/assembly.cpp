#include "cli/assembly.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

namespace crs::host {
namespace {

std::vector<std::string> both(std::vector<std::string> first,
                              const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string before_equals(const std::string& text) { return text.substr(0, text.find('=')); }
std::string after_equals(const std::string& text) { return text.substr(text.find('=') + 1); }

Choices choices_from(const Arguments& arguments, const json::value& inherited) {
  std::vector<std::string> kept = texts_at(inherited, "use");
  std::erase_if(kept, [&](const std::string& old) {
    return std::ranges::count(arguments.texts("use"), before_equals(old), before_equals);
  });
  return {both(kept, arguments.texts("use")),
          both(texts_at(inherited, "with"), arguments.texts("with")), arguments.texts("set"),
          texts_at(inherited, "set")};
}

/// Only what is typed now can add a place to load code from; a results folder cannot.
std::vector<std::string> plugin_places(const Arguments& arguments) {
  std::vector<std::string> places;
  for (const std::string& choice : both(arguments.texts("use"), arguments.texts("with")))
    if (names_a_file(after_equals(choice))) places.push_back(after_equals(choice));
  return both(places, arguments.texts("plugin-path"));
}

std::vector<GivenInput> inputs_from(const Arguments& arguments, const Types& types) {
  std::vector<GivenInput> inputs;
  for (const std::string& text : arguments.texts("input")) {
    const auto [name, path] = split_assignment(text, "--input TYPE=PATH");
    const size_t colon = name.rfind(':');
    inputs.push_back({colon == std::string::npos ? "" : name.substr(0, colon),
                      resolve_type(types, name.substr(colon + 1)), path});
  }
  return inputs;
}

std::set<std::string> types_of(const std::vector<GivenInput>& inputs,
                               const json::value& inherited) {
  std::set<std::string> types;
  for (const GivenInput& input : inputs) types.insert(input.type);
  for (const auto& target : object_at(inherited, "given"))
    for (const auto& rows : target.value().as_object()) types.emplace(rows.key());
  return types;
}

}  // namespace

Assembly::Assembly(const Arguments& arguments, const json::value& inherited)
    : pipeline_name(arguments.text("pipeline", text_at(inherited, "pipeline"))),
      choices(choices_from(arguments, inherited)),
      pipeline(load_pipeline(pipeline_name)),
      registry(plugin_places(arguments)),
      selection(select_plugins(registry, pipeline, choices)),
      inputs(inputs_from(arguments, registry.types())),
      given_types(types_of(inputs, inherited)),
      graph(wire(registry, pipeline, selection, given_types)) {
  for (const std::string& name : selection.lost)
    graph.dropped.push_back({name, "the plugin crashed while loading"});
}

void Assembly::check_inputs() const {
  for (const GivenInput& input : inputs) {
    if (!fs::exists(input.path))
      throw Error(fmt::format("the --input {} does not exist. Give a file or a folder.",
                              input.path.string()));
    if (input.type == kTargetType) throw Error("a target is no --input: name it after `crs run`.");
    if (!graph.consumes(input.type) && selection.lost.empty())
      throw Error(fmt::format(
          "no step of the {} pipeline consumes {}. `crs graph` shows what each step takes.",
          pipeline.name, input.type));
  }
  const auto supplied = [&](const std::string& name) {
    const std::string type = resolve_type(registry.types(), name);
    return given_types.contains(type) || std::ranges::any_of(graph.nodes, [&](const Node& node) {
             return node.plugin->added && node.step->makes(type);
           });
  };
  for (const auto& choice : pipeline.needs)
    if (std::ranges::none_of(choice, supplied))
      throw Error(fmt::format("the {} pipeline needs --input {}=PATH.", pipeline.name,
                              join(choice, "=PATH or --input ")));
}

json::object Assembly::settings() const {
  return {{"pipeline", names_a_pipeline_file(pipeline_name) ? fs::absolute(pipeline_name).string()
                                                            : pipeline.name},
          {"use", json_array(choices.use)},
          {"with", json_array(choices.with)},
          {"set", json_array(both(choices.inherited_set, choices.set))}};
}

}  // namespace crs::host
