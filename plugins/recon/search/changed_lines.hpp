// Which lines of a change ran, by clang's own count of each line.
#pragma once

#include <crs/toolkit/build.hpp>
#include <crs/toolkit/json.hpp>
#include <crs/toolkit/source_index.hpp>

namespace crs {

/// The inputs of one harness.
struct Tried {
  fs::path corpus;
  fs::path crashes;
};

/// Each is FILE:LINE. Lines of the library that hold code count, and no others.
struct ChangedLines {
  std::vector<std::string> ran;
  std::vector<std::string> not_run;

  bool none_ran() const { return ran.empty() && !not_run.empty(); }
  std::vector<std::string> sentences() const;
};

/// Throws BuildError.
ChangedLines run_changed_lines(const Build& build, const SourceIndex& index, std::string_view diff,
                               const std::map<std::string, Tried>& by_harness);

}  // namespace crs
