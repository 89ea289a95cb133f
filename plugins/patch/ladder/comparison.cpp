#include "ladder/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace crs {
namespace {

/// An edge is filed under the first line of its block, which may lie a little way off.
constexpr int kEdgeMargin = 6;
constexpr size_t kSuspectsOfAKind = 4;
constexpr size_t kConfirmed = 12;
/// Fewer inputs than this say nothing about what all accepted or rejected ones have in common.
constexpr size_t kQuorum = 50;

/// An edge's places, with target paths.
std::vector<std::vector<CodePlace>> places_of(Watcher& watcher) {
  std::map<std::string, std::string> paths;
  std::vector<std::vector<CodePlace>> all;
  for (const Edge& edge : watcher.edges()) {
    for (CodePlace& place : all.emplace_back(edge.places)) {
      if (!paths.contains(place.file))
        paths[place.file] = watcher.build().target_path(place.file).value_or(place.file);
      place.file = paths[place.file];
    }
  }
  return all;
}

/// The edges of each place in the unpatched source, but for those at the patch or without a line.
std::map<std::string, std::vector<size_t>> edges_by_place(
    const std::vector<std::vector<CodePlace>>& edges, const Edit& edit, bool is_patched) {
  std::map<std::string, std::vector<size_t>> found;
  for (size_t index = 0; index < edges.size(); ++index) {
    std::string key;
    for (const CodePlace& place : edges[index]) {
      const auto changes = edit.lines.find(place.file);
      const bool is_changed = changes != edit.lines.end();
      const int line =
          is_patched && is_changed ? old_line(changes->second, place.line) : place.line;
      if (line == 0 || (is_changed && edit.distance_to(place.file, line) <= 1)) {
        key.clear();
        break;
      }
      key += fmt::format("{}:{} ", place.file, line);
    }
    if (!key.empty()) found[key].push_back(index);
  }
  return found;
}

/// The function of the edge that is nearest to some lines; empty when none is near.
std::string function_at(const std::vector<std::vector<CodePlace>>& edges, const LineRange& range) {
  std::string function;
  int nearest = kNearLines;
  for (const std::vector<CodePlace>& places : edges) {
    for (const CodePlace& place : places) {
      // A function's first edge is at its start, so one before the lines is the surer sign.
      const int distance = std::max({range.first - place.line, 4 * (place.line - range.last), 0});
      if (distance >= nearest || place.file != range.file) continue;
      nearest = distance;
      function = place.function;
    }
  }
  return function;
}

bool takes_any(const Observation& run, const std::vector<bool>& edges) {
  return std::ranges::any_of(run.edges,
                             [&](uint32_t edge) { return edge < edges.size() && edges[edge]; });
}

}  // namespace

Comparison::Comparison(Station& unpatched, const Edit& edit, const Build& patched)
    : station(unpatched) {
  station.watcher();
  watcher = station.watch(patched);
  if (watcher->is_watched()) map_edges(edit);
}

void Comparison::map_edges(const Edit& edit) {
  const auto old_edges = places_of(station.watcher());
  const auto new_edges = places_of(*watcher);
  taken_unpatched_.resize(old_edges.size());
  taken_.resize(new_edges.size());
  taken_by_accepted_.resize(new_edges.size());
  taken_by_rejected_.resize(new_edges.size());

  counterpart_.assign(old_edges.size(), -1);
  originals_.resize(new_edges.size());
  auto new_by_place = edges_by_place(new_edges, edit, true);
  for (const auto& [key, old] : edges_by_place(old_edges, edit, false)) {
    const std::vector<size_t>& now = new_by_place[key];
    if (old.size() == 1 && now.size() == 1) counterpart_[old[0]] = static_cast<int64_t>(now[0]);
    for (const size_t edge : now) originals_[edge] = old;
  }

  for (uint32_t edge = 0; edge < old_edges.size(); ++edge)
    for (const CodePlace& place : old_edges[edge])
      if (edit.distance_to(place.file, place.line) <= kNearLines) given_up_.insert(edge);

  near_patch_.resize(new_edges.size());
  for (const LineRange& range : edit.new_ranges(0)) {
    const std::string function = function_at(new_edges, range);
    Place place{fmt::format("{}:{}", range.file, range.first), std::vector<bool>(new_edges.size())};
    for (size_t index = 0; index < new_edges.size(); ++index) {
      for (const CodePlace& one : new_edges[index]) {
        if (one.function != function || one.file != range.file) continue;
        place.edges[index] = true;
        if (one.line >= range.first - kEdgeMargin && one.line <= range.last + kEdgeMargin)
          near_patch_[index] = true;
      }
    }
    if (!function.empty()) places_.push_back(std::move(place));
  }
}

void Comparison::add(Inputs inputs) {
  std::erase_if(inputs, [&](const std::string& input) { return !seen_.insert(input).second; });
  std::vector<Observation> after = watcher->observe(inputs);
  const std::vector<const Observation*> before = station.observe(inputs);
  for (size_t index = 0; index < inputs.size(); ++index)
    if (before[index]->end != Observation::End::not_run &&
        after[index].end != Observation::End::not_run)
      sort_in(inputs[index], *before[index], std::move(after[index]));
  settle_changes();
}

/// An optimiser may drop a bad access, so that an input of the bug seems to run cleanly. What it
/// did then is no result to keep.
void Comparison::settle_changes() {
  Inputs inputs;
  for (const Unsettled& one : unsettled_) inputs.push_back(one.input);
  const std::vector<Replay> replays = station.checker().screen(inputs);
  for (size_t index = 0; index < inputs.size(); ++index) {
    Unsettled& one = unsettled_[index];
    if (replays[index].crashed() && one.after.returned()) {
      mended.emplace(one.input, std::move(one.after));
      continue;
    }
    changes[one.change].push_back(one.input);
    count_path(one.input, *one.before, one.after);
  }
  unsettled_.clear();
}

void Comparison::suspect(const std::string& key, const std::string& input) {
  Inputs& kept = suspects[key];
  if (kept.size() == kSuspectsOfAKind && input.size() >= kept.back().size()) return;
  kept.push_back(input);
  sort_by_size(kept);
  kept.resize(std::min(kept.size(), kSuspectsOfAKind));
}

void Comparison::sort_in(const std::string& input, const Observation& before, Observation after) {
  if (after.crashed()) return suspect(before.crash + " to " + after.crash, input);
  if (after.kept_blocks > before.kept_blocks)
    suspect(fmt::format("{} keeps {}", before.crash,
                        std::min<int64_t>(after.kept_blocks - before.kept_blocks, 3)),
            input);
  for (const uint32_t edge : after.edges)
    if (edge < taken_.size()) taken_[edge] = true;
  // That an input which crashed is now turned away does not show that the code still works.
  if (!before.crashed() || station.is_accepted(after))
    for (Place& place : places_)
      place.is_reached = place.is_reached || takes_any(after, place.edges);
  if (before.crashed()) {
    mended.emplace(input, std::move(after));
    return;
  }
  if (const std::optional<Change> change = change_between(before, after))
    unsettled_.push_back({input, *change, &before, std::move(after)});
  else
    count_path(input, before, after);
}

void Comparison::count_path(const std::string& input, const Observation& before,
                            const Observation& after) {
  const bool is_near = takes_any(after, near_patch_);
  const bool is_accepted = station.is_accepted(before);
  ++compared;
  compared_near_patch += is_near;
  std::vector<size_t>& taken = is_accepted ? taken_by_accepted_ : taken_by_rejected_;
  for (const uint32_t edge : after.edges)
    if (edge < taken.size()) ++taken[edge];
  for (const uint32_t edge : before.edges)
    if (edge < taken_unpatched_.size()) taken_unpatched_[edge] = true;
  if (!is_accepted) return;
  ++accepted;
  if (station.is_accepted(after))
    for (const uint32_t edge : before.edges) given_up_.erase(edge);
  results_.insert(before.result);
  const std::string_view path(reinterpret_cast<const char*>(after.edges.data()),
                              after.edges.size() * sizeof(uint32_t));
  if (paths_.insert(std::hash<std::string_view>()(path)).second)
    (is_near ? parents_near_patch : parents).push_back(input);
}

std::optional<Change> Comparison::change_between(const Observation& before,
                                                 const Observation& after) {
  if (before.end != after.end) return Change::other_result;
  const bool was_rejected = station.is_rejected(before);
  if (was_rejected != station.is_rejected(after))
    return was_rejected ? Change::accepted : Change::rejected;
  if (before.result != after.result)
    return was_rejected ? Change::other_error : Change::other_result;
  if (!was_rejected && skips_code(before, after)) return Change::skips_code;
  return std::nullopt;
}

bool Comparison::skips_code(const Observation& before, const Observation& after) const {
  std::vector<char> taken(taken_by_accepted_.size());
  for (const uint32_t edge : after.edges)
    if (edge < taken.size()) taken[edge] = 1;
  return std::ranges::any_of(before.edges, [&](uint32_t edge) {
    return edge < counterpart_.size() && counterpart_[edge] >= 0 && !taken[counterpart_[edge]];
  });
}

bool Comparison::never_runs(const std::string& function) {
  const auto is_in_it = [&](const Edge& edge) {
    return std::ranges::count(edge.places, function, &CodePlace::function) > 0;
  };
  for (size_t index = 0; index < taken_.size(); ++index)
    if (taken_[index] && is_in_it(watcher->edges()[index])) return false;
  // An inlined function with fewer edges may well have lost them all to the optimiser.
  return std::ranges::count_if(station.watcher().edges(), is_in_it) >= 3;
}

bool Comparison::needs_lost_code(const std::string& input) {
  return std::ranges::any_of(station.observe({input})[0]->edges,
                             [&](uint32_t edge) { return given_up_.contains(edge); });
}

bool Comparison::is_sent_to(const std::string& input, const std::set<uint32_t>& edges) {
  const Observation& before = *station.observe({input})[0];
  const Observation after = watcher->observe({input})[0];
  const auto was_taken = [&](size_t old) { return std::ranges::binary_search(before.edges, old); };
  return std::ranges::any_of(after.edges, [&](uint32_t edge) {
    return is_old_code(edge) && std::ranges::none_of(originals_[edge], was_taken) &&
           std::ranges::any_of(originals_[edge], [&](size_t old) { return edges.contains(old); }) &&
           std::ranges::any_of(places_, [&](const Place& place) { return place.edges[edge]; });
  });
}

bool Comparison::takes_unused_code(const Observation& run) const {
  const auto was_taken = [&](size_t old) { return taken_unpatched_[old]; };
  // The patch may send clean inputs there as well, so the unpatched runs count too.
  const auto is_unused = [&](uint32_t edge) {
    return is_old_code(edge) && (taken_by_accepted_[edge] + taken_by_rejected_[edge] == 0 ||
                                 std::ranges::none_of(originals_[edge], was_taken));
  };
  return accepted >= kQuorum && std::ranges::any_of(run.edges, is_unused);
}

Inputs Comparison::confirmed(Change change, const Inputs& candidates) {
  Inputs inputs = candidates;
  sort_by_size(inputs);
  inputs = spread(inputs, kConfirmed);
  const std::vector<Observation> first = station.watcher().observe_alone(inputs);
  const std::vector<Observation> again = station.watcher().observe_alone(inputs);
  const std::vector<Observation> after = watcher->observe_alone(inputs);
  Inputs steady;
  for (size_t index = 0; index < inputs.size(); ++index) {
    // A result that holds the time, say, differs without any patch.
    const bool is_steady =
        change_between(again[index], after[index]) == change &&
        (change != Change::other_result || first[index].result == again[index].result);
    if (is_steady && change_between(first[index], after[index]) == change)
      steady.push_back(inputs[index]);
  }
  return steady;
}

bool Comparison::is_blind() const { return results_.size() * 20 <= accepted + 20; }

std::vector<std::string> Comparison::unreached() const {
  std::vector<std::string> names;
  for (const Place& place : places_)
    if (!place.is_reached) names.push_back(place.name);
  return names;
}

bool Comparison::takes_error_path(const Observation& run) const {
  const size_t rejected = compared - accepted;
  if (accepted < kQuorum || rejected < kQuorum) return false;
  return std::ranges::any_of(run.edges, [&](uint32_t edge) {
    return edge < taken_by_accepted_.size() && taken_by_accepted_[edge] == 0 &&
           taken_by_rejected_[edge] * 4 >= rejected;
  });
}

}  // namespace crs
