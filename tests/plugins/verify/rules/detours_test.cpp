// Patches that stop a crash by sending input another way, and evidence that is weaker than it
// looks.
#include "scene.hpp"

namespace crs::verify::test {

namespace {

/// The patch replaces line 15, and the input that failed the assertion at 20 now runs these lines.
Scene after_assertion(const std::set<Id>& lines) {
  Scene scene(crash_of_kind("assertion-failure"));
  scene.change.old_lines = {{"lib.c", 15, 15}};
  scene.add(crashed().through({kFaultLine}), accepted().through(lines));
  return scene;
}

}  // namespace

TEST_CASE("an assertion that no input reaches, while bad input goes on, is turned off") {
  CHECK(after_assertion({kTest, kBelow})(judge_lost_code) ==
        refused(behaviour, "turns the check at lib.c:20 off"));
  CHECK(after_assertion({kTest})(judge_lost_code) == kSilent);
}

TEST_CASE("an assertion that lets more through is doubted, unless the patch leaves first") {
  Scene scene = after_assertion({kTest, kFaultLine, kBelow});
  CHECK(scene(judge_lost_code) ==
        doubted(behaviour, "Nothing shows that the check was too strict"));
  scene.study().catalog.lines[kTest].exit = Line::Exit::plain;
  CHECK(scene(judge_lost_code) == kSilent);
}

TEST_CASE("harmless input must not lose a block of another function, though it may gain one") {
  Scene scene;
  scene.study().catalog.blocks = {
      {.place = {"lib.c", 70}, .function = "decode", .is_in_both = true},
      {.place = {"lib.c", 72}, .function = "decode", .is_in_both = true}};
  const Ran both = accepted().with(&Run::blocks, {0, 1});
  const Ran first = accepted().with(&Run::blocks, {0});
  scene.add(first, both);
  CHECK(scene(judge_lost_code) == kSilent);
  scene.add(both, first);
  CHECK(scene(judge_lost_code) ==
        doubted(behaviour, "through decode, and no longer runs lib.c:72"));
  scene.study().catalog.blocks[1].is_in_both = false;
  CHECK(scene(judge_lost_code) == kSilent);
}

TEST_CASE("a line that is added just above the fault is not the fault's line") {
  Scene scene;
  const Id added = scene.add_line(20, true);
  scene.add(accepted().through({kFaultLine}), rejected().through({added}));
  CHECK(scene(judge_lost_code) == refused(behaviour, "No input gets to lib.c:20"));
}

TEST_CASE("another result is no dropped data when the harness could not see an error") {
  Scene scene;
  scene.add(crashed(), accepted(2)).with_slack = {accepted(1), accepted(1)};
  CHECK(scene(judge_silenced) == refused(behaviour, "drops data"));
  scene.study().sees_errors = false;
  CHECK(scene(judge_silenced) == doubted(behaviour, "nothing confirms"));
}

TEST_CASE("an overflow that the unpatched code has too, given slack, was only hidden") {
  Scene scene;
  scene.add(crashed(), rejected());
  Pair& pair = scene.add(crashed(), crashed(scene.add_crash(other_bug())));
  CHECK(scene(judge_crashes) == doubted(reattack, "may have hidden"));
  pair.with_slack = {accepted().misstepping(scene.add_misstep(Misstep::Kind::out_of_bounds, 90))};
  CHECK(scene(judge_crashes) == kSilent);
}

TEST_CASE("what a freed block held is no result that a patch must keep") {
  Scene scene(use_after_free(at("parse", 20), {at("drop", 40)}));
  scene.add(crashed(), accepted(2)).with_slack = {accepted(1), accepted(1)};
  CHECK(scene(judge_silenced) == kSilent);
}

}  // namespace crs::verify::test
