// Says where an input crashes, as exactly as it can be said.
#pragma once

#include <crs/toolkit/replay.hpp>
#include <optional>

#include "ladder/watcher.hpp"

namespace crs {

/// The same code without optimisation; nothing when it does not build that way.
std::optional<Build> unoptimised(const Build& build);

/// An optimiser may send two missing null checks to one distant crash, or drop a bad access that a
/// patch left in. So each input also runs unoptimised, and a crash there is the one that counts.
class Checker {
 public:
  Checker(const Build& build, const std::optional<Build>& plain, const std::string& harness);

  /// In a process of its own, and looking for leaks.
  Replay run(const std::string& input);
  /// In a new sandbox, as the harness was built.
  Replay run_fresh(const std::string& input) { return as_built_.run_fresh(input); }
  std::vector<Replay> screen(const Inputs& inputs);

 private:
  Replayer as_built_;
  std::optional<Replayer> plain_;
};

}  // namespace crs
