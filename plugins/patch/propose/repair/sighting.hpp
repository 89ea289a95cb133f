// Chooses the build in which a crash shows nearest to its fault.
#pragma once

#include "propose/fault/fault.hpp"

namespace crs::propose {

struct Sighting {
  Build build;
  CrashReport crash;
};

/// Of the first crashing example. `seen` itself when no other build does better.
Sighting clearest_sighting(const Sighting& seen, const Examples& examples);

}  // namespace crs::propose
