#include "verify/rules/rules.hpp"

namespace crs::verify {

Objections judge_studies(const Observations& seen, Rules rules) {
  Objections objections = judge_known_inputs(seen);
  append(objections, judge_fuzzing(seen));
  for (size_t index = 0; index < seen.studies.size(); ++index) {
    const StudyView view(seen, index);
    Objections crashes = judge_crashes(view);
    // That no input crashes the unpatched code in some way is only known at the end.
    if (rules == Rules::certain)
      std::erase_if(crashes, [&](const Objection& one) {
        return view.kinship_of(*one.crash) != Kinship::same;
      });
    append(objections, std::move(crashes));
    if (rules == Rules::certain) continue;
    append(objections, judge_leaks(view));
    append(objections, judge_undefined(view));
    if (rules == Rules::of_crashes) continue;
    append(objections, judge_changes(view));
    append(objections, judge_silenced(view));
    // Another harness was given too few inputs to show that code never runs.
    if (index == 0) append(objections, judge_lost_code(view));
  }
  if (rules == Rules::all) append(objections, judge_reach(seen));
  return objections;
}

}  // namespace crs::verify
