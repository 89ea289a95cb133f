#pragma once

#include <crs/plugin.hpp>

namespace crs::report {

/// Numbers the bugs and their patches, and writes what programs read.
Step bugs_step();

/// Writes what people read, from that step's output.
Step documents_step();

}  // namespace crs::report
