#include "graph/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "base/words.hpp"
#include "graph/jobs.hpp"
#include "registry/options.hpp"

namespace crs::host {
namespace {

std::vector<std::string> types_made(const PluginInfo& plugin, const JobInfo& job) {
  std::vector<std::string> types = job.makes;
  std::erase_if(types, [&](const std::string& type) {
    return std::ranges::none_of(plugin.steps,
                                [&](const StepInfo& step) { return step.makes(type); });
  });
  return types;
}

class Selector {
 public:
  explicit Selector(const Registry& registry) : registry_(registry) {}

  void add(const std::string& name, bool added) {
    const PluginInfo* plugin = find(name);
    if (!plugin || named(plugin->name)) return;
    if (const SelectedPlugin* holder = plugin->role.empty() ? nullptr : in_role(plugin->role))
      throw Error(fmt::format(
          "plugins '{0}' and '{1}' both have the role '{2}'. Replace one with --use {2}={1}.",
          holder->info->name, plugin->name, plugin->role));
    selection_.plugins.push_back({plugin, added});
  }

  void replace(const std::string& assignment) {
    const auto [role, name] = split_assignment(assignment, "--use ROLE=PLUGIN");
    SelectedPlugin* holder = in_role(role);
    const JobInfo* job = holder ? nullptr : find_job(role);
    if (!holder && !(job && is_done(*job)))
      throw Error(fmt::format("the pipeline has no role '{}'. {}", role, suggest(role, roles())));
    const PluginInfo* plugin = find(name);
    // The plugin that does the job anyway may be named too.
    if (job && plugin && named(plugin->name) && !types_made(*plugin, *job).empty()) return;
    if (plugin && plugin->role != role)
      throw Error(
          fmt::format("plugin '{0}' cannot fill the role '{1}': its role is '{2}'. To run it "
                      "beside the others, use --with {0}.",
                      plugin->name, role, plugin->role));
    if (!holder) holder = &selection_.plugins.emplace_back();
    holder->info = plugin;
    if (job && plugin) holder->takes_over = types_made(*plugin, *job);
    if (job && plugin && holder->takes_over.empty())
      throw Error(fmt::format("plugin '{}' cannot do the job '{}': it makes none of {}.",
                              plugin->name, role, join(job->makes, ", ")));
    std::erase_if(selection_.plugins, [](const SelectedPlugin& one) { return !one.info; });
  }

  void set_all(const json::object& by_plugin) {
    for (SelectedPlugin& plugin : selection_.plugins)
      if (const json::value* options = by_plugin.if_contains(plugin.info->name))
        plugin.options = options->as_object();
  }

  void set(const std::string& assignment, bool must_apply) {
    constexpr const char* kForm = "--set PLUGIN.OPTION=VALUE";
    const auto [place, text] = split_assignment(assignment, kForm);
    const size_t dot = place.find('.');
    if (dot == std::string::npos)
      throw Error(fmt::format("'{}' names no plugin. The form is {}.", assignment, kForm));
    const std::string name = place.substr(0, dot);
    const std::string option = place.substr(dot + 1);
    if (SelectedPlugin* plugin = named(name))
      plugin->options[option] = option_from_text(*plugin->info, option, text);
    else if (must_apply && selection_.lost.empty())
      throw Error(fmt::format("--set names the plugin '{}', which is not in the pipeline. {}", name,
                              suggest(name, all(&PluginInfo::name))));
  }

  Selection finish() {
    for (SelectedPlugin& plugin : selection_.plugins)
      plugin.options = complete_options(*plugin.info, plugin.options);
    return std::move(selection_);
  }

 private:
  bool is_done(const JobInfo& job) const {
    return std::ranges::any_of(selection_.plugins, [&](const SelectedPlugin& plugin) {
      return !types_made(*plugin.info, job).empty();
    });
  }

  std::vector<std::string> roles() const {
    std::vector<std::string> names = all(&PluginInfo::role);
    for (const JobInfo& job : jobs())
      if (is_done(job) && !std::ranges::count(names, job.name)) names.push_back(job.name);
    return names;
  }

  const PluginInfo* find(const std::string& name) {
    const PluginInfo* plugin = registry_.find(name);
    if (!plugin) selection_.lost.push_back(name);
    return plugin;
  }

  SelectedPlugin* having(std::string PluginInfo::* field, const std::string& value) {
    for (SelectedPlugin& plugin : selection_.plugins)
      if (plugin.info->*field == value) return &plugin;
    return nullptr;
  }

  SelectedPlugin* named(const std::string& name) { return having(&PluginInfo::name, name); }
  SelectedPlugin* in_role(const std::string& role) { return having(&PluginInfo::role, role); }

  std::vector<std::string> all(std::string PluginInfo::* field) const {
    std::vector<std::string> values;
    for (const SelectedPlugin& plugin : selection_.plugins)
      if (!(plugin.info->*field).empty()) values.push_back(plugin.info->*field);
    return values;
  }

  const Registry& registry_;
  Selection selection_;
};

}  // namespace

Selection select_plugins(const Registry& registry, const Pipeline& pipeline,
                         const Choices& choices) {
  Selector selector(registry);
  for (const std::string& name : pipeline.plugins) selector.add(name, false);
  for (const std::string& assignment : choices.use) selector.replace(assignment);
  for (const std::string& name : choices.with) selector.add(name, true);
  selector.set_all(pipeline.options);
  for (const std::string& assignment : choices.inherited_set) selector.set(assignment, false);
  for (const std::string& assignment : choices.set) selector.set(assignment, true);
  return selector.finish();
}

std::pair<std::string, std::string> split_assignment(const std::string& text,
                                                     std::string_view form) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0)
    throw Error(fmt::format("cannot read '{}'. The form is {}.", text, form));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

}  // namespace crs::host
