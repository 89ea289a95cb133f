// Other places that look like the one that was fixed.
#pragma once

#include <crs/toolkit/json.hpp>

#include "repair/candidate.hpp"

namespace crs::repair {

/// Sites, as in repair-report/1, that have the code which `fix` changed or guarded, and lack the
/// change. Nothing is known of whether they can crash.
json::array siblings_of(const Candidate& fix, const SourceFile& file);

json::object site_json(const Site& site, const std::string& note);

}  // namespace crs::repair
