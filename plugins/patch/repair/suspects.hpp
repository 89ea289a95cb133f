// Finds the code that a crashing input ran, and ranks the places in it.
#pragma once

#include <crs/toolkit/crash_report.hpp>
#include <memory>
#include <string>
#include <vector>

#include "repair/evidence.hpp"
#include "repair/sites.hpp"

namespace crs::repair {

using SourceFiles = std::vector<std::unique_ptr<SourceFile>>;

/// The files of the crash, the allocation, the free and the last calls. `run` has its calls.
SourceFiles read_suspect_files(const Build& build, const Run& run, const CrashReport& crash);

struct Suspects {
  std::vector<Site> sites;  ///< The likeliest first.
  /// A few hundred clean inputs that between them visit those sites.
  std::vector<const std::string*> clean;
};

/// `build` comes from prepare_lab.
Suspects find_suspects(const Build& build, const std::string& harness, const SourceFiles& files,
                       const Run& run, const CrashReport& crash, const Evidence& evidence);

}  // namespace crs::repair
