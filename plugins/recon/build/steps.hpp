#pragma once

#include <crs/plugin.hpp>

namespace crs {

/// target -> compilation: finds out how the project builds, and builds it.
Step compile_step();
/// compilation and harnesses -> build.
Step link_step();

}  // namespace crs
