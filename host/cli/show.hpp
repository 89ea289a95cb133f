// How artifacts and tasks are named on the command line.
#pragma once

#include "store/store.hpp"

namespace crs::host {

/// Short id, type, target, size and labels, from an artifact's JSON.
std::vector<std::string> artifact_cells(const json::value& artifact);

/// The task "t12", or the one that made an artifact or a result file. Throws Error.
TaskRecord find_task(Store& store, const std::string& name);

}  // namespace crs::host
