// Observations, made by hand, of a patch to an imaginary lib.c.
//
// The patch adds a test at line 15 of `parse`, which spans lines 10 to 30 and overflowed at 20.
#pragma once

#include <ostream>

#include "support/catch.hpp"
#include "verify/rules/rules.hpp"

namespace crs::verify {

inline std::ostream& operator<<(std::ostream& out, const Objection& one) {
  return out << (one.refuses() ? "refusal" : "doubt") << " at " << name_of(one.tier) << ": "
             << one.reason;
}

}  // namespace crs::verify

namespace crs::verify::test {

using enum TierName;
using Origin = Pair::Origin;
using Strings = std::vector<std::string>;

// ---- What a rule should say

/// Equals a list of exactly one objection, whose reason holds the phrase; or, as kSilent, of none.
struct Expected {
  std::optional<Objection> only;

  bool operator==(const Objections& found) const {
    if (!only) return found.empty();
    return found.size() == 1 && found[0].weight == only->weight && found[0].tier == only->tier &&
           found[0].reason.find(only->reason) != std::string::npos;
  }
  friend std::ostream& operator<<(std::ostream& out, const Expected& expected) {
    return expected.only ? out << *expected.only : out << "no objection";
  }
};

inline const Expected kSilent;
inline Expected refused(TierName tier, const std::string& phrase) {
  return {refusal(tier, phrase)};
}
inline Expected doubted(TierName tier, const std::string& phrase) { return {doubt(tier, phrase)}; }

// ---- Crashes

inline Frame at(const std::string& function, int line) {
  return {.function = function, .file = "lib.c", .line = line, .code = Code::library};
}

/// A write just past a block that was allocated at `block_line`.
inline CrashReport overflow(Stack stack = {at("parse", 20), at("load", 50)}, int block_line = 5) {
  return {.kind = "heap-buffer-overflow",
          .access = "WRITE",
          .object = MemoryObject{"heap", "", 8, 8},
          .stack = std::move(stack),
          .allocated = {at("make", block_line)},
          .text = "the report"};
}

/// In another function than the fault, and on another block.
inline CrashReport other_bug() { return overflow({at("print", 90)}, 6); }

inline CrashReport crash_of_kind(const std::string& kind, Stack stack = {at("parse", 20)}) {
  return {.kind = kind, .stack = std::move(stack)};
}

inline CrashReport leak(int line = 12) {
  return {.kind = "memory-leak", .stack = {at("parse", line)}, .allocated = {at("parse", line)}};
}

inline CrashReport use_after_free(Frame use, Stack freed) {
  CrashReport report = overflow({std::move(use)});
  report.kind = "heap-use-after-free";
  report.object->offset = 0;
  report.freed = std::move(freed);
  return report;
}

/// Runs cleanly with the patch, unless `after` is given. `name` is its bytes and its artifact.
inline KnownInput known(const std::string& name, CrashReport before,
                        const std::optional<CrashReport>& after = {},
                        const std::string& finding = "bug") {
  return {{"fuzz", name, name},
          finding,
          std::move(before),
          {after ? ReplayState::crashed : ReplayState::clean, after.value_or(CrashReport{})}};
}

// ---- Runs

/// The lines and the crash that every Scene has.
constexpr Id kAbove = 0, kTest = 1, kFaultLine = 2, kBelow = 3;
constexpr Id kFault = 0;
constexpr int32_t kTestSite = 7;

/// A run, from which others can be made that differ in one thing.
struct Ran : Run {
  template <class Value>
  Ran with(Value Run::* member, std::type_identity_t<Value> value) const {
    Ran copy = *this;
    copy.*member = std::move(value);
    return copy;
  }
  Ran through(const std::set<Id>& ids, uint8_t times = 1) const {
    decltype(lines) ran;
    for (const Id id : ids) ran.emplace_back(id, times);
    return with(&Run::lines, ran);
  }
  /// The patch's test compares a value with a limit that is less by `difference`.
  Ran testing(int64_t difference) const {
    Comparison one{kTestSite, kTest,     0, 1, static_cast<uint64_t>(100 + difference),
                   100,       difference};
    one.sides = one.last_side();
    return with(&Run::comparisons, {one});
  }
  Ran taking(uint32_t branch) const { return with(&Run::branches, {branch}); }
  Ran misstepping(Id misstep) const { return with(&Run::missteps, {misstep}); }
  Ran keeping(Id block) const { return with(&Run::kept, {block}); }
  Ran storing(uint64_t bits) const { return with(&Run::data, {bits}); }
  Ran returning(int64_t value) const { return with(&Run::calls, {Call{0, false, value}}); }
};

inline Ran accepted(uint64_t result = 1) { return {{.end = Run::End::returned, .result = result}}; }
inline Ran rejected() { return {{.end = Run::End::returned, .is_rejected = true, .errors = 1}}; }
inline Ran crashed(Id crash = kFault) { return {{.end = Run::End::crashed, .crash = crash}}; }

// ---- A study

struct Scene : Observations {
  explicit Scene(const CrashReport& fault = overflow()) {
    change = {.library_lines = 2, .places = 1, .functions = {{"lib.c", 10, 30}}};
    own = {fault};
    studies.push_back({.harness = "fuzz", .call_names = {"load"}, .executions = 2000});
    for (const int number : {12, 15, 20, 25}) add_line(number, number == 15);
    study().spots = {{.place = {"lib.c", 15}, .lines = {kTest}}};
    add_crash(fault);
  }

  Study& study() { return studies.front(); }
  Objections operator()(Objections (*rule)(const StudyView&)) const {
    return rule(StudyView(*this, 0));
  }

  Id add_line(int number, bool is_changed, Line::Exit exit = Line::Exit::none) {
    auto& all = study().catalog.lines;
    all.push_back({{"lib.c", number}, "parse", number, is_changed, false, !is_changed, exit});
    return static_cast<Id>(all.size() - 1);
  }
  Id add_crash(const CrashReport& report, bool is_in_change = false) {
    study().catalog.crashes.push_back({report, is_in_change});
    return static_cast<Id>(study().catalog.crashes.size() - 1);
  }
  Id add_misstep(Misstep::Kind kind, int line, bool is_in_change = false) {
    auto& all = study().catalog.missteps;
    all.push_back({kind, {"lib.c", line}, line <= 30 ? "parse" : "print", is_in_change});
    return static_cast<Id>(all.size() - 1);
  }

  /// An input that does the same in both layouts.
  Pair& add(const Run& before, const Run& after, Origin origin = Origin::made) {
    if (after.returned())
      for (const auto& ran : after.lines) study().lines_run.insert(ran.first);
    study().pairs.push_back({"input", origin, before, after, before, after});
    return study().pairs.back();
  }
  void add_many(int count, const Run& before, const Run& after) {
    while (count-- > 0) add(before, after);
  }
  /// Inputs that pass the patch's test by far, each with a result of its own.
  void add_valid(int count = 20) {
    while (count-- > 0) {
      const Ran run = accepted(100 + study().pairs.size());
      add(run.through({kFaultLine}), run.through({kTest, kFaultLine}).testing(-5).taking(1));
    }
  }
  /// Valid inputs whose result depends on the layout, with the patch and without.
  void add_unsteady(int count) {
    while (count-- > 0) {
      Pair& pair = add(accepted(), accepted());
      pair.before_other = pair.after_other = accepted(2);
    }
  }
};

}  // namespace crs::verify::test
