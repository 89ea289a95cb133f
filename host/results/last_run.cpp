#include "results/last_run.hpp"

namespace crs::host {

LastRun LastRun::load(Store& store) {
  LastRun last{store.note(notes::kRun), types_from(store.note(notes::kTypes)), {}};
  const json::value targets = store.note(notes::kTargets);
  if (!targets.is_array()) return last;
  for (const json::value& target : targets.get_array())
    last.targets.push_back({text_at(target, "name"), text_at(target, "origin"),
                            text_at(target, "folder"), rows_by_type_from(member(target, "given")),
                            rows_by_type_from(member(target, "live")),
                            rows_from(member(target, "tasks"))});
  return last;
}

void LastRun::save_targets(Store& store) const {
  json::value list(json::array_kind);
  for (const TargetResults& target : targets) {
    json::object& entry = list.get_array().emplace_back(json::object_kind).get_object();
    entry["name"] = target.name;
    entry["origin"] = target.origin;
    entry["folder"] = target.folder;
    entry["given"] = to_json(target.given);
    entry["live"] = to_json(target.live);
    entry["tasks"] = to_json(target.tasks);
  }
  store.set_note(notes::kTargets, list);
}

}  // namespace crs::host
