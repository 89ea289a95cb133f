// The recon plugin: builds a target, maps what it exposes, and searches it for crashes.
#include <crs/plugin.hpp>
#include <crs/toolkit/embedded.hpp>

#include "agents/steps.hpp"
#include "build/steps.hpp"
#include "search/steps.hpp"
#include "survey/source/steps.hpp"

namespace {

constexpr const char* kOptions = R"({
  "type": "object",
  "properties": {
    "sanitizer": {
      "x-steps": ["compile"],
      "description": "What to build with. auto is what crs.json says, or else address.",
      "enum": ["auto", "address", "undefined", "memory", "thread", "leak"],
      "type": "string", "default": "auto"
    },
    "arguments": {
      "x-steps": ["compile"],
      "description": "The arguments of a prebuilt program, with @@ for the input file. A lone - is none, and the input on standard input.",
      "type": "string", "default": ""
    },
    "needs_source": {
      "x-steps": ["compile", "link"],
      "description": "Whether a target with nothing to build or run is an error.",
      "type": "boolean", "default": true
    },
    "harnesses": {
      "x-steps": ["link"],
      "description": "The harnesses to use, by name, with commas between. Empty means all.",
      "type": "string", "default": ""
    },
    "generate": {
      "x-steps": ["harnesses", "write-harnesses"],
      "description": "When to write harnesses. auto is for what the project's own miss, and missing only when it has none.",
      "enum": ["auto", "missing", "always", "never"],
      "type": "string", "default": "auto"
    },
    "max_generated": {
      "x-steps": ["harnesses"],
      "description": "The most harnesses to write.",
      "type": "integer", "minimum": 1, "maximum": 32, "default": 6
    },
    "generate_seconds": {
      "x-steps": ["harnesses"],
      "description": "After this long, no harness is extended, and none beyond the third is begun.",
      "type": "number", "minimum": 0, "default": 75
    },
    "checks": {
      "x-steps": ["harnesses"],
      "description": "Further checks to try on generated harnesses, with commas between: members, memory, pool.",
      "type": "string", "default": "members,memory,pool",
      "pattern": "^((members|memory|pool)(,|$))*$"
    },
    "analyzer_seconds": {
      "x-steps": ["analyze"],
      "description": "CPU time for the static analyzer, which runs beside the search. 0 turns it off.",
      "type": "number", "minimum": 0, "maximum": 600, "default": 20
    },
    "leaks": {
      "x-steps": ["search"],
      "description": "Also search for memory leaks under the address sanitizer.",
      "type": "boolean", "default": true
    },
    "seed": {
      "x-steps": ["search"],
      "description": "Starts the search's random numbers.",
      "type": "integer", "minimum": 0, "default": 1
    }
  }
})";

}  // namespace

CRS_PLUGIN({
    .name = "recon",
    .version = CRS_VERSION,
    .role = "recon",
    .description = "Builds a target, maps what it exposes, and searches it for crashes.",
    .options = crs::with_recon_agent_options(kOptions),
    .types = crs::standard_types({
        "target",
        "diff",
        "fuzz-project",
        "build-script",
        "compilation",
        "source-index",
        "source-api",
        "threat-model",
        "threat-notes",
        "harness-file",
        "static-finding",
        "review-finding",
        "finding",
        "candidates",
        "candidates-page",
        "focus",
        "harness",
        "build",
        "seed",
        "search-shard",
        "pov",
        "crash-list",
        "examination",
        "corpus",
        "search-log",
        "coverage",
        "patch-set",
        "threat-coverage",
        "program",
        "fuzzer-command",
    }),
    .steps =
        {
            crs::compile_step(),
            crs::recon::index_step(),
            crs::recon::threat_model_step(),
            crs::recon::focus_step(),
            crs::recon::harnesses_step(),
            crs::recon::analyze_step(),
            crs::recon::findings_step(),
            crs::link_step(),
            crs::plan_step(),
            crs::search_step(),
            crs::coverage_step(),
            crs::recon::threat_coverage_step(),
            crs::threats_agent_step(),
            crs::review_step(),
            crs::harness_agent_step(),
            crs::find_step(),
        },
})
