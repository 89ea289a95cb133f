// Nothing can be preloaded into a statically linked program, so its stack comes from gdb.
#pragma once

#include <crs/toolkit/build.hpp>

namespace crs {

bool is_statically_linked(const fs::path& program);

/// Runs `command` with the file `input` for @@ and on standard input: under gdb, if that is
/// installed. For a crash, `out` ends with a report as the replay server would write it.
Outcome run_debugged(const Task& task, Command command, const std::string& input);

}  // namespace crs
