#include "ladder/faults.hpp"

#include <fmt/format.h>

#include <crs/toolkit/text.hpp>
#include <cstdlib>

namespace crs {
namespace {

constexpr int kHelperLines = 12;

std::string places(const Stack& stack, size_t count) {
  std::string text;
  for (const Frame& frame : stack) {
    if (frame.code == Code::runtime) continue;
    if (count-- == 0) break;
    text += fmt::format(" {}:{}", frame.file, frame.line);
  }
  return text;
}

std::string object_of(const CrashReport& report) {
  if (!report.object) return report.kind;
  return report.object->region + report.object->name + places(report.allocated, 1);
}

bool is_at(const Frame* a, const Frame* b) {
  return a && b && a->file == b->file && a->line == b->line;
}

}  // namespace

bool same_object(const CrashReport& a, const CrashReport& b) {
  // An index that is far out hits no object at all.
  const auto is_wild = [](const CrashReport& one, const CrashReport& other) {
    return (one.kind == "wild-access" || contains(one.kind, "-param")) && other.object;
  };
  return object_of(a) == object_of(b) || is_wild(a, b) || is_wild(b, a);
}

std::string signature(const CrashReport& report) {
  return report.kind + places(report.stack, 3) + " of " + object_of(report) +
         places(report.freed, 3);
}

/// A function ends at a brace in the first column, in nearly every style.
bool Faults::is_in_helper(const Frame& frame) {
  const auto [known, is_new] = helpers_.emplace(std::pair(frame.file, frame.line), false);
  if (!is_new) return known->second;
  const std::string text = build_.read(frame.file).value_or("");
  const std::vector<std::string_view> lines = lines_of(text);
  if (frame.line < 1 || frame.line > std::ssize(lines)) return false;
  const auto is_outermost = [&](int line) {
    return !lines[line - 1].empty() && !contains(" \t#", lines[line - 1].substr(0, 1));
  };
  int first = frame.line;
  int last = frame.line;
  while (first > 1 && !is_outermost(first)) --first;
  while (last < std::ssize(lines) && !is_outermost(last)) ++last;
  return known->second = lines[last - 1].ends_with('}') && last - first <= kHelperLines;
}

bool Faults::in_one_function(const Frame& frame, int line) const {
  const std::string text = build_.read(frame.file).value_or("");
  const std::vector<std::string_view> lines = lines_of(text);
  const auto [first, last] = std::minmax(frame.line, line);
  for (int at = std::max(first, 1); at < last && at <= std::ssize(lines); ++at)
    if (lines[at - 1].starts_with('}')) return false;
  return true;
}

const Frame* Faults::place_of(const CrashReport& report) {
  for (const Frame& frame : report.stack)
    if (frame.code == Code::library && !is_in_helper(frame)) return &frame;
  return report.site();
}

bool Faults::same(const CrashReport& a, const CrashReport& b) {
  if ((a.kind == "memory-leak") != (b.kind == "memory-leak")) return false;
  if (!a.site() && !b.site()) return a.kind == b.kind;
  return same_fault(a, b) || (is_at(a.site(), b.site()) && is_at(place_of(a), place_of(b)));
}

bool Faults::related(const CrashReport& a, const CrashReport& b) {
  if (same(a, b)) return true;
  const auto are_near = [](const Frame* one, const Frame* other) {
    return one && other && one->file == other->file && one->function == other->function &&
           std::abs(one->line - other->line) <= kNearLines;
  };
  // Short functions that one caller dispatches to are not near each other for that.
  const bool one_is_direct = place_of(a) == a.site() || place_of(b) == b.site();
  return same_object(a, b) &&
         (are_near(a.site(), b.site()) || (one_is_direct && are_near(place_of(a), place_of(b))));
}

}  // namespace crs
