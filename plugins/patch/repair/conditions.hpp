// Infers conditions that hold at a site when a run is about to go wrong, and seldom otherwise.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "repair/ingredients.hpp"
#include "repair/lab.hpp"

namespace crs::repair {

/// What one run showed of a site.
struct Witness {
  enum Role {
    required,   ///< A fix must stop this crash.
    variant,    ///< It crashes at the same line.
    neighbour,  ///< It crashes at another line that the site's condition controls.
    clean,
    valid  ///< Clean, and known to be good input.
  };
  Role role = clean;
  /// Each has a value for every term.
  std::vector<const int64_t*> visits;
};

struct Condition {
  std::string text;
  double cost = 0;   ///< How unlike the project's own checks it is.
  double doubt = 0;  ///< How badly it separates the witnesses.
  /// An assignment that makes it false, when it says that a number is too large.
  std::string clamp = {};
  const Term* borrowed = nullptr;
  /// Its parts, when it is one or another.
  std::vector<std::string> alternatives = {};
};

/// The best few. Of the witnesses that crash, the first 64 count, and the first must be required.
/// Terms with no text are passed over. `null_test` spells the test of a pointer.
std::vector<Condition> infer_conditions(
    const std::vector<Term>& terms, const std::vector<Witness>& witnesses,
    const std::function<std::string(const std::string&)>& null_test);

}  // namespace crs::repair
