// Which of the changes that a Comparison found a right fix cannot have made.
#pragma once

#include "ladder/comparison.hpp"
#include "ladder/trial.hpp"

namespace crs {

struct Objection {
  std::string reason;  ///< A sentence.
  Inputs inputs;       ///< The shortest first.
};

/// About inputs that ran cleanly without the patch. Malformed ones that it may now reject are put
/// in `excused`.
std::optional<Objection> object_to_changes(Trial& trial, Comparison& comparison, Inputs& excused);

/// About what became of the inputs that crashed with the bug.
std::optional<Objection> object_to_mended(const Trial& trial, Comparison& comparison);

}  // namespace crs
