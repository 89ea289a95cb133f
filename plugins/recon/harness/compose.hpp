// Puts a harness together: create, set up, feed, drive, use, destroy.
#pragma once

#include "harness/writer.hpp"

namespace crs::recon {

struct Composition {
  Draft draft;
  FunctionSet core_reach;  ///< Of the calls that are not optional.
  FunctionSet reach;
};

/// What the trial of an earlier draft showed.
struct Hindsight {
  FunctionSet missed;             ///< It could have called these, by the index, but did not.
  std::set<std::string> refused;  ///< The optional calls that were taken out.
};

/// Throws Unsupported.
Composition compose(const Catalog& catalog, const Habits& habits, const Callable& entry,
                    bool is_cxx, Caution caution, const Hindsight& hindsight = {});

/// A program that prints what `encoder` makes of its input. Throws Unsupported.
Draft compose_encoder(const Catalog& catalog, const Habits& habits, const Callable& encoder,
                      bool is_cxx);

/// Whether a function can be called on, or with, an object.
bool applies_to(const Callable& function, const Held& held);

}  // namespace crs::recon
