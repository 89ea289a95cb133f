#include "worker/workbench.hpp"

#include "store/digest.hpp"

namespace crs::host {
namespace {

/// Results are filed under the digest that the coordinator saw.
const fs::path& unchanged_file(const WorkbenchSettings& settings) {
  if (!settings.plugin_digest.empty() &&
      digest_file(settings.plugin_file).digest != settings.plugin_digest)
    throw Error(settings.plugin_file.string() + " changed during the run. Run the command again.");
  return settings.plugin_file;
}

/// The coordinator has checked these, and sends those that are needed.
json::object without_types(json::object description) {
  description.erase("types");
  return description;
}

}  // namespace

Message WorkbenchSettings::to_message() const {
  return {{{"is", "setup"},
           {"file", plugin_file.string()},
           {"digest", plugin_digest},
           {"options", options},
           {"types", types},
           {"store", store.string()},
           {"scratch", scratch.string()},
           {"isolated", isolated},
           {"mounts", json_array(mounts)}}};
}

WorkbenchSettings WorkbenchSettings::from(const Message& message) {
  const json::value head = message.head;
  return {text_at(head, "file"),           text_at(head, "digest"), object_at(head, "options"),
          array_at(head, "types"),         text_at(head, "store"),  text_at(head, "scratch"),
          flag_at(head, "isolated", true), texts_at(head, "mounts")};
}

Workbench::Workbench(WorkbenchSettings its_settings)
    : settings(std::move(its_settings)),
      library(unchanged_file(settings)),
      plugin(settings.plugin_file, without_types(library.describe())),
      types(types_from(settings.types)),
      blobs(settings.store) {}

}  // namespace crs::host
