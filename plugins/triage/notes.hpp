// What a reader must know to take the list of bugs for what it is.
#pragma once

#include "draft.hpp"

namespace crs::triage {

/// Adds `notes`, and `incomplete` when some of what was given could not be judged at all.
void add_notes(const Draft& draft, const Claims& claims, const std::vector<Submission>& submissions,
               json::object& triage);

}  // namespace crs::triage
