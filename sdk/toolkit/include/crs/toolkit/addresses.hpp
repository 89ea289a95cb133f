// Stacks of programs that have no debug information.
#pragma once

#include <crs/toolkit/crash_report.hpp>

namespace crs {

/// If no frame of the project has a line, gives those in the project's modules a `file` such as
/// "tool+0x1a2b", so that crashes can be told apart and shown.
void place_by_address(CrashReport& report);

bool is_placed_by_address(const Frame& frame);

}  // namespace crs
