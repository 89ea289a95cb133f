#pragma once

#include <crs/plugin.hpp>

namespace crs::verify {

/// Compiles the target for probing, once for all patches.
Step instrument_step();
Type probe_build_type();
/// Each patch/1, whoever made it, to a patch-result/1.
Step verify_step();
/// The verified patches to a patch-set/1.
Step combine_step();

}  // namespace crs::verify
