#include "crashes/screening.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <cstdlib>
#include <map>

namespace crs::triage {
namespace {

constexpr size_t sample_one_in = 64;
constexpr size_t max_checks = 32;
constexpr size_t kept_frames = 8;
constexpr size_t kept_recursion = 64;

bool is_library(const Frame& frame) { return frame.code == Code::library; }

/// The innermost frames, and the outermost one of the library, which is its entry point.
Stack shortened(const Stack& stack) {
  Stack frames = folded(stack);
  if (frames.size() <= kept_frames) return frames;
  const auto entry = std::find_if(frames.rbegin(), frames.rend() - kept_frames, is_library);
  Stack kept(frames.begin(), frames.begin() + kept_frames);
  if (entry != frames.rend() - kept_frames) kept.push_back(*entry);
  return kept;
}

bool turns_off_leaks(const Harness& harness) {
  std::string settings = join(harness.fuzzer_flags, " ");
  for (const auto& [name, value] : harness.environment) settings += " " + value;
  return contains(settings, "detect_leaks=0");
}

/// What is slow for a harness that asks for more time is no bug.
double own_timeout(const Harness& harness) {
  for (const std::string& flag : harness.fuzzer_flags)
    if (flag.starts_with("-timeout="))
      return std::clamp(std::strtol(flag.c_str() + flag.find('=') + 1, nullptr, 10), 0L, 120L);
  return 0;
}

/// The first of each kind of crash, and one in so many after it. What a harness's state makes up is
/// rare, so where there are too many kinds to check, the rarest are taken.
std::vector<size_t> worth_checking(const std::vector<Replay>& results) {
  std::map<std::string, std::vector<size_t>> by_kind;
  // Screening hands a slow input to a fork anyway.
  for (size_t i = 0; i < results.size(); ++i)
    if (results[i].crashed() && !results[i].report.is_exhaustion())
      by_kind[signature_of(results[i].report)].push_back(i);
  std::multimap<size_t, size_t> by_frequency;
  for (const auto& [kind, members] : by_kind)
    for (size_t at = 0; at < members.size(); at += sample_one_in)
      by_frequency.emplace(members.size(), members[at]);
  std::vector<size_t> chosen;
  for (const auto& [frequency, index] : by_frequency)
    if (chosen.size() < max_checks) chosen.push_back(index);
  return chosen;
}

}  // namespace

ReplayOptions replay_options(const Build& build, const std::string& harness) {
  const json::value options = options_of(build.task());
  return {.leaks = flag_at(options, "leaks") && !turns_off_leaks(build.harness(harness)),
          .seconds = std::max(number_at(options, "timeout"), own_timeout(build.harness(harness)))};
}

std::vector<Replay> checked_screen(const Task& task, Replayer& replayer,
                                   const std::vector<std::string_view>& inputs) {
  if (task.option("isolate") == "true") return replayer.run_all(inputs);
  std::vector<Replay> results = replayer.screen(inputs);
  for (const size_t i : worth_checking(results)) {
    const Replay alone = replayer.run(inputs[i]);
    if (!alone.crashed() || fault_keys(alone.report) != fault_keys(results[i].report)) {
      task.log("inputs affect one another in this harness, so each gets a fork");
      return replayer.run_all(inputs);
    }
  }
  return results;
}

std::string signature_of(const CrashReport& report) {
  return report.kind + " " + report.access + " " + join(fault_keys(report), "\n");
}

CrashReport abridged(const CrashReport& report) {
  CrashReport brief = report;
  brief.text = std::string();
  for (Stack* stack : {&brief.stack, &brief.allocated, &brief.freed, &brief.conflicting})
    *stack = shortened(*stack);
  if (report.kind == "stack-overflow") {
    brief.stack = report.stack;
    // A turn through templates of the standard library has dozens of frames that are not the
    // project's.
    std::erase_if(brief.stack, [](const Frame& frame) { return frame.code == Code::runtime; });
    brief.stack.resize(std::min(brief.stack.size(), kept_recursion));
  }
  return brief;
}

bool is_busy_hang(const CrashReport& report) {
  return report.kind == "timeout" && report.is_sampled();
}

bool is_harness_fault(const CrashReport& report) {
  if (!report.site() || report.kind == "assertion-failure" || report.kind == "abort" ||
      report.kind == "illegal-instruction")
    return false;
  for (const Stack* stack : {&report.stack, &report.allocated, &report.freed, &report.conflicting})
    if (std::ranges::any_of(*stack, is_library)) return false;
  return true;
}

}  // namespace crs::triage
