#include "survey/threats/hazards.hpp"

#include "survey/source/rank.hpp"

namespace crs::recon {

namespace {

std::vector<Hazard> hazards_to_memory() {
  return {
      {{"command"},
       "Command injection",
       "the code starts a program or a shell",
       kIntegrity,
       "critical",
       "inject",
       "Start programs with an argument list, never through a shell",
       "yes",
       "S"},
      {{"format"},
       "Format string attack",
       "a variable is used as a printf format",
       kIntegrity,
       "high",
       "format.string",
       "Pass text as an argument to a constant format",
       "yes",
       "S"},
      {{"unbounded-copy", "copy", "stack-allocation"},
       "Out-of-bounds write",
       "lengths known only at run time decide how much is copied",
       kIntegrity,
       "critical",
       "overflow|overrun|write|corrupt",
       "Copy through one helper that checks the room left, with overflow-checked size arithmetic",
       "partial",
       "M"},
      {{"free"},
       "Use after free or double free",
       "error paths release memory that other structures point to",
       kIntegrity,
       "high",
       "free",
       "Give each block one owner, clear pointers on release, and test every error path",
       "partial",
       "M"},
      {{"index", "pointer-walk"},
       "Out-of-bounds read",
       "cursors and indexes advance by what the input says",
       kSecrets,
       "high",
       "read|bounds|oob|off.by",
       "Read through a cursor type that knows where the input ends",
       "partial",
       "M"}};
}

std::vector<Hazard> hazards_to_availability() {
  return {{{"recursion"},
           "Stack exhaustion",
           "nesting in the input becomes recursion",
           kAvailability,
           "medium",
           "recurs|stack.(overflow|exhaust)|nest",
           "Count the depth on every recursive path, and refuse past a limit",
           "yes",
           "S"},
          {{"loop"},
           "Infinite loop",
           "no counter ends a loop, so the input must",
           kAvailability,
           "medium",
           "infinite|endless|hang|timeout",
           "Make every pass through a loop consume input, and stop at its end",
           "yes",
           "S"},
          {{"sized-allocation"},
           "Memory exhaustion or a null dereference",
           "sizes known only at run time decide how much is allocated",
           kAvailability,
           "medium",
           "null|alloc|memory.exh",
           "Cap the size of each allocation, and check each result",
           "partial",
           "S"},
          {{"allocation"},
           "Memory leak",
           "an error can come after an allocation",
           kAvailability,
           "low",
           "leak",
           "Release through one exit path, or tie each block to an owner at once",
           "partial",
           "S"}};
}

}  // namespace

const std::vector<Hazard>& hazards() {
  static const std::vector<Hazard> all = [] {
    std::vector<Hazard> both = hazards_to_memory();
    for (const Hazard& hazard : hazards_to_availability()) both.push_back(hazard);
    return both;
  }();
  return all;
}

std::vector<Hotspot> hotspots(const std::vector<const SourceFunction*>& functions,
                              const Hazard& hazard) {
  std::vector<Hotspot> spots;
  for (const SourceFunction* function : functions) {
    Hotspot spot{function, {}};
    for (const std::string& kind : hazard.risks)
      for (const RiskyOperation& risk : function->risks)
        if (risk.kind == kind) spot.risks.push_back(&risk);
    if (!spot.risks.empty()) spots.push_back(std::move(spot));
  }
  rank_by(spots,
          [](const Hotspot& spot) { return spot.risks.size() * 4 + spot.function->branches; });
  return spots;
}

}  // namespace crs::recon
