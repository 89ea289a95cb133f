// Works through a job's inputs, a fault at a time, until each is silenced or given up on.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/replay.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <map>

#include "repair/given.hpp"
#include "repair/search.hpp"
#include "repair/steps.hpp"

namespace crs::repair {
namespace {

constexpr int kMostFaults = 4;
constexpr size_t kMostMembers = 200;

class Repair {
 public:
  Repair(const Task& task, const Artifact& job)
      : task_(task),
        job_(job),
        record_(parse_json(job)),
        build_(task, task.input("build/1")),
        ladder_(task, build_) {
    finding_ = text_at(member(record_, "finding"), "id");
    std::map<std::string, std::string> harnesses;
    for (const Bug& bug : bugs_in(parse_json(task.input("triage/1"))))
      for (const BugInput& input : bug.inputs) harnesses[input.artifact] = input.harness;
    for (const std::string& id : texts_at(record_, "inputs"))
      open_.push_back({harnesses[id], std::string(task.find(id).read()), id});
  }

  void run() {
    for (int faults = 0; faults < kMostFaults && !open_.empty(); ++faults) repair_first();
    for (const Sample& input : open_) unsolved_.push_back(input.artifact);
    const json::object report = {
        {"finding", finding_},
        {"proposer", "search"},
        {"inputs", array_at(record_, "inputs")},
        {"solved", unsolved_.empty()},
        {"unsolved_inputs", json_array(unsolved_)},
        {"patches", patches_},
        {"analysis", json::object{{"summary", join(analysis_.summary, " ")},
                                  {"suspects", analysis_.suspects},
                                  {"candidates", analysis_.candidates},
                                  {"compiled", analysis_.compiled},
                                  {"stopped_the_crash", analysis_.stopped_the_crash},
                                  {"rejected", analysis_.rejected}}}};
    task_.emit("repair-report/1", pretty_json(report),
               {{"finding", finding_}, {"solved", unsolved_.empty() ? "true" : "false"}},
               {{"job", job_.id()}});
  }

 private:
  const std::string& harness_of(Sample& input) {
    if (input.harness.empty() && build_.harnesses().size() == 1)
      input.harness = build_.harnesses()[0].name;
    if (input.harness.empty())
      input.harness =
          harness_crashed_by(build_, input.bytes, task_.find(input.artifact).label("harness"))
              .value_or("");
    return input.harness;
  }

  /// The open inputs on `build`, in order.
  std::vector<Replay> replay_open(const Build& build) {
    const bool leaks = contains(lower(text_at(member(record_, "finding"), "category")), "leak");
    std::map<std::string, Replayer> replayers;
    std::vector<Replay> replays;
    for (Sample& input : open_) {
      if (!harness_of(input).empty() && !replayers.contains(input.harness))
        replayers.emplace(input.harness, Replayer(build, input.harness, {.leaks = leaks}));
      replays.push_back(input.harness.empty() ? Replay()
                                              : replayers.at(input.harness).run(input.bytes));
    }
    return replays;
  }

  /// Takes the open inputs for which `is_done` holds off the list, and returns their ids.
  std::vector<std::string> close(const std::function<bool(size_t)>& is_done) {
    std::vector<std::string> closed;
    std::vector<Sample> open;
    std::vector<Replay> crashes;
    for (size_t i = 0; i < open_.size(); ++i) {
      if (i == 0 || is_done(i)) {
        closed.push_back(open_[i].artifact);
        continue;
      }
      open.push_back(open_[i]);
      crashes.push_back(crashes_[i]);
    }
    open_ = std::move(open);
    crashes_ = std::move(crashes);
    return closed;
  }

  std::optional<Fix> search(const CrashReport& crash) {
    Fault fault{open_[0].harness, crash, gather_inputs(build_, open_[0].harness, finding_), {}};
    for (const Sample& input : open_) {
      if (input.harness != fault.harness || fault.members.size() >= kMostMembers) continue;
      fault.members.push_back(input);
      fault.inputs.members.push_back(input.bytes);
    }
    // A fault of this group that has its own patch, or none to be had, is not this one's to stop.
    fault.inputs.other_bugs.insert(fault.inputs.other_bugs.end(), earlier_.begin(), earlier_.end());
    earlier_.push_back(open_[0].bytes);
    try {
      return search_for_fix(build_, fault, ladder_, analysis_);
    } catch (const Error& error) {
      task_.warn(fmt::format("no edits could be tried for {}: {}", finding_, error.what()));
      analysis_.summary.push_back(
          fmt::format("No edits could be tried for the {}: {}", describe(crash), error.what()));
      return std::nullopt;
    }
  }

  void repair_first() {
    if (crashes_.empty()) crashes_ = replay_open(build_);
    const Replay first = crashes_[0];
    std::optional<Fix> fix;
    if (!first.crashed())
      analysis_.summary.emplace_back("An input did not crash again.");
    else if (first.report.is_exhaustion())
      analysis_.summary.push_back(fmt::format(
          "No edits are tried for the {}, which is not at one place.", describe(first.report)));
    else
      fix = search(first.report);
    if (fix) return propose(*fix);
    for (const std::string& id : close([&](size_t i) {
           return crashes_[i].crashed() == first.crashed() &&
                  (!first.crashed() || first.report.is_exhaustion() ||
                   same_fault(crashes_[i].report, first.report));
         }))
      unsolved_.push_back(id);
  }

  void propose(const Fix& fix) {
    const std::vector<Replay> after = replay_open(build_.rebuild({.changes = fix.changes}));
    // One that crashed as the first did has passed the ladder, though it may now reach another bug.
    const std::vector<std::string> inputs = close([&](size_t i) {
      return after[i].clean() || (same_fault(crashes_[i].report, crashes_[0].report) &&
                                  describe(after[i].report) != describe(crashes_[i].report));
    });
    const std::string patch = task_.emit(
        "patch/1", fix.diff, {{"explanation", valid_utf8(fix.explanation)}, {"proposer", "search"}},
        {{"job", job_.id()}});
    patches_.push_back(json::object{{"patch", patch},
                                    {"explanation", fix.explanation},
                                    {"kind", fix.kind},
                                    {"inputs", json_array(inputs)},
                                    {"siblings", fix.siblings}});
    analysis_.summary.push_back(fix.explanation);
  }

  const Task& task_;
  Artifact job_;
  json::value record_;
  Build build_;
  Ladder ladder_;
  std::string finding_;

  /// Inputs that no patch has silenced yet, the smallest first, and how they crash.
  std::vector<Sample> open_;
  std::vector<Replay> crashes_;
  std::vector<std::string> earlier_;
  std::vector<std::string> unsolved_;
  json::array patches_;
  Analysis analysis_;
};

}  // namespace

Step propose_step() {
  std::vector<Input> consumes = {each("repair-job/1"), all("build/1")};
  for (const Input& input : Ladder::inputs()) consumes.push_back(input);
  return {.name = "propose",
          .description = "Searches small edits for one that fixes a bug and climbs the ladder.",
          .consumes = consumes,
          .produces = {"patch/1", "repair-report/1"},
          .cores = 1,
          .prepare = declare_toolchain,
          .run = [](const Task& task) {
            for (const Artifact& job : task.inputs("repair-job/1")) Repair(task, job).run();
          }};
}

}  // namespace crs::repair
