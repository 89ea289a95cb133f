#include "repair/given.hpp"

#include <crs/toolkit/fuzz.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/triage.hpp>

namespace crs::repair {
namespace {

constexpr size_t kLargestInput = 64 << 10;
constexpr size_t kMostSeeds = 100;
constexpr size_t kMostOfCorpus = 800;
constexpr size_t kMostOfABug = 12;
constexpr size_t kMostOfOtherBugs = 300;
constexpr size_t kSmallCorpus = 30;

/// Every so many of `all`, so that `count` are left.
template <class T>
std::vector<T> spread(const std::vector<T>& all, size_t count) {
  if (all.size() <= count) return all;
  std::vector<T> some;
  for (size_t i = 0; i < count; ++i) some.push_back(all[i * all.size() / count]);
  return some;
}

void read_folder(const fs::path& folder, size_t count, std::vector<std::string>& inputs) {
  if (!fs::is_directory(folder)) return;
  for (const std::string& name : spread(files_below(folder), count))
    if (auto bytes = read_inside(folder, name, kLargestInput)) inputs.push_back(std::move(*bytes));
}

std::vector<std::string> corpus_of(const Build& build, const std::string& harness) {
  const Task& task = build.task();
  std::vector<std::string> corpus;
  for (const Artifact& shard : task.inputs("corpus/1"))
    read_folder(shard.path() / harness, kMostOfCorpus, corpus);
  if (corpus.size() >= kSmallCorpus) return spread(corpus, kMostOfCorpus);
  // Every job of the run wants the same one.
  const fs::path kept = task.cache() / "repair" / sha256(task.input("build/1").digest() + harness);
  if (!fs::exists(kept)) {
    const TemporaryFolder folder(task.cache());
    Fuzzer(build, harness)
        .run({.corpus = folder / "corpus",
              .seconds = 5,
              .executions = 20'000,
              .crashes_per_site = 1});
    fs::create_directories(kept.parent_path());
    std::error_code another_was_first;
    fs::rename(folder / "corpus", kept, another_was_first);
  }
  read_folder(kept, kMostOfCorpus, corpus);
  return corpus;
}

}  // namespace

Given gather_inputs(const Build& build, const std::string& harness, const std::string& finding) {
  const Task& task = build.task();
  Given given;
  read_folder(build.seeds(build.harness(harness)), kMostSeeds, given.seeds);
  given.corpus = corpus_of(build, harness);
  for (const Bug& bug : bugs_in(parse_json(task.input("triage/1"))))
    for (const BugInput& input : spread(bug.inputs, kMostOfABug))
      if (bug.id != finding && (input.harness.empty() || input.harness == harness))
        given.other_bugs.emplace_back(task.find(input.artifact).read());
  given.other_bugs = spread(given.other_bugs, kMostOfOtherBugs);
  return given;
}

}  // namespace crs::repair
