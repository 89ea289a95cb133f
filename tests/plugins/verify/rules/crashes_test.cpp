// What the patched code does wrong: crashes.cpp, leaks.cpp, undefined.cpp, and judge.cpp.
#include "scene.hpp"

namespace crs::verify::test {
namespace {

using Kind = Misstep::Kind;

Objections judge_known(std::vector<KnownInput> inputs, bool has_study = true) {
  Scene scene;
  scene.known = std::move(inputs);
  if (!has_study) scene.studies.clear();
  return judge_known_inputs(scene);
}

/// An input of the fault now has this misstep.
Scene misstepping(Kind kind, int line, bool is_in_change = false) {
  Scene scene;
  scene.add(crashed(), accepted().misstepping(scene.add_misstep(kind, line, is_in_change)));
  return scene;
}

/// The first misstep happened without the patch as well.
Scene with_old_misstep(Scene scene) {
  scene.add(rejected().misstepping(0), rejected());
  return scene;
}

}  // namespace

// ---- Known inputs

TEST_CASE("a known input of the fault must be able to run") {
  KnownInput input = known("a", overflow());
  input.after = {.reason = "no such file"};
  CHECK(judge_known({input}) == refused(reproduce, "could not run: no such file"));
  input.before = other_bug();
  CHECK(judge_known({input}) == kSilent);
}

TEST_CASE("an overrun that remains in the same function and object is a doubt") {
  const auto judge_with = [](const CrashReport& other) {
    Scene scene;
    scene.known = {known("a", overflow()), known("b", other, other)};
    return judge_remaining_overruns(scene);
  };
  CrashReport nearby = overflow({at("parse", 30), at("load", 50)});
  CHECK(judge_with(nearby) == doubted(reproduce, "may stop only a symptom."));
  CHECK(judge_with(overflow({at("parse", 30)}, 6)) == kSilent);
  CHECK(judge_with(overflow({at("print", 90)})) == kSilent);
  nearby.object->offset = -1;
  CHECK(judge_with(nearby) == kSilent);
}

TEST_CASE("a known input that still crashes refuses the patch") {
  const Objections found =
      judge_known({known("a", overflow()), known("b", overflow(), overflow())});
  REQUIRE(found == refused(reproduce,
                           "A known input still crashes: heap-buffer-overflow WRITE in "
                           "parse at lib.c:20."));
  CHECK(found[0].input.value().bytes == "b");
  CHECK(found[0].log == "the report");
  CHECK(judge_known({known("a", overflow()), known("b", other_bug(), other_bug())}) == kSilent);
}

TEST_CASE("without a study, a known input's new leak refuses the patch") {
  const KnownInput clean = known("a", overflow()), leaking = known("b", overflow(), leak());
  CHECK(judge_known({clean, leaking}, false) == refused(reproduce, "A known input now leaks"));
  CHECK(judge_known({clean, leaking}, true) == kSilent);
  CHECK(judge_known({clean, leaking, known("c", leak(), leak())}, false) == kSilent);
}

TEST_CASE("it is a doubt when no known input runs cleanly") {
  const KnownInput moved = known("a", overflow(), other_bug());
  CHECK(judge_known({moved}) == doubted(reproduce, "gets past the fault, but none runs cleanly"));
  CHECK(judge_known({moved, known("b", overflow())}) == kSilent);
}

// ---- Crashes in a study

TEST_CASE("a variant that still crashes refuses the patch") {
  Scene scene;
  scene.add(crashed(), rejected());
  CHECK(scene(judge_crashes) == kSilent);
  Pair& pair = scene.add(crashed(), crashed());
  REQUIRE(scene(judge_crashes) == refused(reattack, "A new input still crashes"));
  CHECK(scene(judge_crashes)[0].pair.value().second == 1);
  pair.origin = Origin::known;
  CHECK(scene(judge_crashes) == refused(reproduce, "A known input still crashes"));
}

TEST_CASE("a crash in the other layout counts, and a dismissed one does not") {
  Scene scene;
  Pair& pair = scene.add(crashed(), accepted());
  pair.after_other = crashed();
  CHECK(scene(judge_crashes) == refused(reattack, "still crashes"));
  pair.is_dismissed = true;
  CHECK(scene(judge_crashes) == kSilent);
  pair.is_dismissed = false;
  scene.study().dismissed_crashes = {kFault};
  CHECK(scene(judge_crashes) == kSilent);
}

TEST_CASE("a crash that only the patch's boundary value has refuses it") {
  Scene scene;
  const Id next = scene.add_crash(overflow({at("parse", 25)}));
  const Ran clean = accepted().through({kTest, kBelow});
  scene.add(crashed(next), crashed(next).testing(-1));
  scene.add_many(7, clean, clean.testing(-5));
  CHECK(scene(judge_crashes) == kSilent);
  scene.add(clean, clean.testing(-2));
  CHECK(scene(judge_crashes) == refused(reattack, "by the narrowest margin, and still crashes"));
  scene.add(clean, clean.testing(-1));
  CHECK(scene(judge_crashes) == kSilent);
}

TEST_CASE("an object that was resized must not be overrun elsewhere") {
  Scene scene;
  const Id later = scene.add_crash(overflow({at("print", 90)}));
  scene.add(crashed(later), crashed(later));
  Pair& pair = scene.add(crashed(), crashed(later));
  CHECK(scene(judge_crashes) == kSilent);
  pair.after.object_size = 16;
  CHECK(scene(judge_crashes) == refused(reattack, "overruns the object that the patch resizes"));
}

TEST_CASE("the fault's statement by another route is a doubt") {
  const auto crashing_at = [](int line) {
    Scene scene(overflow({at("copy", 70), at("parse", 20)}));
    const Id other = scene.add_crash(overflow({at("copy", line), at("print", 90)}));
    scene.add(crashed(other), crashed(other).through({kTest}));
    return scene(judge_crashes);
  };
  CHECK(crashing_at(70) == doubted(reattack, "reaches the same statement by another route"));
  CHECK(crashing_at(71) == kSilent);
}

TEST_CASE("the same crash without any of the patch's code is only a doubt") {
  Scene scene(overflow({at("copy", 70), at("load", 50)}));
  scene.add(crashed(), crashed());
  CHECK(scene(judge_crashes) == doubted(reattack, "by another route"));
  scene.add(crashed(), crashed().through({kTest}));
  CHECK(scene(judge_crashes) == refused(reattack, "A new input still crashes"));
}

TEST_CASE("a harmless input that now crashes refuses the patch") {
  Scene scene;
  Pair& pair = scene.add(accepted(), crashed(scene.add_crash(other_bug())));
  CHECK(scene(judge_crashes) ==
        refused(reattack, "ran cleanly without the patch, and now crashes"));
  pair.before_other = accepted(2);
  CHECK(scene(judge_crashes) == kSilent);
}

TEST_CASE("a new timeout counts only when the run is far slower") {
  Scene scene;
  const Id hang = scene.add_crash(crash_of_kind("timeout"));
  Pair& pair = scene.add(accepted().with(&Run::steps, 100), crashed(hang).with(&Run::steps, 400));
  CHECK(scene(judge_crashes) == refused(reattack, "now crashes: timeout"));
  pair.after.steps = 399;
  CHECK(scene(judge_crashes) == kSilent);
}

TEST_CASE("rejected input that now reaches an old bug is a doubt") {
  Scene scene;
  const Id other = scene.add_crash(other_bug());
  Pair& witness = scene.add(crashed(other), crashed(other));
  CHECK(scene(judge_crashes) == kSilent);
  scene.add(rejected(), crashed(other));
  CHECK(scene(judge_crashes) == doubted(reattack, "now gets as far as another bug"));
  witness = {};
  CHECK(scene(judge_crashes) == refused(reattack, "ran cleanly without the patch"));
}

TEST_CASE("a crash in the patch's own code refuses it") {
  Scene scene;
  const CrashReport crash = overflow({at("parse", 15)}, 6);
  scene.add(crashed(scene.add_crash(other_bug())), crashed(scene.add_crash(crash, true)));
  CHECK(scene(judge_crashes) == refused(reattack, "crashes in the patch's own code"));
  scene.known = {known("a", crash)};
  CHECK(scene(judge_crashes) == kSilent);
}

TEST_CASE("a new crash further on that is tied to the fault refuses the patch") {
  Scene scene;
  CrashReport crash = other_bug();
  int silenced = 1;
  SECTION("on the fault's object") { crash = overflow({at("print", 90)}); }
  SECTION("in the changed function") { crash = overflow({at("parse", 25)}, 6); }
  SECTION("for most of the fault's inputs") { silenced = 0; }
  const Id later = scene.add_crash(crash);
  scene.add_many(silenced, crashed(), rejected());
  scene.add(crashed(), crashed(later));
  CHECK(scene(judge_crashes) == refused(reattack, "now crashes further on"));
  scene.add(crashed(later), crashed(later));
  CHECK(scene(judge_crashes) == kSilent);
}

TEST_CASE("an over-read in a later call of the library may be a bug that the fault hid") {
  CrashReport read = other_bug();
  read.access = "READ";
  const auto judged = [](const CrashReport& sequel) {
    Scene scene;
    scene.add(crashed(), crashed(scene.add_crash(sequel)));
    return scene(judge_crashes);
  };
  CHECK(judged(read) == doubted(reattack, "that it may have hidden"));
  read.stack.push_back(at("load", 51));
  CHECK(judged(read) == refused(reattack, "now crashes further on"));
}

TEST_CASE("a far crash that the fault may have hidden is a doubt") {
  Scene scene;
  const Id later = scene.add_crash(other_bug());
  scene.add(crashed(), rejected());
  Pair& pair = scene.add(crashed(), crashed(later));
  CHECK(scene(judge_crashes) == doubted(reattack, "a crash that it may have hidden"));
  pair.before = crashed(scene.add_crash(overflow({at("dump", 99)}, 7)));
  CHECK(scene(judge_crashes) == kSilent);
}

TEST_CASE("the fuzzer's variant of the fault refuses the patch") {
  Scene scene;
  CHECK(judge_fuzzing(scene) == kSilent);
  scene.fuzzing = {.crashes = {{{"fuzz", "old"}, other_bug(), other_bug()}}};
  CHECK(judge_fuzzing(scene) == kSilent);
  scene.fuzzing->crashes.push_back({{"fuzz", "variant"}, overflow(), overflow()});
  REQUIRE(judge_fuzzing(scene) == refused(reattack, "A new input still crashes"));
  CHECK(judge_fuzzing(scene)[0].input.value().bytes == "variant");
}

TEST_CASE("the fuzzer's new crash refuses the patch unless the old run is suspect") {
  Scene scene;
  scene.fuzzing = {.crashes = {{{"fuzz", "new"}, other_bug()}}};
  CHECK(judge_fuzzing(scene) == refused(reattack, "ran cleanly without the patch"));
  SECTION("it was undefined") { scene.fuzzing->crashes[0].was_undefined = true; }
  SECTION("a known input has that crash") { scene.known = {known("a", other_bug())}; }
  SECTION("another of the fuzzer's had it") {
    scene.fuzzing->crashes.push_back({{}, other_bug(), other_bug()});
  }
  CHECK(judge_fuzzing(scene) == kSilent);
}

TEST_CASE("a new overrun of a global, away from the patch, is only a doubt") {
  Scene scene;
  scene.fuzzing = {
      .crashes = {{{"fuzz", "new"}, crash_of_kind("global-buffer-overflow", {at("print", 90)})}}};
  CHECK(judge_fuzzing(scene) == doubted(reattack, "as the globals have moved"));
}

// ---- Leaks

TEST_CASE("the fault's block leaking by another path is a doubt") {
  Scene scene(leak());
  scene.add(accepted().keeping(kFault), accepted());
  CHECK(scene(judge_leaks) == kSilent);
  scene.add(rejected().keeping(kFault), rejected().keeping(kFault));
  CHECK(scene(judge_leaks) == doubted(reattack, "still leaks the same block by another path"));
  scene.study().dismissed_crashes = {kFault};
  CHECK(scene(judge_leaks) == kSilent);
}

TEST_CASE("a new leak of the fault's input refuses the patch") {
  Scene scene;
  Pair& pair = scene.add(crashed(), rejected().keeping(scene.add_crash(leak())), Origin::known);
  CHECK(scene(judge_leaks) == refused(reproduce, "A known input now leaks: memory-leak in parse"));
  pair.before = crashed(scene.add_crash(other_bug()));
  CHECK(scene(judge_leaks) == kSilent);
}

TEST_CASE("a way out that leaves a file open is a doubt, unless the library always does that") {
  Scene scene;
  scene.add_valid(2);
  scene.add(crashed(), rejected().with(&Run::leaves_file_open, true));
  CHECK(scene(judge_leaks) == doubted(behaviour, "now leaves a file open"));
  const Ran careless = accepted().with(&Run::leaves_file_open, true);
  scene.add_many(2, careless, careless);
  CHECK(scene(judge_leaks) == kSilent);
}

TEST_CASE("a clean input must not keep more blocks than it did") {
  Scene scene;
  Pair& pair = scene.add(accepted(), accepted().keeping(scene.add_crash(leak())));
  CHECK(scene(judge_leaks) == refused(reattack, "A new input now leaks"));
  pair.before.kept = {scene.add_crash(leak(13))};
  CHECK(scene(judge_leaks) == kSilent);
}

TEST_CASE("an old leak on every way out of the patch is a doubt") {
  Scene scene;
  const Id block = scene.add_crash(leak());
  Pair& valid = scene.add(accepted(), accepted());
  scene.add(rejected().keeping(block), rejected().keeping(block));
  scene.add(crashed(), rejected().keeping(block));
  CHECK(scene(judge_leaks) == doubted(reattack, "as some other paths of the library do"));
  SECTION("one way out frees it") { scene.add(crashed(), rejected()); }
  SECTION("every valid input keeps it") { valid.before.kept = valid.after.kept = {block}; }
  CHECK(scene(judge_leaks) == kSilent);
}

// ---- Undefined behaviour

TEST_CASE("leaving the array at the fault's line refuses the patch") {
  Scene scene = with_old_misstep(misstepping(Kind::out_of_bounds, 20));
  REQUIRE(scene(judge_undefined) ==
          refused(reattack,
                  "no longer crashes, but still goes outside an array in parse at "
                  "lib.c:20."));
  CHECK(scene(judge_undefined)[0].flags.at(0) == "-fsanitize=undefined");
  scene.add(accepted().misstepping(0), accepted().misstepping(0));
  CHECK(scene(judge_undefined) == kSilent);
}

TEST_CASE("an array that the bug's inputs leave before the crash, and still leave, is a doubt") {
  Scene scene;
  scene.add_valid();
  const Id earlier = scene.add_misstep(Kind::out_of_bounds, 90);
  scene.add_many(3, crashed().misstepping(earlier), rejected().misstepping(earlier));
  CHECK(scene(judge_undefined) == doubted(reattack, "outside an array in print at lib.c:90"));
  scene.add_many(3, crashed(), rejected());
  CHECK(scene(judge_undefined) == kSilent);
}

TEST_CASE("newly leaving an array is refused near the patch, and doubted far from it") {
  const std::string phrase = "never without it, an input goes outside an array";
  CHECK(misstepping(Kind::out_of_bounds, 25)(judge_undefined) == refused(reattack, phrase));
  CHECK(misstepping(Kind::out_of_bounds, 90)(judge_undefined) == doubted(reattack, phrase));
  CHECK(with_old_misstep(misstepping(Kind::out_of_bounds, 25))(judge_undefined) == kSilent);
}

TEST_CASE("newly printing NULL is refused anywhere") {
  const Scene scene = misstepping(Kind::null_string, 90);
  CHECK(scene(judge_undefined) == refused(reattack, "prints a null pointer with %s in print"));
  CHECK(with_old_misstep(scene)(judge_undefined) == kSilent);
}

TEST_CASE("a signed overflow is a doubt only in the patch's own code") {
  CHECK(misstepping(Kind::arithmetic, 15, true)(judge_undefined) ==
        doubted(reattack, "overflows a signed number or a shift in parse at lib.c:15"));
  CHECK(misstepping(Kind::arithmetic, 25)(judge_undefined) == kSilent);
  CHECK(misstepping(Kind::wrap, 15, true)(judge_undefined) == kSilent);
  CHECK(misstepping(Kind::byte_sign, 15, true)(judge_undefined) == kSilent);
}

TEST_CASE("a misstep of a replaced line counts for what replaces it") {
  Scene scene = misstepping(Kind::arithmetic, 15, true);
  scene.add(rejected().misstepping(scene.add_misstep(Kind::arithmetic, 16)), rejected());
  CHECK(scene(judge_undefined) == doubted(reattack, "never without it"));
  scene.change.old_lines = {{"lib.c", 16, 16}};
  CHECK(scene(judge_undefined) == kSilent);
}

TEST_CASE("a harmless input whose run now depends on the layout refuses the patch") {
  Scene scene;
  scene.add(accepted(), accepted()).after_other = accepted(2);
  CHECK(scene(judge_undefined) ==
        refused(behaviour, "an input that did no harm depends on what uninitialised memory"));
  scene.add_unsteady(1);
  CHECK(scene(judge_undefined) == kSilent);
}

TEST_CASE("most silenced inputs depending on the layout refuses the patch") {
  Scene scene;
  scene.add(crashed(), accepted()).after_other = accepted(2);
  CHECK(scene(judge_undefined) == refused(behaviour, "does with input that crashed depends on"));
  SECTION("only half do") { scene.add(crashed(), accepted()); }
  SECTION("valid input does too") { scene.add_unsteady(1); }
  CHECK(scene(judge_undefined) == kSilent);
}

TEST_CASE("rejected inputs do not hide that the accepted ones depend on the layout") {
  Scene scene;
  scene.add_many(20, crashed(), rejected());
  for (int count = 0; count < 7; ++count)
    scene.add(crashed(), accepted()).after_other = accepted(2);
  CHECK(scene(judge_undefined) == kSilent);
  scene.add(crashed(), accepted());
  CHECK(scene(judge_undefined) == refused(behaviour, "does with input that crashed depends on"));
}

TEST_CASE("one known input that depends on the layout is a doubt") {
  Scene scene;
  scene.add(crashed(), accepted());
  Pair& pair = scene.add(crashed(), accepted());
  pair.after_other = accepted(2);
  CHECK(scene(judge_undefined) == kSilent);
  pair.origin = Origin::known;
  CHECK(scene(judge_undefined) == doubted(behaviour, "does with input that crashed depends on"));
}

// ---- All rules together

TEST_CASE("each set of rules finds what is its own") {
  Scene scene;
  scene.add_valid();
  scene.add(crashed(), rejected());
  CHECK(judge_studies(scene, Rules::all) == kSilent);
  SECTION("certain") {
    scene.add(crashed(), crashed());
    CHECK(judge_studies(scene, Rules::certain) == refused(reattack, "still crashes"));
  }
  SECTION("of crashes") {
    scene.add(accepted(), crashed(scene.add_crash(other_bug())));
    CHECK(judge_studies(scene, Rules::certain) == kSilent);
    CHECK(judge_studies(scene, Rules::of_crashes) == refused(reattack, "now crashes"));
  }
  SECTION("all") {
    scene.add(accepted(), rejected(), Origin::sample);
    CHECK(judge_studies(scene, Rules::of_crashes) == kSilent);
    CHECK(judge_studies(scene, Rules::all) == refused(behaviour, "own samples"));
  }
}

}  // namespace crs::verify::test
