// Which bug a diff is for. Nothing has to say so.
#include <algorithm>

#include "verify/rules/rules.hpp"

namespace crs::verify {
namespace {

/// How many calls lie between a crash and a changed function. Where its block came from counts as
/// further than any caller.
size_t calls_to_change(const CrashReport& crash, const ChangeFacts& change) {
  size_t calls = 0;
  for (const Stack* stack : {&crash.stack, &crash.freed, &crash.allocated}) {
    for (const Frame& frame : folded(*stack)) {
      if (change.changes_function_of(frame)) return calls;
      ++calls;
    }
  }
  return SIZE_MAX;
}

}  // namespace

/// A crash that the patch stops comes first, then one that it moves, then one in its own function.
size_t main_input(const std::vector<KnownInput>& known, const ChangeFacts& change) {
  struct Tally {
    size_t first;
    size_t inputs = 0;
    size_t clean = 0;
    size_t moved = 0;
  };
  const bool any_meant = std::ranges::any_of(known, &KnownInput::is_meant);
  std::vector<Tally> tallies;
  for (size_t index = 0; index < known.size(); ++index) {
    const KnownInput& input = known[index];
    if (any_meant && !input.is_meant) continue;
    auto tally = std::ranges::find_if(tallies, [&](const Tally& one) {
      return kinship(known[one.first].before, input.before, change) == Kinship::same;
    });
    if (tally == tallies.end()) tally = tallies.insert(tally, {index});
    ++tally->inputs;
    if (input.after.clean() && tally->clean++ == 0) tally->first = index;
    tally->moved += input.after.crashed() && !is_alike(input.before, input.after.report);
  }
  return std::ranges::max_element(
             tallies, {},
             [&](const Tally& one) {
               return std::tuple(
                   one.clean > 0, one.moved > 0 || one.clean > 0, one.clean == one.inputs,
                   SIZE_MAX - calls_to_change(known[one.first].before, change), one.clean);
             })
      ->first;
}

}  // namespace crs::verify
