// The files of a project that a harness can start from.
#pragma once

#include "survey/source/sources.hpp"

namespace crs::recon {

/// The build's samples, then the heads of binary files that are too large or lie elsewhere.
std::vector<std::string> sample_files(const Sources& sources, const std::string& harness);

}  // namespace crs::recon
