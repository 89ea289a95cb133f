// Works through a job's inputs, a fault at a time, until each is silenced or given up on.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/replay.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <crs/toolkit/triage.hpp>
#include <map>

#include "repair/given.hpp"
#include "repair/search.hpp"
#include "repair/shared_fixes.hpp"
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
        verifier_(task, build_),
        shared_(task) {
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

  /// The optimiser can move a crash far from its fault, so it is left out where it can be.
  Replay replay(Sample& input) {
    if (harness_of(input).empty()) return {};
    const ReplayOptions options{
        .leaks = contains(lower(text_at(member(record_, "finding"), "category")), "leak")};
    try {
      const Build plain = build_.rebuild({.flags = {"-O0"}, .harnesses = {input.harness}});
      Replay result = Replayer(plain, input.harness, options).run(input.bytes);
      if (result.crashed()) return result;
    } catch (const BuildError& error) {
      task_.debug(std::string("it does not build without optimisation: ") + error.what());
    }
    return Replayer(build_, input.harness, options).run(input.bytes);
  }

  Attempt search(const CrashReport& crash) {
    Fault fault{open_[0].harness, crash, gather_inputs(build_, open_[0].harness, finding_), {}};
    for (Sample& input : open_) {
      if (fault.members.size() >= kMostMembers || harness_of(input) != fault.harness) continue;
      fault.members.push_back(input);
      fault.inputs.members.push_back(input.bytes);
    }
    // A fault of this group that has its own patch, or none to be had, is not this one's to stop.
    fault.inputs.other_bugs.insert(fault.inputs.other_bugs.end(), earlier_.begin(), earlier_.end());
    earlier_.push_back(open_[0].bytes);
    fault.is_moot = [this] { return shared_.covering(open_).has_value(); };
    return search_for_fix(build_, fault, verifier_, analysis_);
  }

  /// For when no input of the job would fare better.
  Attempt give_up(const std::string& why) {
    analysis_.summary.push_back(why);
    Attempt attempt;
    for (const Sample& input : open_) attempt.inputs.insert(input.artifact);
    return attempt;
  }

  /// A later round brings inputs that get past the fixed fault to a hidden one. A new search would
  /// prefer an edit that hides that again, so the earlier fix comes first.
  std::optional<Attempt> keep_earlier_fix() {
    for (const Artifact& earlier : task_.inputs("patch-result/1")) {
      const json::value result = parse_json(earlier);
      const std::vector<std::string> silenced = texts_at(result, "silenced");
      const auto known = std::ranges::find_if(open_, [&](const Sample& input) {
        return std::ranges::count(silenced, input.artifact) > 0;
      });
      if (known == open_.end() || text_at(result, "proposer") != "search") continue;
      const Verdict verdict =
          verifier_.judge({.diff = earlier.follow("diff")->read(), .bug = {*known}});
      const verify::Credit& credit = verdict.credit;
      if (!verdict.passed() || std::ranges::count(credit.silenced, known->artifact) == 0) continue;
      Attempt attempt{Fix{.diff = verdict.diff,
                          .kind = "earlier",
                          .explanation = text_at(result, "rationale"),
                          .silenced = credit.silenced,
                          .is_minimal = credit.is_minimal},
                      {credit.silenced.begin(), credit.silenced.end()}};
      for (const verify::SplitOff& part : credit.split_off)
        if (part.moved) attempt.inputs.insert(part.inputs.begin(), part.inputs.end());
      return attempt;
    }
    return std::nullopt;
  }

  Attempt attempt_first() {
    if (task_.option("repair_edits") == "0") return give_up("The search for edits is turned off.");
    if (std::optional<Attempt> kept = keep_earlier_fix()) return std::move(*kept);
    // Replaying it would only cost the time limit once more.
    if (text_at(member(record_, "finding"), "category") == "timeout")
      return give_up("No edits are tried for a timeout, which is not at one place.");
    const Replay first = replay(open_[0]);
    if (!first.crashed()) {
      analysis_.summary.emplace_back("An input did not crash again.");
      return {std::nullopt, {open_[0].artifact}};
    }
    const std::string crash = describe(first.report);
    if (first.report.is_exhaustion())
      return give_up(
          fmt::format("No edits are tried for the {}, which is not at one place.", crash));
    try {
      return search(first.report);
    } catch (const Error& error) {
      task_.warn(fmt::format("no edits could be tried for {}: {}", finding_, error.what()));
      return give_up(fmt::format("No edits could be tried for the {}: {}", crash, error.what()));
    }
  }

  void repair_first() {
    Attempt attempt = shared_.covering(open_) ? Attempt() : attempt_first();
    if (attempt.fix) {
      attempt.fix->job = job_.id();
      if (attempt.fix->is_minimal) shared_.publish(*attempt.fix);
    } else if ((attempt.fix = shared_.covering(open_))) {
      attempt.inputs.insert(attempt.fix->silenced.begin(), attempt.fix->silenced.end());
    }
    const auto is_settled = [&](const Sample& input) {
      return attempt.inputs.contains(input.artifact);
    };
    std::vector<std::string> inputs;
    for (const Sample& input : open_)
      if (is_settled(input)) inputs.push_back(input.artifact);
    std::erase_if(open_, is_settled);
    if (attempt.fix)
      propose(*attempt.fix, inputs);
    else
      unsolved_.insert(unsolved_.end(), inputs.begin(), inputs.end());
  }

  /// Another job's fix comes out as the same artifact, and so is verified once.
  void propose(const Fix& fix, const std::vector<std::string>& inputs) {
    const std::string patch = task_.emit(
        "patch/1", fix.diff,
        {{"explanation", valid_utf8(head(fix.explanation, 2000))}, {"proposer", "search"}},
        {{"job", fix.job}});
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
  Verifier verifier_;
  SharedFixes shared_;
  std::string finding_;

  /// Inputs that no patch has silenced yet, the smallest first.
  std::vector<Sample> open_;

  std::vector<std::string> earlier_;
  std::vector<std::string> unsolved_;
  json::array patches_;
  Analysis analysis_;
};

}  // namespace

Step propose_step() {
  std::vector<Input> consumes = {each("repair-job/1"), all("build/1"),
                                 earlier("patch-result/1").optional()};
  for (const Input& input : Verifier::inputs()) consumes.push_back(input);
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
