#include <re2/re2.h>

#include <crs/toolkit/text.hpp>

#include "verify/rules/rules.hpp"

namespace crs::verify {
namespace {

constexpr size_t kTestLogBytes = 4000;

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

Objection object_to(const TestRun& before, const TestRun& after, const std::string& tests) {
  if (before.passed)
    return refusal(TierName::regress,
                   "The tests pass without the patch, and " + tests + " fail with it.");
  const std::set<std::string> known = failures_in(before.log);
  for (const std::string& line : failures_in(after.log))
    if (!known.contains(line))
      return refusal(TierName::regress, "The tests fail without the patch too, but with it " +
                                            tests + " show a new failure: " + head(line, 200));
  return doubt(TierName::regress,
               "The target's tests fail without the patch too, so they could only be searched for "
               "new failures, and show none.");
}

}  // namespace

Objections judge_tests(const TestRuns& tests) {
  Objections objections;
  for (const auto& [run, name] : {std::pair(&tests.after, "they"),
                                  std::pair(&tests.with_own_tests, "its own versions of them")}) {
    if (!*run || (*run)->passed || !tests.before) continue;
    Objection objection = object_to(*tests.before, **run, name);
    objection.log = tail((*run)->log, kTestLogBytes);
    if (objections.empty() || objection.refuses()) objections.push_back(std::move(objection));
  }
  return objections;
}

}  // namespace crs::verify
