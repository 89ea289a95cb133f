#pragma once

#include <crs/plugin.hpp>

namespace crs::report {

/// Numbers the bugs and their patches, and writes what programs read.
Step bugs_step();

/// Each writes what is known while repair goes on.
Step interim_bugs_step();
Step interim_patches_step();

/// Finds the commit that brought each bug in, on request.
Step history_step();

/// Whether the pipeline can make a patch.
bool is_patching(const Task& task);

/// Writes what people read, from that step's output.
Step documents_step();

}  // namespace crs::report
