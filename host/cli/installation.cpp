// crs plugins, crs types and crs doctor
#include <fmt/format.h>

#include <crs/toolkit/text.hpp>

#include "base/errors.hpp"
#include "base/machine.hpp"
#include "cli/assembly.hpp"
#include "cli/commands.hpp"
#include "engine/engine.hpp"
#include "graph/jobs.hpp"
#include "services/sandbox/sandbox.hpp"
#include "ui/display.hpp"

namespace crs::host {
namespace {

std::vector<std::string> problems_of(const Registry& registry) {
  std::vector<std::string> problems;
  for (const Probe& probe : registry.refused()) problems.push_back(refusal_text(probe));
  for (const auto& [type, text] : registry.disagreements()) problems.push_back(text);
  return problems;
}

void warn_of_problems(const Registry& registry) {
  for (const std::string& problem : problems_of(registry))
    Terminal(stderr).line(Style::kWarning, "warning: " + problem);
}

void print_plugin(const PluginInfo& plugin) {
  const Terminal out(stdout);
  out.line(Style::kBold, fmt::format("{} {}{}", plugin.name, plugin.version,
                                     plugin.role.empty() ? "" : ", in the role " + plugin.role));
  out.line(Style::kPlain, plugin.description + "\n" + plugin.file.string());
  if (!object_at(plugin.options, "properties").empty())
    out.line(Style::kBold, "\nOptions, for --set");
  for (const auto& option : object_at(plugin.options, "properties")) {
    const json::value& choices = member(option.value(), "enum");
    out.line(Style::kPlain,
             fmt::format("  {}.{}={}\n      {}{}", plugin.name, std::string_view(option.key()),
                         cell_text(member(option.value(), "default")),
                         text_at(option.value(), "description"),
                         choices.is_array() ? " One of: " + cell_text(choices) + "." : ""));
  }
  out.line(Style::kBold, "\nSteps");
  std::vector<std::vector<std::string>> rows;
  for (const StepInfo& step : plugin.steps) rows.push_back({step.name, step.description});
  out.table({}, rows);
}

json::object check(const std::string& name, bool ok, const std::string& detail) {
  return {{"name", name}, {"ok", ok}, {"detail", detail}};
}

/// The host does not know what tools a plugin needs, but its steps do: they look in `prepare`.
void check_steps(const Assembly& assembly, bool isolated, json::array& checks) {
  const TemporaryFolder folder(fs::temp_directory_path());
  Store store(folder.path(), Store::kWrite);
  ModelService model({}, folder / "model");
  Display display(Display::kQuiet, folder / "log", false);
  Engine engine(assembly.graph, assembly.registry.types(), store,
                {.jobs = available_cores(), .isolated = isolated}, model, display);
  engine.add({"doctor"});
  engine.prepare();
  std::set<std::string> seen;
  for (const StepRun& step : engine.plans().front().steps()) {
    const std::string problem = step.failures.empty() ? step.refusal : step.failures.front();
    if (!problem.empty() && seen.insert(problem).second)
      checks.push_back(check(step.node->name, false, problem));
    for (const auto& fact : step.facts)
      if (const std::string value = cell_text(fact.value());
          !value.empty() && seen.insert(std::string(fact.key()) + value).second)
        checks.push_back(check(fact.key(), true, value));
  }
}

}  // namespace

int plugins_command(const Arguments& arguments) {
  const Registry registry(arguments.texts("plugin-path"));
  warn_of_problems(registry);
  if (!arguments.operands.empty()) {
    const PluginInfo* plugin = registry.find(arguments.operands[0]);
    if (!plugin) return kExitPartial;
    if (arguments.has("json")) return print_json(plugin->to_json());
    print_plugin(*plugin);
    return kExitDone;
  }
  json::array list;
  std::vector<std::vector<std::string>> rows;
  for (const PluginInfo& plugin : registry.plugins()) {
    list.push_back(plugin.to_json());
    rows.push_back({plugin.name, plugin.version, plugin.role, plugin.description});
  }
  if (arguments.has("json")) return print_json(list);
  Terminal(stdout).table({"Plugin", "Version", "Role", "Description"}, rows);
  rows.clear();
  for (const JobInfo& job : jobs())
    rows.push_back({job.name, job.description, join(job.makes, " ")});
  fmt::print("\n");
  Terminal(stdout).table({"Job, for --use", "What it does", "Makes"}, rows);
  return kExitDone;
}

int types_command(const Arguments& arguments) {
  const Registry registry(arguments.texts("plugin-path"));
  warn_of_problems(registry);
  const Types& types = registry.types();
  if (!arguments.operands.empty())
    return print_json(types.at(resolve_type(types, arguments.operands[0])).to_json());
  if (arguments.has("json")) return print_json(to_json(types));
  std::vector<std::vector<std::string>> rows;
  for (const auto& [id, type] : types)
    rows.push_back({id, type.path, text_at(type.descriptor, "description")});
  Terminal(stdout).table({"Type", "In the results", "Description"}, rows);
  return kExitDone;
}

int doctor_command(const Arguments& arguments) {
  const Assembly assembly(arguments);
  const std::string sandbox = sandbox_problem();
  json::array checks;
  checks.push_back(check("sandbox", sandbox.empty(), sandbox.empty() ? "works" : sandbox));
  for (const SelectedPlugin& plugin : assembly.selection.plugins)
    checks.push_back(check("plugin " + plugin.info->name, true, plugin.info->version));
  for (const std::string& problem : problems_of(assembly.registry))
    checks.push_back(check("plugins", false, problem));
  check_steps(assembly, sandbox.empty(), checks);

  const bool ok = std::all_of(checks.begin(), checks.end(),
                              [](const json::value& entry) { return flag_at(entry, "ok"); });
  if (arguments.has("json")) {
    print_json({{"ok", ok}, {"checks", checks}});
    return ok ? kExitDone : kExitUsage;
  }
  const Terminal out(stdout);
  for (const json::value& entry : checks)
    out.write(out.paint(flag_at(entry, "ok") ? Style::kGood : Style::kBad,
                        flag_at(entry, "ok") ? "ok       " : "problem  ") +
              out.paint(Style::kPlain, fmt::format("{}: {}", text_at(entry, "name"),
                                                   trim(text_at(entry, "detail")))) +
              "\n");
  out.line(Style::kBold, ok ? "Ready." : "Not ready: mend the problems above.");
  return ok ? kExitDone : kExitUsage;
}

}  // namespace crs::host
