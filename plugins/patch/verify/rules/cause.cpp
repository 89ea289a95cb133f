#include "verify/rules/cause.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <span>

namespace crs::verify {
namespace {

constexpr size_t kRouteFrames = 2;

/// One bad index lands in a redzone, a freed block or an unmapped page as the input has it.
std::string family_of(const CrashReport& crash) {
  const std::string& kind = crash.kind;
  const bool is_bad_access = contains(kind, "buffer-") || contains(kind, "use-after-") ||
                             contains(kind, "-param") || kind == "wild-access" ||
                             kind == "unknown-crash" || kind == "container-overflow" ||
                             kind == "index-out-of-bounds";
  return is_bad_access ? "access" : kind;
}

bool is_at(const Frame& a, const Frame& b) { return a.file == b.file && a.line == b.line; }

/// The project's frames, from the library's innermost on.
Stack route_of(const Stack& stack) {
  Stack frames = folded(stack);
  frames.erase(frames.begin(), std::ranges::max_element(frames, {}, &Frame::code));
  return frames;
}

bool starts_alike(const Stack& a, const Stack& b, size_t frames) {
  const auto first = [&](const Stack& stack) {
    return std::span(stack).first(std::min(frames, stack.size()));
  };
  return !a.empty() && std::ranges::equal(first(a), first(b), is_at);
}

/// An access outside the freed block is rather an overflow of its neighbour.
bool uses_freed_block(const CrashReport& crash) {
  return !crash.freed.empty() && crash.object &&
         static_cast<uint64_t>(crash.object->offset) < std::max<uint64_t>(crash.object->size, 1);
}

}  // namespace

bool same_object(const CrashReport& a, const CrashReport& b) {
  if (!a.object || !b.object || a.object->region != b.object->region) return false;
  return a.object->region == "heap"
             ? starts_alike(folded(a.allocated), folded(b.allocated), kRouteFrames) ||
                   (folded(a.allocated).empty() && folded(b.allocated).empty())
             : a.object->name == b.object->name;
}

bool is_alike(const CrashReport& a, const CrashReport& b) {
  if (family_of(a) != family_of(b)) return false;
  const Frame* one = a.site();
  const Frame* other = b.site();
  if (!one || !other) return !one && !other;
  // Where the stack ran out is chance, and a block may come from the project's own allocator.
  if (a.kind == "stack-overflow" || a.kind == "memory-leak") return same_fault(a, b);
  if (a.kind == "timeout") return short_function(one->function) == short_function(other->function);
  return is_at(*one, *other);
}

Kinship kinship(const CrashReport& fault, const CrashReport& crash, const ChangeFacts& change) {
  // A stale pointer is one fault wherever it is used.
  if (uses_freed_block(fault) && uses_freed_block(crash) && same_object(fault, crash) &&
      starts_alike(route_of(fault.freed), route_of(crash.freed), kRouteFrames))
    return Kinship::same;
  if (!is_alike(fault, crash)) return Kinship::unrelated;
  if (!fault.site() || fault.kind == "stack-overflow" || fault.kind == "memory-leak")
    return Kinship::same;

  // A helper's statement fails for each caller that passes it a bad value. The patch answers for
  // the route up to the function that it changed.
  const Stack route = route_of(fault.stack);
  const auto changed = std::ranges::find_if(
      route, [&](const Frame& frame) { return change.changes_function_of(frame); });
  if (changed == route.begin()) return Kinship::same;
  Stack other = route_of(crash.stack);
  if (fault.kind == "timeout") other.front() = route.front();
  if (starts_alike(route, other,
                   changed == route.end() ? 2 * kRouteFrames : changed - route.begin() + 1))
    return Kinship::same;
  // A function that only reports and stops is no fault of its own.
  return fault.kind == "abort" || fault.kind == "exit" ? Kinship::unrelated : Kinship::other_route;
}

Kinship kinship(const Observations& seen, const CrashReport& crash) {
  Kinship closest = Kinship::unrelated;
  for (const CrashReport& fault : seen.own)
    closest = std::max(closest, kinship(fault, crash, seen.change));
  return closest;
}

}  // namespace crs::verify
