// The patch plugin: proposes fixes, and verifies anyone's.
#include <crs/plugin.hpp>
#include <crs/toolkit/embedded.hpp>

#include "agents/steps.hpp"
#include "repair/steps.hpp"
#include "verify/steps/steps.hpp"

namespace {

constexpr const char* kOptions = R"({
  "type": "object",
  "properties": {
    "effort": {
      "description": "Multiplies the executions and the seconds that the verifier spends on a patch.",
      "type": "number", "minimum": 0.05, "maximum": 1000, "default": 1
    },
    "repair_edits": {
      "description": "The most edits to try for one fault without a model. 0 turns that search off.",
      "type": "integer", "minimum": 0, "maximum": 1000000, "default": 3500
    },
    "repair_climbs": {
      "description": "How many of those edits may climb the ladder.",
      "type": "integer", "minimum": 1, "maximum": 1000, "default": 6
    }
  }
})";

std::vector<crs::Type> types() {
  std::vector<crs::Type> all = crs::standard_types(
      {"patch", "checked-diff", "counterexample", "patch-result", "patch-set", "attack-input",
       "patch-review", "examination", "repair-job", "repair-report"});
  all.push_back(crs::verify::probe_build_type());
  return all;
}

}  // namespace

CRS_PLUGIN({
    .name = "patch",
    .version = CRS_VERSION,
    .role = "patch",
    .description = "Proposes fixes, and verifies each diff in a step of its own.",
    .options = crs::with_patch_agent_options(kOptions),
    .types = types(),
    .steps = {crs::repair::plan_step(), crs::repair::propose_step(), crs::fix_step(),
              crs::fix_unproven_step(), crs::reattack_step(), crs::patch_review_step(),
              crs::verify::instrument_step(), crs::verify::verify_step(),
              crs::verify::combine_step()},
})
