// Works through a job's inputs, a fault at a time, until each is silenced or given up on.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <crs/toolkit/triage.hpp>

#include "propose/repair/repairer.hpp"
#include "propose/repair/screen.hpp"
#include "propose/steps/steps.hpp"
#include "propose/trace/tracer.hpp"
#include "verify/observe/mutate.hpp"

namespace crs::propose {
namespace {

using verify::Sample;

constexpr int kMostFaults = 4;
constexpr size_t kMostMembers = 200;
constexpr size_t kLargestExample = 64 << 10;
constexpr size_t kMostExamples = 100;

void read_folder(const fs::path& folder, std::vector<std::string>& inputs) {
  if (!fs::is_directory(folder)) return;
  for (const std::string& name : verify::spread(files_below(folder), kMostExamples))
    if (auto bytes = read_inside(folder, name, kLargestExample))
      inputs.push_back(std::move(*bytes));
}

/// The code that a patch is made for: the target, or the target with an earlier patch.
struct Base {
  Build build;
  verify::Verifier verifier;
  std::string patch = {};  ///< The artifact's id.
  std::vector<CrashReport> tried = {};
};

class Job {
 public:
  Job(const Task& task, const Artifact& job)
      : task_(task),
        job_(job),
        record_(parse_json(job)),
        options_(options_of(task)),
        finding_(text_at(member(record_, "finding"), "id")) {
    const Build build(task, task.input("build/1"));
    bases_.push_back({build, verify::Verifier(task, build)});
    std::map<std::string, std::string> harnesses;
    for (const Bug& bug : bugs_in(parse_json(task.input("triage/1")))) {
      for (const BugInput& input : bug.inputs) harnesses[input.artifact] = input.harness;
      if (bug.id != finding_ && bug.finding.contains("crash"))
        other_bugs_.push_back(crash_from_json(bug.finding.at("crash")));
    }
    for (const std::string& id : texts_at(record_, "inputs"))
      open_.push_back({harnesses[id], std::string(task.find(id).read()), id});
    const double seconds = number_at(record_, "seconds", number_at(options_, "bug_seconds"));
    deadline_ = std::chrono::steady_clock::now() + std::chrono::seconds(static_cast<int>(seconds));
  }

  void run() {
    if (integer_at(options_, "repair_edits") == 0)
      analysis_.summary.emplace_back("Repair without a model is turned off.");
    else if (number_at(record_, "seconds", 1) < 1)
      analysis_.summary.emplace_back("More severe bugs took all of `patch.repair_seconds`.");
    else
      for (int faults = 0;
           faults < kMostFaults && !open_.empty() && std::chrono::steady_clock::now() < deadline_;
           ++faults)
        repair_first();
    for (const Sample& input : open_) unsolved_.push_back(input.artifact);
    const json::object report = {
        {"finding", finding_},
        {"proposer", "search"},
        {"inputs", array_at(record_, "inputs")},
        {"solved", unsolved_.empty()},
        {"unsolved_inputs", json_array(unsolved_)},
        {"patches", patches_},
        {"analysis", json::object{{"summary", join(analysis_.summary, "\n\n")},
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
    const Build& build = bases_[0].build;
    if (input.harness.empty() && build.harnesses().size() == 1)
      input.harness = build.harnesses()[0].name;
    if (input.harness.empty())
      input.harness =
          harness_crashed_by(build, input.bytes, task_.find(input.artifact).label("harness"))
              .value_or("");
    return input.harness;
  }

  Assignment assignment() {
    Assignment work{.examples = {.harness = open_[0].harness},
                    .other_bugs = other_bugs_,
                    .deadline = deadline_,
                    .most_edits = static_cast<size_t>(integer_at(options_, "repair_edits")),
                    .most_climbs = static_cast<size_t>(integer_at(options_, "repair_climbs"))};
    Examples& examples = work.examples;
    for (Sample& input : open_) {
      if (work.members.size() >= kMostMembers || harness_of(input) != examples.harness) continue;
      work.members.push_back(input);
      examples.crashing.push_back(input.bytes);
    }
    const Build& build = bases_[0].build;
    read_folder(build.seeds(build.harness(examples.harness)), examples.seeds);
    for (const Artifact& shard : task_.inputs("corpus/1"))
      read_folder(shard.path() / examples.harness, examples.others);
    return work;
  }

  /// A later round brings inputs that get past the fixed fault to a hidden one. The earlier fix
  /// stays, and that one is repaired on top of it.
  std::optional<Fix> earlier_fix() {
    for (const Artifact& earlier : task_.inputs("patch-result/1")) {
      const json::value result = parse_json(earlier);
      const std::vector<std::string> silenced = texts_at(result, "silenced");
      const auto known = std::ranges::find_if(open_, [&](const Sample& input) {
        return std::ranges::count(silenced, input.artifact) > 0;
      });
      if (known == open_.end() || text_at(result, "proposer") != "search" ||
          !text_at(result, "after").empty())
        continue;
      const verify::Verdict verdict =
          bases_[0].verifier.judge({.diff = earlier.follow("diff")->read(), .bug = {*known}});
      if (verdict.passed() && std::ranges::count(verdict.credit.silenced, known->artifact) > 0)
        return Fix{"earlier", text_at(result, "rationale"), verdict};
    }
    return std::nullopt;
  }

  /// An input that a patch let through to another crash is repaired on top of that patch.
  Base& base_for(const Sample& input) {
    const auto found = hidden_by_.find(input.artifact);
    return bases_[found == hidden_by_.end() ? 0 : found->second];
  }

  std::optional<Fix> attempt(Base& base) {
    const CrashReport triaged = crash_from_json(member(member(record_, "finding"), "crash"));
    const Replay replay =
        harness_of(open_[0]).empty()
            ? Replay()
            : Replayer(base.build, open_[0].harness, replay_options(triaged)).run(open_[0].bytes);
    if (!replay.crashed()) {
      analysis_.summary.emplace_back("An input did not crash again.");
      return std::nullopt;
    }
    // Another input of a fault that has been tried would fare no better.
    if (std::ranges::any_of(
            base.tried, [&](const CrashReport& one) { return is_same_fault(one, replay.report); }))
      return std::nullopt;
    base.tried.push_back(replay.report);
    try {
      return repair(base.build, replay.report, assignment(), base.verifier, analysis_);
    } catch (const Error& error) {
      task_.warn(fmt::format("{} could not be repaired: {}", finding_, error.what()));
      analysis_.summary.push_back(
          fmt::format("The {} could not be studied: {}", describe(replay.report), error.what()));
      return std::nullopt;
    }
  }

  void repair_first() {
    Base& base = base_for(open_[0]);
    std::optional<Fix> fix = patches_.empty() ? earlier_fix() : std::nullopt;
    if (!fix) fix = attempt(base);
    const std::string first = open_[0].artifact;
    if (fix) propose(*fix, base);
    if (open_.empty() || open_[0].artifact != first || &base_for(open_[0]) != &base ||
        (fix && fix->kind == "earlier"))
      return;
    unsolved_.push_back(first);
    open_.erase(open_.begin());
  }

  void propose(const Fix& fix, const Base& base) {
    const verify::Credit& credit = fix.verdict.credit;
    std::vector<std::string> inputs;
    std::erase_if(open_, [&](const Sample& input) {
      const bool is_silenced = std::ranges::count(credit.silenced, input.artifact) > 0;
      if (is_silenced) inputs.push_back(input.artifact);
      return is_silenced;
    });
    Pairs references = {{"job", job_.id()}};
    if (!base.patch.empty()) references["after"] = base.patch;
    const std::string patch = task_.emit(
        "patch/1", fix.verdict.diff,
        {{"explanation", valid_utf8(head(fix.message, 4000))}, {"proposer", "search"}}, references);
    patches_.push_back(json::object{{"patch", patch},
                                    {"explanation", fix.message},
                                    {"kind", fix.kind},
                                    {"inputs", json_array(inputs)},
                                    {"siblings", fix.siblings}});
    analysis_.summary.push_back(fix.message);
    note_hidden(fix, base, patch);
  }

  void note_hidden(const Fix& fix, const Base& base, const std::string& patch) {
    const size_t next = bases_.size();
    for (const verify::SplitOff& part : fix.verdict.credit.split_off) {
      if (!part.moved) continue;
      for (const std::string& input : part.inputs) {
        if (part.finding.empty() || part.finding == finding_)
          hidden_by_[input] = next;
        else
          std::erase_if(open_, [&](const Sample& one) { return one.artifact == input; });
      }
    }
    if (std::ranges::none_of(hidden_by_, [&](const auto& one) { return one.second == next; }))
      return;
    const Build patched = verify::with_diff(base.build, fix.verdict.diff);
    bases_.push_back({patched, verify::Verifier::on_top(task_, patched), patch});
  }

  const Task& task_;
  Artifact job_;
  json::value record_;
  json::value options_;
  std::string finding_;
  std::chrono::steady_clock::time_point deadline_;
  std::deque<Base> bases_;
  std::map<std::string, size_t> hidden_by_;  ///< Indexes of bases, by input.
  std::vector<CrashReport> other_bugs_;

  /// Inputs that no patch has silenced yet, the smallest first.
  std::vector<Sample> open_;
  std::vector<std::string> unsolved_;
  json::array patches_;
  Analysis analysis_;
};

}  // namespace

Step propose_step() {
  std::vector<Input> consumes = {each("repair-job/1"), all("build/1"),
                                 earlier("patch-result/1").optional()};
  for (const Input& input : verify::Verifier::inputs()) consumes.push_back(input);
  return {.name = "propose",
          .description = "Works out what each bug breaks, and writes a patch that establishes it.",
          .consumes = consumes,
          .produces = {"patch/1", "repair-report/1"},
          .cores = 1,
          .prepare = declare_toolchain,
          .run = [](const Task& task) {
            for (const Artifact& job : task.inputs("repair-job/1")) Job(task, job).run();
          }};
}

}  // namespace crs::propose
