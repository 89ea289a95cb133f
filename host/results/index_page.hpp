#pragma once

#include "results/result_files.hpp"
#include "results/view.hpp"

namespace crs::host {

/// The one page of a campaign: each target's summaries, failed steps and links to its files.
std::string index_page(const LastRun& run, const std::vector<Summary>& summaries,
                       const ResultFiles& files);

}  // namespace crs::host
