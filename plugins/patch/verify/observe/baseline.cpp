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

const Build& Baseline::instrumented() {
  if (instrumented_) return *instrumented_;
  const std::optional<Artifact> shared = task.optional_input(kInstrumentedType);
  return instrumented_.emplace(shared && is_target_ ? Build(task, *shared) : instrument(build));
}

const ProbeBuild& Baseline::probe(const std::string& harness, Watching watching) {
  const std::pair key(harness, watching);
  if (!probes_.contains(key))
    probes_.emplace(key, link_probe(instrumented(), build, harness, watching));
  return probes_.at(key);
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
