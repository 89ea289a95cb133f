// The tests by which a function turns input away.
#pragma once

#include <crs/toolkit/ast.hpp>
#include <string>
#include <vector>

namespace crs::verify {

struct Guard {
  int first_line = 0;
  int exit_line = 0;
  int last_line = 0;
  /// Equal for guards that fail alike: the value or label, or else the function that reports.
  std::string failure;
};

/// Each `if` whose body leaves, and not in the way in which the function ends.
std::vector<Guard> guards_in(CXCursor function);

}  // namespace crs::verify
