// Watches values at the likeliest sites in crashing and clean runs, and makes checks of them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "repair/edits.hpp"
#include "repair/evidence.hpp"

namespace crs::repair {

/// New checks and stricter conditions at up to kMostProbedSites sites. `build` comes from
/// prepare_lab.
Candidates infer_checks(const Build& build, const std::string& harness, std::span<const Site> sites,
                        const Ingredients& ingredients, const Evidence& evidence,
                        const CrashReport& crash, const std::vector<const std::string*>& clean);

/// Whether the site is a condition, and the example crashes in the statement that it belongs to.
bool controls(const Site& site, const Example& example);

}  // namespace crs::repair
