// A quick look at a candidate, before it costs a climb of the ladder.
#pragma once

#include "propose/fault/fault.hpp"

namespace crs::propose {

struct Screened {
  enum Outcome {
    does_not_build,
    still_crashes,  ///< The crashing input has the same fault.
    harms,          ///< A clean input now crashes.
    misses_some,    ///< Another input has the same fault.
    crashes_later,  ///< One of the fault's inputs gets further, and crashes there.
    leaks,
    passes
  };
  Outcome outcome = passes;
  std::string reason = {};
  std::string input = {};
  CrashReport crash = {};  ///< With the patched code's line numbers.
  std::optional<Build> build = {};
};

/// A crash that variations of known inputs find in the patched code.
struct Neighbour {
  std::string input;
  CrashReport crash;
};

class Screen {
 public:
  /// `build` is the unpatched code.
  Screen(const Build& build, const Examples& examples, CrashReport crash);

  void learn(const Evidence& evidence);
  void add_faulty(const std::string& input);

  Screened run(const Changes& changes);
  /// One for each place at which the patched code still has the same kind of crash.
  std::vector<Neighbour> neighbours(const Build& patched) const;

  /// With the unpatched code's line numbers.
  CrashReport unpatched(CrashReport crash, const Changes& changes) const;
  /// In the unpatched code.
  Replay replay(const std::string& input);

 private:
  Screened look_at(Replayer& replayer, const Changes& changes);

  Build build_;
  const Examples& examples_;
  CrashReport crash_;
  std::vector<std::string> faulty_;
  std::vector<std::string> clean_;
  std::optional<Replayer> before_;
};

/// The files that change are compiled without optimisation, which is faster and keeps each crash
/// at its line. Throws BuildError.
Build build_with(const Build& build, const Changes& changes);

ReplayOptions replay_options(const CrashReport& crash);

}  // namespace crs::propose
