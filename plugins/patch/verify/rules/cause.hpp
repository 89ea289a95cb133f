// Whether two crashes have one cause. All reports have the line numbers of the unpatched code.
#pragma once

#include "verify/observations.hpp"

namespace crs::verify {

enum class Kinship {
  unrelated,
  other_route,  ///< At the fault's statement, but reached from a caller that is not the patch's.
  same,
};

/// How a crash stands to the fault that a patch is for.
Kinship kinship(const CrashReport& fault, const CrashReport& crash, const ChangeFacts& change);
/// The closest, over the ways in which the builds report that fault.
Kinship kinship(const Observations& seen, const CrashReport& crash);

/// One sort of error at one statement, whatever led there.
bool is_alike(const CrashReport& a, const CrashReport& b);
/// One variable, or blocks from one allocation.
bool same_object(const CrashReport& a, const CrashReport& b);

}  // namespace crs::verify
