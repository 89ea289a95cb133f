// Runs inputs through a build with probes, and adds what they saw to the evidence.
#pragma once

#include <crs/toolkit/replay.hpp>

#include "propose/trace/evidence.hpp"

namespace crs::propose {

/// Whether `seen` is `fault` again. Their line numbers must be of the same text.
bool is_same_fault(const CrashReport& fault, const CrashReport& seen);

class Tracer {
 public:
  /// Throws BuildError.
  Tracer(const Build& build, const std::string& harness, CrashReport fault, Evidence& evidence);

  /// The first input must be the crashing one. The others are cut off when they run far longer.
  const Run& trace(const std::string& input, bool is_seed);

 private:
  /// Whether the run was cut off.
  bool read(Run& run) const;

  CrashReport fault_;
  Evidence& evidence_;
  TemporaryFolder folder_;
  std::string file_;  ///< As the harness sees it.
  Replayer replayer_;
};

}  // namespace crs::propose
