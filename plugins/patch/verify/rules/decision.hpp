// Which of a patch's tests singled an input out, and how that test stands to the fault.
#pragma once

#include "verify/rules/study_view.hpp"

namespace crs::verify {

/// Why the patched code treated an input unlike those that it leaves alone.
struct Decision {
  std::optional<int32_t> site;  ///< The comparison that came out in a new way, if one did.
  Id line = 0;
  int64_t excess = 0;     ///< By how much: the first value past the boundary has the least.
  bool is_exact = false;  ///< The comparison lets one value through, and is no bound.
  std::vector<uint32_t> branches;  ///< The patch's blocks that unchanged inputs never take.
};

/// How a test that turns harmless inputs away stands to those that do harm.
enum class Fit {
  tight,        ///< Inputs that do harm lie at its very boundary, so it cannot be any looser.
  one_short,    ///< The first value that it turns away does no harm, and the next does.
  needless,     ///< It turns away one value, which never does harm.
  loose,        ///< It singles out inputs that do harm, and more.
  unrelated,    ///< Nothing that it singles out does harm.
  unexplained,  ///< No test of the patch's is involved.
};

class Decisions {
 public:
  explicit Decisions(const StudyView& view);

  Decision of(const Run& after) const;
  /// `harmless` are pairs that one test singled out.
  Fit fit(const PairList& harmless) const;

 private:
  bool did_harm(const Pair& pair) const;
  bool is_same_turn(const Pair& pair, Id line) const;
  Fit fit_of_bound(const PairList& harmless, int32_t site) const;

  const StudyView& view_;
  std::map<int32_t, uint8_t> usual_sides_;
  std::set<int32_t> truth_values_;  ///< Sites that only ever compare zeros and ones.
  std::set<uint32_t> usual_branches_;
  std::vector<std::pair<size_t, Decision>> harmful_;
};

}  // namespace crs::verify
