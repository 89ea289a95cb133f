#include "crashes/grouping.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/parallel.hpp>
#include <crs/toolkit/text.hpp>
#include <map>
#include <numeric>
#include <ranges>
#include <tuple>
#include <unordered_map>

#include "crashes/hangs.hpp"
#include "crashes/screening.hpp"
#include "ranking/fault_class.hpp"

namespace crs::triage {
namespace {

constexpr size_t chunk_size = 1024;
constexpr int max_helper_lines = 12;
constexpr uint64_t near_the_end = 16;
constexpr int longest_run = 32;

/// Whether a crash on the unoptimised build can stand for one on the real build.
bool explains(const CrashReport& unoptimised, const CrashReport& symptom) {
  if (symptom.is_exhaustion()) return unoptimised.kind == symptom.kind && unoptimised.site();
  // Unoptimised frames are larger, so the stack may run out on the way to the real fault.
  return may_have_moved(unoptimised) && !is_harness_fault(unoptimised) &&
         (unoptimised.kind != "stack-overflow" || symptom.kind == "stack-overflow");
}

void replay_chunk(const Build& unoptimised, const std::vector<Crash*>& chunk) {
  const std::string& harness = chunk.front()->harness;
  Replayer replayer(unoptimised, harness, replay_options(unoptimised, harness));
  std::vector<std::string_view> inputs;
  for (const Crash* crash : chunk) inputs.push_back(crash->input.read());
  const std::vector<Replay> results = checked_screen(unoptimised.task(), replayer, inputs);
  for (size_t i = 0; i < chunk.size(); ++i)
    if (results[i].crashed() && explains(results[i].report, chunk[i]->symptom))
      chunk[i]->cause = abridged(results[i].report);
}

/// The optimiser may leave one of a caller's instructions in the loop of an inlined function, and
/// a sample there puts the loop in the caller. One input answers for all that hang alike.
void place_loop(const Build& unoptimised, const std::vector<Crash*>& alike) {
  const Crash& first = *alike.front();
  Replayer replayer(unoptimised, first.harness, Hangs(unoptimised, first.harness).brief_options());
  const Replay replay = replayer.run(first.input.read());
  const auto is_old_place = [&](const Frame& frame) {
    return short_function(frame.function) == short_function(first.symptom.site()->function);
  };
  if (is_busy_hang(replay.report) && std::ranges::any_of(replay.report.stack, is_old_place))
    for (Crash* crash : alike) crash->cause = abridged(replay.report);
}

bool has_several_calls(const SourceFunction& callee, const SourceIndex& index, Sources& sources) {
  const std::vector<const SourceFunction*> callers = index.callers_of(callee);
  if (callers.size() != 1) return callers.size() > 1;
  const std::string call = callee.name.substr(callee.name.rfind(':') + 1) + "(";
  int calls = 0;
  for (int line = callers[0]->line; line <= callers[0]->last_line && calls < 2; ++line)
    calls += contains(sources.line(callers[0]->file, line), call);
  return calls > 1;
}

bool is_helper(const Frame& frame, Family family, const SourceIndex& index, Sources& sources) {
  const SourceFunction* function = index.function_at(frame.file, frame.line);
  if (!function || function->last_line - function->line >= max_helper_lines) return false;
  // A copy loop has one condition, on a bound that its caller chose.
  bool has_loop = false;
  for (int line = function->line; line <= function->last_line; ++line) {
    const std::string_view text = sources.line(frame.file, line);
    if (contains(text, "while") && contains(text, "}")) has_loop = true;
  }
  if (function->branches > (has_loop ? 1 : 0) || !has_several_calls(*function, index, sources))
    return false;
  // One that is given a struct, or owns an array, has the bound at hand.
  const std::string_view statement = sources.line(frame.file, frame.line);
  return family != Family::bounds || (!contains(statement, "->") && !contains(statement, "++]"));
}

/// An object that a helper made, or can name, is its own to guard.
bool owns_object(const Frame& helper, const CrashReport& report, const SourceIndex& index,
                 Sources& sources) {
  if (!report.allocated.empty() && report.allocated[0].function == helper.function) return true;
  if (!report.object || report.object->region == "heap") return false;
  if (report.object->region == "global") return true;
  // A screened report names a local variable, but not its function.
  for (int line = index.function_at(helper.file, helper.line)->line; line <= helper.line; ++line)
    if (contains(sources.line(helper.file, line), report.object->name + "[")) return true;
  return false;
}

bool has_library_caller(const Stack& frames) {
  return frames.size() > 1 && frames[0].code == Code::library && frames[1].code == Code::library;
}

/// Drops the frames that only report and stop, up to the function that decided to.
void blame_decision(Stack& frames, const SourceIndex& index, Sources& sources) {
  for (bool was_check = false; has_library_caller(frames); frames.erase(frames.begin())) {
    const SourceFunction* function = index.function_at(frames[0].file, frames[0].line);
    if (!function) return;
    const auto stops_here = [&](const RiskyOperation& risk) {
      return risk.kind == "stop" && risk.line == frames[0].line;
    };
    if (std::ranges::count(function->risks, "check", &RiskyOperation::kind) > 0)
      was_check = true;
    else if (was_check || (std::ranges::none_of(function->risks, stops_here) &&
                           !is_helper(frames[0], Family::assertion, index, sources)))
      return;
  }
}

/// A function that steps over the end of one of the library's own blocks does so in each of its
/// branches, for want of one bound. Only an access near the end says which block was meant.
std::optional<std::string> overrun_key(const CrashReport& report) {
  const Frame* site = report.site();
  const Stack allocated = folded(report.allocated);
  const auto& block = report.object;
  if (report.kind != "heap-buffer-overflow" || report.access != "WRITE" || !site || !block ||
      allocated.empty() || allocated[0].code != Code::library ||
      static_cast<uint64_t>(block->offset) - block->size >= near_the_end)
    return std::nullopt;
  std::string key = "overrun in " + site->file + " " + site->function;
  for (const Frame& frame : allocated)
    if (frame.code == Code::library) key += fmt::format(" {}:{}", frame.file, frame.line);
  return key;
}

/// The first line of the statements that always run together with this one.
int start_of_run(const Frame& site, Sources& sources) {
  static const RE2 breaks(
      R"([{}?:#]|&&|\|\||\b(if|else|for|while|do|return|goto|break|continue)\b)", RE2::Latin1);
  const auto is_plain = [&](int line) {
    return !RE2::PartialMatch(sources.line(site.file, line), breaks);
  };
  int line = site.line;
  while (line > std::max(site.line - longest_run, 1) && is_plain(line) && is_plain(line - 1))
    --line;
  return line;
}

/// Statements that read the next bytes of one block, with no test between them, want one check.
/// Which of them reads past the end depends only on where the input was cut.
std::optional<std::string> run_key(const CrashReport& report, Sources& sources) {
  // A copy has a length of its own to check, and its innermost frame is the runtime's.
  const Stack& frames = report.stack;
  const auto& block = report.object;
  if (report.kind != "heap-buffer-overflow" || report.access != "READ" || frames.empty() ||
      frames[0].code != Code::library || sources.line(frames[0].file, frames[0].line).empty() ||
      !block || static_cast<uint64_t>(block->offset) - block->size >= near_the_end)
    return std::nullopt;
  std::string key = fmt::format("run at {}:{}", frames[0].file, start_of_run(frames[0], sources));
  for (const Frame& frame : folded(report.allocated))
    if (frame.code == Code::library) key += fmt::format(" {}:{}", frame.file, frame.line);
  return key;
}

size_t root_of(std::vector<size_t>& parents, size_t item) {
  while (parents[item] != item) item = parents[item] = parents[parents[item]];
  return item;
}

}  // namespace

bool may_have_moved(const CrashReport& report) {
  const Family family = class_of(report).family;
  // Two calls of malloc that the optimiser has merged have no line.
  if (family == Family::exhaustion)
    return report.site() && report.site()->line == 0 && contains(report.message, "malloc");
  return report.site() && family != Family::leak && family != Family::race;
}

std::optional<Build> find_unoptimised_causes(const Build& build, std::vector<Crash>& crashes) {
  std::map<std::string, std::vector<std::vector<Crash*>>> by_harness;
  std::map<std::string, std::vector<Crash*>> loops;
  for (Crash& crash : crashes) {
    if (is_busy_hang(crash.symptom) && crash.symptom.site()) {
      loops[signature_of(crash.symptom)].push_back(&crash);
      by_harness.try_emplace(crash.harness);
    }
    if (!may_have_moved(crash.symptom)) continue;
    auto& chunks = by_harness[crash.harness];
    if (chunks.empty() || chunks.back().size() == chunk_size) chunks.emplace_back();
    chunks.back().push_back(&crash);
  }
  Variant variant{.flags = {"-O0"}};
  std::vector<std::vector<Crash*>> chunks;
  for (const auto& [harness, own] : by_harness) {
    variant.harnesses.push_back(harness);
    chunks.insert(chunks.end(), own.begin(), own.end());
  }
  if (by_harness.empty()) return std::nullopt;
  try {
    const Build unoptimised = build.rebuild(variant);
    parallel_for(chunks.size(), build.task().cores(),
                 [&](size_t i) { replay_chunk(unoptimised, chunks[i]); });
    parallel_for(loops.size(), build.task().cores(), [&](size_t i) {
      place_loop(unoptimised, std::next(loops.begin(), static_cast<long>(i))->second);
    });
    return unoptimised;
  } catch (const BuildError& error) {
    build.task().log(std::string("grouping by the optimised build, as -O0 fails: ") + error.what());
    return std::nullopt;
  }
}

void blame_callers(CrashReport& report, const SourceIndex& index, Sources& sources) {
  const Family family = class_of(report).family;
  Stack& frames = report.stack;
  if (family == Family::assertion || report.kind == "exit")
    return blame_decision(frames, index, sources);
  if (family != Family::bounds && family != Family::null) return;
  while (has_library_caller(frames) && is_helper(frames[0], family, index, sources)) {
    if (owns_object(frames[0], report, index, sources)) return;
    frames.erase(frames.begin());
  }
}

std::vector<std::string> cause_keys(const CrashReport& report) {
  std::vector<std::string> keys = fault_keys(report);
  if (const auto key = overrun_key(report)) keys.push_back(*key);
  return keys;
}

std::vector<Group> group_by_cause(std::vector<Crash>& crashes, Sources& sources) {
  std::vector<size_t> parents(crashes.size());
  std::iota(parents.begin(), parents.end(), 0);
  std::unordered_map<std::string, size_t> first_with;
  for (size_t i = 0; i < crashes.size(); ++i) {
    std::vector<std::string> keys = cause_keys(crashes[i].cause);
    if (auto key = run_key(crashes[i].cause, sources)) keys.push_back(std::move(*key));
    // Equal bytes are one crash even with no stack to say so.
    keys.push_back(crashes[i].harness + " " + crashes[i].input.digest());
    for (std::string& key : keys) {
      const size_t other =
          root_of(parents, first_with.try_emplace(std::move(key), i).first->second);
      const size_t own = root_of(parents, i);
      parents[std::max(own, other)] = std::min(own, other);
    }
  }
  std::map<size_t, Group> by_root;
  for (size_t i = 0; i < crashes.size(); ++i) by_root[root_of(parents, i)].push_back(&crashes[i]);
  std::vector<Group> groups;
  for (auto& [root, group] : by_root) {
    std::ranges::sort(group, {}, [](const Crash* crash) {
      return std::pair(crash->input.size(), crash->record);
    });
    groups.push_back(std::move(group));
  }
  return groups;
}

std::vector<const Frame*> cycle_of(const CrashReport& report) {
  if (report.kind != "stack-overflow") return {};
  const auto place = [](const Frame* frame) { return std::tie(frame->file, frame->line); };
  std::vector<const Frame*> calls;
  for (const Frame& frame : std::views::reverse(report.stack))
    if (frame.code != Code::runtime) calls.push_back(&frame);
  // It starts at its first place in the source, which does not depend on where the stack ran out.
  std::vector<const Frame*> cycle;
  for (auto call = calls.begin(); call != calls.end(); ++call) {
    const auto again = std::ranges::find(call + 1, calls.end(), place(*call), place);
    if (again == calls.end() || (*call)->line == 0) continue;
    if (cycle.empty() || place(*call) < place(cycle.front())) cycle.assign(call, again);
  }
  return cycle;
}

const Frame* place_of(const CrashReport& report) {
  const std::vector<const Frame*> cycle = cycle_of(report);
  return cycle.empty() ? report.site() : cycle.front();
}

}  // namespace crs::triage
