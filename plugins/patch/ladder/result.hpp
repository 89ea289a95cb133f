// patch_result.json, in the reference harness's format with the ladder's evidence added.
#pragma once

#include <crs/task.hpp>
#include <crs/toolkit/json.hpp>

#include "ladder/ladder.hpp"

namespace crs {

/// `finding` is the bug's record and `review` a patch-review/1; either may be null.
json::object patch_result(const Climb& climb, bool is_static, const Artifact& patch,
                          const json::value& finding, const json::value& review);

}  // namespace crs
