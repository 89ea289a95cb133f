#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <map>

#include "survey/candidates/analyzer.hpp"
#include "survey/source/rank.hpp"
#include "survey/source/reach.hpp"
#include "survey/source/steps.hpp"

namespace crs::recon {
namespace {

/// What a warning means. `confidence` is a prior for its checker, not a measured rate.
struct Meaning {
  const char* checker;  ///< A part of its name.
  const char* message;  ///< A part of the warning.
  const char* category;
  const char* severity;
  double confidence;
  const char* recommendation;
};

constexpr const char* kCheckBounds = "Check the offset and the length against the buffer's size.";
constexpr const char* kInitialise = "Give the value a default, or fail before it is used.";
constexpr const char* kOneOwner = "Free the block in one place only, and clear the pointer there.";
constexpr const char* kCheckNull = "Check the pointer, and fail the operation when it is null.";

constexpr Meaning kMeanings[] = {
    {"", "after it is freed", "use-after-free", "HIGH", 0.55, kOneOwner},
    {"", "after it is released", "use-after-free", "HIGH", 0.55, kOneOwner},
    {"", "released memory", "double-free", "HIGH", 0.55, kOneOwner},
    {"InnerPointer", "", "use-after-free", "HIGH", 0.55, "Keep the string alive, or copy it."},
    {"", "eak of memory", "memory-leak", "LOW", 0.4, "Free the block on this path too."},
    {"", "memory leak", "memory-leak", "LOW", 0.4, "Free the block on this path too."},
    {"MallocSizeof", "", "buffer-overflow", "LOW", 0.2,
     "Take the size from the pointer's own type."},
    {"", "allocated with size zero", "buffer-overflow", "MEDIUM", 0.35, kCheckBounds},
    {"unix.Malloc", "", "invalid-free", "MEDIUM", 0.4, kOneOwner},
    {"MismatchedDeallocator", "", "invalid-free", "MEDIUM", 0.6, "Release it as it was allocated."},
    {"OutOfBounds", "", "buffer-overflow", "HIGH", 0.4, kCheckBounds},
    {"ArrayBound", "", "buffer-overflow", "HIGH", 0.3, kCheckBounds},
    {"BadSizeArg", "", "buffer-overflow", "HIGH", 0.5, kCheckBounds},
    {"VLASize", "", "buffer-overflow", "MEDIUM", 0.4, "Check the size before declaring the array."},
    {"StackAddressEscape", "", "use-after-return", "MEDIUM", 0.35, "Keep no pointer to a local."},
    {"NullDereference", "", "null-dereference", "MEDIUM", 0.35, kCheckNull},
    {"", "ull pointer", "null-dereference", "MEDIUM", 0.35, kCheckNull},
    {"", "pointer is null", "null-dereference", "MEDIUM", 0.35, kCheckNull},
    {"DivideZero", "", "division-by-zero", "LOW", 0.45, "Refuse a divisor of zero."},
    {"uninitialized", "", "uninitialized-value", "MEDIUM", 0.3, kInitialise},
    {"", "garbage", "uninitialized-value", "MEDIUM", 0.3, kInitialise},
    {"", "uninitialized", "uninitialized-value", "MEDIUM", 0.3, kInitialise}};

const Meaning* meaning_of(const Warning& warning) {
  for (const Meaning& meaning : kMeanings)
    if (contains(warning.checker, meaning.checker) && contains(warning.message, meaning.message))
      return &meaning;
  return nullptr;
}

/// The focus, as the share of it that each file has. With a diff, also the changed functions.
struct Aim {
  std::map<std::string, double> files;
  FunctionSet changed;
};

Aim aim_of(const json::value& focus, const SourceIndex& index) {
  Aim aim;
  for (const json::value& area : array_at(focus, "areas")) {
    for (const json::value& item : array_at(area, "functions")) {
      const SourceFunction* function =
          index.function_at(text_at(item, "file"), static_cast<int>(integer_at(item, "line")));
      if (!function) continue;
      aim.files[function->file] += number_at(area, "weight") * weight_of(*function);
      if (text_at(area, "origin") == "diff") aim.changed.insert(function);
    }
  }
  return aim;
}

/// The files with a function that an entry point reaches, those most in focus first.
std::vector<SourceUnit> units_to_analyze(const Sources& sources, const SourceIndex& index,
                                         Aim& aim) {
  std::set<std::string> reached;
  FunctionSet seen;
  for (const EntryPoint& entry : index.entry_points())
    if (!seen.contains(&index.function(entry)))
      for (const SourceFunction* function : index.reachable_from(index.function(entry)))
        if (function->is_library && seen.insert(function).second) reached.insert(function->file);
  std::vector<SourceUnit> units;
  for (const SourceUnit& unit : sources.units())
    if (unit.is_library && reached.contains(unit.path)) units.push_back(unit);
  if (units.empty())
    for (const std::string& path : reached)
      if (is_header(path)) units.push_back(sources.unit_for_header(path));
  const bool changes_header = std::ranges::any_of(
      aim.changed, [](const SourceFunction* function) { return is_header(function->file); });
  if (!aim.changed.empty() && !changes_header)
    std::erase_if(units, [&](const SourceUnit& unit) { return !aim.files.contains(unit.path); });
  rank_by(units, [&](const SourceUnit& unit) { return aim.files[unit.path]; });
  return units;
}

/// In a changed function, or in one that it calls.
bool is_near_change(const SourceIndex& index, const Aim& aim, const SourceFunction& function) {
  return aim.changed.contains(&function) ||
         std::ranges::any_of(index.callers_of(function),
                             [&](const auto* caller) { return aim.changed.contains(caller); });
}

json::object candidate_of(const Warning& warning, const Meaning& meaning, const SourceIndex& index,
                          const SourceFunction& function, const EntryPoint& entry) {
  std::vector<std::string> calls, steps = warning.steps;
  for (const SourceFunction* step : index.call_path(index.function(entry), function))
    calls.push_back(step->name);
  // Each assumption on the path is one more way for it to be impossible.
  const size_t assumptions = std::ranges::count_if(
      steps, [](const std::string& step) { return contains(step, ": Assuming"); });
  const double confidence = meaning.confidence + (entry.score >= 0.5 ? 0.1 : 0) -
                            0.02 * std::min<size_t>(assumptions, 10);
  std::erase_if(steps, [](const std::string& step) {
    return contains(step, ": Taking ") || contains(step, ": Loop condition") ||
           contains(step, ": Left side of") || contains(step, ": expanded from");
  });
  if (steps.size() > 12) steps.erase(steps.begin(), steps.end() - 12);
  return {{"file", warning.file},
          {"line", warning.line},
          {"category", meaning.category},
          {"severity", meaning.severity},
          {"confidence", std::round(std::max(confidence, 0.1) * 100) / 100},
          {"title", fmt::format("Possible {} in {}", meaning.category, function.name)},
          {"description", warning.message + "."},
          {"exploit_scenario", fmt::format("`{}` {}, and leads here: {}.", calls.front(),
                                           entry.reason, join(calls, " → "))},
          {"recommendation", meaning.recommendation},
          {"confidence_reason",
           fmt::format("Unproven: clang's static analyzer ({}) found a path, on which it assumed "
                       "{} of the conditions.",
                       warning.checker, assumptions)},
          {"function", function.name},
          {"entry_point", calls.front()},
          {"path", json_array(steps)}};
}

class CandidateSearch {
 public:
  explicit CandidateSearch(const Task& task)
      : task_(task),
        sources_(task),
        index_(task.input("source-index/1")),
        aim_(aim_of(task.optional_input("focus/1") ? parse_json(task.input("focus/1")) : nullptr,
                    index_)) {}

  void run(double seconds) {
    for (const SourceUnit& unit : units_to_analyze(sources_, index_, aim_)) {
      const Analysis analysis = seconds > 0
                                    ? analyze_unit(task_, sources_, unit, std::max(seconds, 1.0))
                                    : Analysis{{}, kOutOfTime};
      seconds -= analysis.seconds;
      if (analysis.problem.empty())
        ++analyzed_;
      else
        skipped_.push_back(json::object{{"file", unit.path}, {"reason", analysis.problem}});
      for (const Warning& warning : analysis.warnings) add(warning);
      task_.progress("candidates", findings_.size());
    }
    task_.emit("static-finding/1", compact_json(json::object{{"findings", findings_},
                                                             {"files_analyzed", analyzed_},
                                                             {"not_analyzed", skipped_},
                                                             {"out_of_reach", out_of_reach_}}));
  }

 private:
  void add(const Warning& warning) {
    const Meaning* meaning = meaning_of(warning);
    const SourceFunction* function = index_.function_at(warning.file, warning.line);
    if (!meaning || !function || !function->is_library ||
        !seen_.emplace(warning.file, warning.line, meaning->category).second)
      return;
    const auto entries = index_.entry_points_reaching(*function);
    if (entries.empty() || (!aim_.changed.empty() && !is_near_change(index_, aim_, *function))) {
      ++out_of_reach_;
      return;
    }
    const auto real = std::ranges::find_if(
        entries, [](const EntryPoint* entry) { return entry->input != "harness"; });
    findings_.push_back(candidate_of(warning, *meaning, index_, *function,
                                     real == entries.end() ? *entries[0] : **real));
  }

  const Task& task_;
  Sources sources_;
  SourceIndex index_;
  Aim aim_;
  std::set<std::tuple<std::string, int, std::string>> seen_;
  json::array findings_, skipped_;
  size_t analyzed_ = 0, out_of_reach_ = 0;
};

}  // namespace

Step analyze_step() {
  return {.name = "analyze",
          .description = "Runs clang's static analyzer, and keeps what an entry point reaches.",
          .consumes = {all("target/1"), all("source-index/1"), all("compilation/1").optional(),
                       all("focus/1").optional()},
          .produces = {"static-finding/1"},
          .flags = CRS_STEP_ATOMIC | CRS_STEP_BACKGROUND,
          .prepare =
              [](const Task& task) {
                if (number_at(options_of(task), "analyzer_seconds") <= 0)
                  throw Skipped{"recon.analyzer_seconds is 0"};
                declare_toolchain(task);
              },
          .run =
              [](const Task& task) {
                CandidateSearch(task).run(number_at(options_of(task), "analyzer_seconds"));
              }};
}

}  // namespace crs::recon
