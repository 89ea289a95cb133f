// Entry points that lead to much the same code make one attack surface.
#pragma once

#include <crs/toolkit/source_index.hpp>
#include <string>
#include <vector>

#include "survey/source/reach.hpp"

namespace crs::recon {

struct Surface {
  std::vector<const EntryPoint*> entries;  ///< The first one leads.
  std::vector<const SourceFunction*> reach;
  /// Of `reach`, what no more exposed surface reaches.
  std::vector<const SourceFunction*> own;
};

/// The most exposed first.
std::vector<Surface> surfaces_of(const SourceIndex& index);

/// Without repeats, which overloads would make.
std::vector<std::string> entry_names(const SourceIndex& index, const Surface& surface);

}  // namespace crs::recon
