// Runs libFuzzer on a harness and goes on past crashes.
#pragma once

#include <crs/toolkit/build.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace crs {

/// Lines of a file, by target path. Both ends count.
struct LineRange {
  std::string file;
  int first = 0;
  int last = 0;
};

/// An input that stopped the harness. Only a replay says whether it does so alone, and why.
struct FuzzCrash {
  std::string input;
  std::string kind;  ///< crash, leak, timeout or oom.
  std::string site;  ///< Equal for crashes at one instruction of one program.
};

struct FuzzProgress {
  uint64_t executions = 0;
  uint64_t edges = 0;
  uint64_t features = 0;  ///< libFuzzer's finer measure of coverage.
  uint64_t crashes = 0;   ///< All of them, kept or not.
  uint64_t restarts = 0;
  double seconds = 0;
};

struct FuzzOptions {
  /// Inputs to start from, and where those with new coverage are written. Created if missing.
  /// Several fuzzers may share it. The harness can write here: read it with read_inside.
  fs::path corpus;
  /// More folders of inputs, which are only read. Crashing inputs are welcome.
  std::vector<fs::path> seeds = {};
  /// It ends at whichever limit comes first; zero is no limit. Loading the inputs counts as
  /// executions, and is finished even when there are more of them.
  double seconds = 0;
  uint64_t executions = 0;
  unsigned random_seed = 1;
  /// In libFuzzer's format, added to the harness's own.
  std::string dictionary = {};
  /// Once any input reaches these lines, only inputs that do are mutated.
  std::vector<LineRange> focus = {};
  bool leaks = false;
  unsigned timeout_seconds = 5;  ///< Of CPU time for one input; five times that on the clock.
  /// About how many inputs to keep of each crash site, chosen for taking different paths to it.
  unsigned crashes_per_site = 8;
  /// Further libFuzzer flags, as in -use_value_profile=1.
  std::vector<std::string> flags = {};
  /// Called for each kept crash as it is found. Return false to end the run.
  std::function<bool(const FuzzCrash&)> on_crash = {};
  std::function<void(const FuzzProgress&)> on_progress = {};
};

struct FuzzResult : FuzzProgress {
  std::vector<FuzzCrash> kept;
  double loading_seconds = 0;  ///< How long it took to get through the inputs, or to give up.
  /// Why the harness could not be fuzzed, with the end of its output. Empty when it could.
  std::string problem;
  double waiting_seconds = 0;  ///< Of `seconds`, those in which other work had the core.
};

/// A place in the source. `file` is a sandbox path.
struct CodePlace {
  std::string function;
  std::string file;
  int line = 0;
};

/// One instrumented edge of the control flow graph.
struct Edge {
  std::vector<CodePlace> places;  ///< The innermost first, then those it was inlined into.
  bool reached = false;
};

/// One harness, linked so that most crashes cost microseconds instead of a new process. Keep it
/// for several runs: it remembers which crashes it has kept. For one thread at a time.
class Fuzzer {
 public:
  Fuzzer(const Build& build, const std::string& harness);
  Fuzzer(Fuzzer&&) noexcept;
  ~Fuzzer();

  /// The harness's own seeds are always among the inputs. Throws Stopped.
  FuzzResult run(const FuzzOptions& options);

  /// Every edge of the harness, and whether the inputs in these folders or its seeds reach it.
  std::vector<Edge> coverage(const std::vector<fs::path>& folders);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace crs
