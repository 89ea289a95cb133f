// Tells a buffer that is meant to hold a string from one that holds just bytes.
#pragma once

#include "propose/fixes/bounds/accesses.hpp"

namespace crs::propose {

/// Whether a write must leave the buffer's last byte to a terminator.
bool needs_terminator(const Access& access);

}  // namespace crs::propose
