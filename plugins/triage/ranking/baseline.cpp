#include "ranking/baseline.hpp"

#include <crs/toolkit/files.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/triage.hpp>
#include <set>

#include "record.hpp"

namespace crs::triage {
namespace {

/// The folder in bugs/ of each identity, as its report.json gives it.
std::map<std::string, std::string> bug_folders(const fs::path& root) {
  std::map<std::string, std::string> folders;
  for (const std::string& file : files_below(root)) {
    if (!file.starts_with("bugs/") || !file.ends_with("/report.json")) continue;
    const json::value report = parse_json(read_inside(root, file).value_or("{}"), file);
    folders[text_at(report, "identity")] = fs::path(file).parent_path();
  }
  return folders;
}

/// What became of an earlier bug that no case has the identity of, and how that is known.
std::pair<std::string, std::string> fate_of(const EarlierBug& bug, const json::value& verdict,
                                            bool has_claims) {
  const std::string outcome = text_at(verdict, "outcome");
  if (outcome == "clean") return {"fixed", "Its input now runs cleanly."};
  if (outcome == "crashed")
    return {"open",
            "Its input still crashes: " + describe(crash_from_json(member(verdict, "crash")))};
  if (bug.input) return {"not_checked", "Its input could not be replayed."};
  if (bug.was_reproduced)
    return {"not_checked", "The baseline has no input for it; give the whole results folder."};
  if (has_claims) return {"fixed", "It is no longer reported."};
  return {"not_checked", "It had no input, and this run has no findings of that kind."};
}

}  // namespace

std::vector<EarlierBug> read_baseline(const Artifact& baseline) {
  const std::string name = "the baseline " + baseline.label("source");
  const auto text = baseline.is_folder()
                        ? read_inside(baseline.path(), "TRIAGE.json", size_t{1} << 30)
                        : std::string(baseline.read());
  const json::value triage = parse_json(text.value_or("{}"), name);
  if (!member(triage, "findings").is_array())
    throw Error(name + " has no findings; give an earlier results folder or its TRIAGE.json");
  std::map<std::string, std::string> folders;
  if (baseline.is_folder()) folders = bug_folders(baseline.path());

  std::vector<EarlierBug> earlier;
  for (const Bug& bug : bugs_in(triage)) {
    earlier.push_back({bug.identity,
                       {{"identity", bug.identity},
                        {"title", bug.title},
                        {"file", bug.file},
                        {"line", bug.line},
                        {"severity", bug.severity}},
                       bug.is_reproduced(),
                       std::nullopt});
    if (folders.contains(bug.identity))
      earlier.back().input = read_inside(baseline.path(), folders[bug.identity] + "/pov");
  }
  return earlier;
}

json::object compare_with_baseline(Cases& cases, const std::vector<EarlierBug>& earlier,
                                   const std::map<std::string, json::value>& replays) {
  std::map<std::string, Case*> by_identity, by_key;
  bool has_claims = false;
  for (Case& one : cases) {
    by_identity[text_of(*one.record, "identity")] = &one;
    for (const std::string& key : one.symptom_keys) by_key[key] = &one;
    (*one.record)["baseline"] = "new";
    has_claims |= !one.is_reproduced;
  }
  json::object result = {{"new", 0},
                         {"known", 0},
                         {"fixed", json::array()},
                         {"open", json::array()},
                         {"not_checked", json::array()}};
  std::set<const Case*> known;
  for (const EarlierBug& bug : earlier) {
    const json::value verdict = replays.contains(bug.identity) ? replays.at(bug.identity) : nullptr;
    Case* now = by_identity[bug.identity];
    // An edit to the faulting line changes the identity, but the old input still leads there.
    for (const std::string& key : fault_keys(crash_from_json(member(verdict, "crash"))))
      if (!now) now = by_key[key];
    if (now) {
      (*now->record)["baseline"] = "known";
      known.insert(now);
      continue;
    }
    const auto [fate, reason] = fate_of(bug, verdict, has_claims);
    json::object entry = bug.summary;
    entry["reason"] = reason;
    append(result, fate, std::move(entry));
  }
  result["known"] = known.size();
  result["new"] = cases.size() - known.size();
  return result;
}

}  // namespace crs::triage
