#include "propose/trace/tracer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "propose/trace/probes.hpp"
#include "propose/trace/runtime/layout.h"

namespace crs::propose {
namespace {

/// A run with this many visits is taken to be endless.
constexpr uint64_t kEndlessTicks = 150'000;
constexpr uint64_t kMostTicks = 10'000'000;
constexpr double kSeconds = 4;

Mount mount_of(const TemporaryFolder& folder) { return {folder.path(), "/trace", true}; }

Value value_at(const uint64_t* words, const Term& term) {
  const uint64_t number = words[CRS_NUMBER], flags = words[CRS_FLAGS];
  const bool is_signed = term.type.of == Type::integer && !term.type.is_unsigned;
  return {.number = is_signed ? Number{static_cast<int64_t>(number)} : Number{number},
          .begin = words[CRS_OBJECT_BEGIN],
          .end = words[CRS_OBJECT_END],
          .is_known = (flags & CRS_KNOWN) != 0,
          .is_freed = (flags & CRS_FREED) != 0,
          .ends_in_nul = (flags & CRS_ENDS_IN_NUL) != 0};
}

Run::Visits read_record(const uint64_t* words, const Site& site) {
  Run::Visits visits{.count = *words++};
  for (uint64_t slot = 0; slot < std::min<uint64_t>(visits.count, CRS_SLOTS); ++slot) {
    Visit& visit = visits.kept.emplace_back(Visit{.site = &site, .tick = *words++});
    visit.values.reserve(site.terms.size());
    for (const Term& term : site.terms)
      visit.values.push_back(value_at(std::exchange(words, words + CRS_VALUE_WORDS), term));
  }
  std::ranges::sort(visits.kept, {}, &Visit::tick);
  return visits;
}

}  // namespace

bool is_same_fault(const CrashReport& fault, const CrashReport& seen) {
  if (same_fault(fault, seen)) return true;
  const Frame *a = fault.site(), *b = seen.site();
  if (fault.kind == "stack-overflow" || seen.kind == "stack-overflow")
    return fault.kind == seen.kind;
  if (!a || !b || a->file != b->file) return false;
  if (fault.is_exhaustion() || seen.is_exhaustion())
    return fault.kind == seen.kind && a->function == b->function;
  // An access that is far out of bounds may land on anything.
  return a->line == b->line && (fault.kind == "memory-leak") == (seen.kind == "memory-leak");
}

Tracer::Tracer(const Build& build, const std::string& harness, CrashReport fault,
               Evidence& evidence)
    : fault_(std::move(fault)),
      evidence_(evidence),
      folder_(build.task().scratch()),
      file_(path_of(build.task(), mount_of(folder_)) + "/trace"),
      replayer_(build_with_probes(build, evidence), harness,
                {.mounts = {mount_of(folder_)},
                 .leaks = fault_.kind == "memory-leak",
                 .seconds = kSeconds}) {}

const Run& Tracer::trace(const std::string& input, bool is_seed) {
  const bool is_hang = fault_.kind == "timeout";
  const uint64_t most_ticks = is_hang ? kEndlessTicks
                              : evidence_.runs.empty()
                                  ? kMostTicks
                                  : kEndlessTicks + 2 * evidence_.runs[0].ticks;
  Run& run = evidence_.runs.emplace_back(Run{.input = input, .is_seed = is_seed});
  const Replay replay =
      replayer_.run(input, {{"CRS_TRACE", fmt::format("{} {} {} {}", evidence_.runs.size(),
                                                      trace_words(evidence_), most_ticks, file_)}});
  if (read(run))
    run.outcome = is_hang && !is_seed ? Run::faulty : Run::other_crash;
  else if (!replay.clean())
    run.outcome = is_same_fault(fault_, replay.report) ? Run::faulty : Run::other_crash;
  if (run.outcome == Run::other_crash && evidence_.runs.size() > 1) run.sites.clear();
  return run;
}

bool Tracer::read(Run& run) const {
  std::vector<uint64_t> words(trace_words(evidence_));
  const size_t size = words.size() * sizeof words[0];
  const std::optional<std::string> bytes = read_inside(folder_.path(), "trace", size);
  if (!bytes || bytes->size() != size) return false;
  std::memcpy(words.data(), bytes->data(), size);
  if (words[CRS_RUN_WORD] != evidence_.runs.size()) return false;
  run.ticks = words[CRS_TICK_WORD];
  for (size_t i = 0; i < CRS_LIVE_BLOCKS && evidence_.runs.size() == 1; ++i)
    if (words[CRS_LIVE_WORD + i]) run.live_blocks.insert(words[CRS_LIVE_WORD + i]);
  for (const Site& site : evidence_.sites)
    if (words[site.record] > 0) run.sites[&site] = read_record(&words[site.record], site);
  return words[CRS_CUT_WORD] != 0;
}

}  // namespace crs::propose
