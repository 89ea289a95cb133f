// Harmless inputs that get another result: changes.cpp and decision.cpp.
#include "scene.hpp"
#include "verify/rules/decision.hpp"

namespace crs::verify::test {
namespace {

Ran harmless() { return accepted().through({kFaultLine}); }
Ran turned_away(int64_t excess) { return rejected().through({kTest}).testing(excess).taking(2); }

/// The patch's test turns away inputs that are over its limit by these amounts.
Scene bound(const std::vector<int64_t>& clean, const std::vector<int64_t>& harmful) {
  Scene scene;
  for (const int64_t excess : clean) scene.add(harmless(), turned_away(excess));
  for (const int64_t excess : harmful) scene.add(crashed(), turned_away(excess));
  scene.add_valid();
  return scene;
}

/// One changed input, and some that the patch leaves alone.
Scene changing(const Run& before, const Run& after, int valid = 20) {
  Scene scene;
  scene.add(before, after);
  scene.add_valid(valid);
  return scene;
}

Fit fit_of(const Scene& scene) {
  const StudyView view(scene, 0);
  const PairList changed = changed_inputs(view);
  REQUIRE(!changed.empty());
  return Decisions(view).fit(changed);
}

/// A limit on a recursion turns away an input that nests so much deeper than the shallowest.
Objections judge_nesting(uint64_t levels) {
  Scene scene(crash_of_kind("stack-overflow", Stack(30, at("parse", 20))));
  scene.study().catalog.crashes[kFault].bytes_per_level = 100;
  scene.add(accepted().with(&Run::stack_bytes, 5000), accepted());
  scene.add(harmless().with(&Run::stack_bytes, 5000 + 100 * levels), rejected());
  return scene(judge_changes);
}

}  // namespace

TEST_CASE("a decision names the comparison that came out in a new way") {
  const Scene scene = bound({}, {});
  const StudyView view(scene, 0);
  const Decision decision = Decisions(view).of(turned_away(3));
  CHECK(decision.site == kTestSite);
  CHECK(decision.line == kTest);
  CHECK(decision.excess == 3);
  CHECK(decision.branches == std::vector<uint32_t>{2});
  CHECK(!Decisions(view).of(turned_away(-1)).site);
}

TEST_CASE("a bound is tight when harm lies at its boundary") {
  CHECK(fit_of(bound({0}, {0})) == Fit::tight);
  CHECK(fit_of(bound({1, 2}, {1, 2, 3})) == Fit::tight);
  CHECK(fit_of(bound({0, 0, 0, 0}, {0, 1})) == Fit::tight);
}

TEST_CASE("a bound is one short when only the next value does harm") {
  CHECK(fit_of(bound({0}, {1})) == Fit::one_short);
  CHECK(fit_of(bound({0}, {4, 8})) == Fit::one_short);
  CHECK(fit_of(bound({0, 0, 0, 0, 0}, {0, 1})) == Fit::one_short);
}

TEST_CASE("a bound is loose when harm begins further on") {
  CHECK(fit_of(bound({0, 1}, {2})) == Fit::loose);
  CHECK(fit_of(bound({0}, {4})) == Fit::loose);
}

TEST_CASE("a test that lets one value through is loose") {
  Scene scene = changing(harmless(), turned_away(1), 0);
  scene.add(accepted(), accepted().testing(0));
  scene.add(crashed(), turned_away(1));
  CHECK(fit_of(scene) == Fit::loose);
}

TEST_CASE("a bound that stops no harm is needless or unrelated") {
  CHECK(fit_of(bound({0}, {})) == Fit::needless);
  CHECK(fit_of(bound({0, 1}, {})) == Fit::unrelated);
  CHECK(fit_of(bound({3}, {})) == Fit::unrelated);
}

TEST_CASE("only harm near the patch, at the same turn, makes a bound tight") {
  Scene scene = bound({0}, {});
  scene.add(crashed(scene.add_crash(other_bug())), turned_away(0));
  scene.add(crashed().through({kAbove}, 2), turned_away(0).through({kAbove, kTest}));
  CHECK(fit_of(scene) == Fit::needless);
  SECTION("a crash") {
    scene.add(crashed().through({kAbove}), turned_away(0).through({kAbove, kTest}));
  }
  SECTION("a misstep") {
    const Id misstep = scene.add_misstep(Misstep::Kind::out_of_bounds, 25);
    scene.add(harmless().misstepping(misstep), turned_away(0));
  }
  SECTION("a read of unwritten bytes") {
    scene.add(harmless(), turned_away(0)).before_other = accepted(2);
  }
  CHECK(fit_of(scene) == Fit::tight);
}

TEST_CASE("a branch without a comparison is tight when harmful input takes it") {
  Scene scene = changing(harmless(), rejected().taking(2));
  CHECK(fit_of(scene) == Fit::unrelated);
  scene.add(crashed(), rejected().taking(2));
  CHECK(fit_of(scene) == Fit::tight);
}

TEST_CASE("a change by no new branch or comparison is unexplained") {
  CHECK(fit_of(changing(harmless(), accepted(2).testing(-1).taking(1))) == Fit::unexplained);
}

TEST_CASE("a tight test may reject lucky input, unless that never gets to the fault") {
  Scene scene = bound({0}, {0});
  CHECK(scene(judge_changes) == kSilent);
  scene.study().pairs[0].before.lines.clear();
  CHECK(scene(judge_changes) ==
        doubted(behaviour, "may be malformed, as its test at lib.c:15 cannot tell it from input"));
}

TEST_CASE("not even a tight test may reject one of the target's samples") {
  Scene scene = bound({0}, {0});
  CHECK(scene(judge_changes) == kSilent);
  scene.study().pairs[0].origin = Origin::sample;
  CHECK(scene(judge_changes) == refused(behaviour, "which is one of the target's own samples."));
}

TEST_CASE("a loose test that rejects a sample is refused") {
  Scene scene = bound({0, 1}, {5});
  Pair& pair = scene.study().pairs[1];
  pair.origin = Origin::sample;
  REQUIRE(scene(judge_changes) == refused(behaviour, "which is one of the target's own samples."));
  CHECK(scene(judge_changes)[0].pair.value().second == 1);
  for (const size_t index : {0, 1}) scene.study().pairs[index].after = harmless();
  CHECK(scene(judge_changes) == kSilent);
}

TEST_CASE("a test that is one too strict is refused") {
  CHECK(bound({0}, {1})(judge_changes) == refused(behaviour, "at lib.c:15 is one too strict"));
  CHECK(bound({}, {0, 1})(judge_changes) == kSilent);
}

TEST_CASE("a test that turns away a harmless value is refused") {
  CHECK(bound({0}, {})(judge_changes) == refused(behaviour, "a value that never does harm"));
  CHECK(bound({0}, {0})(judge_changes) == kSilent);
}

TEST_CASE("a rounder limit than the fault needs is a doubt") {
  CHECK(bound({0, 1}, {5})(judge_changes) ==
        doubted(behaviour, "The fault does not need its test at lib.c:15 to be so strict."));
  CHECK(bound({0, 1}, {0, 5})(judge_changes) == kSilent);
  CHECK(changing(harmless(), rejected().taking(2))(judge_changes) ==
        doubted(behaviour, "does not need its test to be so strict."));
}

TEST_CASE("an unexplained rejection is a doubt that names the call") {
  CHECK(changing(harmless().returning(0), rejected().returning(-1), 1)(judge_changes) ==
        doubted(behaviour,
                "It rejects input that was accepted and did no harm (`load` returned 0 "
                "and now returns -1)."));
  CHECK(changing(rejected().returning(-2), rejected().returning(-1), 1)(judge_changes) == kSilent);
}

TEST_CASE("accepting what the library rejected is refused") {
  CHECK(changing(rejected(), accepted().taking(2))(judge_changes) ==
        refused(behaviour, "It accepts input that the library rejected."));
  CHECK(changing(rejected(), rejected().taking(2))(judge_changes) == kSilent);
}

TEST_CASE("another result for harmless input is refused") {
  Scene scene = changing(harmless(), accepted(2), 1);
  CHECK(scene(judge_changes) ==
        refused(behaviour, "changes the result of input that did no harm."));
  Pair& pair = scene.study().pairs[0];
  SECTION("it shows in one layout only") { pair.after_other = accepted(); }
  SECTION("the old result was chance") { pair.before_other = accepted(3); }
  SECTION("the old run left an array") {
    pair.before.missteps = {scene.add_misstep(Misstep::Kind::out_of_bounds, 90)};
  }
  CHECK(scene(judge_changes) == kSilent);
}

TEST_CASE("another result for a few inputs may be a symptom of the fault") {
  CHECK(changing(harmless(), accepted(2), 2)(judge_changes) ==
        doubted(behaviour, "That may be another symptom of the fault, or a mistake."));
  CHECK(changing(harmless(), accepted(), 2)(judge_changes) == kSilent);
  // Not when a line that it ran now never runs.
  CHECK(changing(accepted().through({kBelow}), accepted(2), 2)(judge_changes) ==
        refused(behaviour, "changes the result of input that did no harm."));
}

TEST_CASE("another number in a struct is a doubt") {
  const Ran run = harmless().with(&Run::members, 1);
  CHECK(changing(harmless(), run)(judge_changes) ==
        doubted(behaviour, "changes a number in a struct that the caller sees."));
  CHECK(changing(run, run)(judge_changes) == kSilent);
}

TEST_CASE("other stored data is a doubt") {
  Scene scene = changing(harmless().storing(1), harmless().storing(2));
  CHECK(scene(judge_changes) == doubted(behaviour, "the library now stores other data"));
  scene.study().pairs[0].before_other = harmless().storing(4);
  CHECK(scene(judge_changes) == kSilent);
  CHECK(changing(harmless().storing(1), harmless().storing(3))(judge_changes) == kSilent);
}

TEST_CASE("a limit on recursion is judged by the depth that it turns away") {
  CHECK(judge_nesting(7) == refused(behaviour, "and that nests only about 8 deep."));
  CHECK(judge_nesting(8) == doubted(behaviour, "and that nests only about 9 deep."));
  CHECK(judge_nesting(23) == doubted(behaviour, "and that nests only about 24 deep."));
  CHECK(judge_nesting(24) == kSilent);
}

TEST_CASE("a fix for exhaustion may reject costly input, but no sample") {
  for (const auto& [kind, cost, limit] : {std::tuple("out-of-memory", &Run::largest_block, 1 << 20),
                                          std::tuple("timeout", &Run::steps, 20'000)}) {
    Scene scene(crash_of_kind(kind));
    Pair& pair = scene.add(harmless().with(cost, limit - 1), rejected());
    CHECK(scene(judge_changes) == doubted(behaviour, "It rejects input that was accepted"));
    ++(pair.before.*cost);
    CHECK(scene(judge_changes) == kSilent);
    pair.origin = Origin::sample;
    CHECK(scene(judge_changes) == refused(behaviour, "own samples"));
  }
}

}  // namespace crs::verify::test
