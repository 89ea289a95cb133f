// Which crashes are one, which a patch is for, and which it fixed: cause.cpp, aim.cpp, credit.cpp.
#include "scene.hpp"

namespace crs::verify::test {
namespace {

const ChangeFacts kChange{.functions = {{"lib.c", 10, 30}}};

CrashReport in_variable(const std::string& region, const std::string& name) {
  CrashReport report = overflow();
  report.object = {region, name};
  return report;
}

Scene knowing(std::vector<KnownInput> inputs) {
  Scene scene;
  scene.known = std::move(inputs);
  return scene;
}

Pair& add_known(Scene& scene, const std::string& bytes, const Run& after) {
  Pair& pair = scene.add(crashed(), after, Origin::known);
  pair.input = bytes;
  return pair;
}

}  // namespace

TEST_CASE("one object is one allocation or one variable") {
  CHECK(same_object(overflow(), overflow({at("print", 90)})));
  CHECK(!same_object(overflow(), other_bug()));
  CHECK(same_object(in_variable("stack", "name"), in_variable("stack", "name")));
  CHECK(!same_object(in_variable("stack", "name"), in_variable("stack", "path")));
  CHECK(!same_object(in_variable("stack", "name"), in_variable("global", "name")));
  CHECK(!same_object(crash_of_kind("abort"), crash_of_kind("abort")));
}

TEST_CASE("the caller of an allocator tells blocks apart, and its caller does not") {
  CrashReport one = overflow(), other = overflow();
  one.allocated = {{"malloc"}, at("make", 5), at("parse", 12), at("load", 50)};
  other.allocated = {at("make", 5), at("parse", 12), at("load", 51)};
  CHECK(same_object(one, other));
  other.allocated[1].line = 13;
  CHECK(!same_object(one, other));
  other.allocated.clear();
  CHECK(!same_object(one, other));
  one.allocated.clear();
  CHECK(same_object(one, other));
}

TEST_CASE("bad accesses at one statement are alike") {
  for (const char* kind : {"stack-buffer-underflow", "heap-use-after-free", "negative-size-param",
                           "wild-access", "unknown-crash", "container-overflow"})
    CHECK(is_alike(overflow(), crash_of_kind(kind, {{"memcpy"}, at("parse", 20)})));
  CHECK(!is_alike(overflow(), crash_of_kind("null-dereference")));
  CHECK(!is_alike(overflow(), overflow({at("parse", 21)})));
  CHECK(!is_alike(overflow(), overflow({})));
  CHECK(is_alike(overflow({}), overflow({})));
}

TEST_CASE("hangs in one function are alike, as are overflows of one recursion") {
  CHECK(is_alike(crash_of_kind("timeout"), crash_of_kind("timeout", {at("parse", 25)})));
  CHECK(!is_alike(crash_of_kind("timeout"), crash_of_kind("timeout", {at("print", 90)})));
  const CrashReport deep = crash_of_kind("stack-overflow", Stack(30, at("parse", 20)));
  CrashReport in_leaf = deep;
  in_leaf.stack[0] = at("copy", 70);
  CHECK(is_alike(deep, in_leaf));
  CHECK(!is_alike(deep, crash_of_kind("stack-overflow", Stack(30, at("print", 90)))));
}

TEST_CASE("a fault in a changed function is the same from any caller") {
  CHECK(kinship(overflow(), overflow({at("parse", 20), at("print", 90)}), kChange) ==
        Kinship::same);
  CHECK(kinship(overflow(), overflow({at("parse", 21)}), kChange) == Kinship::unrelated);
}

TEST_CASE("a helper's fault is the same along the route up to the changed function") {
  const Stack route = {at("copy", 70), at("parse", 20), at("load", 50)};
  const Stack higher = {at("copy", 70), at("parse", 20), at("load", 51)};
  const Stack other = {at("copy", 70), at("parse", 21), at("load", 50)};
  CHECK(kinship(overflow(route), overflow(higher), kChange) == Kinship::same);
  CHECK(kinship(overflow(route), overflow(higher), {}) == Kinship::other_route);
  CHECK(kinship(overflow(route), overflow(other), kChange) == Kinship::other_route);
  CHECK(kinship(crash_of_kind("abort", route), crash_of_kind("abort", other), kChange) ==
        Kinship::unrelated);
  CHECK(kinship(crash_of_kind("timeout", route),
                crash_of_kind("timeout", {at("copy", 72), at("parse", 20)}),
                kChange) == Kinship::same);
}

TEST_CASE("a stale pointer is one fault wherever it is used") {
  const CrashReport fault = use_after_free(at("parse", 20), {at("parse", 15)});
  CrashReport crash = use_after_free(at("print", 90), {at("parse", 15)});
  CHECK(kinship(fault, crash, kChange) == Kinship::same);
  SECTION("freed elsewhere") { crash.freed = {at("parse", 16)}; }
  SECTION("another block") { crash.allocated = {at("make", 6)}; }
  SECTION("outside the block") { crash.object->offset = 8; }
  CHECK(kinship(fault, crash, kChange) == Kinship::unrelated);
}

TEST_CASE("the closest of the builds' reports gives the kinship") {
  Scene scene;
  CHECK(kinship(scene, other_bug()) == Kinship::unrelated);
  scene.own = {overflow(), other_bug(), leak()};
  CHECK(kinship(scene, other_bug()) == Kinship::same);
}

TEST_CASE("a patch is for the crash that it stops, then moves, then is nearest to") {
  const CrashReport called = overflow({at("copy", 70), at("parse", 22)});
  const KnownInput far = known("far", other_bug(), other_bug());
  const KnownInput near = known("near", called, called);
  const KnownInput inside = known("inside", overflow(), overflow());
  const KnownInput moved = known("moved", overflow({at("dump", 99)}), leak());
  const KnownInput stopped = known("stopped", overflow({at("save", 80)}));
  CHECK(main_input({far, near}, kChange) == 1);
  CHECK(main_input({far, near, inside}, kChange) == 2);
  CHECK(main_input({inside, moved}, kChange) == 1);
  CHECK(main_input({inside, moved, stopped}, kChange) == 2);
}

TEST_CASE("the main input is a clean one, of a crash that is wholly stopped") {
  const KnownInput still = known("a", overflow(), overflow()), clean = known("b", overflow());
  CHECK(main_input({still, clean, clean}, kChange) == 1);
  CHECK(main_input({still, clean, known("c", other_bug())}, kChange) == 2);
}

TEST_CASE("the caller's word on what a patch is for comes first") {
  std::vector inputs = {known("a", overflow()), known("b", other_bug(), other_bug())};
  CHECK(main_input(inputs, kChange) == 0);
  inputs[1].is_meant = true;
  CHECK(main_input(inputs, kChange) == 1);
}

TEST_CASE("credit lists the main finding and the smallest input first") {
  const Credit credit =
      credit_for(knowing({known("b", other_bug(), {}, "second"), known("long", overflow()),
                          known("aa", overflow()), known("", overflow())}),
                 1);
  CHECK(credit.findings == Strings{"bug", "second"});
  CHECK(credit.silenced == Strings{"b", "aa", "long"});
  CHECK(credit.masked.empty());
}

TEST_CASE("another bug that still crashes is only masked") {
  Scene scene = knowing({known("a", overflow()), known("b", other_bug(), {}, "second")});
  const Id other = scene.add_crash(other_bug());
  SECTION("by a known input") { scene.known.push_back(known("c", other_bug(), other_bug(), "")); }
  SECTION("in a study") { scene.add(crashed(other), crashed(other)); }
  SECTION("by the fuzzer") { scene.fuzzing = {.crashes = {{{}, other_bug()}}}; }
  const Credit credit = credit_for(scene, 0);
  CHECK(credit.findings == Strings{"bug"});
  CHECK(credit.silenced == Strings{"a"});
  CHECK(credit.masked == Strings{"b"});
}

TEST_CASE("a patch for two crashes is minimal when one small decision stops both") {
  Scene scene = knowing({known("a", overflow()), known("b", other_bug(), {}, "second")});
  scene.change.library_lines = 8;
  add_known(scene, "a", rejected().taking(2));
  Pair& second = add_known(scene, "b", rejected().taking(2));
  CHECK(credit_for(scene, 0).is_minimal);
  SECTION("two ways out") { second.after.branches = {3}; }
  SECTION("two places") { scene.change.places = 2; }
  SECTION("many lines") { scene.change.library_lines = 9; }
  CHECK(!credit_for(scene, 0).is_minimal);
  scene.known.pop_back();
  CHECK(credit_for(scene, 0).is_minimal);
}

TEST_CASE("credit records each steady answer, and whether it is the old result") {
  Scene scene = knowing({known("a", overflow()), known("b", overflow()), known("c", overflow())});
  add_known(scene, "a", rejected());
  add_known(scene, "c", accepted()).after_other = accepted(2);
  CHECK(!credit_for(scene, 0).gives_old_result);
  Pair& pair = add_known(scene, "b", accepted(0xab));
  CHECK(credit_for(scene, 0).answers ==
        std::map<std::string, std::string>{{"a", "rejected"}, {"b", "accepted:00000000000000ab"}});
  CHECK(!credit_for(scene, 0).gives_old_result);
  pair.with_slack = {accepted(0xab), accepted(0xab)};
  CHECK(credit_for(scene, 0).gives_old_result);
}

TEST_CASE("inputs of the finding that go on crashing are split off") {
  const Credit credit =
      credit_for(knowing({known("a", overflow()), known("b", overflow(), other_bug()),
                          known("c", overflow(), other_bug()), known("d", leak(), leak()),
                          known("e", other_bug(), other_bug(), "second")}),
                 0);
  REQUIRE(credit.split_off.size() == 2);
  const SplitOff &stayed = credit.split_off[0], &moved = credit.split_off[1];
  CHECK(stayed.inputs == Strings{"d"});
  CHECK(stayed.finding.empty());
  CHECK(!stayed.moved);
  CHECK(moved.inputs == Strings{"b", "c"});
  CHECK(moved.finding == "second");
  CHECK(moved.moved);
}

}  // namespace crs::verify::test
