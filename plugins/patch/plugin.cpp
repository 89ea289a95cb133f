// The patch plugin: proposes fixes, and verifies anyone's.
#include <crs/plugin.hpp>
#include <crs/toolkit/embedded.hpp>

#include "agents/steps.hpp"
#include "propose/steps/steps.hpp"
#include "verify/steps/steps.hpp"

namespace {

constexpr const char* kOptions = R"({
  "type": "object",
  "properties": {
    "effort": {
      "description": "Multiplies the executions and the seconds that the verifier spends on a patch.",
      "type": "number", "minimum": 0.05, "maximum": 1000, "default": 1
    },
    "bugs": {
      "x-steps": ["plan"],
      "description": "The bugs to repair, with commas between: ids, identities, functions, files, FILE:LINE or severities. Empty means all.",
      "type": "string", "default": ""
    },
    "repair_seconds": {
      "x-steps": ["plan"],
      "description": "The time that repair without a model may spend on all bugs together. The most severe get theirs first.",
      "type": "number", "minimum": 1, "maximum": 10000000, "default": 1200
    },
    "bug_seconds": {
      "x-steps": ["plan", "propose"],
      "description": "The most of that time for one bug.",
      "type": "number", "minimum": 1, "maximum": 10000000, "default": 150
    },
    "repair_edits": {
      "x-steps": ["propose"],
      "description": "The most edits to try for one fault without a model. 0 turns that repair off.",
      "type": "integer", "minimum": 0, "maximum": 1000000, "default": 40
    },
    "repair_climbs": {
      "x-steps": ["propose"],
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
    .steps = {crs::propose::plan_step(), crs::propose::propose_step(), crs::fix_step(),
              crs::fix_unproven_step(), crs::reattack_step(), crs::patch_review_step(),
              crs::verify::instrument_step(), crs::verify::verify_step(),
              crs::verify::combine_step()},
})
