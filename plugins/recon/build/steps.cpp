#include "build/steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/json.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>

#include "build/prebuilt.hpp"
#include "build/recipes.hpp"

namespace crs {
namespace {

constexpr uint32_t kMostCores = 64;
constexpr size_t kShownLogBytes = 1200;

bool has_library(const Build& build) {
  return !build.harnesses().empty() || std::ranges::any_of(build.units(), [&](const Unit& unit) {
    const FileRole role = build.role_of(unit.source);
    return role != FileRole::test && role != FileRole::harness;
  });
}

/// Tries the recipes in turn. The first is the project's own way, so its failure is the one to
/// tell.
Build compile_first(const Task& task, const std::vector<Recipe>& recipes, const fs::path& target,
                    const fs::path& beside) {
  std::string cause;
  std::string log;
  std::optional<Build> without_library;
  for (const Recipe& recipe : recipes) {
    try {
      Build build = compile_project(task, recipe, target, beside);
      const bool is_empty = build.units().empty() && build.harnesses().empty();
      if (is_empty && !cause.empty()) continue;
      if (is_empty && &recipe != &recipes.back()) {
        task.log(recipe.system + " compiled nothing");
        continue;
      }
      if (!has_library(build) && without_library) continue;
      // It made only tests or examples, which may hold a private copy of a single header's code.
      if (!has_library(build) && &recipe != &recipes.back() && cause.empty()) {
        task.log(recipe.system + " compiled none of the library's sources");
        without_library = build;
        continue;
      }
      if (!cause.empty() && !without_library)
        task.warn(fmt::format("{}. Built by way of {} instead", cause, recipe.system));
      return build;
    } catch (const BuildError& error) {
      task.log(fmt::format("{}\n{}", error.what(), tail(error.log, 1 << 16)));
      if (!cause.empty()) continue;
      cause = error.what();
      log = error.log;
    }
  }
  if (without_library) return *without_library;
  throw Error(log.empty() ? cause
                          : fmt::format("{}\nIts output ends with:\n{}", cause,
                                        tail(trim(valid_utf8(log)), kShownLogBytes)));
}

void compile(const Task& task) {
  const fs::path target = task.input("target/1").path();
  const auto project = task.optional_input("fuzz-project/1");
  if (project && !project->is_folder())
    throw Error("--input fuzz-project takes the folder that holds build.sh, not a file");
  const fs::path beside = project ? project->path() : fs::path();
  Settings settings = read_settings(target);
  if (task.option("sanitizer") != "auto") settings.sanitizer = task.option("sanitizer");
  if (const auto script = task.optional_input("build-script/1"))
    settings.build = replace_all(std::string(without_bom(script->read())), "\r\n", "\n");

  const Tree tree(target);
  std::optional<Build> build = take_prebuilt(task, tree, settings);
  if (!build && !has_code(tree) && !project && task.option("needs_source") == "false") return;
  if (!build)
    build = with_fuzzed_programs(
        compile_first(task, recipes_for(target, beside, settings), target, beside), task);
  task.progress("sources", build->units().size());
  save_build(*build, task.scratch() / "compilation");
  task.emit_path("compilation/1", task.scratch() / "compilation");
}

std::string file_name_of(const Artifact& harness) {
  for (const char* label : {"file", "source"})
    if (!harness.label(label).empty()) return fs::path(harness.label(label)).filename();
  const std::string name = harness.label("name");
  return (name.empty() ? "harness_" + harness.digest().substr(0, 8) : name) +
         (contains(harness.read(), "extern \"C\"") ? ".cpp" : ".c");
}

std::vector<std::string> chosen_harnesses(const Task& task) {
  std::vector<std::string> names;
  const std::string option = task.option("harnesses");
  for (const std::string_view name : split(option, ','))
    if (!trim(name).empty()) names.emplace_back(trim(name));
  return names;
}

void link(const Task& task) {
  Build build(task, task.input("compilation/1"));
  // By name, so that the build does not depend on the order in which they arrived.
  std::map<std::string, std::string> sources;
  for (const Artifact& harness : task.inputs("harness/1")) {
    const std::string file = file_name_of(harness);
    if (is_source_file(file)) sources[file] = harness.read();
  }
  for (const auto& [file, source] : sources) {
    try {
      build = build.with_harness(file, source);
    } catch (const BuildError& error) {
      task.log(error.log);
      task.warn(fmt::format("the harness {} is left out: {}", file, error.what()));
    }
  }
  // Findings need no harness, and triage says so of any input that it could not replay.
  if (build.harnesses().empty() && task.option("needs_source") == "false") return;
  if (build.harnesses().empty())
    throw Error(
        "nothing can be searched, as the target has no working harness. Give one with --input "
        "harness=FILE, or name a program "
        "that reads a file under \"programs\" in crs.json");
  if (const auto names = chosen_harnesses(task); !names.empty())
    build = build.rebuild({.harnesses = names});
  task.progress("harnesses", build.harnesses().size());
  save_build(build, task.scratch() / "build");
  task.emit_path("build/1", task.scratch() / "build");
}

}  // namespace

Step compile_step() {
  return {.name = "compile",
          .description = "Builds the project with a sanitizer, and records how.",
          .consumes = {all("target/1"), all("fuzz-project/1").optional(),
                       all("build-script/1").optional(), all("program/1").optional(),
                       all("fuzzer-command/1").optional()},
          .produces = {"compilation/1"},
          .max_cores = kMostCores,
          .timeout_seconds = 4 * 3600,
          .prepare = declare_toolchain,
          .run = compile};
}

Step link_step() {
  return {.name = "link",
          .description = "Links the given and generated harnesses with the library.",
          .consumes = {all("compilation/1"), all("harness/1").optional()},
          .produces = {"build/1"},
          .prepare = declare_toolchain,
          .run = link};
}

}  // namespace crs
