// What the unpatched code does. It is worked out when first asked for, and kept for every climb.
#pragma once

#include <crs/toolkit/triage.hpp>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "ladder/checker.hpp"
#include "ladder/faults.hpp"
#include "ladder/ladder.hpp"
#include "ladder/mutate.hpp"
#include "ladder/watcher.hpp"

namespace crs {

/// An input that crashes the unpatched code.
struct Member {
  Sample sample;
  std::string finding;
  size_t crash = 0;         ///< Into Baseline::crashes.
  bool needs_fork = false;  ///< Only a process of its own shows the crash, as with a leak.
};

Inputs read_inputs(const fs::path& folder);
void write_inputs(const fs::path& folder, const Inputs& inputs);

struct Baseline;

/// One harness on the unpatched code.
class Station {
 public:
  Station(Baseline& baseline, std::string harness);

  const std::string& harness() const { return harness_; }
  Checker& checker() { return checker_; }
  Watcher& watcher();
  /// The same instrumentation on a patched build. Throws BuildError.
  std::unique_ptr<Watcher> watch(const Build& patched);

  /// Stay valid as long as the station.
  std::vector<const Observation*> observe(const Inputs& inputs);
  /// Whether the library told the harness that it rejects the input.
  bool is_rejected(const Observation& observation);
  bool is_accepted(const Observation& observation) {
    return observation.returned() && !is_rejected(observation);
  }

  /// Fuzzes towards these lines, unless it has before, adding to `corpus` and to the known crashes.
  void grow(const std::vector<LineRange>& ranges);
  /// Whether inputs that run to their end leak in this way already.
  bool leaks_like(const CrashReport& leak);

  Inputs seeds;
  Inputs corpus;
  Inputs refusals;  ///< Inputs that were held against earlier patches.

 private:
  Answers learn_rejections();

  Baseline& baseline_;
  std::string harness_;
  Checker checker_;
  std::optional<Variant> variant_;
  std::unique_ptr<Watcher> watcher_;
  std::unordered_map<std::string, Observation> observed_;
  std::optional<Answers> rejections_;
  std::optional<std::vector<CrashReport>> leaks_;
  std::set<std::pair<std::string, int>> grown_;
};

struct Baseline {
  Baseline(const Task& running, const Build& unpatched, unsigned seed);

  Station& station(const std::string& harness);
  /// Adds those that crash and are new, and returns the members that they all are.
  std::set<size_t> enrol(const std::vector<Sample>& samples, const std::string& finding = {});
  /// The index in `crashes` of a report, or of an earlier one like it.
  size_t remember(const CrashReport& report);
  const TestRun& tests();
  /// A budget, times the option `effort`.
  size_t scaled(size_t count) const;

  const Task& task;
  Build build;
  std::optional<Build> plain_build;  ///< Unoptimised.
  unsigned random_seed;
  Faults faults;
  std::vector<Member> members;
  std::vector<CrashReport> crashes;

 private:
  void enrol_at(Station& station, std::vector<Sample>& samples, const std::string& finding);

  double effort_;
  std::map<std::string, Station> stations_;
  std::map<std::string, size_t> member_by_key_;
  std::map<std::string, size_t> crash_by_signature_;
  std::optional<TestRun> tests_;
};

}  // namespace crs
