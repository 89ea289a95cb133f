// What libclang says of a cursor, in the terms of syntax.hpp.
#pragma once

#include <crs/toolkit/ast.hpp>
#include <map>
#include <string>
#include <vector>

#include "repair/syntax.hpp"

namespace crs::repair {

ValueType value_type(CXType type);

/// The members of a struct, or of the one that a pointer points to.
std::vector<Field> fields_of(CXType type, bool with_private = false);

/// The object that an assignment, increment or decrement changes; else the null cursor.
CXCursor assigned_by(CXCursor cursor, const std::vector<CXCursor>& children);

/// Tells calls that only compute a value from those that may change something.
class Purity {
 public:
  bool is_pure_call(CXCursor call);

 private:
  bool changes_only_locals(CXCursor cursor);

  std::map<std::string, bool> known_;
};

}  // namespace crs::repair
