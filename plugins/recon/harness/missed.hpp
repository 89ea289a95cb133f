// Tells what a harness covers from what the index only says that it can call.
#pragma once

#include "harness/trial.hpp"
#include "survey/source/reach.hpp"

namespace crs::recon {

/// The public functions of `reach` that never ran, and what lies only behind them. More fuzzing may
/// get to the rest, but these may need a call of their own.
FunctionSet missed_in(const FunctionSet& reach, const Places& reached, const SourceIndex& index);

}  // namespace crs::recon
