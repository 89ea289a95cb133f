#include "registry/loader.hpp"

#define BOOST_DLL_USE_STD_FS
#include <fmt/format.h>

#include <boost/dll/shared_library.hpp>

#include "base/installation.hpp"

namespace crs::host {
namespace {

/// `needed` ends the last member without which the struct is of no use.
template <class T>
T checked(const T& theirs, size_t needed, const char* name) {
  if (theirs.size < needed)
    throw Error(
        fmt::format("its {0} has size {1}, but needs at least {2}. Set size to sizeof({0}).", name,
                    theirs.size, needed));
  return widened(theirs);
}

json::value text(const char* value) { return value ? json::value(value) : json::value(); }

template <class T>
json::array each_of(const T* const* list, const auto& describe) {
  json::array array;
  for (; list && *list; ++list) array.push_back(describe(*list));
  return array;
}

json::value describe_input(const crs_input_t* theirs) {
  const auto input = checked(*theirs, offsetof(crs_input_t, batch), "crs_input_t");
  return {{"type", text(input.type)},
          {"mode", input.mode},
          {"batch", input.batch},
          {"optional", input.optional}};
}

json::value describe_step(const crs_step_t* theirs) {
  const auto step = checked(*theirs, offsetof(crs_step_t, plugin_data), "crs_step_t");
  return {{"name", text(step.name)},
          {"description", text(step.description)},
          {"consumes", each_of(step.consumes, describe_input)},
          {"produces", each_of(step.produces, text)},
          {"flags", step.flags},
          {"cores", step.cores},
          {"max_cores", step.max_cores},
          {"memory_mb", step.memory_mb},
          {"timeout_seconds", step.timeout_seconds},
          {"prepares", step.prepare != nullptr},
          {"runs", step.run != nullptr}};
}

json::value describe_type(const crs_type_t* theirs) {
  const auto type = checked(*theirs, offsetof(crs_type_t, schema), "crs_type_t");
  return {{"descriptor", text(type.descriptor)}, {"schema", text(type.schema)}};
}

const crs_plugin_t* enter(const fs::path& file) {
  namespace dll = boost::dll;
  // Unloading breaks runtimes that keep threads or destructors, so the handle is kept for good.
  static auto* const libraries = new std::vector<dll::shared_library>;
  try {
    // Lazy binding would turn a missing symbol into a crash in the middle of a task.
    libraries->emplace_back(fs::absolute(file),
                            dll::load_mode::rtld_now | dll::load_mode::rtld_local);
  } catch (const std::exception& error) {
    const std::string what = error.what();
    const size_t start = what.find("dlerror: ");
    const std::string cause =
        start == std::string::npos ? what : what.substr(start + 9, what.rfind(')') - start - 9);
    throw Error("it cannot be loaded as a shared object: " + cause);
  }
  if (!libraries->back().has("crs_entry"))
    throw Error("it does not export crs_entry, so it is not a crs plugin");
  return libraries->back().get<const crs_plugin_t*()>("crs_entry")();
}

}  // namespace

std::optional<fs::path> bridge_for(const fs::path& file) {
  if (!file.has_extension()) return std::nullopt;
  const fs::path bridge =
      bundled_plugin_folder() / "bridges" / (file.extension().native().substr(1) + ".so");
  return fs::exists(bridge) ? std::optional(bridge) : std::nullopt;
}

LoadedPlugin::LoadedPlugin(const fs::path& file) {
  const std::optional<fs::path> bridge = bridge_for(file);
  if (bridge) setenv("CRS_SCRIPT", fs::absolute(file).c_str(), 1);
  const crs_plugin_t* plugin = enter(bridge.value_or(file));
  if (!plugin) throw Error("its crs_entry returned NULL");
  if (plugin->abi_major != CRS_ABI_MAJOR)
    throw Error(
        fmt::format("it was built for ABI version {}, and this crs has version {}. Rebuild it "
                    "against this crs.",
                    plugin->abi_major, CRS_ABI_MAJOR));
  plugin_ = checked(*plugin, offsetof(crs_plugin_t, environment), "crs_plugin_t");
}

json::object LoadedPlugin::describe() const {
  return {{"abi", fmt::format("{}.{}", plugin_.abi_major, plugin_.abi_minor)},
          {"name", text(plugin_.name)},
          {"version", text(plugin_.version)},
          {"role", text(plugin_.role)},
          {"description", text(plugin_.description)},
          {"options", text(plugin_.options)},
          {"types", each_of(plugin_.types, describe_type)},
          {"steps", each_of(plugin_.steps, describe_step)},
          {"environment", each_of(plugin_.environment, text)}};
}

const crs_step_t& LoadedPlugin::step(std::string_view name) const {
  for (const auto* list = plugin_.steps; list && *list; ++list)
    if ((*list)->name == name) return **list;
  throw Error(fmt::format("the plugin has no step '{}'", name));
}

}  // namespace crs::host
