// What makes two crashes one fault. plugins/triage/README.md gives the rules as a table.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/addresses.hpp>
#include <crs/toolkit/text.hpp>
#include <map>

namespace crs {
namespace {

using Keys = std::vector<std::string>;

/// The folded stack from its innermost library frame on, so without the harness's callbacks.
Stack from_library(const Stack& stack) {
  Stack frames = folded(stack);
  frames.erase(frames.begin(), std::ranges::max_element(frames, {}, &Frame::code));
  return frames;
}

bool wraps_allocator(const Frame& frame) {
  const std::string name = lower(short_function(frame.function));
  return contains(name, "alloc") || name.ends_with("dup") || name.ends_with("free");
}

/// Every block of a project may come from one xmalloc, which tells none of them apart.
Stack without_allocator(const Stack& stack) {
  Stack frames = folded(stack);
  while (frames.size() > 1 && frames[1].code == Code::library && wraps_allocator(frames[0]))
    frames.erase(frames.begin());
  return frames;
}

std::string places(const Stack& frames, size_t count) {
  std::string text;
  for (size_t i = 0; i < std::min(count, frames.size()); ++i) {
    const Frame& frame = frames[i];
    // Which harness made the call says nothing about the fault.
    if (i > 0 && frame.code == Code::harness && frames[0].code == Code::library) break;
    text += frame.line > 0 ? fmt::format(" {}:{}", frame.file, frame.line)
                           : fmt::format(" {}:{}", frame.file, short_function(frame.function));
  }
  return text;
}

std::string object_of(const CrashReport& report) {
  if (!report.object) return "unknown";
  if (report.object->region != "heap") return report.object->region + " " + report.object->name;
  return "heap" + places(without_allocator(report.allocated), 1);
}

/// One bad index lands in a red zone, a freed block or an unmapped page as the input has it.
bool is_bad_access(std::string_view kind) {
  return contains(kind, "buffer-") || contains(kind, "use-after-") || contains(kind, "-param") ||
         kind == "wild-access" || kind == "unknown-crash" || kind == "container-overflow" ||
         kind == "index-out-of-bounds";
}

/// A stale pointer is one fault wherever it is used. An access outside the freed block is rather
/// an overflow of its neighbour.
void add_stale_pointer(const CrashReport& report, Keys& keys) {
  const Stack freed = without_allocator(report.freed);
  const auto& object = report.object;
  if (freed.empty() || !object || static_cast<uint64_t>(object->offset) >= object->size) return;
  keys.push_back("stale" + places(freed, 3) + " " + object_of(report));
}

std::string call_of(const Frame& frame) {
  const bool has_only_name = is_placed_by_address(frame) && !frame.function.empty();
  return (has_only_name ? "" : frame.file) + " " + short_function(frame.function);
}

/// Where the stack ran out is chance. The functions that recur are the fault.
Keys recursion_keys(const Stack& stack) {
  std::map<std::string, int> calls;
  for (const Frame& frame : stack)
    if (frame.code != Code::runtime) ++calls[call_of(frame)];
  Keys keys;
  for (const auto& [function, count] : calls)
    if (count > 2) keys.push_back("recursion " + function);
  return keys;
}

/// Whether a single stack, as libFuzzer gives, is inside the loop that samples have placed.
bool is_inside_loop(const CrashReport& single, const CrashReport& sampled) {
  return sampled.is_sampled() && !single.is_sampled() && single.kind == sampled.kind &&
         sampled.site() && std::ranges::count(single.stack, call_of(*sampled.site()), call_of) > 0;
}

/// A limit strikes at a random moment, so in a single stack only the outermost call is steady.
std::string outermost_call(const Stack& frames) {
  const auto outermost = std::find_if(frames.rbegin(), frames.rend(), [&](const Frame& frame) {
    return frame.code == frames.front().code;
  });
  return call_of(*outermost);
}

}  // namespace

std::vector<std::string> fault_keys(const CrashReport& report) {
  const std::string& kind = report.kind;
  const Stack frames = from_library(report.stack);
  if (frames.empty()) return {};
  const std::string site = places(frames, 1);
  Keys keys;
  if (is_bad_access(kind)) {
    keys = {"access" + site + " of " + object_of(report), "access" + places(frames, 2)};
  } else if (kind == "double-free" || kind == "bad-free") {
    keys = {kind + places(without_allocator(report.stack), 1) + " of " + object_of(report)};
  } else if (kind == "memory-leak") {
    keys = {kind + places(without_allocator(report.stack), 2)};
  } else if (kind == "abort" || kind == "exit") {
    keys = {kind + places(frames, 2)};
  } else if (kind == "data-race") {
    const std::string other = places(from_library(report.conflicting), 1);
    keys = {kind + std::min(site, other) + std::max(site, other)};
  } else if (kind == "stack-overflow") {
    keys = recursion_keys(report.stack);
  } else if (report.is_sampled()) {
    // A bare address says nothing of the loop around it, so the call of its function must do.
    keys = {kind + " " + call_of(frames[frames.size() > 1 && frames[0].function.empty()])};
  } else if (report.is_exhaustion() && !contains(report.message, "malloc")) {
    keys = {kind + " " + outermost_call(frames)};
  }
  if (keys.empty()) keys = {kind + site};
  add_stale_pointer(report, keys);
  return keys;
}

bool same_fault(const CrashReport& a, const CrashReport& b) {
  if (is_inside_loop(a, b) || is_inside_loop(b, a)) return true;
  const Keys first = fault_keys(a), second = fault_keys(b);
  return std::ranges::find_first_of(first, second) != first.end();
}

}  // namespace crs
