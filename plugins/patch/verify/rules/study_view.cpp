#include "verify/rules/study_view.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace crs::verify {
namespace {

std::string value_in_words(const Run::Call& call) {
  return call.is_pointer ? (call.value ? "an object" : "NULL") : std::to_string(call.value);
}

}  // namespace

bool loses_data(const Run& old, const Run& old_other, const Pair& pair) {
  for (size_t word = 0; pair.after_other && word < old.data.size(); ++word)
    if (old.data[word] & old_other.data[word] & ~pair.after.data[word] &
        ~pair.after_other->data[word])
      return true;
  return false;
}

StudyView::StudyView(const Observations& observations, size_t study_index)
    : seen(observations),
      study(observations.studies[study_index]),
      fault(observations.own.front()),
      index_(study_index) {
  for (const Crash& crash : study.catalog.crashes) kinships_.push_back(kinship(seen, crash.report));
  const auto witness = [&](const Run& run) {
    if (run.crashed()) witnessed_.insert(run.crash);
    witnessed_.insert(run.kept.begin(), run.kept.end());
  };
  for (const Pair& pair : study.pairs) {
    witness(pair.before);
    if (pair.before_other) witness(*pair.before_other);
    std::ranges::for_each(pair.with_slack, witness);
  }
  for (Id id = 0; id < study.catalog.lines.size(); ++id)
    if (const Frame* site = fault.site();
        site && study.catalog.lines[id].place.file == site->file &&
        study.catalog.lines[id].old_line == site->line &&
        // A line that the patch adds above the fault has its number too.
        (!study.catalog.lines[id].is_changed || seen.change.replaces({site->file, site->line})))
      fault_lines_.insert(id);
  learn_from_unchanged();
}

void StudyView::learn_from_unchanged() {
  unchanged = where([](const Pair& pair) {
    return pair.before.accepted() && !pair.before.differs_from(pair.after);
  });
  size_t controls = 0, same_path = 0;
  std::set<std::pair<uint64_t, uint64_t>> results;
  for (const size_t index : unchanged) {
    const Pair& pair = study.pairs[index];
    for (const Id misstep : pair.before.missteps) ++usual_missteps_[misstep];
    results.emplace(pair.before.result, pair.before.contents);
    if (!pair.before_other) continue;
    ++controls;
    same_path += pair.before.path == pair.before_other->path &&
                 pair.before.result == pair.before_other->result;
    steady_controls_ += pair.before.result == pair.before_other->result;
  }
  // A table that is keyed by address takes another path in each layout, and is none the worse.
  paths_are_steady_ = 4 * same_path >= 3 * steady_controls_;
  controls_ = controls;
  is_blind_ = results.size() <= 2;
}

PairList StudyView::where(const std::function<bool(const Pair&)>& fits) const {
  PairList found;
  for (size_t index = 0; index < study.pairs.size(); ++index)
    if (!study.pairs[index].is_dismissed && fits(study.pairs[index])) found.push_back(index);
  std::ranges::sort(found, {}, [&](size_t index) {
    return std::tuple(study.pairs[index].origin, study.pairs[index].input.size(), index);
  });
  return found;
}

Objection StudyView::shown_by(size_t pair, Objection objection) const {
  objection.pair = {index_, pair};
  return objection;
}

bool StudyView::has_fault(const Run& before) const {
  const auto is_own = [&](Id crash) { return kinships_[crash] == Kinship::same; };
  return before.crashed() ? is_own(before.crash) : std::ranges::any_of(before.kept, is_own);
}

bool StudyView::has_witness(const CrashReport& crash) const {
  // With slack, the unpatched code gets past the fault and shows the overflows that it hid.
  const Frame* site = crash.site();
  const auto is_at_site = [&](Id id) {
    const Misstep& misstep = study.catalog.missteps[id];
    return misstep.kind == Misstep::Kind::out_of_bounds &&
           misstep.place == Place{site->file, site->line};
  };
  if (site && crash.object && !same_object(fault, crash))
    for (const Pair& pair : study.pairs)
      for (const Run& run : pair.with_slack)
        if (std::ranges::any_of(run.missteps, is_at_site)) return true;
  return std::ranges::any_of(
             witnessed_,
             [&](Id id) { return is_alike(study.catalog.crashes[id].report, crash); }) ||
         std::ranges::any_of(
             seen.known, [&](const KnownInput& input) { return is_alike(input.before, crash); });
}

bool StudyView::is_steady(const Run& usual, const std::optional<Run>& other) const {
  return usual.returned() && other && other->returned() && usual.result == other->result &&
         usual.is_rejected == other->is_rejected &&
         (!paths_are_steady_ || usual.path == other->path);
}

/// A hash wraps for every input, and an old library may overrun a member on purpose. Leaving an
/// array is telling unless most valid inputs do it; anything else, unless more than a few do.
bool StudyView::is_telling(Id misstep) const {
  const auto usual = usual_missteps_.find(misstep);
  const size_t count = usual == usual_missteps_.end() ? 0 : usual->second;
  const bool is_grave = study.catalog.missteps[misstep].kind == Misstep::Kind::out_of_bounds;
  return is_grave ? 2 * count <= unchanged.size() : 20 * count <= unchanged.size();
}

bool StudyView::is_harmless(const Pair& pair) const {
  return is_steady(pair.before, pair.before_other) && !pair.passes_terminator &&
         std::ranges::none_of(pair.before.missteps, [&](Id id) { return is_telling(id); });
}

int StudyView::turns_at_fault(const Run& run) const {
  int turns = 0;
  for (const Id line : fault_lines_) turns = std::max(turns, run.count_of(line));
  return turns;
}

std::string StudyView::difference_in_words(const Run& before, const Run& after) const {
  const auto [old, now] = std::ranges::mismatch(before.calls, after.calls);
  if (old == before.calls.end() || now == after.calls.end() || old->site != now->site ||
      old->site >= study.call_names.size())
    return {};
  return fmt::format("`{}` returned {} and now returns {}", study.call_names[old->site],
                     value_in_words(*old), value_in_words(*now));
}

}  // namespace crs::verify
