// Programs that come ready built, and the command lines that fuzzers ran them with.
#pragma once

#include "build/tree.hpp"

namespace crs {

/// From `recon.arguments`, "programs" in crs.json, and each fuzzer-command/1. A name may be empty.
std::vector<Program> known_commands(const Task& task, const Settings& settings);

/// For each program/1; or, when the target has no source, for the programs in it.
std::optional<Build> take_prebuilt(const Task& task, const Tree& tree, const Settings& settings);

/// Adds a harness that calls the project's `main` as a fuzzer's folder says that it was called.
Build with_fuzzed_programs(Build build, const Task& task);

}  // namespace crs
