// Reviewers' opinions, applied to a draft. None of them can overrule a replay.
#pragma once

#include <crs/toolkit/json.hpp>
#include <vector>

namespace crs::triage {

/// Each opinion is a triage-opinion/1. `recall` keeps a finding whose votes have no majority.
void apply_opinions(json::object& triage, const std::vector<json::value>& opinions, bool recall);

}  // namespace crs::triage
