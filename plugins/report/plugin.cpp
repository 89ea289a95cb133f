// The report plugin: turns a triage and its patches into the results folder.
#include <crs/plugin.hpp>
#include <crs/toolkit/embedded.hpp>

#include "steps.hpp"

namespace {

constexpr const char* kOptions = R"json({
  "type": "object",
  "properties": {
    "bisect": {
      "x-steps": ["history"],
      "description": "The bugs to trace to the commit that brought them in: all, or identities, functions, files or severities with commas between.",
      "type": "string", "default": ""
    },
    "path_prefix": {
      "x-steps": ["documents"],
      "description": "The target's folder within its repository. Paths in findings.sarif start with it.",
      "type": "string", "pattern": "^([^/]|$)", "default": ""
    }
  }
})json";

}  // namespace

CRS_PLUGIN({
    .name = "report",
    .version = CRS_VERSION,
    .role = "report",
    .description = "Writes each bug's folder, and the results as Markdown, SARIF and HTML.",
    .options = kOptions,
    .types = crs::standard_types({"triage", "bug", "bug-patch", "patch-summary", "final-triage",
                                  "summary-page", "sarif", "html-report", "interim-results",
                                  "notice", "given-diffs", "commits", "regression-tests",
                                  "bug-history"}),
    .steps = {crs::report::interim_bugs_step(), crs::report::interim_patches_step(),
              crs::report::history_step(), crs::report::bugs_step(), crs::report::documents_step()},
})
