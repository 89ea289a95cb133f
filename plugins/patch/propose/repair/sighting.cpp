#include "propose/repair/sighting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/repair/screen.hpp"
#include "verify/observe/mutate.hpp"

namespace crs::propose {
namespace {

constexpr size_t kMostSeeds = 8;

/// Nothing unless it crashes there, and the seeds do not do the same.
std::optional<Sighting> with_flags(const Sighting& seen, const Examples& examples,
                                   const std::vector<std::string>& flags) {
  try {
    const Build build = seen.build.rebuild({.flags = flags, .harnesses = {examples.harness}});
    Replayer replayer(build, examples.harness, replay_options(seen.crash));
    const Replay replay = replayer.run(examples.crashing.at(0));
    if (!replay.crashed() || !replay.report.site()) return std::nullopt;
    const bool is_harmless =
        replay.report.tool != seen.crash.tool && replay.report.tool == "undefined" &&
        std::ranges::any_of(
            verify::spread(examples.seeds, kMostSeeds),
            [&](const std::string& seed) { return replayer.run(seed).report.tool == "undefined"; });
    return is_harmless ? std::nullopt : std::optional(Sighting{build, replay.report});
  } catch (const BuildError& error) {
    seen.build.task().debug(
        fmt::format("it does not build with {}: {}", join(flags, " "), error.what()));
    return std::nullopt;
  }
}

}  // namespace

Sighting clearest_sighting(const Sighting& seen, const Examples& examples) {
  // The optimiser can move a crash far from its fault.
  const Sighting plain = with_flags(seen, examples, {"-O0"}).value_or(seen);
  const std::string& kind = plain.crash.kind;
  if (!plain.crash.site() || (!kind.ends_with("buffer-overflow") && kind != "wild-access"))
    return plain;
  // An index can leave its array and stay in its struct, long before anything crashes. Clang
  // checks a last member only when told that it is not flexible.
  const std::optional<Sighting> checked =
      with_flags(seen, examples,
                 {"-O0", "-fsanitize=array-bounds", "-fno-sanitize-recover=array-bounds",
                  "-fstrict-flex-arrays=1"});
  if (!checked || checked->crash.kind != "index-out-of-bounds") return plain;
  // An access far from its array lands elsewhere in each build, and often on memory that is valid.
  const bool is_far = !plain.crash.object || plain.crash.object->region == "global";
  const bool is_earlier = checked->crash.site()->function != plain.crash.site()->function;
  return is_far || is_earlier ? *checked : plain;
}

}  // namespace crs::propose
