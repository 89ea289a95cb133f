// The steps that propose patches without a model.
#pragma once

#include <crs/plugin.hpp>

namespace crs::repair {

/// A repair-job/1 for each reproduced bug.
Step plan_step();

/// For each job, a patch/1 for each of its faults that could be fixed, and a repair-report/1.
Step propose_step();

}  // namespace crs::repair
