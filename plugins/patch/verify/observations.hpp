// All that was seen of a patch. observe/ fills these in, and rules/ reads them.
//
// Places have the line numbers of the unpatched code, unless a member says otherwise.
#pragma once

#include <array>
#include <crs/toolkit/build.hpp>
#include <crs/toolkit/fuzz.hpp>
#include <crs/toolkit/replay.hpp>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "verify/verdict.hpp"

namespace crs::verify {

/// An index into one of the lists of a Catalog.
using Id = uint32_t;

struct Place {
  std::string file;
  int line = 0;

  auto operator<=>(const Place&) const = default;
  std::string text() const { return file + ":" + std::to_string(line); }
};

// ---- One run of a probe build

struct Line {
  /// A return or a goto in a changed function. `new_value` is a return that the patch adds, of a
  /// value.
  enum class Exit { none, plain, new_value };

  Place place;  ///< A line that the patch wrote has its number in the patched file.
  std::string function;
  int old_line = 0;  ///< Where it is, or would be, in the unpatched file.
  bool is_changed = false;
  bool is_idle = false;     ///< It holds only braces, to which the compiler gives code at will.
  bool is_in_both = false;  ///< It has code on both sides of the patch.
  Exit exit = Exit::none;
  /// It is part of a test that fails as one of the function's old ones does. A lenient caller may
  /// go on after that, and then the harness sees no error.
  bool is_refusal = false;
};

/// Something that went wrong without a crash.
struct Misstep {
  enum class Kind {
    out_of_bounds,  ///< An index or a copy left its array, though not its block.
    null_string,    ///< NULL was printed with %s.
    arithmetic,     ///< A signed overflow, a shift that is too wide, and the like.
    wrap,           ///< An unsigned value wrapped, or a conversion changed a value. Both are legal.
    byte_sign,      ///< A byte above 127 became negative.
  };
  Kind kind;
  Place place;
  std::string function;
  bool is_in_change = false;
};

struct Crash {
  CrashReport report;
  bool is_in_change = false;     ///< At a line that the patch wrote.
  uint64_t bytes_per_level = 0;  ///< Of a stack overflow's recursion.
};

/// What the runs of both builds refer to. One thing has one id on both sides.
struct Catalog {
  std::deque<Line> lines;
  std::deque<Line> blocks;  ///< Of the library's other functions, each by its first line.
  std::deque<Misstep> missteps;
  std::deque<Crash> crashes;  ///< A block that a run did not free is here as a memory-leak.
};

/// One comparison instruction in a changed function, over one run.
struct Comparison {
  enum Side : uint8_t { less = 1, equal = 2, greater = 4 };

  int32_t site = 0;
  Id line = 0;
  uint8_t sides = 0;   ///< All that it had.
  uint32_t order = 0;  ///< Of its last turn, among all of the run's.
  uint64_t left = 0;   ///< Its last operands.
  uint64_t right = 0;
  int64_t last = 0;  ///< Left less right.
  int64_t nearest = 0;

  Side last_side() const { return last < 0 ? less : last > 0 ? greater : equal; }
};

struct Run {
  /// `too_costly` asked for so much memory that it was cut short, and shows nothing.
  enum class End { not_run, returned, crashed, too_costly };
  /// What a call into the library returned to the harness.
  struct Call {
    uint32_t site = 0;
    bool is_pointer = false;
    int64_t value = 0;

    bool operator==(const Call&) const = default;
  };

  End end = End::not_run;
  bool is_rejected = false;  ///< The library told the harness that the input is bad.
  bool is_novel = false;     ///< It took a block that no run before it took as often.
  bool leaves_file_open = false;
  uint32_t errors = 0;  ///< Negative and null answers, and exceptions.
  /// For each call in the harness, a bit for each kind of value that it returned.
  std::array<uint8_t, 64> answers = {};
  std::vector<Call> calls = {};  ///< The first few.

  /// A digest of what calls returned, callbacks were given, the harness read, and was printed.
  uint64_t result = 0;
  uint64_t contents = 0;  ///< Of the numbers, arrays and strings that calls wrote for the harness.
  uint64_t members = 0;   ///< Of the numbers in its structs, which may be the library's own state.
  uint64_t path = 0;      ///< Of the blocks taken.

  /// A bit for each of the harness's first blocks that ran.
  std::array<uint64_t, 4> harness_blocks = {};
  /// A bit for the digest of each string or array on the heap, as it was when it was freed.
  std::array<uint64_t, 16> data = {};

  uint64_t steps = 0;
  uint64_t stack_bytes = 0;
  uint64_t largest_block = 0;

  /// In the changed functions and the one that crashed: each line that ran, and how often, by id.
  std::vector<std::pair<Id, uint8_t>> lines = {};
  std::vector<uint32_t> branches = {};  ///< The blocks taken that hold a changed line, in order.
  std::vector<Id> blocks = {};  ///< In the other layout only: those taken elsewhere, in order.
  std::vector<Comparison> comparisons = {};
  std::vector<Id> missteps = {};
  std::vector<Id> kept = {};

  Id crash = 0;
  uint64_t object_size = 0;
  int64_t overshoot = 0;  ///< From the end of the object to the bad byte.
  int64_t excess = 0;     ///< And to the end of the access, for one that spans the object.

  bool returned() const { return end == End::returned; }
  bool crashed() const { return end == End::crashed; }
  bool accepted() const { return returned() && !is_rejected; }
  /// Whether the harness could tell the two runs apart. One error is as good as another.
  bool differs_from(const Run& other) const;
  /// Whether it never held some string or array that the other did.
  bool lacks_data_of(const Run& other) const;
  /// Zero when the line did not run.
  int count_of(Id line) const;
  const Comparison* comparison_at(int32_t site) const;
};

/// One input, without the patch and with it.
struct Pair {
  enum class Origin { sample, known, made };

  std::string input;
  Origin origin = Origin::made;
  Run before = {};
  Run after = {};
  /// The same in another memory layout, and with another byte in uninitialised memory.
  std::optional<Run> before_other = {};
  std::optional<Run> after_other = {};
  /// For an input that crashed: the unpatched code with room after each object, in both layouts.
  std::vector<Run> with_slack = {};
  /// The unpatched code reads on past a NUL, and crashes when the input ends there. The patched
  /// code does the same with both.
  bool passes_terminator = false;
  bool ran_alone = false;  ///< Each run had a process of its own, so no other had a hand in it.
  /// It seemed to hang, leak or run out of room, but does not as the project builds it.
  bool is_dismissed = false;
};

// ---- The patch

/// A changed line that has code, or the uses of a changed macro.
struct Spot {
  enum class State { built, not_compiled, not_linked };

  Place place;  ///< In the patched file.
  State state = State::built;
  std::vector<Id> lines = {};  ///< It has run when one of these has.
};

/// What was run through one harness.
struct Study {
  std::string harness;
  std::vector<std::string> call_names = {};  ///< By site.
  bool sees_calls = true;                    ///< The harness could be rewritten to report them.
  Catalog catalog = {};
  std::vector<Spot> spots = {};
  std::deque<Pair> pairs = {};
  std::set<Id> lines_run = {};  ///< By any run of the patched code that came to its end.
  size_t executions = 0;        ///< Of the patched code.
  std::set<Id> dismissed_crashes = {};
  bool sees_errors = true;  ///< Some call of the harness could tell it of one.

  const Crash& crash_of(const Run& run) const { return catalog.crashes[run.crash]; }
  bool runs_change(const Run& after) const;
  /// Whether it runs changed lines, and they can do nothing but fail in the function's own way.
  bool runs_only_refusals(const Run& after) const;
};

/// A crashing input that triage or a proposer knew.
struct KnownInput {
  Sample sample;
  std::string finding;
  CrashReport before;
  Replay after = {};
  bool is_meant = false;  ///< The caller says that the patch is for it.
};

struct Diagnostic {
  Place place;  ///< In the patched file.
  std::string function;
  std::string message;
  std::string text;  ///< As the tool printed it.
  bool is_from_analyzer = false;
  bool is_on_changed_line = false;
};

/// The diff itself, and what the compiler makes of it.
struct ChangeFacts {
  struct File {
    std::string path;
    FileRole role;
  };

  std::vector<File> files;
  std::vector<std::string> skipped;  ///< Parts of the diff that could not be applied.
  int changed_lines = 0;
  int library_lines = 0;  ///< Of code, so without comments and changes of indentation.
  int places = 0;         ///< Runs of such lines.
  /// Names that it adds from the sanitizers' and the fuzzer's own interfaces.
  std::vector<std::string> sanitizer_names;
  std::vector<LineRange> functions;  ///< The changed ones.
  std::vector<LineRange> old_lines;  ///< Those that it removes or replaces.
  /// Functions that the changed ones called, and now call from fewer places.
  std::set<std::string> dropped_calls;
  std::vector<Diagnostic> diagnostics_before;
  std::vector<Diagnostic> diagnostics_after;

  bool changes_function_of(const Frame& frame) const;
  bool replaces(const Place& place) const;
};

struct TestRuns {
  std::string command;  ///< Empty when there are no tests.
  std::optional<TestRun> before;
  std::optional<TestRun> after;
  std::optional<TestRun> with_own_tests;
};

/// A crash of the patched code as the project builds it.
struct FuzzerCrash {
  Sample input;
  CrashReport after;
  std::optional<CrashReport> before;
  bool was_undefined = false;  ///< The unpatched probe build crashed on it, or saw a misstep.
};

struct Fuzzing {
  uint64_t executions = 0;
  std::string problem;
  std::vector<FuzzerCrash> crashes;  ///< Those that the probe build does not have.
};

struct Observations {
  ChangeFacts change;
  std::vector<KnownInput> known;
  /// The fault that the patch is for, as each build reports it.
  std::vector<CrashReport> own;
  TestRuns tests;
  std::deque<Study> studies;  ///< The bug's harness first. None when it could not be instrumented.
  std::optional<Fuzzing> fuzzing;
};

}  // namespace crs::verify
