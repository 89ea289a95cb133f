// What a project is for, which formats it reads, and who supplies them.
#pragma once

#include <string>
#include <vector>

#include "build/tree.hpp"
#include "survey/threats/surfaces.hpp"

namespace crs::recon {

/// Each of these gives sentences, or nothing when the tree does not say.

/// The first prose of the README, as a quotation.
std::string purpose_of(const Tree& tree);

/// The kinds of sample input, and the keywords of the code behind the most exposed surfaces.
std::string formats_of(const Tree& tree, const SourceIndex& index,
                       const std::vector<Surface>& surfaces);

/// The project's own code that hands outside data to a surface, each as file:line.
struct Suppliers {
  std::vector<std::string> sockets;
  std::vector<std::string> programs;
};

Suppliers suppliers_of(const SourceIndex& index, const Surface& surface);

/// For the surface's row among the entry points.
std::string boundary_of(const SourceIndex& index, const Surface& surface);

/// Who supplies the input of the most exposed surfaces.
std::string supply_of(const SourceIndex& index, const std::vector<Surface>& surfaces);

}  // namespace crs::recon
