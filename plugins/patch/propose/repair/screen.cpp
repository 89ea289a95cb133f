#include "propose/repair/screen.hpp"

#include <algorithm>
#include <chrono>
#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/text.hpp>

#include "propose/trace/tracer.hpp"
#include "verify/observe/mutate.hpp"

namespace crs::propose {
namespace {

constexpr size_t kMostInputs = 30;
constexpr size_t kBatches = 12, kBatchSize = 150;
constexpr std::chrono::seconds kMostTime{3};

using Clock = std::chrono::steady_clock;

std::string first_error(const BuildError& error) {
  for (const std::string_view line : lines_of(error.log))
    if (contains(line, "error")) return std::string(line);
  return error.what();
}

}  // namespace

ReplayOptions replay_options(const CrashReport& crash) {
  return {.leaks = true, .seconds = crash.kind == "timeout" ? 0.5 : 2};
}

Build build_with(const Build& build, const Changes& changes) {
  Variant variant{.changes = changes, .flags = {"-O0"}};
  for (const auto& [path, text] : changes) variant.flags_for.push_back(path);
  return build.rebuild(variant);
}

Screen::Screen(const Build& build, const Examples& examples, CrashReport crash)
    : build_(build),
      examples_(examples),
      crash_(std::move(crash)),
      faulty_{examples.crashing.at(0)} {}

void Screen::add_faulty(const std::string& input) {
  if (std::ranges::count(faulty_, input) == 0) faulty_.insert(faulty_.begin() + 1, input);
}

void Screen::learn(const Evidence& evidence) {
  std::vector<std::string> faulty, clean;
  for (const Run& run : evidence.runs) {
    if (run.outcome == Run::faulty) faulty.push_back(run.input);
    if (run.outcome == Run::clean && !run.sites.empty()) clean.push_back(run.input);
  }
  for (const std::string& input : verify::spread(faulty, kMostInputs)) add_faulty(input);
  if (clean_.empty()) clean_ = verify::spread(clean, kMostInputs);
}

CrashReport Screen::unpatched(CrashReport crash, const Changes& changes) const {
  for (const auto& [path, text] : changes) {
    const std::vector<LineChange> lines = changed_lines(build_.read(path).value_or(""), text);
    for (Stack* stack : {&crash.stack, &crash.allocated, &crash.freed})
      for (Frame& frame : *stack)
        if (frame.file == path) frame.line = old_line(lines, frame.line);
  }
  return crash;
}

Replay Screen::replay(const std::string& input) {
  if (!before_) before_.emplace(build_, examples_.harness, replay_options(crash_));
  return before_->run(input);
}

Screened Screen::look_at(Replayer& replayer, const Changes& changes) {
  Screened worst;
  const Clock::time_point deadline = Clock::now() + kMostTime;
  for (const std::string& input : faulty_) {
    const bool is_first = &input == faulty_.data();
    if (Clock::now() > deadline) break;
    const Replay after = replayer.run(input);
    if (!after.crashed()) continue;
    const CrashReport crash = unpatched(after.report, changes);
    const Screened::Outcome outcome =
        is_same_fault(crash_, crash)  ? (is_first ? Screened::still_crashes : Screened::misses_some)
        : crash.kind == "memory-leak" ? Screened::leaks
                                      : Screened::crashes_later;
    // A variation may well have a fault of its own, elsewhere.
    const bool is_near =
        crash.site() && crash_.site() && crash.site()->function == crash_.site()->function;
    if (outcome < worst.outcome && (outcome != Screened::crashes_later || is_first || is_near))
      worst = {outcome, "An input of the bug then has a " + describe(crash) + ".", input,
               after.report};
    if (worst.outcome <= Screened::misses_some) return worst;
  }
  for (const std::string& input : clean_) {
    const Replay after = Clock::now() > deadline + kMostTime ? Replay() : replayer.run(input);
    if (!after.crashed() || !replay(input).clean()) continue;
    return {after.report.kind == "memory-leak" ? Screened::leaks : Screened::harms,
            "An input that did no harm then has a " + describe(after.report) + ".", input,
            after.report};
  }
  return worst;
}

Screened Screen::run(const Changes& changes) {
  try {
    const Build patched = build_with(build_, changes);
    Replayer replayer(patched, examples_.harness, replay_options(crash_));
    Screened screened = look_at(replayer, changes);
    screened.build = patched;
    return screened;
  } catch (const BuildError& error) {
    return {Screened::does_not_build, "It does not build: " + first_error(error)};
  }
}

std::vector<Neighbour> Screen::neighbours(const Build& patched) const {
  std::vector<std::string> pool = verify::spread(examples_.seeds, kMostInputs);
  for (const auto* more : {&faulty_, &clean_}) pool.insert(pool.end(), more->begin(), more->end());
  Replayer replayer(patched, examples_.harness, {.seconds = 0.1});
  verify::Mutator mutator(2);
  std::vector<Neighbour> found;
  const Clock::time_point deadline = Clock::now() + kMostTime / 2;
  for (size_t batch = 0; batch < kBatches && Clock::now() < deadline; ++batch) {
    std::vector<std::string> inputs(kBatchSize);
    for (std::string& input : inputs)
      input = mutator.mutant(pool[mutator.below(pool.size())], pool[mutator.below(pool.size())]);
    const std::vector<Replay> replays = replayer.screen({inputs.begin(), inputs.end()});
    for (size_t i = 0; i < inputs.size(); ++i) {
      const CrashReport& crash = replays[i].report;
      if (replays[i].crashed() && crash.kind == crash_.kind && crash.site() &&
          std::ranges::none_of(
              found, [&](const Neighbour& one) { return is_same_fault(one.crash, crash); }))
        found.push_back({inputs[i], replayer.run(inputs[i]).report});
    }
  }
  return found;
}

}  // namespace crs::propose
