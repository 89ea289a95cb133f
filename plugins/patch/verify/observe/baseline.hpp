// The unpatched code, in each form that patches are compared with. Each is made when first needed.
#pragma once

#include <map>
#include <optional>

#include "verify/observe/known_inputs.hpp"
#include "verify/observe/probe_build.hpp"

namespace crs::verify {

/// A probe build that watches outputs, shared by the tasks of a run. It is private to this plugin.
inline constexpr const char* kProbeBuildType = "patch-probe-build/1";

class Baseline {
 public:
  /// With `is_target`, the build is the task's own. Otherwise a fix was taken out of it.
  Baseline(const Task& running, const Build& built, bool is_target);

  /// Throws Error when the code does not build that way.
  const ProbeBuild& probe(const std::string& harness, Watching watching);
  const TestRun& tests();
  Inputs samples(const std::string& harness) const;
  Inputs corpus(const std::string& harness) const;

  const Task& task;
  const Build build;
  const double effort;
  Unpatched unpatched;
  std::vector<Sample> counterexamples;  ///< To earlier patches.

 private:
  bool is_target_;
  std::map<std::pair<std::string, Watching>, ProbeBuild> probes_;
  std::optional<TestRun> tests_;
};

}  // namespace crs::verify
