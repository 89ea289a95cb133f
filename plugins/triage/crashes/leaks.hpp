// Tells a library's leak from a generated harness's failure to release.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "crashes/grouping.hpp"

namespace crs::triage {

/// A generated harness only guesses what it has to release.
bool needs_proof_of_loss(const Build& build, const Crash& crash);

/// Replays each crash that needs that proof while all that the harness gets to see is kept alive.
/// What leaks even so becomes its cause. Takes the others out of `crashes`, and returns them.
std::vector<Crash> take_unreleased(const Build& build, std::vector<Crash>& crashes);

/// The files of crashes/runtime/, by name.
const std::map<std::string_view, std::string_view>& runtime_parts();

}  // namespace crs::triage
