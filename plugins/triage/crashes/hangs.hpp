// Spends the whole timeout once on each loop, and not on each input that is caught in it.
#pragma once

#include <crs/toolkit/replay.hpp>
#include <optional>
#include <string>

namespace crs::triage {

class Hangs {
 public:
  Hangs(const Build& build, const std::string& harness);

  /// For a first run, whose timeouts must then be settled.
  ReplayOptions brief_options() const;

  enum class Settled { was_quick, ran_in_full, in_known_loop };

  /// Runs an input again with the whole timeout if `replay` ended at the brief one, unless another
  /// input has used up the whole timeout in the same loop of this build.
  Settled settle(std::string_view input, Replay& replay);

 private:
  const Build& build_;
  std::string harness_;
  ReplayOptions options_;
  std::optional<Replayer> patient_;
};

}  // namespace crs::triage
