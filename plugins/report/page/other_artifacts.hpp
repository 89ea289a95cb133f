#pragma once

#include <crs/toolkit/json.hpp>

namespace crs::report {

/// The run's artifacts of types that are not standard, each type as its descriptor says to show it:
/// a table when it has a view, else the start of the first few.
json::array other_artifacts(const Task& task, const json::value& run);

}  // namespace crs::report
