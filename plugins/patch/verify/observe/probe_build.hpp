// Builds that tell what a run did: unoptimised, with more checks, and with runtime/probe.c as main.
#pragma once

#include <crs/toolkit/build.hpp>
#include <map>
#include <string_view>

namespace crs::verify {

/// The files of runtime/, by name.
const std::map<std::string_view, std::string_view>& probe_files();

/// How much of what the library gives a harness is recorded. Less builds more surely.
enum class Watching { outputs, calls, nothing };

struct ProbeBuild {
  Build build;
  std::map<std::string, std::vector<std::string>> call_names;  ///< By harness, then by site.
};

/// Compiles every unit of some harnesses for probing. The harnesses are read as `unpatched` has
/// them, so that both sides of a patch record the same things. Throws Error.
ProbeBuild make_probe_build(const Build& build, const Build& unpatched,
                            const std::vector<std::string>& harnesses, Watching watching);

/// As a folder for an artifact, and back.
void save_probe_build(const ProbeBuild& probe, const fs::path& folder);
ProbeBuild open_probe_build(const Task& task, const Artifact& artifact);

/// The same program with its global variables in another order, where the linker can do that.
Build with_other_layout(const Build& probe);

}  // namespace crs::verify
