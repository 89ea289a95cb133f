// Text for expressions that is made from the tree, whatever macros the file writes them with.
#pragma once

#include "propose/source/syntax.hpp"

namespace crs::propose {

/// Node::path, from the paths of its children. Empty when it names no object, or naming it has an
/// effect.
std::string path_of(const Node& node);

/// Node::text, from the texts of its children. Empty for what cannot be printed.
std::string printed(const Node& node);

/// `member` of what `object` is or points to.
std::string member_of(const std::string& object, const Type& type, const std::string& member);

}  // namespace crs::propose
