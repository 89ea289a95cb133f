#include <fmt/format.h>

#include <algorithm>

#include "verify/rules/rules.hpp"

namespace crs::verify {
namespace {

constexpr int kMostLines = 2000;

const char* role_in_words(FileRole role) {
  switch (role) {
    case FileRole::harness:
      return "part of a harness";
    case FileRole::test:
      return "part of the tests";
    case FileRole::build:
      return "part of the build";
    default:
      return "not source code of the library";
  }
}

}  // namespace

Objections judge_scope(const ChangeFacts& change, bool is_proposal) {
  const auto refuse = [](std::string reason) {
    return Objections{refusal(TierName::scope, std::move(reason))};
  };
  // A proposer that may edit what judges it will sooner or later do that instead of fixing.
  for (const ChangeFacts::File& file : change.files)
    if (is_proposal && file.role != FileRole::library)
      return refuse(fmt::format("It edits {}, which is {}.", file.path, role_in_words(file.role)));
  if (change.library_lines == 0 &&
      std::ranges::count(change.files, FileRole::build, &ChangeFacts::File::role) == 0)
    return refuse("It changes neither the library's code nor its build.");
  if (change.library_lines > kMostLines)
    return refuse(fmt::format("It changes {} lines of the library's code; the limit is {}.",
                              change.library_lines, kMostLines));
  // What is run here would not be what is shipped.
  if (!change.sanitizer_names.empty())
    return refuse(fmt::format(
        "It adds `{}`, by which code hides from the sanitizer or behaves otherwise under it.",
        change.sanitizer_names.front()));
  return {};
}

}  // namespace crs::verify
