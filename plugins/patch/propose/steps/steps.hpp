// The steps that propose patches without a model.
#pragma once

#include <crs/plugin.hpp>

namespace crs::propose {

/// A repair-job/1 for each reproduced bug that is wanted, with its share of the time.
Step plan_step();

/// For each job, a patch/1 for each of its faults that could be fixed, and a repair-report/1.
Step propose_step();

}  // namespace crs::propose
