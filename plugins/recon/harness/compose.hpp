// Puts a harness together: create, set up, feed, drive, use, destroy.
#pragma once

#include "harness/writer.hpp"

namespace crs::recon {

struct Composition {
  Draft draft;
  FunctionSet core_reach;  ///< Of the calls that are not optional.
  FunctionSet reach;
};

/// Throws Unsupported.
Composition compose(const Catalog& catalog, const Habits& habits, const Callable& entry,
                    bool is_cxx, Caution caution);

/// Adds optional calls on an object that holds what was parsed, and extends `reach` by them.
void add_uses(Writer& writer, const Catalog& catalog, const Habits& habits, const Held& subject,
              FunctionSet& reach);

/// Whether a function can be called on, or with, an object.
bool applies_to(const Callable& function, const Held& held);

}  // namespace crs::recon
