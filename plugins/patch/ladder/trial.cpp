#include "ladder/trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <crs/toolkit/text.hpp>

#include "ladder/comparison.hpp"

namespace crs {
namespace {

constexpr size_t kLargestExample = size_t{64} << 10;
constexpr size_t kLogBytes = 6000;
constexpr size_t kOwnPaths = 8;

void keep_taken(std::set<uint32_t>& edges, const std::vector<uint32_t>& path) {
  std::erase_if(edges, [&](uint32_t edge) { return !std::ranges::binary_search(path, edge); });
}

}  // namespace

Trial::Trial(Baseline& unpatched, const Edit& applied, Climb& result)
    : baseline(unpatched),
      edit(applied),
      patched(unpatched.build.rebuild({.changes = applied.files})),
      climb(result) {
  if (baseline.plain_build) plain_build_ = baseline.plain_build->rebuild({.changes = edit.files});
}

Trial::~Trial() = default;

Checker& Trial::checker(const std::string& at) {
  return checkers_.try_emplace(at, patched, plain_build_, at).first->second;
}

Replay Trial::replay(const std::string& at, const std::string& input) {
  Replay result = checker(at).run(input);
  result.report = edit.unpatched(std::move(result.report));
  return result;
}

std::set<uint32_t> Trial::edges_of_other_bugs() {
  std::set<std::pair<std::string, int>> sites;
  for (const Member& member : baseline.members)
    if (const Frame* site = baseline.crashes[member.crash].site();
        site && !own.contains(member.crash))
      if (edit.distance_to(site->file, site->line) > 2 * kNearLines)
        sites.emplace(site->file, site->line);

  Watcher& watcher = baseline.station(harness).watcher();
  std::set<uint32_t> edges;
  for (uint32_t index = 0; index < watcher.edges().size(); ++index)
    for (const CodePlace& place : watcher.edges()[index].places)
      for (const auto& [file, line] : sites)
        if (std::abs(place.line - line) <= kNearLines && place.file.ends_with(file))
          edges.insert(index);

  std::set<uint32_t> needed = edges;
  for (const std::string& input : spread(own_inputs, kOwnPaths))
    if (const std::vector<uint32_t> path = watcher.path_to_crash(input); !path.empty())
      keep_taken(needed, path);
  std::erase_if(edges, [&](uint32_t edge) { return needed.contains(edge); });
  return edges;
}

/// Another bug's bad pointer can get as far as the patched code before it does harm. Then every
/// input with that crash has come through the other bug's code.
bool Trial::comes_by_other_bug(const Sample& input, const CrashReport& crash) {
  if (input.harness != harness) return false;
  const auto [detour, is_new] = detours_.try_emplace(signature(crash));
  if (is_new) detour->second = edges_of_other_bugs();
  keep_taken(detour->second, baseline.station(harness).watcher().path_to_crash(input.bytes));
  return !detour->second.empty();
}

/// Whether a crash is the fault that the patch is for, or too close to tell.
bool Trial::is_own(const Sample& input, const CrashReport& crash, bool is_as_before) {
  bool is_near = false;
  for (const size_t index : own) {
    if (baseline.faults.same(baseline.crashes[index], crash)) return true;
    is_near = is_near || baseline.faults.related(baseline.crashes[index], crash);
  }
  return is_near && !(is_as_before && comes_by_other_bug(input, crash));
}

/// Whether some input crashes the unpatched code in this way, so that the patch cannot be the
/// cause.
bool Trial::has_witness(const std::string& at, const CrashReport& crash) {
  const auto is_known = [&] {
    return std::ranges::any_of(baseline.crashes, [&](const CrashReport& known) {
      return baseline.faults.same(known, crash);
    });
  };
  if (is_known()) return true;
  if (const Frame* site = crash.site())
    baseline.station(at).grow({{site->file, site->line - 3, site->line + 3}});
  return is_known();
}

/// A bug that only inputs of the first one reach has no witness. A patch's own mistakes show as
/// null or stale pointers, or near the first crash, so only an overflow elsewhere counts as one.
bool Trial::was_hidden(const CrashReport& before, const CrashReport& crash) const {
  const Frame* site = crash.site();
  if (!site || !contains(crash.kind, "buffer-") || same_object(before, crash)) return false;
  const auto holds_site = [&](const LineRange& range) {
    return range.file == site->file && baseline.faults.in_one_function(*site, range.first);
  };
  const auto is_edited = [&](const Frame& frame) {
    return edit.distance_to(frame.file, frame.line) == 0;
  };
  return std::ranges::none_of(edit.old_ranges(0), holds_site) &&
         std::ranges::none_of(crash.allocated, is_edited) &&
         std::ranges::count(before.stack, site->function, &Frame::function) == 0;
}

std::string Trial::blame(const Sample& input, const CrashReport* before, const CrashReport& crash) {
  const std::string& at = input.harness;
  const std::optional<CrashReport> first = before ? std::optional(*before) : std::nullopt;
  const bool is_as_before = first && (baseline.faults.same(*first, crash) ||
                                      (first->is_exhaustion() && crash.is_exhaustion()));
  if (is_own(input, crash, is_as_before)) return "still crashes";
  if (!is_as_before) {
    if (crash.kind == "memory-leak")
      return baseline.station(at).leaks_like(crash) ? "" : "now leaks";
    if (crash.kind == "timeout") return "now hangs";
    if (!first) return "ran cleanly without the patch, and now crashes";
    if (!was_hidden(*first, crash) && !has_witness(at, crash))
      return "now crashes where no input does without the patch";
  }
  surviving.emplace(signature(crash), crash);
  return {};
}

Tier Trial::refuse(const Sample& input, const std::string& subject, const std::string& reason,
                   const CrashReport& crash) {
  climb.bypasses.push_back(input);
  baseline.station(input.harness).refusals.push_back(input.bytes);
  return {.name = {},
          .state = TierState::failed,
          .summary = fmt::format("{} {}: {}.", subject, reason, describe(crash)),
          .evidence = {{"examples", json::array{example_of(input)}},
                       {"log", head(crash.text, kLogBytes)}}};
}

json::object example_of(const Sample& input) {
  namespace base64 = boost::beast::detail::base64;
  const size_t size = std::min(input.bytes.size(), kLargestExample);
  std::string text(base64::encoded_size(size), '\0');
  text.resize(base64::encode(text.data(), input.bytes.data(), size));
  return {{"harness", input.harness}, {"size", input.bytes.size()}, {"base64", text}};
}

}  // namespace crs
