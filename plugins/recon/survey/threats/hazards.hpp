// The classes of fault that a threat model speaks of, and where the code is open to each.
#pragma once

#include <crs/toolkit/source_index.hpp>
#include <string>
#include <vector>

namespace crs::recon {

inline constexpr const char* kIntegrity = "process integrity";
inline constexpr const char* kSecrets = "process memory contents";
inline constexpr const char* kAvailability = "service availability";

/// A class of fault, with the operations that it comes from.
struct Hazard {
  std::vector<std::string> risks;
  const char* effect;
  const char* cause;
  const char* asset;
  const char* impact;
  const char* history;  ///< How a commit that fixed one would say so.
  const char* mitigation;
  const char* closes_class;
  const char* effort;
};

const std::vector<Hazard>& hazards();

struct Hotspot {
  const SourceFunction* function;
  std::vector<const RiskyOperation*> risks;
};

/// The functions with a hazard's operations, those with the most and the most logic first.
std::vector<Hotspot> hotspots(const std::vector<const SourceFunction*>& functions,
                              const Hazard& hazard);

}  // namespace crs::recon
