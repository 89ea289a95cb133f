// What libclang says of one cursor, in the terms of syntax.hpp.
#pragma once

#include <crs/toolkit/ast.hpp>
#include <string>
#include <vector>

#include "propose/source/syntax.hpp"

namespace crs::propose {

Type type_of(CXType type);

/// The members of a struct or class, with those of its bases.
std::vector<Field> fields_of(CXCursor record);

/// Sets `kind` and `op`.
void classify(CXCursor cursor, Node& node);

/// What stands between the brackets of an array's declaration.
std::string declared_extent(CXCursor declaration);

bool is_function(CXCursor cursor);
std::string symbol_of(CXCursor function);

}  // namespace crs::propose
