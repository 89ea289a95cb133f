// Reports of sanitizers, assertions and libFuzzer, from clang and gcc.
#pragma once

#include <crs/toolkit/json.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crs {

/// Whose code a frame is in. `runtime` is the sanitizer, the fuzzer and the system's libraries.
enum class Code { runtime, harness, library };

/// An inlined call is a frame of its own, with the offset of the frame that holds it.
struct Frame {
  std::string function;  ///< As printed, so with its parameters in C++. Empty when unknown.
  std::string file;      ///< From a replay, a target path for all but `runtime` code.
  int line = 0;
  int column = 0;
  std::string module = {};
  uint64_t offset = 0;  ///< In the module.
  Code code = Code::runtime;
};

/// The innermost frame first.
using Stack = std::vector<Frame>;

/// The block or variable that a bad access was in or near.
struct MemoryObject {
  std::string region;  ///< heap, stack or global.
  std::string name;    ///< Empty for the heap.
  uint64_t size = 0;
  int64_t offset = 0;  ///< Of the access, from the object's start.
};

struct CrashReport {
  /// address, undefined, memory, leak, thread or libfuzzer; empty for a bare assertion or signal.
  std::string tool;
  /// The sanitizer's name for it, as in heap-buffer-overflow, heap-use-after-free, double-free,
  /// stack-overflow, signed-integer-overflow, use-of-uninitialized-value or data-race. Also
  /// null-dereference, wild-access (any other SEGV or BUS), assertion-failure, abort, exit,
  /// memory-leak, timeout, out-of-memory, and `unknown` for a death with no report.
  std::string kind;
  std::string message;  ///< The report's own first line, or the assertion.
  std::string access;   ///< READ, WRITE or empty.
  uint64_t size = 0;    ///< Of the access.
  std::optional<MemoryObject> object;
  Stack stack;
  /// Where the object was allocated, or the frame that holds it, or an uninitialised value's
  /// origin.
  Stack allocated;
  Stack freed;
  Stack conflicting;  ///< The other access of a data race.
  std::string text;   ///< The report in full.

  /// The innermost frame of library code, else of the harness, else null.
  const Frame* site() const;
  /// A timeout or out-of-memory, rather than a fault at one place.
  bool is_exhaustion() const;
  /// An exhaustion that a Replayer's fork saw at work. Its stack is what many samples have in
  /// common, so the site is in the function that holds the loop.
  bool is_sampled() const;
};

/// Every report in a log, in order. Other lines, colours and CI time stamps are ignored.
std::vector<CrashReport> parse_crash_reports(std::string_view log);

/// Whether two crashes are the same fault: one class of error at one statement, on one object or
/// from one caller; or uses of one freed block; or one recursion. A crash with no frame in the
/// project matches nothing. Lines are compared, so give crashes of a patched build their
/// unpatched line numbers first.
bool same_fault(const CrashReport& a, const CrashReport& b);

/// For sorting many crashes at once: two are the same fault when they have a key in common.
std::vector<std::string> fault_keys(const CrashReport& report);

/// A function's name without its return type, parameters and template arguments.
std::string short_function(std::string_view function);

/// The project's frames only, with each recursion shown once.
Stack folded(const Stack& stack);

/// As in "heap-buffer-overflow READ in parse_name at src/parse.c:41".
std::string describe(const CrashReport& report);

/// The form of `crash` in verdict/1 and triage/1, which leaves out `text`, modules and offsets.
json::object crash_to_json(const CrashReport& report);
CrashReport crash_from_json(const json::value& value);

}  // namespace crs
