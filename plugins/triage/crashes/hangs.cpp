#include "crashes/hangs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "crashes/screening.hpp"

namespace crs::triage {
namespace {

constexpr double brief_seconds = 0.5;

}  // namespace

Hangs::Hangs(const Build& build, const std::string& harness)
    : build_(build), harness_(harness), options_(replay_options(build, harness)) {}

ReplayOptions Hangs::brief_options() const {
  ReplayOptions options = options_;
  options.seconds = std::min(options.seconds, brief_seconds);
  return options;
}

Hangs::Settled Hangs::settle(std::string_view input, Replay& replay) {
  if (!replay.crashed() || replay.report.kind != "timeout" || options_.seconds <= brief_seconds)
    return Settled::was_quick;
  // In the cache, because a search hands its inputs over in many batches.
  const Task& task = build_.task();
  const fs::path mark = task.cache() / "loops" /
                        sha256(fmt::format("{} {} {}", task.input("build/1").digest(),
                                           options_.seconds, signature_of(replay.report)));
  const bool is_placed = is_busy_hang(replay.report) && replay.report.site();
  if (is_placed && fs::exists(mark)) return Settled::in_known_loop;
  if (!patient_) patient_.emplace(build_, harness_, options_);
  const Replay whole = patient_->run(input);
  if (is_placed && whole.crashed() && same_fault(whole.report, replay.report)) write_file(mark, "");
  replay = whole;
  return Settled::ran_in_full;
}

}  // namespace crs::triage
