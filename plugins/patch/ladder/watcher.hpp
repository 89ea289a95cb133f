// Runs inputs through a build and says what its harness got from the library.
#pragma once

#include <array>
#include <crs/toolkit/fuzz.hpp>
#include <crs/toolkit/replay.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace crs {

using Inputs = std::vector<std::string>;

/// For each of the harness's first calls into the library, the kinds of value it returned.
using Answers = std::array<uint8_t, 64>;
enum Answer : uint8_t { kNegative = 1, kZero = 2, kPositive = 4, kNoObject = 8, kObject = 16 };

struct Observation {
  /// `vanished` is a run that ended the process without a report.
  enum class End { returned, crashed, vanished, not_run };

  End end = End::not_run;
  /// A digest of the values that calls returned to the harness, that its callbacks were given and
  /// that it read from memory, and of what was printed.
  uint64_t result = 0;
  Answers answers = {};
  int64_t kept_blocks = 0;           ///< Allocations less frees.
  std::vector<uint32_t> edges = {};  ///< Indexes into Watcher::edges(), in order.
  std::string crash = {};            ///< Equal for crashes at one place of one build.

  bool returned() const { return end == End::returned; }
  bool crashed() const { return end == End::crashed; }
};

/// Replayer::screen, but it gives up after a few hangs and leaves the rest as could_not_run.
std::vector<Replay> screen_until_hung(Replayer& replayer, const Inputs& inputs);

class Watcher {
 public:
  /// The variant of a build that a Watcher needs. With `sees_calls` the harness is rewritten.
  static Variant variant(const Build& build, const Harness& harness, bool sees_calls);

  /// `build` has one harness. Unless it was made with variant(), `is_watched` is false and only
  /// crashes are seen.
  Watcher(const Build& build, bool is_watched);

  /// Fast, but state may carry over from one input to the next.
  std::vector<Observation> observe(const Inputs& inputs);
  /// The edges that an input takes up to its crash; none when they could not be recorded.
  std::vector<uint32_t> path_to_crash(const std::string& input);
  /// Each in a process of its own.
  std::vector<Observation> observe_alone(const Inputs& inputs);

  const Build& build() const { return build_; }
  bool is_watched() const { return is_watched_; }
  Fuzzer& fuzzer();
  const std::vector<Edge>& edges();

 private:
  std::vector<Observation> collect(const Inputs& inputs, const std::vector<Replay>& replays);

  Build build_;
  bool is_watched_;
  TemporaryFolder folder_;
  Replayer replayer_;
  std::optional<Fuzzer> fuzzer_;
  std::optional<std::vector<Edge>> edges_;
};

}  // namespace crs
