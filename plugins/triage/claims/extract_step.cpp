// Hands the inputs inside findings and baselines to the replay.
#include <crs/toolkit/text.hpp>

#include "claims/claim.hpp"
#include "ranking/baseline.hpp"
#include "steps.hpp"

namespace crs::triage {
namespace {

void extract(const Task& task) {
  for (const Artifact& finding : task.inputs("finding/1")) {
    if (!finding.is_folder() && !contains(finding.read(), "poc_bytes")) continue;
    for (const Claim& claim : read_claims(finding))
      if (claim.input) task.emit("triage-input/1", *claim.input, {{"source", claim.source}});
  }
  for (const Artifact& baseline : task.inputs("baseline/1")) {
    for (const EarlierBug& bug : read_baseline(baseline))
      if (bug.input) task.emit("triage-input/1", *bug.input, {{"baseline", bug.identity}});
  }
}

}  // namespace

Step extract_step() {
  return {.name = "extract",
          .description = "Takes crashing inputs out of results folders and baselines.",
          .consumes = {all("finding/1").optional(), all("baseline/1").optional()},
          .produces = {"triage-input/1"},
          .run = extract};
}

}  // namespace crs::triage
