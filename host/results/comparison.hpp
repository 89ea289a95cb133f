#pragma once

#include "store/store.hpp"

namespace crs::host {

/// Where two runs differ, going by their types' views. docs/cli.md gives the JSON.
json::object compare_runs(Store& first, Store& second);

}  // namespace crs::host
