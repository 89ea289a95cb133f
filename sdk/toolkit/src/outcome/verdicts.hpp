#pragma once

#include <crs/toolkit/outcome.hpp>

namespace crs {

/// One verdict for each patch, in a fixed order, with the doubts that other patches raise.
std::vector<JudgedPatch> settle_verdicts(std::vector<JudgedPatch> results);

}  // namespace crs
