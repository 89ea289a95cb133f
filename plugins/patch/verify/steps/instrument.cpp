#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/toolchain.hpp>

#include "verify/observe/baseline.hpp"
#include "verify/steps/steps.hpp"

namespace crs::verify {
namespace {

/// A patch that needs any further harness builds that itself.
constexpr size_t kMostHarnesses = 8;

/// Those with bugs first. None when there is no bug to patch.
std::vector<std::string> harnesses_to_probe(const Task& task, const Build& build) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    if (names.size() < kMostHarnesses && std::ranges::count(names, name) == 0 &&
        std::ranges::count(build.harnesses(), name, &Harness::name) > 0)
      names.push_back(name);
  };
  std::vector<Bug> bugs = bugs_in(parse_json(task.input("triage/1")));
  std::erase_if(bugs, [](const Bug& bug) { return !bug.is_reproduced(); });
  if (bugs.empty()) return {};
  for (const Bug& bug : bugs) add(bug.harness);
  for (const Harness& harness : build.harnesses()) add(harness.name);
  return names;
}

void run(const Task& task) {
  const std::optional<Artifact> artifact = task.optional_input("build/1");
  if (!artifact) return;
  const Build build(task, *artifact);
  const std::vector<std::string> harnesses = harnesses_to_probe(task, build);
  if (harnesses.empty()) return;
  const TemporaryFolder folder(task.scratch());
  try {
    save_probe_build(make_probe_build(build, build, harnesses, Watching::outputs),
                     folder / "build");
  } catch (const Error& error) {
    return task.log(std::string("each patch will try a simpler probe build: ") + error.what());
  }
  task.emit_path(kProbeBuildType, folder / "build");
}

}  // namespace

Type probe_build_type() {
  return {fmt::format(R"({{"id": "{}", "media_type": "inode/directory", "description":
    "Private to the patch plugin: the target, compiled to tell what each run does."}})",
                      kProbeBuildType)};
}

Step instrument_step() {
  return {.name = "instrument",
          .description = "Compiles the target so that patched and unpatched runs can be compared.",
          .consumes = {all("triage/1"), all("build/1").optional()},
          .produces = {kProbeBuildType},
          .max_cores = 64,
          .prepare = declare_toolchain,
          .run = run};
}

}  // namespace crs::verify
