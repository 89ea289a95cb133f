// What became of the inputs that crashed, and how much was run: silenced.cpp and reach.cpp.
#include "scene.hpp"

namespace crs::verify::test {
namespace {

/// An input that crashed, whose unpatched runs with room after each object are `slack`.
Scene silenced(const Run& after, std::vector<Run> slack, const std::string& access = "WRITE") {
  CrashReport fault = overflow();
  fault.access = access;
  Scene scene(fault);
  scene.add(crashed(), after).with_slack = std::move(slack);
  return scene;
}

Scene well_studied() {
  Scene scene;
  scene.add_valid();
  return scene;
}

Objections judge_spot(const Spot& spot) {
  Scene scene = well_studied();
  scene.study().spots.push_back(spot);
  return judge_reach(scene);
}

}  // namespace

// ---- Silenced inputs

TEST_CASE("a wild read has no object, and so no old result to keep") {
  CrashReport fault = overflow();
  fault.access = "READ";
  fault.object.reset();
  Scene scene(fault);
  scene.add(crashed(), accepted(8)).with_slack = {accepted(7), accepted(7)};
  CHECK(scene(judge_silenced) == doubted(behaviour, "nothing confirms the result that it gets."));
}

TEST_CASE("dropping data without an error is refused") {
  const Ran old = accepted(7).returning(12);
  CHECK(silenced(accepted(8).returning(8), {old, old})(judge_silenced) ==
        refused(behaviour, "when it has room (`load` returned 12 and now returns 8)."));
  CHECK(silenced(old, {old, old})(judge_silenced) == kSilent);
  CHECK(silenced(rejected(), {old, old})(judge_silenced) == kSilent);
  CHECK(silenced(accepted(8).with(&Run::errors, 1), {old, old})(judge_silenced) == kSilent);
}

TEST_CASE("a string that lacked only its terminator has an old result") {
  CHECK(silenced(accepted(8), {crashed(), accepted(7)}, "READ")(judge_silenced) ==
        refused(behaviour, "It drops data without an error"));
  CHECK(silenced(accepted(7), {crashed(), accepted(7)}, "READ")(judge_silenced) == kSilent);
}

TEST_CASE("to accept input whose writes outran any room is a doubt") {
  const std::vector<Run> endless = {crashed(), crashed()};
  CHECK(silenced(rejected(), endless)(judge_silenced) == kSilent);
  Scene scene = silenced(accepted(8), endless);
  CHECK(scene(judge_silenced) == doubted(behaviour, "wrote past any room"));
  scene.add(crashed(), accepted(7)).with_slack = {accepted(7), accepted(7)};
  CHECK(scene(judge_silenced) == kSilent);
}

TEST_CASE("the old result with other stored data is a doubt") {
  const Ran old = accepted(7).storing(1);
  CHECK(silenced(old.storing(2), {old, old})(judge_silenced) ==
        doubted(behaviour, "It may be cut short without an error."));
  CHECK(silenced(old, {old, old})(judge_silenced) == kSilent);
}

TEST_CASE("a result that nothing confirms is a doubt") {
  const std::vector<Run> slack = {accepted(6), accepted(7)};
  Scene scene = silenced(accepted(8), slack, "READ");
  CHECK(scene(judge_silenced) == doubted(behaviour, "nothing confirms the result that it gets."));
  scene.add(crashed(), accepted(7)).with_slack = slack;
  CHECK(scene(judge_silenced) == kSilent);
}

TEST_CASE("the function's own way to fail needs no confirming, but may not drop data") {
  const Ran after = accepted(8).through({kTest});
  Scene scene = silenced(after, {accepted(6), accepted(7)}, "READ");
  CHECK(scene(judge_silenced) == doubted(behaviour, "nothing confirms"));
  scene.study().catalog.lines[kTest].is_refusal = true;
  CHECK(scene(judge_silenced) == kSilent);
  Scene overflowed = silenced(after, {accepted(7), accepted(7)});
  overflowed.study().catalog.lines[kTest].is_refusal = true;
  CHECK(overflowed(judge_silenced) == refused(behaviour, "It drops data without an error"));
}

TEST_CASE("zeroing a block that input never filled is a doubt, unless that input is rejected") {
  CrashReport fault = crash_of_kind("use-of-uninitialized-value");
  fault.allocated = {at("parse", 12)};
  fault.text = "Uninitialized value was created by a heap allocation";
  Scene scene(fault);
  Pair& pair = scene.add(accepted(), accepted(), Origin::known);
  CHECK(scene(judge_silenced) == doubted(behaviour, "which it never filled"));
  pair.after = rejected();
  CHECK(scene(judge_silenced) == kSilent);
}

TEST_CASE("leaving by an error path and reporting success is refused") {
  Scene scene;
  const Id exit = scene.add_line(28, false, Line::Exit::plain);
  scene.add(crashed(), accepted().through({exit}).taking(2));
  scene.add_many(7, rejected().through({exit}), rejected());
  CHECK(scene(judge_silenced) == kSilent);
  scene.add(rejected().through({exit}), rejected());
  CHECK(scene(judge_silenced) ==
        refused(behaviour, "It hides an error: input that crashed now leaves by lib.c:28"));
  SECTION("valid input leaves there too") { scene.add(accepted().through({exit}), accepted()); }
  SECTION("only half of the inputs do") { scene.add(crashed(), rejected()); }
  CHECK(scene(judge_silenced) == kSilent);
}

TEST_CASE("a new exit with a value that the patch makes up is a doubt") {
  Scene scene;
  const Id exit = scene.add_line(16, true, Line::Exit::new_value);
  Pair& pair = scene.add(crashed(), accepted().through({exit}).taking(2));
  scene.add_many(2, crashed(), rejected());
  CHECK(scene(judge_silenced) == doubted(behaviour, "now leaves parse early at lib.c:16"));
  SECTION("the old result confirms it") { pair.with_slack = {accepted(), accepted()}; }
  SECTION("valid input takes it") { scene.add(accepted(), accepted().taking(2)); }
  SECTION("few inputs take it") { scene.add(crashed(), rejected()); }
  CHECK(scene(judge_silenced) == kSilent);
}

TEST_CASE("a plain new exit is a doubt only in a function that can fail") {
  Scene scene;
  scene.add(crashed(), accepted().through({scene.add_line(16, true, Line::Exit::plain)}).taking(2));
  CHECK(scene(judge_silenced) == kSilent);
  scene.add_many(8, rejected().through({kBelow}), rejected());
  CHECK(scene(judge_silenced) == doubted(behaviour, "The caller is told of no error"));
}

TEST_CASE("another error for input that leaked is a doubt") {
  Scene scene(leak());
  Pair& pair = scene.add(rejected().returning(-1).keeping(kFault), rejected().returning(-2));
  CHECK(scene(judge_silenced) ==
        doubted(behaviour, "gets another error: `load` returned -1 and now returns -2."));
  SECTION("the same error") { pair.after = rejected().returning(-1); }
  SECTION("it did not leak") { pair.before.kept.clear(); }
  CHECK(scene(judge_silenced) == kSilent);
}

TEST_CASE("rejecting bytes that turn negative is a doubt") {
  Scene scene;
  const Id sign = scene.add_misstep(Misstep::Kind::byte_sign, 12);
  Pair& pair = scene.add(crashed().with(&Run::overshoot, -9), rejected().misstepping(sign));
  CHECK(scene(judge_silenced) == doubted(behaviour, "above 127 still turn negative at lib.c:12"));
  SECTION("the access was past the end") { pair.before.overshoot = 0; }
  SECTION("they no longer turn") { pair.after = rejected(); }
  SECTION("in another function") { scene.study().catalog.missteps[sign].place.line = 90; }
  CHECK(scene(judge_silenced) == kSilent);
}

TEST_CASE("rejecting a sample that crashed is a doubt") {
  Scene scene;
  scene.add(crashed(), rejected(), Origin::known);
  scene.add(crashed(), accepted(), Origin::sample);
  CHECK(scene(judge_silenced) == kSilent);
  scene.add(crashed(), rejected(), Origin::sample);
  CHECK(scene(judge_silenced) == doubted(behaviour, "the target's own samples, which crashed."));
}

TEST_CASE("taking out a release is a doubt") {
  const Frame free{"free"};
  for (const auto& [freed, call] :
       {std::pair(Stack{free, at("parse", 15)}, "free"),
        std::pair(Stack{free, at("release", 80), at("parse", 15)}, "release")}) {
    Scene scene(use_after_free(at("parse", 20), freed));
    scene.add(crashed(), accepted());
    scene.change.old_lines = {{"lib.c", 15, 15}};
    scene.change.dropped_calls = {"puts"};
    CHECK(scene(judge_silenced) == kSilent);
    scene.change.dropped_calls = {call};
    CHECK(scene(judge_silenced) == doubted(behaviour, "It takes out the release of a block"));
    scene.change.old_lines = {{"lib.c", 16, 16}};
    CHECK(scene(judge_silenced) == kSilent);
  }
}

// ---- Lost code

TEST_CASE("making a line dead code is refused") {
  Scene scene = well_studied();
  scene.add(accepted().through({kBelow}), accepted());
  CHECK(scene(judge_lost_code) == refused(behaviour, "It makes lib.c:25 dead code"));
  Line& line = scene.study().catalog.lines[kBelow];
  SECTION("another input runs it") { scene.add(rejected(), rejected().through({kBelow})); }
  SECTION("it holds only braces") { line.is_idle = true; }
  SECTION("it has no code with the patch") { line.is_in_both = false; }
  SECTION("it is in another function") { line.place.line = 90; }
  CHECK(scene(judge_lost_code) == kSilent);
}

TEST_CASE("a skipped line is a doubt when the harness is blind") {
  Scene scene;
  scene.add(accepted(1).through({kBelow}), accepted(1));
  scene.add(accepted(2).through({kBelow}), accepted(2).through({kBelow}));
  CHECK(scene(judge_lost_code) ==
        doubted(behaviour, "no longer runs lib.c:25, and the harness sees too little"));
  scene.add(accepted(3), accepted(3));
  CHECK(scene(judge_lost_code) == kSilent);
}

TEST_CASE("a fault's line that no input gets to is a doubt") {
  Scene scene;
  scene.add(crashed().through({kFaultLine}), rejected());
  CHECK(scene(judge_lost_code) ==
        doubted(behaviour, "lib.c:20, where the fault was, any more. It may be turned off"));
  SECTION("one does") { scene.add_valid(1); }
  SECTION("the patch replaces it") { scene.change.old_lines = {{"lib.c", 20, 20}}; }
  SECTION("it is an assertion") { scene.own[0].kind = "assertion-failure"; }
  CHECK(scene(judge_lost_code) == kSilent);
}

TEST_CASE("turning the fault's line off for harmless input is refused") {
  Scene scene;
  scene.add(accepted().through({kFaultLine}), rejected());
  CHECK(scene(judge_lost_code) ==
        refused(behaviour, "turned off, also for input that did no harm"));
  scene.add_valid(1);
  CHECK(scene(judge_lost_code) == kSilent);
}

// ---- Reach

TEST_CASE("a patch without a study is doubted") {
  Scene scene = well_studied();
  CHECK(judge_reach(scene) == kSilent);
  scene.studies.clear();
  CHECK(judge_reach(scene) == doubted(behaviour, "to record its results, so none was compared."));
}

TEST_CASE("a change that is not compiled is a doubt") {
  CHECK(judge_spot({{"lib.c", 40}, Spot::State::not_compiled}) ==
        doubted(behaviour, "at lib.c:40 is in code that this build does not compile."));
  CHECK(judge_spot({{"lib.c", 40}, Spot::State::built, {kTest}}) == kSilent);
}

TEST_CASE("a change that is not linked is a doubt, unless another harness runs it") {
  Scene scene = well_studied();
  scene.study().spots.push_back({{"lib.c", 40}, Spot::State::not_linked});
  CHECK(judge_reach(scene) == doubted(behaviour, "at lib.c:40 is in code that no harness links."));
  scene.studies.push_back({.spots = {{{"lib.c", 40}, Spot::State::built, {0}}}, .lines_run = {0}});
  CHECK(judge_reach(scene) == kSilent);
}

TEST_CASE("a change that no input runs is a doubt") {
  CHECK(judge_spot({{"lib.c", 40}, Spot::State::built, {kBelow}}) ==
        doubted(behaviour, "No input was found that runs the change at lib.c:40."));
  CHECK(judge_spot({{"lib.c", 40}, Spot::State::built, {kBelow, kTest}}) == kSilent);
  Scene scene = well_studied();
  for (int line = 41; line <= 47; ++line) scene.study().spots.push_back({{"lib.c", line}});
  CHECK(judge_reach(scene) == doubted(behaviour, "lib.c:44, lib.c:45 and 2 more."));
}

TEST_CASE("a harness whose calls are not seen is a doubt") {
  Scene scene = well_studied();
  CHECK(judge_reach(scene) == kSilent);
  scene.study().sees_calls = false;
  CHECK(judge_reach(scene) == doubted(behaviour, "to record what the library returns to it."));
}

TEST_CASE("finding no accepted input is a doubt") {
  Scene scene;
  scene.add_many(20, rejected(), rejected().through({kTest}));
  CHECK(judge_reach(scene) == doubted(behaviour, "No input was found that the library accepts"));
  scene.add_valid(1);
  CHECK(judge_reach(scene) == kSilent);
}

TEST_CASE("results that nearly always differ between layouts are a doubt") {
  Scene scene = well_studied();
  scene.add_unsteady(180);
  CHECK(judge_reach(scene) == kSilent);
  scene.add_unsteady(1);
  CHECK(judge_reach(scene) == doubted(behaviour, "Results differ from run to run"));
}

TEST_CASE("too few clean inputs near the patch are a doubt") {
  Scene scene;
  scene.add_valid(19);
  scene.add(accepted(), accepted());
  CHECK(judge_reach(scene) == doubted(behaviour, "Hardly any input that ran cleanly"));
  scene.add_valid(1);
  CHECK(judge_reach(scene) == kSilent);
}

TEST_CASE("a harness that cannot be fuzzed is a doubt") {
  Scene scene = well_studied();
  scene.fuzzing = Fuzzing{};
  CHECK(judge_reach(scene) == kSilent);
  scene.fuzzing->problem = "it exits";
  CHECK(judge_reach(scene) == doubted(reattack, "could not be fuzzed: it exits"));
}

TEST_CASE("too few executions are a doubt") {
  Scene scene = well_studied();
  scene.study().executions = 1000;
  scene.fuzzing = Fuzzing{999};
  CHECK(judge_reach(scene) == doubted(reattack, "so slow that only 1999 executions"));
  scene.fuzzing = Fuzzing{1000};
  CHECK(judge_reach(scene) == kSilent);
}

}  // namespace crs::verify::test
