// Builds that tell what a run did: unoptimised, with more checks, and with runtime/probe.c as main.
#pragma once

#include <crs/toolkit/build.hpp>
#include <map>
#include <string_view>

namespace crs::verify {

/// The files of runtime/, by name.
const std::map<std::string_view, std::string_view>& probe_files();

/// Compiles every unit for probing. This is the slow part, and is the same for all patches.
/// Throws BuildError.
Build instrument(const Build& build);

/// How much of what the library gives a harness is recorded. Less builds more surely.
enum class Watching { outputs, calls, nothing };

struct ProbeBuild {
  Build build;  ///< It has one harness.
  std::vector<std::string> call_names;
};

/// Links one harness of an instrumented build with the probe, after `changes`. The harness is read
/// as `unpatched` has it, so that both sides of a patch record the same things. Throws Error.
ProbeBuild link_probe(const Build& instrumented, const Build& unpatched, const std::string& harness,
                      Watching watching, Variant changes = {});

/// The same program with its global variables in another order, where the linker can do that.
Build with_other_layout(const Build& probe);

}  // namespace crs::verify
