// The smallest documents of common formats, for a project that has no samples.
#pragma once

#include <string>
#include <vector>

namespace crs::recon {

const std::vector<std::string>& starters();

}  // namespace crs::recon
