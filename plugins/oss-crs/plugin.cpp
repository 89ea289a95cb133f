// The oss-crs plugin: joins a run to an OSS-CRS exchange.
#include <crs/plugin.hpp>
#include <crs/toolkit/embedded.hpp>

#include "steps.hpp"

namespace {

constexpr const char* kOptions = R"json({
  "type": "object",
  "properties": {
    "fetch": {
      "description": "The channels to take from OSS_CRS_FETCH_DIR.",
      "type": "array", "items": {"enum": ["pov", "seed", "bug-candidate", "patch", "diff"]},
      "default": ["pov", "seed", "bug-candidate", "patch", "diff"]
    },
    "submit": {
      "description": "The channels to write to OSS_CRS_SUBMIT_DIR.",
      "type": "array",
      "items": {"enum": ["pov", "seed", "bug-candidate", "patch", "report", "harnesses"]},
      "default": ["pov", "seed", "bug-candidate", "patch", "report", "harnesses"]
    },
    "builder": {
      "description": "The name of this CRS's entry in `target_build_phase`, whose image rebuilds a patch.",
      "type": "string", "default": ""
    },
    "povs": {
      "description": "Submit each crashing input as it is `found`, or the smallest one of each of the `bugs`.",
      "enum": ["found", "bugs"], "default": "found"
    }
  }
})json";

std::vector<crs::Type> types() {
  std::vector<crs::Type> all =
      crs::standard_types({"pov", "seed", "finding", "patch", "diff", "oss-crs-check"});
  all.push_back({R"({"id": "oss-crs-choice/1", "media_type": "text/plain",
      "description": "Marks its reference `result` as that of a patch to submit."})"});
  return all;
}

}  // namespace

CRS_PLUGIN({
    .name = "oss-crs",
    .version = CRS_VERSION,
    .description = "Exchanges artifacts with the other CRSs of an OSS-CRS campaign.",
    .options = kOptions,
    .types = types(),
    .steps = {crs::oss::fetch_step(), crs::oss::watch_step(), crs::oss::choose_step(),
              crs::oss::confirm_step(), crs::oss::share_step(), crs::oss::submit_step()},
    // What the plugin and libCRS read, which leaves out the model's URL and key file.
    .environment = {"OSS_CRS_NAME", "OSS_CRS_RUN_ENV_TYPE", "OSS_CRS_TARGET_HARNESS",
                    "OSS_CRS_FETCH_DIR", "OSS_CRS_SUBMIT_DIR", "OSS_CRS_FUZZ_PROJ",
                    "OSS_CRS_REBUILD_OUT_DIR", "OSS_CRS_CPUSET", "OSS_CRS_MEMORY_LIMIT",
                    "BUILDER_MODULE", "RUNNER_MODULE", "PATH"},
})
