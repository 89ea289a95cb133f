// Lays the search's coverage and bugs over the threat model. It is a file of its own, because the
// model is written before the search, which it steers, and the user may have written it.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <map>

#include "survey/source/rank.hpp"
#include "survey/source/reach.hpp"
#include "survey/source/steps.hpp"
#include "survey/threats/areas.hpp"
#include "survey/threats/draft_model.hpp"
#include "survey/threats/hazards.hpp"

namespace crs::recon {
namespace {

using Functions = std::vector<const SourceFunction*>;

constexpr size_t kShownNames = 5;

class Reach {
 public:
  Reach(const SourceIndex& index, const json::value& coverage) {
    for (const auto& [list, ran] : {std::pair("reached", true), std::pair("never_reached", false)})
      for (const json::value& row : array_at(coverage, list))
        ran_[index.function_at(text_at(row, "file"), static_cast<int>(integer_at(row, "line")))] |=
            ran;
  }

  /// Two cells: how many ran, and which did not. Of one that was inlined away, nothing is known.
  std::string cells(Functions functions) const {
    std::erase_if(functions, [&](const auto* function) { return !ran_.contains(function); });
    rank_by(functions, [](const SourceFunction* function) { return weight_of(*function); });
    std::vector<std::string> missed;
    for (const SourceFunction* function : functions)
      if (!ran_.at(function)) missed.push_back(function->name);
    if (functions.empty()) return "not measured | ";
    return fmt::format("{} of {} | {}", functions.size() - missed.size(), functions.size(),
                       missed.empty() ? "" : inline_markdown(code_list(missed, kShownNames)));
  }

 private:
  std::map<const SourceFunction*, bool> ran_;
};

/// A generated threat is about the functions with its hazard, and any other about all that it
/// names.
Functions at_stake(const SourceIndex& index, const ThreatModel& model, const Threat& threat) {
  const Functions behind = functions_behind(index, model, threat);
  for (const Hazard& hazard : hazards()) {
    if (!threat.threat.starts_with(std::string(hazard.effect) + " through ")) continue;
    Functions open;
    for (const Hotspot& spot : hotspots(behind, hazard)) open.push_back(spot.function);
    return open;
  }
  return behind;
}

/// By the id of their threat; under "" those that fall under none.
std::map<std::string, std::vector<std::string>> bugs_by_threat(const Task& task) {
  std::map<std::string, std::vector<std::string>> bugs;
  const auto artifact = task.optional_input("triage/1");
  const json::value triage = artifact ? parse_json(*artifact) : json::value();
  for (const json::value& finding : array_at(triage, "findings")) {
    if (text_at(finding, "verdict") != "true_positive" || text_at(finding, "proof") != "reproduced")
      continue;
    const std::string threat = text_at(finding, "threat_match");
    bugs[threat.substr(0, threat.find(':'))].push_back(
        fmt::format("{}:{}", text_at(finding, "file"), integer_at(finding, "line")));
  }
  return bugs;
}

void write_reach(const Task& task) {
  const SourceIndex index(task.input("source-index/1"));
  const ThreatModel model = parse_threat_model(task.input("threat-model/1").read());
  const json::value coverage = parse_json(task.input("coverage/1"));
  const Reach reach(index, coverage);
  auto bugs = bugs_by_threat(task);

  std::string text = "# What the search reached of the threat model\n";
  for (const std::string& line : texts_at(coverage, "closing"))
    text += "\n" + inline_markdown(line) + "\n";
  text += "\nA function that ran may still hold a fault.\n";
  text += "\n## Entry points\n\n| entry point | functions that ran | never ran |\n|---|---|---|\n";
  for (const TrustBoundary& entry : model.entry_points)
    text +=
        fmt::format("| {} | {} |\n", inline_markdown(entry.entry_point),
                    reach.cells(functions_behind(index, model, {.surface = entry.entry_point})));
  text += "\n## Threats\n\n| id | threat | functions that ran | never ran | bugs at |\n";
  text += "|---|---|---|---|---|\n";
  for (const Threat& threat : model.threats)
    text += fmt::format("| {} | {} | {} | {} |\n", inline_markdown(threat.id),
                        inline_markdown(threat.threat.substr(0, threat.threat.find(": "))),
                        reach.cells(at_stake(index, model, threat)),
                        threat.id.empty() ? "" : inline_markdown(join(bugs[threat.id], ", ")));
  if (!bugs[""].empty())
    text += "\nNo threat foresaw the bugs at " + inline_markdown(join(bugs[""], ", ")) + ".\n";
  task.emit("threat-coverage/1", text);
}

}  // namespace

Step threat_coverage_step() {
  return {.name = "threat-coverage",
          .description = "Says how much of each threat's code the search ran, and what it found.",
          .consumes = {all("threat-model/1"), all("source-index/1"), all("coverage/1"),
                       all("triage/1").optional()},
          .produces = {"threat-coverage/1"},
          .flags = CRS_STEP_ATOMIC,
          .run = write_reach};
}

}  // namespace crs::recon
