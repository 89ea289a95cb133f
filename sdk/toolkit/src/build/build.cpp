// A Build's contents, and the commands that run in it.
#include <fmt/format.h>

#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>

#include "build/own_limit.hpp"
#include "build/state.hpp"

namespace crs {
namespace {

constexpr uint32_t kHarnessMemoryMb = 4096;

/// Settings that keep a report's text the same on every machine, and make every error fatal.
std::string sanitizer_options(const std::string& sanitizer) {
  return fmt::format(
      "symbolize=0:external_symbolizer_path={}:color=never:detect_leaks={:d}:halt_on_error=1:"
      "allocator_may_return_null=1:handle_abort=1:handle_sigill=1",
      toolchain().symbolizer, sanitizer == "leak");
}

}  // namespace

Build::Build(const Task& task, const Artifact& artifact) {
  BuildState state = load_build(task, artifact.path());
  state.digest = artifact.digest();
  state_ = std::make_shared<BuildState>(std::move(state));
}

const Task& Build::task() const { return state_->task; }
const std::string& Build::sanitizer() const { return state_->recipe.sanitizer; }
const std::string& Build::system() const { return state_->recipe.system; }
const std::vector<Unit>& Build::units() const { return state_->units; }
const std::vector<Harness>& Build::harnesses() const { return state_->harnesses; }
const Words& Build::focus_areas() const { return state_->recipe.focus_areas; }
const Words& Build::known_bugs() const { return state_->recipe.known_bugs; }
const std::string& Build::test_command() const { return state_->recipe.test_script; }

const Harness& Build::harness(const std::string& name) const {
  Words names;
  for (const Harness& candidate : harnesses()) {
    if (candidate.name == name) return candidate;
    names.push_back(candidate.name);
  }
  throw Error(fmt::format("there is no harness '{}'. The target has: {}", name,
                          names.empty() ? "none" : join(names, ", ")));
}

fs::path Build::seeds(const Harness& harness) const {
  const fs::path own = state_->root / "seeds" / harness.name;
  return fs::exists(own) ? own : state_->root / "samples";
}

std::string Build::dictionary(const Harness& harness) const {
  if (auto own = read_inside(state_->root, "dictionaries/" + harness.name)) return *own;
  return read_inside(state_->root, "dictionary").value_or("");
}

Command Build::command(Words argv) const {
  Command command{.argv = std::move(argv), .environment = constant_environment()};
  for (const auto& [variable, folder] :
       Pairs{{"SRC", "/src"}, {"WORK", "/work"}, {"OUT", "/out"}}) {
    command.environment[variable] = locate(folder);
    if (fs::exists(outside(folder))) command.mounts.push_back({outside(folder), folder});
  }
  for (size_t index = 0; index < state_->layers.size(); ++index)
    command.mounts.push_back({state_->layers[index], fmt::format("/crs/{}", index)});
  return command;
}

Command Build::command(const Harness& harness, const Words& arguments,
                       const std::string& options) const {
  Words argv = {locate(harness.program)};
  append(argv, arguments);
  Command result = command(std::move(argv));
  result.memory_mb = std::max(kHarnessMemoryMb, own_limit(harness, "rss_limit_mb") * 3 / 2);
  if (system() == "prebuilt") result.environment["LD_LIBRARY_PATH"] = locate("/out/lib");
  // A sanitizer also reads the variables of those that it contains, so all must agree.
  for (const std::string name : {"ASAN", "UBSAN", "MSAN", "TSAN", "LSAN"}) {
    const std::string variable = name + "_OPTIONS";
    Words parts = {sanitizer_options(sanitizer())};
    if (name == "UBSAN") parts.emplace_back("print_stacktrace=1:report_error_type=1");
    if (const auto own = harness.environment.find(variable); own != harness.environment.end())
      parts.push_back(own->second);
    if (!options.empty()) parts.push_back(options);
    result.environment[variable] = join(parts, ":");
  }
  return result;
}

}  // namespace crs
