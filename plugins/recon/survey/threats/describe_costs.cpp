// Where an input decides how long the code runs, how deep it goes and how much it allocates.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "survey/source/rank.hpp"
#include "survey/threats/draft_model.hpp"
#include "survey/threats/hazards.hpp"
#include "survey/threats/surfaces.hpp"

namespace crs::recon {
namespace {

using Functions = std::vector<const SourceFunction*>;

constexpr size_t kShown = 4;

std::string quoted_places(const Functions& functions, const std::string& risk,
                          const std::string& noun) {
  const std::vector<Hotspot> spots = hotspots(functions, {.risks = {risk}});
  if (spots.empty()) return "The input reaches no " + noun + ".";
  size_t count = 0;
  std::vector<std::string> quotes;
  for (const Hotspot& spot : spots) {
    count += spot.risks.size();
    const RiskyOperation& first = *spot.risks.front();
    if (quotes.size() < kShown)
      quotes.push_back(fmt::format("`{}` in `{}` ({})", replace_all(first.code, "`", "'"),
                                   spot.function->name, place_of(*spot.function, first.line)));
  }
  return fmt::format("The input reaches {}{} {}.", counted(count, noun),
                     count > quotes.size() ? ", such as" : ":", join(quotes, "; "));
}

/// A shortest way from a function back to itself, with both ends.
Functions cycle_through(const SourceIndex& index, const SourceFunction& start) {
  Functions best;
  for (const size_t callee : start.calls) {
    const Functions way = index.call_path(index.functions()[callee], start);
    if (!way.empty() && (best.empty() || way.size() < best.size())) best = way;
  }
  best.insert(best.begin(), &start);
  return best;
}

std::string cycles_in(const SourceIndex& index, const Functions& functions) {
  const std::vector<Hotspot> spots = hotspots(functions, {.risks = {"recursion"}});
  if (spots.empty()) return "The input reaches no function that calls itself.";
  FunctionSet shown;
  std::vector<std::string> cycles;
  for (const Hotspot& spot : spots) {
    if (cycles.size() == kShown || shown.contains(spot.function)) continue;
    std::vector<std::string> names;
    for (const SourceFunction* step : cycle_through(index, *spot.function)) {
      shown.insert(step);
      names.push_back(step->name);
    }
    cycles.push_back(fmt::format("`{}` ({})", join(names, "` → `"), place_of(*spot.function)));
  }
  return fmt::format("The input reaches {}: {}.", counted(spots.size(), "recursive function"),
                     join(cycles, "; "));
}

}  // namespace

std::string describe_costs(const SourceIndex& index) {
  Functions reached;
  for (const Surface& surface : surfaces_of(index))
    reached.insert(reached.end(), surface.own.begin(), surface.own.end());
  if (reached.empty()) return "";
  return fmt::format("Loops. {}\n\nRecursion. {}\n\nAllocations. {}",
                     quoted_places(reached, "loop", "uncounted loop"), cycles_in(index, reached),
                     quoted_places(reached, "sized-allocation", "variable-size allocation"));
}

}  // namespace crs::recon
