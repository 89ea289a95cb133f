#include "build/tree.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

constexpr size_t kMostGuessedSamples = 1000;
constexpr size_t kLargestGuessedSample = size_t{64} << 10;

bool is_documentation(const std::string& name) {
  static const RE2 pattern(R"((^|/)(\.|(readme|license|copying)[^/]*$))", RE2::Latin1);
  return RE2::PartialMatch(name, pattern);
}

}  // namespace

bool is_source_file(const std::string& path) {
  static const RE2 pattern(R"(\.(c|cc|cpp|cxx|c\+\+|C)$)", RE2::Latin1);
  return RE2::PartialMatch(path, pattern);
}

bool has_code(const Tree& tree) {
  static const RE2 header(R"(\.(h|hh|hpp|hxx)$)", RE2::Latin1);
  return std::ranges::any_of(tree.files(), [](const std::string& file) {
    return is_source_file(file) || RE2::PartialMatch(file, header);
  });
}

bool Tree::has(const std::string& path) const {
  return std::ranges::binary_search(files_, path) || read_inside(root_, path).has_value();
}

std::string Tree::text(const std::string& path) const {
  return std::string(without_bom(read_inside(root_, path).value_or("")));
}

Words Tree::matching(const Words& patterns, const std::string& member) const {
  Words found;
  for (const std::string& given : patterns) {
    std::string pattern = fs::path(given).lexically_normal();
    if (pattern.ends_with('/')) pattern.pop_back();
    const size_t before = found.size();
    for (const std::string& file : files_)
      if (pattern == "." || fnmatch(pattern.c_str(), file.c_str(), FNM_LEADING_DIR) == 0)
        found.push_back(file);
    if (found.size() == before)
      throw Error(
          fmt::format("crs.json: nothing in the target matches '{}' of \"{}\"", given, member));
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

Words Tree::harness_sources() const {
  static const RE2 definition(R"(\bLLVMFuzzerTestOneInput\s*\([^;{}]*\)\s*\{)", RE2::Latin1);
  Words found;
  std::set<std::string> texts;  // Regression tests have copies.
  for (const std::string& file : files_)
    if (is_source_file(file) && RE2::PartialMatch(text(file), definition) &&
        texts.insert(text(file)).second)
      found.push_back(file);
  return found;
}

Words Tree::samples() const {
  static const RE2 seeds(R"((^|[/_-])(seeds?|corpus|corpora)([_-][^/]*)?/|corpus\.zip$)",
                         RE2::Latin1);
  static const RE2 data(
      R"((^|[/_-])(tests?|testing|test[_-]?(suite|data|cases|files)|examples?|samples?|fixtures|data|)"
      R"(resources|inputs|fuzz\w*)/)",
      RE2::Latin1);
  static const RE2 no_input(
      R"(\.(c|cc|cpp|cxx|h|hh|hpp|hxx|inc|inl|py|pl|rb|sh|bat|am|in|ac|m4|mk|cmake|build|md|rst|o|)"
      R"(a|so|dict|options|vcx?proj|filters|sln|supp)$|(^|/)(makefile[^/]*|cmakelists\.txt)$)",
      RE2::Latin1);
  Words named;
  Words guessed;
  for (const std::string& file : files_) {
    const std::string name = lower(file);
    if (is_documentation(name)) continue;
    if (RE2::PartialMatch(name, seeds))
      named.push_back(file);
    else if (RE2::PartialMatch(name, data) && !RE2::PartialMatch(name, no_input) &&
             fs::file_size(root_ / file) <= kLargestGuessedSample)
      guessed.push_back(file);
  }
  if (!named.empty()) return named;
  // Evenly through the tree, so that one large folder does not crowd out the others.
  Words spread;
  const size_t step = guessed.size() / kMostGuessedSamples + 1;
  for (size_t index = 0; index < guessed.size(); index += step) spread.push_back(guessed[index]);
  return spread;
}

Words Tree::dictionaries() const {
  Words found;
  for (const std::string& file : files_)
    if (lower(file).ends_with(".dict")) found.push_back(file);
  return found;
}

}  // namespace crs
