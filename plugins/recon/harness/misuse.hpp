// Signs that a crash is the harness's fault.
#pragma once

#include <crs/toolkit/replay.hpp>
#include <string>
#include <vector>

namespace crs::recon {

std::string words_for(const CrashReport& report);

/// Signs that need no second input: the library is not involved, or it names a broken precondition.
bool is_plain_misuse(const CrashReport& report);

/// It read the byte after a block that is not the library's, as a scan for a NUL would.
bool wants_terminator(const Replay& replay);

/// Why the calls that `after` ran, and `before` did not, are a misuse. Empty when they are not.
std::string misuse_between(const std::vector<Replay>& before, const std::vector<Replay>& after);

}  // namespace crs::recon
