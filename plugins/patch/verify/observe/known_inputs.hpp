// The crashing inputs that a run already has, replayed as the project builds its harnesses.
#pragma once

#include <crs/toolkit/triage.hpp>
#include <map>

#include "verify/observe/change.hpp"

namespace crs::verify {

/// One build's harnesses, each started when it is first needed.
class Replayers {
 public:
  explicit Replayers(Build built) : build(std::move(built)) {}

  /// In a process of its own, and looking for leaks.
  Replay run(const Sample& input);
  /// The same, but soon given up: for an input that is known to hang.
  Replay run_briefly(const Sample& input);
  /// Many inputs of one harness, faster. Reports are brief, and leaks are not seen.
  std::vector<Replay> screen(const std::string& harness, const Inputs& inputs);

  const Build build;

 private:
  Replayer& replayer(const std::string& harness, double seconds);

  std::map<std::pair<std::string, double>, Replayer> replayers_;
};

/// The unpatched code. What an input does to it is worked out once, for all patches.
class Unpatched {
 public:
  /// With `trusts_triage`, the task's triage/1 is of this code. Otherwise the task's pov/1 inputs
  /// are all there is to go by.
  Unpatched(const Task& task, const Build& build, bool trusts_triage);

  /// A few inputs of every bug, and all those of a bug that the patch bears on, or that it is
  /// `meant` for. So the cost of a patch does not grow with other bugs' inputs.
  std::vector<KnownInput> replay(Replayers& patched, const Change& change, const ChangeFacts& facts,
                                 const std::vector<Sample>& meant);

  Replayers replayers;

 private:
  struct Group {
    std::string finding;
    std::vector<BugInput> inputs;
    CrashReport crash;  ///< As triage saw it. May be empty.
  };

  std::vector<KnownInput> crashing(const Group& group, std::vector<Sample> samples);
  std::vector<Sample> samples_of(const Group& group, size_t first, size_t end) const;
  std::optional<CrashReport> crash_of(Sample& sample, const Group& group);

  const Task& task_;
  std::vector<Group> groups_;
  /// By the input's digest: its harness and its crash, if it has one.
  std::map<std::string, std::pair<std::string, std::optional<CrashReport>>> crashes_;
};

}  // namespace crs::verify
