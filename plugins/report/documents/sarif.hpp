// findings.sarif, within the rules and limits of GitHub code scanning.
#pragma once

#include <crs/toolkit/diff.hpp>
#include <string>

#include "documents/results.hpp"

namespace crs::report {

struct SarifContext {
  FileReader read;                         ///< The target's files, for fixes.
  std::string path_prefix = {};            ///< The target's folder within its repository.
  std::vector<std::string> problems = {};  ///< Why the results are partial, if they are.
};

json::object sarif_log(const Results& results, const SarifContext& context);

}  // namespace crs::report
