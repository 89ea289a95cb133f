// A diff is read, and applied to a small file.
#include <crs/toolkit/diff.hpp>

#include "harness.hpp"

void crs::test::try_input(std::string_view text) {
  const std::vector<FileDiff> diff = parse_diff(text);
  for (const FileDiff& file : diff) file.changes();
  apply_diff(diff,
             [](const std::string&) { return std::optional<std::string>("one\ntwo\nthree\n"); });
}
