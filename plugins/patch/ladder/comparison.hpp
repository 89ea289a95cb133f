// Runs the same inputs with and without a patch, and sorts them by what changed.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <unordered_set>

#include "ladder/baseline.hpp"
#include "ladder/scope.hpp"

namespace crs {

/// How the run of an input that never crashed differs.
enum class Change {
  rejected,      ///< It was accepted.
  accepted,      ///< It was rejected.
  other_result,  ///< It is accepted both times.
  other_error,   ///< It is rejected both times.
  skips_code,    ///< The harness sees no difference, but code outside the patch no longer runs.
};

class Comparison {
 public:
  /// Throws BuildError.
  Comparison(Station& unpatched, const Edit& edit, const Build& patched);

  void add(Inputs inputs);

  /// The shortest few that have this change each time, in processes of their own.
  Inputs confirmed(Change change, const Inputs& candidates);
  /// Whether nearly all accepted inputs look alike to the harness, as when it drops the results.
  bool is_blind() const;
  /// The patched places, as FILE:LINE, whose function only crashing inputs ran, and in vain.
  std::vector<std::string> unreached() const;
  /// Whether a patched run takes an edge that many rejected inputs take, and no accepted one.
  bool takes_error_path(const Observation& run) const;
  /// Whether a patched run takes old code that no clean input takes, with the patch or without.
  bool takes_unused_code(const Observation& run) const;
  /// Whether a function that has branches without the patch is run by no input with it.
  bool never_runs(const std::string& function);
  /// Whether an input ran code near the patch that no input which is still accepted ran.
  bool needs_lost_code(const std::string& input);
  /// Whether the patch sends an input on to one of these unpatched edges, in its own function.
  bool is_sent_to(const std::string& input, const std::set<uint32_t>& edges);

  Station& station;
  std::unique_ptr<Watcher> watcher;  ///< Of the patched code.

  size_t compared = 0;  ///< Inputs that run to their end without the patch.
  size_t compared_near_patch = 0;
  size_t accepted = 0;
  std::map<Change, Inputs> changes;
  /// Inputs that crash only without the patch, and what they do with it.
  std::map<std::string, Observation> mended;
  /// Inputs that crash or may leak with the patch: a few for each pair of outcomes.
  std::map<std::string, Inputs> suspects;
  /// Accepted inputs that take different paths, those near the patch apart.
  Inputs parents;
  Inputs parents_near_patch;

 private:
  struct Place {
    std::string name;
    std::vector<bool> edges;  ///< Those of its function.
    bool is_reached = false;
  };

  struct Unsettled {
    std::string input;
    Change change;
    const Observation* before;
    Observation after;
  };

  void map_edges(const Edit& edit);
  void settle_changes();
  void sort_in(const std::string& input, const Observation& before, Observation after);
  void count_path(const std::string& input, const Observation& before, const Observation& after);
  std::optional<Change> change_between(const Observation& before, const Observation& after);
  bool skips_code(const Observation& before, const Observation& after) const;
  bool is_old_code(uint32_t edge) const {
    return edge < originals_.size() && !originals_[edge].empty();
  }
  void suspect(const std::string& key, const std::string& input);

  std::unordered_set<std::string> seen_;
  std::unordered_set<uint64_t> results_;
  std::unordered_set<size_t> paths_;
  std::vector<Unsettled> unsettled_;
  std::vector<Place> places_;
  std::vector<bool> near_patch_;
  std::vector<int64_t> counterpart_;  ///< For each unpatched edge, the patched one or -1.
  /// For each patched edge, the unpatched ones at its place.
  std::vector<std::vector<size_t>> originals_;
  /// Unpatched edges near the patch, less those of the inputs that it still accepts.
  std::unordered_set<uint32_t> given_up_;
  std::vector<bool> taken_unpatched_;  ///< By inputs that run cleanly.
  std::vector<bool> taken_;
  std::vector<size_t> taken_by_accepted_;
  std::vector<size_t> taken_by_rejected_;
};

}  // namespace crs
