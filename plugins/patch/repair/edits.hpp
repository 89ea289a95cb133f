// The space of edits. Each function adds the candidates of its kind for one site.
#pragma once

#include <vector>

#include "repair/candidate.hpp"
#include "repair/conditions.hpp"
#include "repair/ingredients.hpp"

namespace crs::repair {

using Candidates = std::vector<Candidate>;

/// At a gap: leave, skip the next statement or cut a number down when one of `conditions` holds.
void add_checks(const Site& site, const std::vector<Condition>& conditions, Candidates& candidates);

/// At a condition that came to `outcome`: make it come to the opposite when one of them holds.
/// `goes_first` is for a condition that crashed, or whose effects the new part must come before.
void add_stricter_conditions(const Site& site, const std::vector<Condition>& conditions,
                             bool outcome, bool goes_first, Candidates& candidates);

/// Other operators, amounts and sizes in the site's expressions.
void add_corrections(const Site& site, const Ingredients& ingredients, Candidates& candidates);

/// At a gap: a statement that is missing, is in the wrong place or is too many.
void add_statement_edits(const Site& site, const Ingredients& ingredients, Candidates& candidates);

}  // namespace crs::repair
