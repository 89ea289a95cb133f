#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/recipe.hpp>
#include <crs/toolkit/toolchain.hpp>

#include "verify/observe/baseline.hpp"
#include "verify/steps/steps.hpp"

namespace crs::verify {
namespace {

void run(const Task& task) {
  const std::optional<Artifact> build = task.optional_input("build/1");
  if (!build ||
      std::ranges::none_of(bugs_in(parse_json(task.input("triage/1"))), &Bug::is_reproduced))
    return;
  try {
    const TemporaryFolder folder(task.scratch());
    save_build(instrument(Build(task, *build)), folder / "build");
    task.emit_path(kInstrumentedType, folder / "build");
  } catch (const BuildError& error) {
    task.log(std::string("the target does not build for probing: ") + error.what());
  }
}

}  // namespace

Type instrumented_type() {
  return {fmt::format(R"({{"id": "{}", "media_type": "inode/directory", "description":
    "Private to the patch plugin: the target, compiled to tell what each run does."}})",
                      kInstrumentedType)};
}

Step instrument_step() {
  return {.name = "instrument",
          .description = "Compiles the target so that patched and unpatched runs can be compared.",
          .consumes = {all("triage/1"), all("build/1").optional()},
          .produces = {kInstrumentedType},
          .max_cores = 64,
          .prepare = declare_toolchain,
          .run = run};
}

}  // namespace crs::verify
