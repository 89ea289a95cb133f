#include "harness/misuse.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

namespace crs::recon {

std::string words_for(const CrashReport& report) {
  const Frame* site = report.site();
  return report.kind + (site ? " in " + site->function.substr(0, site->function.find('(')) : "");
}

bool is_plain_misuse(const CrashReport& report) {
  const size_t depth = std::ranges::count(report.stack, Code::library, &Frame::code);
  if (report.is_exhaustion() || report.kind == "stack-overflow" || report.stack.empty())
    return false;
  const auto starts_in_harness = [](const Stack& stack) {
    const auto first =
        std::ranges::find_if(stack, [](const Frame& frame) { return frame.code != Code::runtime; });
    return first != stack.end() && first->code == Code::harness;
  };
  const bool overruns_a_scalar = report.object && report.object->region == "stack" &&
                                 report.object->size <= 8 && starts_in_harness(report.allocated);
  return depth == 0 || starts_in_harness(report.freed) || overruns_a_scalar ||
         (report.kind == "assertion-failure" && depth == 1);
}

bool wants_terminator(const Replay& replay) {
  const CrashReport& report = replay.report;
  const bool scans =
      report.size == 1 || (!report.stack.empty() && contains(report.stack[0].function, "str"));
  return replay.crashed() && report.access == "READ" && scans && report.object &&
         report.object->region == "heap" &&
         report.object->offset == static_cast<int64_t>(report.object->size) &&
         std::ranges::count(report.allocated, Code::library, &Frame::code) == 0;
}

std::string misuse_between(const std::vector<Replay>& before, const std::vector<Replay>& after) {
  std::vector<const CrashReport*> crashes;
  for (size_t i = 0; i < before.size(); ++i)
    if (before[i].clean() && after[i].crashed()) crashes.push_back(&after[i].report);
  const size_t tried = std::ranges::count_if(before, &Replay::clean);
  for (const CrashReport* crash : crashes)
    if (is_plain_misuse(*crash) || crash->kind == "assertion-failure" ||
        crashes.size() * 3 >= tried)
      return fmt::format("{} on {} of {} inputs", words_for(*crash), crashes.size(), tried);
  return "";
}

}  // namespace crs::recon
