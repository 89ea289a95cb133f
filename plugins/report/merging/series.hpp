// Patches as commits for `git am`.
#pragma once

#include <crs/toolkit/outcome.hpp>

namespace crs::report {

/// Emits PATCHES/series, of the verified patches that pass together, and PATCHES/needs-review.
void emit_series(const Task& task, const Conclusion& conclusion);

}  // namespace crs::report
