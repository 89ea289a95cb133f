// Tests that the project can keep, and run without crs.
#pragma once

#include "bugs/bug_folder.hpp"

namespace crs::report {

/// Emits regression/, if any bug was reproduced on a build from source.
void emit_regression_tests(const Task& task, const BugFolders& folders, const Numbered& numbered);

}  // namespace crs::report
