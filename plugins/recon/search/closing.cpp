#include "search/closing.hpp"

#include <fmt/format.h>

#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

constexpr size_t kMostNames = 3;
constexpr double kMostWaiting = 0.5;

std::string some_of(const std::vector<std::string>& names) {
  if (names.size() <= kMostNames) return join(names, ", ");
  return fmt::format("{} and {} more", join({names.begin(), names.begin() + kMostNames}, ", "),
                     names.size() - kMostNames);
}

std::string what_ran(const SearchOutcome& outcome) {
  if (!outcome.had_time) return "Nothing was searched, as there was no --time for it.";
  if (outcome.executions == 0) return "Nothing was searched: no harness ran an input.";
  if (outcome.ran_nothing()) return "Nothing was searched: no input reached the library.";
  std::string line = fmt::format("Searched with {} inputs", outcome.executions);
  if (!outcome.entered.empty())
    line += fmt::format(", through {} of {} entry points ({})", outcome.entered.size(),
                        outcome.entered.size() + outcome.missed.size(), some_of(outcome.entered));
  if (outcome.functions == 0) return line + ".";
  return line + fmt::format(". {} of {} reachable functions ran ({}%).", outcome.functions_run,
                            outcome.functions, 100 * outcome.functions_run / outcome.functions);
}

std::string next_step(const SearchOutcome& outcome) {
  if (outcome.executions == 0) return "give it more --time, or idle cores";
  if (outcome.ran_nothing()) return "give a harness that calls it, with --input harness=FILE";
  if (outcome.was_still_gaining) return "give it more --time, as it was still reaching new code";
  if (!outcome.missed.empty())
    return fmt::format("give a harness for {} with --input harness=FILE", outcome.missed.front());
  return outcome.functions_run < outcome.functions ? "give sample inputs with --input seed=PATH"
                                                   : "give it more --time";
}

}  // namespace

std::vector<std::string> closing_lines(const SearchOutcome& outcome) {
  std::vector<std::string> lines{what_ran(outcome)};
  if (!outcome.had_time) return lines;
  const auto add = [&](const char* reason, const std::vector<std::string>& names) {
    if (!names.empty()) lines.push_back(fmt::format("{}: {}.", reason, some_of(names)));
  };
  add("Not searched, as no harness reached them", outcome.missed);
  add("Left out, as they do not compile", outcome.left_out);
  add("Left out, as they cannot be fuzzed", outcome.broken);
  if (outcome.waiting_share > kMostWaiting)
    lines.push_back(fmt::format("Other work had its cores for {:.0f}% of the search's time.",
                                100 * outcome.waiting_share));
  lines.push_back("To search further, " + next_step(outcome) + ".");
  return lines;
}

}  // namespace crs
