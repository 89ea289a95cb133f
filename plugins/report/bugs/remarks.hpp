// What is known of the bugs from outside triage, and what the terminal says beside their table.
#pragma once

#include "bugs/numbering.hpp"

namespace crs::report {

/// Gives findings their `accepted` and `history`, and adds to the triage's `notes` each entry of
/// "accepted" that has expired or matches nothing.
void add_remarks(const Task& task, Conclusion& conclusion);

/// Emits the triage's notes, and the verdicts on the user's own diffs.
void emit_notices(const Task& task, const json::object& triage, const Numbered& numbered);

}  // namespace crs::report
