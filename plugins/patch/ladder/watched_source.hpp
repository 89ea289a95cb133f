#pragma once

#include <crs/toolkit/build.hpp>

namespace crs {

/// The harness's own files, rewritten to tell runtime/watch.c what the library returns to them and
/// passes to their callbacks. Every line keeps its number. Throws Error when they cannot be parsed.
Changes watched_sources(const Build& build, const Harness& harness);

}  // namespace crs
