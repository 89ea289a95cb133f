#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <set>

#include "base/words.hpp"
#include "plugin_tools/exports.hpp"
#include "plugin_tools/plugin_tools.hpp"
#include "plugin_tools/rehearsal.hpp"
#include "registry/loader.hpp"
#include "registry/registry.hpp"

namespace crs::host {
namespace {

using Checks = std::vector<std::pair<std::string, CheckResult>>;

constexpr const char* kStatusNames[] = {"passed", "failed", "not checked"};

CheckResult failed_or(const std::vector<std::string>& problems, const std::string& otherwise) {
  if (problems.empty()) return {CheckResult::kPassed, otherwise};
  return {CheckResult::kFailed, join(problems, "; ")};
}

CheckResult check_symbols(std::vector<std::string> symbols) {
  if (std::erase(symbols, "crs_entry") == 0)
    return {CheckResult::kFailed,
            "it does not export crs_entry. Define it as <crs/plugin.h> declares it, or use "
            "CRS_PLUGIN."};
  if (symbols.empty()) return {CheckResult::kPassed, "exports crs_entry and nothing else"};
  return {CheckResult::kFailed,
          fmt::format("it also exports {}: {}. Link it with crs_add_plugin, or with the flags of "
                      "`pkg-config --libs crs`.",
                      counted(symbols.size(), "other symbol"), head(join(symbols, ", "), 200))};
}

CheckResult check_types(const PluginInfo& plugin, const Registry& registry) {
  std::vector<std::string> problems;
  for (const TypeInfo& type : plugin.types)
    if (registry.disagreements().contains(type.id))
      problems.push_back(registry.disagreements().at(type.id));
  std::set<std::string> unknown;
  for (const StepInfo& step : plugin.steps) {
    unknown.insert(step.produces.begin(), step.produces.end());
    for (const InputInfo& input : step.consumes)
      if (!input.is_any() && !input.optional) unknown.insert(input.type);
  }
  std::erase_if(unknown, [&](const std::string& id) { return registry.types().contains(id); });
  for (const std::string& id : unknown)
    problems.push_back(
        fmt::format("no plugin registers {}. Register it, or put the plugin that does on "
                    "CRS_PLUGIN_PATH. `crs types` lists the known ones.",
                    id));
  return failed_or(problems, fmt::format("registers {}; all that it names are known",
                                         counted(plugin.types.size(), "type")));
}

CheckResult check_options(const PluginInfo& plugin) {
  std::vector<std::string> problems;
  const json::object& options = object_at(plugin.options, "properties");
  for (const auto& option : options)
    if (text_at(option.value(), "description").empty())
      problems.push_back(
          fmt::format("option '{}' needs a description", std::string_view(option.key())));
  return failed_or(problems, counted(options.size(), "option") + ", with valid defaults");
}

void check_loaded(const fs::path& file, Checks& checks) {
  const Registry registry({file});
  for (const Probe& probe : registry.refused())
    if (probe.file == file)
      return checks.push_back({"load", {CheckResult::kFailed, probe.problem}});
  const PluginInfo& plugin = *registry.find(file);
  checks.push_back(
      {"load",
       {CheckResult::kPassed,
        fmt::format("{} {} for ABI {}; struct sizes, descriptors and schemas are valid",
                    plugin.name, plugin.version, plugin.abi)}});
  checks.emplace_back("types", check_types(plugin, registry));
  checks.emplace_back("options", check_options(plugin));
  for (const StepInfo& step : plugin.steps)
    checks.emplace_back("step " + step.name, rehearse_stop(plugin, step, registry.types()));
}

Checks run_checks(const fs::path& file) {
  std::vector<std::string> symbols;
  try {
    symbols = exported_symbols(bridge_for(file).value_or(file));
  } catch (const Error& error) {
    return {{"symbol", {CheckResult::kFailed, error.what()}}};
  }
  Checks checks{{"symbol", check_symbols(symbols)}};
  if (std::ranges::count(symbols, "crs_entry") > 0) check_loaded(file, checks);
  return checks;
}

size_t count_with(const Checks& checks, CheckResult::Status status) {
  return std::ranges::count_if(checks,
                               [&](const auto& one) { return one.second.status == status; });
}

void print_text(const Checks& checks) {
  size_t width = 0;
  for (const auto& check : checks) width = std::max(width, check.first.size());
  for (const auto& [name, result] : checks)
    fmt::print("{:<11}  {:<{}}  {}\n", kStatusNames[result.status], name, width,
               printable(result.detail, true));
  fmt::print("\n{} passed, {} failed, {} not checked.\n", count_with(checks, CheckResult::kPassed),
             count_with(checks, CheckResult::kFailed),
             count_with(checks, CheckResult::kNotChecked));
}

}  // namespace

int check_plugin(const fs::path& file, bool as_json) {
  if (!fs::is_regular_file(file))
    throw Error(
        fmt::format("there is no file {}. Give the plugin's .so or .py file.", file.string()));
  const Checks checks = run_checks(fs::canonical(file));
  const bool conforms = count_with(checks, CheckResult::kFailed) == 0;
  json::array list;
  for (const auto& [name, result] : checks)
    list.push_back(
        {{"name", name}, {"status", kStatusNames[result.status]}, {"detail", result.detail}});
  const json::object report{{"file", file.string()}, {"conforms", conforms}, {"checks", list}};
  if (as_json)
    fmt::print("{}", pretty_json(report));
  else
    print_text(checks);
  return conforms ? 0 : 1;
}

}  // namespace crs::host
