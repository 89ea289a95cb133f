// The rules, a file for each group. The reason for each rule is beside its code.
#pragma once

#include "verify/rules/objection.hpp"
#include "verify/rules/study_view.hpp"

namespace crs::verify {

/// scope.cpp: what the diff touches. A proposal may touch less than a maintainer's commit.
Objections judge_scope(const ChangeFacts& change, bool is_proposal);
/// diagnostics.cpp: new warnings in the changed functions.
Objections judge_diagnostics(const ChangeFacts& change);
/// tests.cpp: the target's own tests.
Objections judge_tests(const TestRuns& tests);

/// crashes.cpp: what still crashes, or crashes now. The known inputs, the pairs of a study, and
/// what only the fuzzer's build shows.
Objections judge_known_inputs(const Observations& seen);
/// Of a proposal only. A person who fixes one of two overruns has chosen to.
Objections judge_remaining_overruns(const Observations& seen);
Objections judge_crashes(const StudyView& view);
Objections judge_fuzzing(const Observations& seen);
/// leaks.cpp: blocks that the patched code does not free, and files that it does not close.
Objections judge_leaks(const StudyView& view);
/// undefined.cpp: what the patched code does wrong without crashing.
Objections judge_undefined(const StudyView& view);
/// changes.cpp: inputs that did no harm, and now get another result.
Objections judge_changes(const StudyView& view);
PairList changed_inputs(const StudyView& view);
/// silenced.cpp: what became of the inputs that crashed.
Objections judge_silenced(const StudyView& view);
PairList silenced_inputs(const StudyView& view);
/// Whether the patched code gives what the unpatched does with room, in either layout; and whether
/// that old result is also one to be trusted.
bool gives_old_result(const Pair& pair);
bool is_confirmed_by_old_result(const StudyView& view, const Pair& pair);
/// reach.cpp: code that no longer runs, and whether enough was run to say anything.
Objections judge_lost_code(const StudyView& view);
Objections judge_reach(const Observations& seen);

/// judge.cpp: all the rules that read a study. More inputs could only add to what the `certain`
/// ones find, while the others weigh inputs against each other and so come last.
enum class Rules { certain, of_crashes, all };
Objections judge_studies(const Observations& seen, Rules rules);

/// aim.cpp: the index of the known input whose crash the patch is most plainly for.
size_t main_input(const std::vector<KnownInput>& known, const ChangeFacts& change);
/// credit.cpp: what a patch that passed has fixed, and which inputs leave their group.
Credit credit_for(const Observations& seen, size_t main_input);

}  // namespace crs::verify
