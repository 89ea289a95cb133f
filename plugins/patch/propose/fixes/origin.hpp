// Follows a bad value back to the write that it came from in the crashing run.
#pragma once

#include "propose/fixes/establish.hpp"

namespace crs::propose {

struct Origin {
  const Node* write = nullptr;  ///< An assignment, a definition, or the call that fills it in.
  Claims claims;                ///< In the names of that place.
  /// The write copies another object, and the claims are about that one, before the write.
  bool is_before = false;
};

std::vector<Origin> origins_of(const Fault& fault, const Claims& claims, const Node& at);

/// Where the project keeps a member in range by clamping it, does so at its other writes too.
/// `need.at` is one of those.
void clamp_at_origin(const Fault& fault, const Need& need, Proposals& proposals);

}  // namespace crs::propose
