#include "verify/observe/baseline.hpp"

#include "verify/observe/mutate.hpp"
#include "verify/observe/reattack.hpp"

namespace crs::verify {
namespace {

constexpr size_t kMostCorpus = 4000;

}  // namespace

Baseline::Baseline(const Task& running, const Build& built, bool is_target)
    : task(running),
      build(built),
      effort(number_at(options_of(running), "effort", 1)),
      unpatched(running, built, is_target),
      is_target_(is_target) {}

const ProbeBuild& Baseline::probe(const std::string& harness, Watching watching) {
  const std::pair key(harness, watching);
  if (probes_.contains(key)) return probes_.at(key);
  const std::optional<Artifact> artifact = task.optional_input(kProbeBuildType);
  if (artifact && is_target_ && watching == Watching::outputs) {
    if (ProbeBuild shared = open_probe_build(task, *artifact);
        shared.call_names.contains(harness)) {
      shared.build = shared.build.rebuild({.harnesses = {harness}});
      return probes_.emplace(key, std::move(shared)).first->second;
    }
  }
  return probes_.emplace(key, make_probe_build(build, build, {harness}, watching)).first->second;
}

const TestRun& Baseline::tests() {
  if (!tests_) tests_ = build.run_tests();
  return *tests_;
}

Inputs Baseline::samples(const std::string& harness) const {
  Inputs inputs = read_inputs(build.seeds(build.harness(harness)));
  sort_by_size(inputs);
  return inputs;
}

Inputs Baseline::corpus(const std::string& harness) const {
  Inputs inputs;
  for (const Artifact& shard : task.inputs("corpus/1"))
    for (std::string& input : read_inputs(shard.path() / harness))
      inputs.push_back(std::move(input));
  sort_by_size(inputs);
  return spread(inputs, kMostCorpus);
}

}  // namespace crs::verify
