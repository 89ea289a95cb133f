// Runs inputs through a harness in the sandbox, and says what happened to each.
#pragma once

#include <crs/toolkit/build.hpp>
#include <crs/toolkit/crash_report.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crs {

enum class ReplayState { clean, crashed, could_not_run };

struct Replay {
  ReplayState state = ReplayState::could_not_run;
  /// When it crashed. A timeout, running out of memory, exit() and a leak are crashes too.
  CrashReport report;
  /// Why it could not run.
  std::string reason;
  /// Standard output and error as they were written, not symbolized; the last MiB of them.
  std::string output;

  bool clean() const { return state == ReplayState::clean; }
  bool crashed() const { return state == ReplayState::crashed; }
};

struct ReplayOptions {
  /// For every run, from the start of the process.
  Pairs environment = {};
  /// Further folders for the harness to see.
  std::vector<Mount> mounts = {};
  /// Look for leaks after each input that leaves more blocks allocated than it found.
  bool leaks = false;
  /// CPU time for one input. One that sleeps instead is given five times as long.
  double seconds = 10;
  /// Without it, frames have only a module and an offset, and no symbolizer is started.
  bool symbolize = true;
};

/// A fork server for one harness of any Build. It needs no rebuild, starts with the first run, and
/// is started again if it dies. Each address is symbolized once. For one thread at a time; every
/// run throws Stopped once the user has stopped the run.
class Replayer {
 public:
  Replayer(const Build& build, const std::string& harness, const ReplayOptions& options = {});
  Replayer(Replayer&&) noexcept;
  ~Replayer();

  /// In a new fork of the initialised harness. `environment` is set in that fork, so constructors
  /// do not see it. Standard output is flushed after a clean run, but atexit handlers do not run.
  Replay run(std::string_view input, const Pairs& environment = {});

  /// A fork for each input, without waiting for one result before sending the next input.
  std::vector<Replay> run_all(const std::vector<std::string_view>& inputs,
                              const Pairs& environment = {});

  /// Much faster than run_all, for sorting many inputs: they share a process, which steps out of
  /// each bad access before it happens. Reports are brief, and state may carry over from one input
  /// to the next, so confirm with `run` whatever a decision rests on.
  std::vector<Replay> screen(const std::vector<std::string_view>& inputs);

  /// In a new sandbox and process, through libFuzzer's own main.
  Replay run_fresh(std::string_view input, const Pairs& environment = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The first harness that `input` crashes, trying `likely` first.
std::optional<std::string> harness_crashed_by(const Build& build, std::string_view input,
                                              const std::string& likely = {});

}  // namespace crs
