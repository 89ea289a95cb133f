#include "registry/registry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "base/installation.hpp"
#include "base/words.hpp"
#include "registry/loader.hpp"

namespace crs::host {
namespace {

std::vector<fs::path> search_path(const std::vector<std::string>& folders) {
  std::vector<fs::path> places;
  for (const std::string& folder : folders) {
    if (!fs::exists(folder))
      throw Error(fmt::format("there are no plugins at {}: it does not exist.", folder));
    places.emplace_back(folder);
  }
  // An empty or relative entry would mean the working folder, which may be the target.
  if (const char* variable = std::getenv("CRS_PLUGIN_PATH"))
    for (const std::string_view entry : split(variable, ':'))
      if (entry.starts_with('/')) places.emplace_back(entry);
  places.push_back(bundled_plugin_folder());
  return places;
}

/// A folder may hold other scripts, which must not be run just to ask what they are.
bool is_plugin(const fs::path& file) {
  return file.extension() == ".so" ||
         (("." + file.stem().native()).ends_with(".plugin") && bridge_for(file));
}

std::vector<fs::path> plugin_files(const std::vector<fs::path>& places) {
  std::vector<fs::path> files;
  for (const fs::path& place : places) {
    std::vector<fs::path> here;
    std::error_code ignored;
    if (fs::is_regular_file(place, ignored)) here.push_back(place);
    for (const auto& entry : fs::directory_iterator(place, ignored))
      if (is_plugin(entry.path())) here.push_back(entry);
    std::ranges::sort(here);
    for (const fs::path& file : here)
      if (const fs::path real = fs::weakly_canonical(fs::absolute(file));
          !std::ranges::count(files, real))
        files.push_back(real);
  }
  return files;
}

bool is_called(const fs::path& file, const std::string& name) {
  if (names_a_file(name)) return file == fs::weakly_canonical(fs::absolute(name));
  const std::string stem = replace_all(
      file.stem() == "plugin" ? file.parent_path().filename() : file.stem().stem(), "_", "-");
  return stem == name || stem == "lib" + name;
}

/// A plugin that was built with an older SDK carries an older text of a standard type. A version
/// only gains optional content, so today's text stands for both.
TypeInfo as_of_today(const TypeInfo& type) {
  const auto installed = [&](const char* suffix) {
    const fs::path file =
        data_folder() / "artifact-types" / (std::string(name_of_type(type.id)) + suffix);
    return fs::exists(file) ? parse_json(read_file(file), file.string()) : json::value();
  };
  const json::value descriptor = installed(".json");
  for (const char* field : {"id", "media_type"})
    if (member(descriptor, field) != member(type.descriptor, field)) return type;
  const json::value schema = installed(".schema.json");
  return descriptor == type.descriptor && schema == type.schema ? type
                                                                : TypeInfo(descriptor, schema);
}

}  // namespace

Registry::Registry(const std::vector<std::string>& folders) {
  for (Probe& probe : probe_plugins(plugin_files(search_path(folders)))) {
    if (!probe.plugin)
      refused_.push_back(std::move(probe));
    else if (!std::ranges::count(plugins_, probe.plugin->name, &PluginInfo::name))
      plugins_.push_back(std::move(*probe.plugin));
  }
  for (const PluginInfo& plugin : plugins_) add_types(plugin);
}

void Registry::add_types(const PluginInfo& plugin) {
  for (const TypeInfo& own : plugin.types) {
    const TypeInfo type = as_of_today(own);
    TypeInfo& known = types_.emplace(type.id, type).first->second;
    if (known.descriptor == type.descriptor && known.schema == type.schema) {
      known.plugins.push_back(plugin.name);
      continue;
    }
    disagreements_[type.id] = fmt::format(
        "plugins '{}' and '{}' register the type {} with different {}. Only the type's owner "
        "should "
        "register it; others name its id.",
        known.plugins.front(), plugin.name, type.id,
        known.descriptor == type.descriptor ? "schemas" : "descriptors");
  }
}

const PluginInfo* Registry::find(const std::string& name) const {
  std::vector<std::string> names;
  for (const PluginInfo& plugin : plugins_) {
    if (names_a_file(name) ? is_called(plugin.file, name) : plugin.name == name) return &plugin;
    names.push_back(plugin.name);
  }
  for (const Probe& probe : refused_) {
    if (!is_called(probe.file, name)) continue;
    if (probe.crashed) return nullptr;
    throw Error(refusal_text(probe));
  }
  // A plugin that crashed never told its name, so it may be the one that is meant.
  if (std::ranges::any_of(refused_, &Probe::crashed)) return nullptr;
  throw Error(fmt::format("unknown plugin '{}'. {} Add its folder with --plugin-path.", name,
                          suggest(name, names)));
}

void Registry::check_agreement(const std::string& type) const {
  if (const auto found = disagreements_.find(type); found != disagreements_.end())
    throw Error(found->second);
}

bool names_a_file(std::string_view name) { return contains(name, "/") || contains(name, "."); }

std::string refusal_text(const Probe& probe) {
  std::string_view problem = probe.problem;
  if (problem.ends_with('.')) problem.remove_suffix(1);
  return fmt::format("cannot use the plugin {0}: {1}. `crs plugin check {0}` says more.",
                     probe.file.string(), problem);
}

}  // namespace crs::host
