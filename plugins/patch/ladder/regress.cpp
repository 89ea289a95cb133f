// The regress tier: the target's own tests, judged against how they did without the patch.
#include <re2/re2.h>

#include <crs/toolkit/text.hpp>

#include "ladder/trial.hpp"

namespace crs {
namespace {

constexpr size_t kLogBytes = 4000;

/// The lines that tell of a failure, without what changes from run to run or moves with a patch.
std::set<std::string> failures_in(const std::string& log) {
  static const RE2 failure(R"((?i)fail|not ok|error|assert|abort|segm|^[<>] )", RE2::Latin1);
  static const RE2 noise(R"(\d+\.\d+|\d+ ?ms|0x[0-9a-f]+|==\d+==|:\d+|: +\d+ |/tmp/\S+)",
                         RE2::Latin1);
  std::set<std::string> lines;
  for (const std::string_view view : lines_of(log)) {
    std::string line(view);
    if (!RE2::PartialMatch(line, failure)) continue;
    RE2::GlobalReplace(&line, noise, "#");
    lines.insert(std::move(line));
  }
  return lines;
}

}  // namespace

Tier regress(Trial& trial) {
  const std::string& command = trial.patched.test_command();
  if (command.empty()) return {{}, TierState::not_checked, "The target has no tests."};
  const TestRun after = trial.patched.run_tests();
  Tier tier{{},
            TierState::passed,
            "The target's tests pass.",
            {{"command", command}, {"log", tail(after.log, kLogBytes)}}};
  if (after.passed) return tier;

  const TestRun& before = trial.baseline.tests();
  tier.state = TierState::failed;
  tier.summary = "The target's tests pass without the patch, and fail with it.";
  if (before.passed) return tier;

  const std::set<std::string> known = failures_in(before.log);
  for (const std::string& line : failures_in(after.log)) {
    if (known.contains(line)) continue;
    tier.summary =
        "The target's tests fail without the patch too, but this is new: " + head(line, 200);
    return tier;
  }
  tier.state = TierState::not_checked;
  tier.summary =
      "The target's tests fail without the patch too. Their output shows no new failure.";
  return tier;
}

}  // namespace crs
