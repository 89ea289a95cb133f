#include "crashes/leaks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "crashes/screening.hpp"

namespace crs::triage {
namespace {

/// What follows the last #include is the harness's own code, though a header may hold a library.
std::string with_own_section(std::string source) {
  const size_t include = ("\n" + source).rfind("\n#include");
  const size_t start = include == std::string::npos ? 0 : source.find('\n', include) + 1;
  const auto line = std::ranges::count(std::string_view(source).substr(0, start), '\n') + 1;
  return source.insert(start,
                       fmt::format("#pragma clang section text=\"crs_harness\"\n#line {}\n", line));
}

Build watch_handover(const Build& build, const std::string& harness) {
  const std::string& source = build.harness(harness).source;
  return build.rebuild({.changes = {{build.target_path(source).value_or(source),
                                     with_own_section(build.read(source).value_or(""))}},
                        .flags = {"-O0", "-finstrument-functions-after-inlining"},
                        .sources = {{"handover.c", std::string(runtime_parts().at("handover.c"))}},
                        .link_flags = {"-Wl,--wrap=free"},
                        .harnesses = {harness}});
}

/// Adds the records of those that the library lost to `proven`.
void prove(const Build& build, const std::vector<Crash*>& leaks, std::set<size_t>& proven) {
  const std::string& harness = leaks.front()->harness;
  const Build watched = watch_handover(build, harness);
  Replayer replayer(watched, harness, replay_options(watched, harness));
  for (Crash* leak : leaks) {
    const CrashReport report = replayer.run(leak->input.read()).report;
    if (report.kind != "memory-leak" || is_harness_fault(report)) continue;
    leak->cause = abridged(report);
    proven.insert(leak->record);
  }
}

}  // namespace

bool needs_proof_of_loss(const Build& build, const Crash& crash) {
  const auto harness = std::ranges::find(build.harnesses(), crash.harness, &Harness::name);
  return crash.symptom.kind == "memory-leak" && harness != build.harnesses().end() &&
         harness->is_generated;
}

std::vector<Crash> take_unreleased(const Build& build, std::vector<Crash>& crashes) {
  std::map<std::string, std::vector<Crash*>> by_harness;
  for (Crash& crash : crashes)
    if (needs_proof_of_loss(build, crash)) by_harness[crash.harness].push_back(&crash);
  std::set<size_t> proven;
  for (const auto& [harness, leaks] : by_harness) {
    if (build.task().should_stop()) break;
    try {
      prove(build, leaks, proven);
    } catch (const BuildError& error) {
      build.task().warn(
          fmt::format("the leaks of {} cannot be checked: {}", harness, error.what()));
    }
  }
  std::vector<Crash> unreleased;
  for (Crash& crash : std::exchange(crashes, {})) {
    const bool counts = !needs_proof_of_loss(build, crash) || proven.contains(crash.record);
    (counts ? crashes : unreleased).push_back(std::move(crash));
  }
  return unreleased;
}

}  // namespace crs::triage
