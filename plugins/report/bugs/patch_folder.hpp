// Writes PATCHES/bug_NN.
#pragma once

#include <crs/toolkit/build.hpp>

#include "bugs/numbering.hpp"

namespace crs::report {

/// Adds each patch/1 that has no result, as untested. It stands for a bug that has no other patch.
void add_unjudged_patches(const Task& task, Conclusion& conclusion);

/// Names, in the result's `counterexample`, the script that its folder will have.
void name_counterexample(const Task& task, PatchEntry& patch);

/// `build` may be null.
void emit_patch(const Task& task, const Build* build, const PatchEntry& patch);

}  // namespace crs::report
