// Files the objections under their tiers, with a summary of what each tier saw.
#pragma once

#include "verify/observe/change.hpp"
#include "verify/rules/objection.hpp"

namespace crs::verify {

/// `seconds` has the time of each stage that was reached. `change` is null for a diff that does not
/// apply, and `seen` for one that was not run.
Verdict verdict_from(const Change* change, const Observations* seen, const Objections& objections,
                     const std::vector<double>& seconds);

}  // namespace crs::verify
