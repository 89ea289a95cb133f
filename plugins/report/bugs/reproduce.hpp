// reproduce.sh, as docs/conventions.md specifies it.
#pragma once

#include <crs/toolkit/build.hpp>
#include <string>
#include <vector>

namespace crs::report {

struct Reproduction {
  std::string source_folder;  ///< The default for --source.
  /// Those that the bug's inputs crash, the pov's first. Empty when that is not known, in which
  /// case the script tries them all.
  std::vector<std::string> harnesses;
  bool is_leak = false;
};

/// With no build there is no recipe, and the script says so and exits with status 2.
std::string reproduce_script(const Build* build, const Reproduction& reproduction);

}  // namespace crs::report
