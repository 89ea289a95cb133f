#include "verify/observe/reattack.hpp"

#include "verify/observe/mutate.hpp"

namespace crs::verify {
namespace {

constexpr size_t kMostInputs = 4000;

}  // namespace

Inputs read_inputs(const fs::path& folder) {
  Inputs inputs;
  if (!fs::is_directory(folder)) return inputs;
  for (const std::string& name : spread(files_below(folder), kMostInputs))
    if (auto bytes = read_inside(folder, name, kLargestInput)) inputs.push_back(std::move(*bytes));
  return inputs;
}

Reattack reattack(const Build& patched, const std::string& harness, const Inputs& start,
                  uint64_t executions, double seconds, unsigned random_seed) {
  const TemporaryFolder folder(patched.task().scratch());
  for (size_t index = 0; index < start.size(); ++index)
    write_file(folder / "start" / std::to_string(index), start[index]);
  // The probe tells a hang from a slow input, so the fuzzer need not wait to find out.
  const FuzzResult result = Fuzzer(patched, harness)
                                .run({.corpus = folder / "found",
                                      .seeds = {folder / "start"},
                                      .seconds = seconds,
                                      .executions = start.size() + executions,
                                      .random_seed = random_seed,
                                      .timeout_seconds = 1,
                                      .crashes_per_site = 4,
                                      .flags = {"-use_value_profile=1", "-malloc_limit_mb=256"}});
  Reattack attack{result.executions, result.problem, {}, read_inputs(folder / "found")};
  for (const FuzzCrash& crash : result.kept) attack.crashing.push_back(crash.input);
  return attack;
}

}  // namespace crs::verify
