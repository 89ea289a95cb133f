#include "harness/samples.hpp"

#include <re2/re2.h>

#include <crs/toolkit/text.hpp>
#include <map>

#include "survey/source/rank.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostSampleFiles = 100;
constexpr size_t kLargestSample = 64 << 10;
constexpr size_t kMostFileKinds = 8;
constexpr size_t kMostOfAKind = 3;
/// The smallest file of a kind is taken whole up to this size, as some parsers start at the end.
constexpr size_t kLargestWhole = 256 << 10;
constexpr size_t kLargestRead = 16 << 20;
constexpr size_t kHeadBytes = 32 << 10;

/// Evenly, since files of one format tend to be named alike.
std::vector<std::string> spread_of(const fs::path& folder) {
  const std::vector<std::string> files = files_below(folder);
  std::vector<std::string> samples;
  for (size_t i = 0; i < files.size(); i += files.size() / kMostSampleFiles + 1)
    if (auto bytes = read_inside(folder, files[i], kLargestSample)) samples.push_back(*bytes);
  return samples;
}

/// By their endings, the smallest first. Without an ending, a binary file is a program.
std::map<std::string, std::multimap<size_t, std::string>> files_by_kind(const Sources& sources) {
  static const RE2 no_input(
      R"((^|/)(\.|docs?/)|\.(c|cc|cpp|cxx|h|hh|hpp|o|lo|a|so|lib|dll|pyc|g?mo)$)", RE2::Latin1);
  std::map<std::string, std::multimap<size_t, std::string>> kinds;
  for (const std::string& path : sources.files()) {
    std::error_code failed;
    const size_t size = fs::file_size(sources.root() / path, failed);
    const std::string ending = lower(fs::path(path).extension().native());
    if (!failed && !ending.empty() && size <= kLargestRead && !RE2::PartialMatch(path, no_input))
      kinds[ending].emplace(size, path);
  }
  return kinds;
}

}  // namespace

std::vector<std::string> sample_files(const Sources& sources, const std::string& harness) {
  std::vector<std::string> samples = spread_of(sources.build()->seeds({.name = harness}));
  const std::set<std::string> known(samples.begin(), samples.end());
  std::vector<std::vector<std::string>> kinds;
  for (const auto& [ending, files] : files_by_kind(sources)) {
    std::vector<std::string> heads;
    for (const auto& [size, path] : files) {
      std::string bytes = read_inside(sources.root(), path, kLargestRead).value_or("");
      if (heads.size() >= kMostOfAKind || bytes.find('\0') > 1024 || known.contains(bytes)) break;
      if (heads.empty() && size > kHeadBytes && size <= kLargestWhole) heads.push_back(bytes);
      heads.push_back(bytes.substr(0, kHeadBytes));
    }
    if (!heads.empty()) kinds.push_back(std::move(heads));
  }
  rank_by(kinds, [](const std::vector<std::string>& heads) { return heads.size(); });
  keep_first(kinds, kMostFileKinds);
  for (const std::vector<std::string>& heads : kinds)
    samples.insert(samples.end(), heads.begin(), heads.end());
  return samples;
}

}  // namespace crs::recon
