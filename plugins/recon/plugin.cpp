// The recon plugin: builds a target, maps what it exposes, and searches it for crashes.
#include <crs/plugin.hpp>
#include <crs/toolkit/embedded.hpp>

#include "build/steps.hpp"
#include "search/steps.hpp"

namespace {

constexpr const char* kOptions = R"({
  "type": "object",
  "properties": {
    "sanitizer": {
      "description": "What to build with. auto is what crs.json says, or else address.",
      "enum": ["auto", "address", "undefined", "memory", "thread", "leak"],
      "type": "string", "default": "auto"
    },
    "harnesses": {
      "description": "The harnesses to use, by name, with commas between. Empty means all.",
      "type": "string", "default": ""
    },
    "leaks": {
      "description": "Also search for memory leaks under the address sanitizer.",
      "type": "boolean", "default": false
    },
    "seed": {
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
    .options = kOptions,
    .types = crs::standard_types({
        "target",
        "diff",
        "fuzz-project",
        "compilation",
        "source-index",
        "focus",
        "harness",
        "build",
        "seed",
        "search-shard",
        "pov",
        "crash-list",
        "corpus",
        "search-log",
        "coverage",
        "patch-set",
    }),
    .steps =
        {
            crs::compile_step(),
            crs::link_step(),
            crs::plan_step(),
            crs::search_step(),
            crs::coverage_step(),
        },
})
