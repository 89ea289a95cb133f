// Sanitizer reports, and what is derived from them.
#include <crs/toolkit/crash_report.hpp>

#include "harness.hpp"

void crs::test::try_input(std::string_view text) {
  for (const CrashReport& report : parse_crash_reports(text)) {
    describe(report);
    fault_keys(report);
    folded(report.stack);
    if (crash_from_json(crash_to_json(report)).kind != report.kind) std::abort();
  }
}
