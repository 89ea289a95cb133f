// The harnesses that were tried, and the artifacts that they become.
#pragma once

#include "harness/checks.hpp"
#include "harness/proposals.hpp"
#include "harness/trial.hpp"

namespace crs::recon {

struct Attempt {
  const Proposal* proposal = nullptr;
  Draft draft;
  TrialResult result;
  FunctionSet missed = {};
};

struct Recheck {
  const Attempt* plain = nullptr;
  CheckedHarness copy;
  std::vector<std::string> failing = {};
};

struct Generated {
  std::vector<Attempt> kept, failed;
  std::vector<Recheck> rechecks;
  std::vector<std::string> written;  ///< What the library wrote in the trials.
};

std::string dictionary_for(const Proposal& proposal);

/// `build` has the harnesses that are kept.
void emit_harnesses(const Task& task, const Build& build, const std::vector<Proposal>& proposals,
                    const Generated& made);

}  // namespace crs::recon
