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

}  // namespace

Trial::Trial(Baseline& unpatched, const Edit& applied, Build built, Climb& result)
    : baseline(unpatched), edit(applied), patched(std::move(built)), climb(result) {}

Trial::~Trial() = default;

Replayer& Trial::replayer(const std::string& at) {
  if (!replayers_.contains(at)) replayers_.emplace(at, checking_replayer(patched, at));
  return replayers_.at(at);
}

Replay Trial::replay(const std::string& at, const std::string& input) {
  Replay result = replayer(at).run(input);
  result.report = edit.unpatched(std::move(result.report));
  return result;
}

bool Trial::is_own(const CrashReport& crash) {
  return std::ranges::any_of(
      own, [&](size_t index) { return baseline.faults.related(baseline.crashes[index], crash); });
}

/// Whether some input crashes the unpatched code in this way, so that the patch cannot be the cause.
bool Trial::has_witness(const std::string& at, const CrashReport& crash) {
  const auto is_known = [&] {
    return std::ranges::any_of(baseline.crashes, [&](const CrashReport& known) {
      return baseline.faults.same(known, crash);
    });
  };
  if (is_known()) return true;
  if (const Frame* site = crash.site()) baseline.station(at).grow({{site->file, site->line - 3, site->line + 3}});
  return is_known();
}

/// A bug that only inputs of the first one reach has no witness. A patch's own mistakes show as
/// null or stale pointers, or near the first crash, so only an overflow elsewhere counts as one.
bool Trial::was_hidden(const CrashReport& before, const CrashReport& crash) const {
  const Frame* site = crash.site();
  if (!site || !contains(crash.kind, "buffer-") || same_object(before, crash)) return false;
  return edit.distance_to(site->file, site->line) > kNearLines &&
         std::ranges::count(before.stack, site->function, &Frame::function) == 0;
}

std::string Trial::blame(const std::string& at, const CrashReport* before, const CrashReport& crash) {
  if (is_own(crash)) return "still crashes";
  const std::optional<CrashReport> first = before ? std::optional(*before) : std::nullopt;
  const bool is_as_before = first && (baseline.faults.same(*first, crash) ||
                                      (first->is_exhaustion() && crash.is_exhaustion()));
  if (!is_as_before) {
    if (crash.kind == "memory-leak") return baseline.station(at).leaks_like(crash) ? "" : "now leaks";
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
