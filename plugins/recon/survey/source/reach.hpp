// How much code, and how much risk, lies behind a function.
#pragma once

#include <crs/toolkit/source_index.hpp>
#include <set>
#include <string>

namespace crs::recon {

using FunctionSet = std::set<const SourceFunction*>;

inline double weight_of(const SourceFunction& function) {
  return function.is_library ? 1.0 + function.branches + 2.0 * function.risks.size() : 0;
}

/// Of the functions that are not in `known`.
template <class Functions>
double weight_beyond(const Functions& functions, const FunctionSet& known = {}) {
  double total = 0;
  for (const SourceFunction* function : functions)
    if (!known.contains(function)) total += weight_of(*function);
  return total;
}

inline std::string place_of(const SourceFunction& function, int line = 0) {
  return function.file + ":" + std::to_string(line ? line : function.line);
}

}  // namespace crs::recon
