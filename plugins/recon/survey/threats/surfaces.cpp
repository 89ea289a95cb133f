#include "survey/threats/surfaces.hpp"

#include <algorithm>

#include "survey/source/rank.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostSurfaces = 12;
constexpr size_t kMostEntries = 400;
/// An entry point joins a surface that already has this much of what it reaches.
constexpr double kSharedEnough = 0.7;

bool is_program(const EntryPoint& entry) { return entry.input == "arguments"; }

/// A program reaches the library's code too, but has another actor and must not claim it.
std::vector<const EntryPoint*> library_then_programs(const SourceIndex& index) {
  std::vector<const EntryPoint*> entries;
  for (const EntryPoint& entry : index.entry_points())
    if (entry.input != "harness" && entries.size() < kMostEntries) entries.push_back(&entry);
  rank_by(entries, [](const EntryPoint* entry) { return !is_program(*entry); });
  return entries;
}

}  // namespace

std::vector<Surface> surfaces_of(const SourceIndex& index) {
  std::vector<Surface> surfaces;
  std::vector<FunctionSet> reached;
  for (const EntryPoint* next : library_then_programs(index)) {
    const EntryPoint& entry = *next;
    const auto reach = index.reachable_from(index.function(entry));
    const double most_unshared = (1 - kSharedEnough) * weight_beyond(reach);
    size_t place = 0;
    while (place < surfaces.size() &&
           (is_program(entry) != is_program(*surfaces[place].entries[0]) ||
            weight_beyond(reach, reached[place]) > most_unshared))
      ++place;
    if (place == kMostSurfaces) continue;
    if (place == surfaces.size()) {
      surfaces.emplace_back();
      reached.emplace_back();
    }
    surfaces[place].entries.push_back(&entry);
    for (const SourceFunction* function : reach)
      if (function->is_library && reached[place].insert(function).second)
        surfaces[place].reach.push_back(function);
  }
  FunctionSet taken;
  for (Surface& surface : surfaces)
    for (const SourceFunction* function : surface.reach)
      if (taken.insert(function).second) surface.own.push_back(function);
  return surfaces;
}

std::vector<std::string> entry_names(const SourceIndex& index, const Surface& surface) {
  std::vector<std::string> names;
  for (const EntryPoint* entry : surface.entries)
    if (std::ranges::count(names, index.function(*entry).name) == 0)
      names.push_back(index.function(*entry).name);
  return names;
}

}  // namespace crs::recon
