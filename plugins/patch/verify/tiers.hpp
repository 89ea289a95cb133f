// Files the objections under their tiers, with a summary of what each tier saw.
#pragma once

#include "verify/observe/change.hpp"
#include "verify/rules/objection.hpp"

namespace crs::verify {

/// The time of each stage that was reached.
using StageSeconds = std::map<TierName, double>;

/// `change` is null for a diff that does not apply, and `seen` for one that was not run.
Verdict verdict_from(const Change* change, const Observations* seen, const Objections& objections,
                     const StageSeconds& seconds);

}  // namespace crs::verify
