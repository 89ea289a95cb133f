// What several rules need to know about a study, worked out once.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "verify/rules/cause.hpp"
#include "verify/rules/objection.hpp"

namespace crs::verify {

/// Whether the patched runs never held a string or array that both old runs did. What only one of
/// those held is chance, such as the name of a temporary file.
bool loses_data(const Run& old, const Run& old_other, const Pair& pair);

/// Indexes into Study::pairs.
using PairList = std::vector<size_t>;

class StudyView {
 public:
  StudyView(const Observations& observations, size_t study_index);

  /// Those that fit and have not been dismissed: the target's own inputs, then the shortest.
  PairList where(const std::function<bool(const Pair&)>& fits) const;
  const Pair& operator[](size_t pair) const { return study.pairs[pair]; }
  /// An objection that this pair shows.
  Objection shown_by(size_t pair, Objection objection) const;

  Kinship kinship_of(Id crash) const { return kinships_[crash]; }
  /// Whether the unpatched code crashed with the patch's fault, or leaked with it.
  bool has_fault(const Run& before) const;
  /// Whether some input crashes or leaks in this way without the patch.
  bool has_witness(const CrashReport& crash) const;

  /// Whether two runs of one build, in different layouts, came to the same.
  bool is_steady(const Run& usual, const std::optional<Run>& other) const;
  /// Only defined behaviour is evidence: the unpatched run ended, did nothing that valid inputs do
  /// not do too, and did the same in the other layout.
  bool is_harmless(const Pair& pair) const;
  /// Whether a misstep sets a run apart from those of valid inputs.
  bool is_telling(Id misstep) const;
  /// How often a run executed the statement that the fault is at.
  int turns_at_fault(const Run& run) const;
  bool runs_fault_line(const Run& run) const { return turns_at_fault(run) > 0; }
  /// Whether one input takes one path, whatever the layout.
  bool has_steady_paths() const { return paths_are_steady_; }
  /// Whether nearly all accepted inputs look alike to the harness, as when it drops the results.
  bool is_blind() const { return is_blind_; }
  /// The share of the inputs that the patch leaves alone which give one result in both layouts.
  double steady_share() const {
    return controls_ ? static_cast<double>(steady_controls_) / static_cast<double>(controls_) : 1;
  }
  /// As in "`parse` returned 0 and now returns -1"; empty when the calls show no difference.
  std::string difference_in_words(const Run& before, const Run& after) const;

  const Observations& seen;
  const Study& study;
  const CrashReport& fault;
  /// Accepted, and the same with the patch as without.
  PairList unchanged;

 private:
  void learn_from_unchanged();

  size_t index_;
  std::vector<Kinship> kinships_;
  std::set<Id> witnessed_;
  std::set<Id> fault_lines_;
  std::map<Id, size_t> usual_missteps_;  ///< How many of `unchanged` have each.
  bool paths_are_steady_ = true;
  size_t controls_ = 0;
  size_t steady_controls_ = 0;
  bool is_blind_ = false;
};

}  // namespace crs::verify
