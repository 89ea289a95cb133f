// The triage plugin: turns crashing inputs and findings into a short, ranked list of bugs.
#include <crs/plugin.hpp>
#include <crs/toolkit/embedded.hpp>

#include "agents/steps.hpp"
#include "steps.hpp"

namespace {

constexpr const char* kOptions = R"({
  "type": "object",
  "properties": {
    "timeout": {
      "description": "CPU seconds that one input may take.",
      "type": "number", "minimum": 0.1, "maximum": 3600, "default": 10
    },
    "attempts": {
      "x-steps": ["replay"],
      "description": "How often an input that runs cleanly is tried before it is called clean.",
      "type": "integer", "minimum": 1, "maximum": 1000, "default": 3
    },
    "isolate": {
      "description": "Give every input a process of its own, instead of screening many in one.",
      "type": "boolean", "default": false
    },
    "unoptimised": {
      "x-steps": ["group"],
      "description": "Find each fault's statement on a rebuild with -O0, where the optimiser has not moved it.",
      "type": "boolean", "default": true
    },
    "minimise": {
      "x-steps": ["group"],
      "description": "The most runs spent on shrinking each bug's input.",
      "type": "integer", "minimum": 0, "maximum": 10000000, "default": 2000
    },
    "leaks": {
      "description": "Count a memory leak as a crash.",
      "type": "boolean", "default": true
    },
    "exhaustion": {
      "x-steps": ["group"],
      "description": "Count timeouts and running out of memory as bugs.",
      "type": "boolean", "default": true
    },
    "noise_tolerance": {
      "description": "What becomes of a finding whose votes have no majority: precision drops it, recall keeps it.",
      "enum": ["precision", "recall"], "default": "precision"
    }
  }
})";

}  // namespace

CRS_PLUGIN({
    .name = "triage",
    .version = CRS_VERSION,
    .role = "triage",
    .description = "Replays crashes, reads findings, and groups and ranks them by root cause.",
    .options = crs::with_triage_agent_options(kOptions),
    .types = crs::standard_types({"baseline", "examination", "finding", "minimised-pov", "pov",
                                  "triage", "triage-draft", "triage-input", "triage-opinion",
                                  "verdict"}),
    .steps = {crs::triage::extract_step(), crs::triage::replay_step(), crs::triage::group_step(),
              crs::grade_step(), crs::duplicates_step(), crs::vote_step(), crs::impact_step(),
              crs::triage::conclude_step()},
})
