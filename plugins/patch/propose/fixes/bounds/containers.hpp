// Elements of the C++ library's sequences, however the code gets at them.
#pragma once

#include "propose/fixes/bounds/accesses.hpp"

namespace crs::propose {

/// The sequence that an iterator or a pointer was made from, and how far into it that is.
std::optional<Access> place_in_container(const Node& position);

/// What `node` needs of a sequence: the element that it names, or those up to an iterator.
std::optional<Access> container_access(const Node& node);

}  // namespace crs::propose
