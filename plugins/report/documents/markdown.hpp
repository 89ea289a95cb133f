#pragma once

#include <string>
#include <vector>

#include "documents/results.hpp"

namespace crs::report {

/// TRIAGE.md. `coverage` is a sentence on how much was looked at, or empty, and `problems` say
/// why the results are partial.
std::string triage_markdown(const Results& results, const std::string& coverage,
                            const std::vector<std::string>& problems);

/// PATCHES.md.
std::string patches_markdown(const Results& results);

}  // namespace crs::report
