// Sizes of a block that the code itself states, so that no run has to show them.
#pragma once

#include "propose/fixes/bounds/accesses.hpp"

namespace crs::propose {

/// The count that the project holds other indexes of the same member under.
std::optional<Sum> count_kept_for(const Program& program, const Access& access);

/// What was asked for when the access's base was allocated, in the names that are in use there.
std::optional<Sum> size_allocated_for(const Program& program, const Access& access);

}  // namespace crs::propose
