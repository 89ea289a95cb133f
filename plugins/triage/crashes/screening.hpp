// Replaying many inputs quickly, without taking the quick way on trust.
#pragma once

#include <crs/toolkit/replay.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace crs::triage {

/// From the plugin's options and the harness's own.
ReplayOptions replay_options(const Build& build, const std::string& harness);

/// Screens the inputs, and runs the first of each kind of crash and a sample of the rest again in
/// a fork of its own. If any differs, the harness keeps state, and every input gets a fork. A
/// clean result is not checked.
std::vector<Replay> checked_screen(const Task& task, Replayer& replayer,
                                   const std::vector<std::string_view>& inputs);

/// Equal for crashes that are alike in every way that grouping and ranking see.
std::string signature_of(const CrashReport& report);

/// Only what grouping and ranking read, so that thousands fit in memory.
CrashReport abridged(const CrashReport& report);

/// The harness misused its own memory: the library is in none of the stacks. A failed assertion
/// is not that, as harnesses check the library's answers with them.
bool is_harness_fault(const CrashReport& report);

/// It used up its CPU time, which a fresh process would only do again. One that waited instead may
/// have missed a thread that a fork does not have.
bool is_busy_hang(const CrashReport& report);

}  // namespace crs::triage
