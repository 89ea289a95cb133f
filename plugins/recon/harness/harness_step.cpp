#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <crs/toolkit/parallel.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>

#include "harness/checks.hpp"
#include "harness/generated.hpp"
#include "harness/missed.hpp"
#include "harness/proposals.hpp"
#include "harness/samples.hpp"
#include "harness/trial.hpp"
#include "survey/source/rank.hpp"
#include "survey/source/steps.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostFailures = 6;
constexpr size_t kMostOwnTrials = 4;
/// This many harnesses are written however long they take. Others, and extensions, need time left.
constexpr size_t kFirstHarnesses = 3;
constexpr size_t kMostSamples = 200;
/// A harness must add this much code, and this share of what the best one is worth.
constexpr double kLeastNewWeight = 10;
constexpr double kLeastShare = 0.001;
/// Enough for an entry point whose code is mostly its own.
constexpr double kLeastWeightOfItsOwn = 5;
constexpr double kLeastWeightOfConsumers = 20;
/// Less than this is a setter or a printer, which no stranger calls.
constexpr double kLeastExposureOfItsOwn = 0.05;
/// Edges that its trial reaches, to the weight of what it can call.
constexpr double kLeastShareRun = 0.01;
/// For each check of the best harness, and of the others.
constexpr double kFirstCheckSeconds = 5;
constexpr double kCheckSeconds = 2;

/// How much more than other code each function in focus counts.
std::map<const SourceFunction*, double> emphasis_of(const json::value& focus,
                                                    const SourceIndex& index) {
  std::map<const SourceFunction*, double> emphasis;
  for (const json::value& area : array_at(focus, "areas")) {
    const double weight =
        number_at(area, "weight") * (text_at(area, "origin") == "diff" ? 1000 : 5);
    for (const json::value& item : array_at(area, "functions"))
      if (const auto* function =
              index.function_at(text_at(item, "file"), static_cast<int>(integer_at(item, "line"))))
        emphasis[function] = std::max(emphasis[function], weight);
  }
  return emphasis;
}

class Generator {
 public:
  explicit Generator(const Task& task)
      : task_(task),
        sources_(task),
        build_(*sources_.build()),
        index_(task.input("source-index/1")),
        focus_(task.optional_input("focus/1") ? parse_json(task.input("focus/1")) : nullptr),
        emphasis_(emphasis_of(focus_, index_)),
        proposer_(task, sources_, index_),
        proposals_(proposer_.propose_all(focus_)) {
    for (const Harness& own : build_.harnesses()) names_.insert(own.name);
  }

  void run(size_t most) {
    cover_with_own_harnesses();
    // What the project's own harnesses miss comes first. If the index lacks them, that is unknown.
    const auto is_new = [&](const Proposal& proposal) { return value_of(proposal, covered_) > 0; };
    if (!build_.harnesses().empty() &&
        (covered_.empty() || std::ranges::none_of(proposals_, is_new))) {
      if (task_.option("generate") != "always") return;
      covered_.clear();
    }
    while (made_.kept.size() < most && made_.failed.size() < kMostFailures &&
           (made_.kept.size() < kFirstHarnesses || has_time())) {
      std::vector<Attempt> attempts =
          next_attempts(std::min<size_t>(most - made_.kept.size(), task_.cores()));
      if (attempts.empty()) break;
      parallel_for(attempts.size(), task_.cores(), [&](size_t i) { attempt(attempts[i]); });
      for (Attempt& done : attempts) {
        if (done.result.problem.empty()) {
          if (has_time()) extend(done);
          cover(done.proposal->reach, done.missed);
          made_.written.insert(made_.written.end(), done.result.written.begin(),
                               done.result.written.end());
        }
        (done.result.problem.empty() ? made_.kept : made_.failed).push_back(std::move(done));
      }
      task_.progress("harnesses", made_.kept.size());
    }
    for (const Attempt& one : made_.kept)
      build_ = build_.with_harness(one.draft.file(), one.result.source);
    recheck();
    emit_harnesses(task_, build_, proposals_, made_);
  }

 private:
  bool has_time() const {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
    return spent.count() < number_at(options_of(task_), "generate_seconds");
  }

  void cover(const FunctionSet& reach, const FunctionSet& missed) {
    covered_.insert(reach.begin(), reach.end());
    for (const SourceFunction* function : reach)
      if (!missed.contains(function)) ran_.insert(function);
  }

  void cover_with_own_harnesses() {
    FunctionSet reach;
    for (const EntryPoint& entry : index_.entry_points())
      if (is_own_harness(entry))
        for (const SourceFunction* function : index_.reachable_from(index_.function(entry)))
          reach.insert(function);
    const std::vector<Harness>& own = build_.harnesses();
    const auto is_behind_own = [&](const Proposal& one) {
      return reach.contains(one.entry) && !one.drafts.empty();
    };
    Places reached;
    if (own.size() <= kMostOwnTrials && std::ranges::any_of(proposals_, is_behind_own))
      for (const Harness& harness : own) reached.merge(try_own_harness(build_, harness.name));
    cover(reach, reached.empty() ? FunctionSet() : missed_in(reach, reached, index_));
  }

  /// Writes the harness again with calls for what never ran, and keeps that if it reaches more.
  void extend(Attempt& one) {
    Hindsight hindsight{one.missed};
    for (const auto& [name, reason] : one.result.left_out) hindsight.refused.insert(name);
    const std::optional<Proposal> again = proposer_.propose(*one.proposal->entry, hindsight);
    if (!again) return;
    for (Draft draft : again->drafts) {
      draft.name = one.draft.name;
      const auto is_new = [&](const Use& use) {
        return std::ranges::count(one.draft.uses, use.name, &Use::name) == 0;
      };
      if (!has_same_core(draft, one.draft) || std::ranges::none_of(draft.uses, is_new)) continue;
      std::vector<std::string> samples;
      for (const std::string& seed : one.result.seeds)
        if (seed.size() > draft.choice_bytes) samples.push_back(seed.substr(draft.choice_bytes));
      TrialResult result = try_draft(build_, draft, samples, dictionary_for(*again));
      if (!result.problem.empty() || result.edges <= one.result.edges) return;
      result.left_out.insert(result.left_out.end(), one.result.left_out.begin(),
                             one.result.left_out.end());
      one.missed = missed_in(one.proposal->reach, result.reached, index_);
      cover(again->reach, missed_in(again->reach, result.reached, index_));
      one.draft = std::move(draft);
      one.result = std::move(result);
      return;
    }
  }

  bool is_own_harness(const EntryPoint& entry) const {
    if (entry.input == "harness") return !build_.harnesses().empty();
    return entry.input == "arguments" &&
           std::ranges::any_of(build_.harnesses(), [&](const Harness& own) {
             return build_.target_path(own.source) == index_.function(entry).file;
           });
  }

  /// A copy with a further check joins the search only if that check has something to show.
  void recheck() {
    const json::value api = parse_json(task_.input("source-api/1"));
    for (const Attempt& one : made_.kept)
      for (CheckedHarness& copy :
           checked_copies(build_, one.draft.name, one.proposal->reach, index_, api))
        if (contains(task_.option("checks"), copy.check))
          made_.rechecks.push_back({&one, std::move(copy)});
    parallel_for(made_.rechecks.size(), task_.cores(), [&](size_t i) {
      auto& [plain, copy, failing] = made_.rechecks[i];
      try {
        failing = try_check(build_, plain->draft.name, copy, plain->result.seeds,
                            dictionary_for(*plain->proposal),
                            plain == made_.kept.data() ? kFirstCheckSeconds : kCheckSeconds);
      } catch (const BuildError& error) {
        task_.log(copy.name + " does not build: " + error.what());
      }
    });
    std::erase_if(made_.rechecks, [](const Recheck& one) { return one.failing.empty(); });
  }

  /// A thin wrapper around code that is already covered does not, unless the diff changes it.
  bool adds_enough(const Proposal& proposal, const FunctionSet& covered) const {
    const double added = weight_beyond(proposal.core_reach, covered);
    const double whole = weight_beyond(proposal.core_reach);
    if (covered.empty() || added >= std::max(kLeastNewWeight, whole / 4) ||
        added >= std::max(kLeastWeightOfItsOwn, whole / 2))
      return true;
    // Its parser is covered, but not the functions that work on the result.
    if (weight_beyond(proposal.reach, covered) - added >= kLeastWeightOfConsumers) return true;
    return has_diff() && std::ranges::any_of(proposal.core_reach, [&](const auto* function) {
             return emphasis_.contains(function) && !covered.contains(function);
           });
  }

  bool has_diff() const {
    const json::array& areas = array_at(focus_, "areas");
    return !areas.empty() && text_at(areas[0], "origin") == "diff";
  }

  double value_of(const Proposal& proposal, const FunctionSet& planned) const {
    // An entry point that another harness should have led to, and did not, gets one of its own.
    // So does one whose code a harness that ended early was to cover.
    const double unseen =
        weight_beyond(proposal.core_reach, ran_) - weight_beyond(proposal.core_reach, covered_);
    const bool was_missed =
        !ran_.contains(proposal.entry) &&
        (covered_.contains(proposal.entry) || unseen > 0.9 * weight_beyond(proposal.core_reach));
    const FunctionSet& covered =
        was_missed && proposal.exposure >= kLeastExposureOfItsOwn ? ran_ : planned;
    if (proposal.drafts.empty() || tried_.contains(&proposal) || !adds_enough(proposal, covered))
      return 0;
    double value = 0;
    for (const SourceFunction* function : proposal.reach) {
      const auto found = emphasis_.find(function);
      if (!covered.contains(function))
        value += weight_of(*function) * (1 + (found == emphasis_.end() ? 0 : found->second));
    }
    return value * proposal.exposure;
  }

  /// Greedily, by the code that each adds if those before it pass.
  std::vector<Attempt> next_attempts(size_t most) {
    std::vector<Attempt> attempts;
    FunctionSet covered = covered_;
    while (attempts.size() < most && !proposals_.empty()) {
      const auto value = [&](const Proposal& proposal) { return value_of(proposal, covered); };
      // A program reaches much, by the index, but the library's own entry points run faster.
      // When those fail, they may be parts of a program that do not work without it.
      const bool wants_program = made_.failed.size() >= kMostFailures / 3;
      const auto rank = [&](const Proposal& one) {
        const double worth = value(one);
        return std::pair(
            made_.kept.empty() && attempts.empty() && one.are_rivals == wants_program && worth > 0,
            worth);
      };
      const Proposal& best = *std::ranges::max_element(proposals_, {}, rank);
      if (value(best) <= kLeastShare * (made_.kept.empty() && attempts.empty() ? 0 : best_value_))
        break;
      best_value_ = std::max(best_value_, value(best));
      tried_.insert(&best);

      covered.insert(best.reach.begin(), best.reach.end());
      Attempt next{&best, best.drafts.front()};
      for (int number = 2; !names_.insert(next.draft.name).second; ++number)
        next.draft.name = fmt::format("{}{}", best.drafts.front().name, number);
      attempts.push_back(std::move(next));
    }
    return attempts;
  }

  std::vector<std::string> samples_for(const Proposal& proposal) const {
    std::vector<std::string> samples = sample_files(sources_, proposal.drafts.front().name);
    for (const Draft& encoder : proposal.encoders) {
      const std::vector<std::string> encoded = encoded_by(build_, encoder, samples);
      samples.insert(samples.begin(), encoded.begin(), encoded.end());
    }
    for (const auto* more : {&made_.written, &proposal.samples})
      samples.insert(samples.end(), more->begin(), more->end());
    keep_first(samples, kMostSamples);
    return samples;
  }

  void attempt(Attempt& one) const {
    const std::string name = one.draft.name;
    const std::vector<std::string> samples = samples_for(*one.proposal);
    bool has_passed = false;
    for (Draft draft : one.proposal->drafts) {
      task_.throw_if_stopped();
      draft.name = name;
      TrialResult result = try_draft(build_, draft, samples, dictionary_for(*one.proposal));
      const bool ends_early =
          result.edges < kLeastShareRun * weight_beyond(one.proposal->core_reach);
      if (one.proposal->are_rivals && result.problem.empty() && ends_early)
        result.problem = "it ends early, and may need options";
      const bool passes = result.problem.empty();
      if (!passes) task_.log(name + " is not kept: " + result.problem);
      if (!has_passed || (passes && result.edges > one.result.edges))
        one = {one.proposal, draft, result, missed_in(one.proposal->reach, result.reached, index_)};
      has_passed |= passes;
      const bool has_rival = one.proposal->are_rivals || (ends_early && draft.guesses_zero);
      if ((passes && !has_rival) || result.problem.starts_with("it does not build")) return;
    }
  }

  const Task& task_;
  const Sources sources_;
  Build build_;  ///< In the end, with the harnesses that are kept.
  const SourceIndex index_;
  const json::value focus_;
  const std::map<const SourceFunction*, double> emphasis_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Proposer proposer_;
  const std::vector<Proposal> proposals_;
  std::set<const Proposal*> tried_;
  std::set<std::string> names_;
  FunctionSet covered_;  ///< What the harnesses so far can call, by the index.
  FunctionSet ran_;      ///< The part of it that their trials did not miss.
  double best_value_ = 0;
  Generated made_;
};

void generate(const Task& task) {
  const Build build(task, task.input("compilation/1"));
  const bool is_enough = build.system() == "prebuilt" || task.option("generate") == "missing";
  if (!build.harnesses().empty() && is_enough) return;
  Generator(task).run(integer_at(options_of(task), "max_generated"));
}

}  // namespace

Step harnesses_step() {
  return {.name = "harnesses",
          .description =
              "Writes harnesses for the top entry points, and keeps those that pass a trial.",
          .consumes = {all("compilation/1"), all("source-index/1"), all("source-api/1"),
                       all("focus/1").optional()},
          .produces = {"harness/1", "harness-file/1", "seed/1"},
          .flags = CRS_STEP_ATOMIC,
          .max_cores = 4,
          .memory_mb = 4096,
          .prepare =
              [](const Task& task) {
                if (task.option("generate") == "never") throw Skipped{"recon.generate is never"};
                const json::value run = parse_json(task.describe("run"));
                if (task.option("generate") == "missing" &&
                    integer_at(member(run, "artifacts"), "harness/1") > 0)
                  throw Skipped{"a harness was given"};
                declare_toolchain(task);
              },
          .run = generate};
}

}  // namespace crs::recon
