#include "propose/repair/repairer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/repair/message.hpp"
#include "propose/repair/screen.hpp"
#include "propose/repair/siblings.hpp"
#include "propose/repair/sighting.hpp"
#include "propose/trace/tracer.hpp"

namespace crs::propose {
namespace {

/// A candidate that costs more is a guess.
constexpr int kHighestCost = 13;
/// The cost at which it pays to read more of the program.
constexpr int kCostOfReadingMore = 5;
constexpr size_t kFewestEdits = 3;
constexpr size_t kMostStudies = 7;
constexpr size_t kMostEditsInPatch = 4;
constexpr size_t kMostRejected = 6;

/// Edits so far, and what to do with them next.
struct Draft {
  enum Next {
    screen,
    climb,
    extend,    ///< Study `input` in the patched code, and add an edit for it.
    restudy,   ///< Start again from the unpatched code, knowing `input` too.
    read_more  ///< Start again with the units that set what the faulting code reads.
  };
  Next next = screen;
  std::string kind = {};
  Changes changes = {};
  std::vector<Reason> reasons = {};
  std::string input = {};
};

class Repairer {
 public:
  Repairer(const Build& build, CrashReport crash, const Assignment& assignment,
           verify::Verifier& verifier, Analysis& analysis)
      : build_(build),
        task_(build.task()),
        crash_(std::move(crash)),
        assignment_(assignment),
        examples_(assignment.examples),
        verifier_(verifier),
        analysis_(analysis),
        screen_(build, examples_, crash_) {}

  std::optional<Fix> run() {
    start(Reach::stacks, 0);
    queue_.emplace(kCostOfReadingMore, Draft{Draft::read_more});
    while (!queue_.empty() && queue_.begin()->first <= highest_cost_ && !is_spent()) {
      const auto [cost, draft] = *queue_.begin();
      queue_.erase(queue_.begin());
      task_.throw_if_stopped();
      work_on(draft, cost);
    }
    if (best_) best_->siblings = unproven_;
    if (!best_) analysis_.summary.push_back(why_not());
    return best_;
  }

 private:
  bool is_late() const { return std::chrono::steady_clock::now() > assignment_.deadline; }
  /// A study takes most of the time, so its best candidates are tried even if it took all.
  bool is_spent() const {
    const bool has_tried = climbs_ > 0 || screens_ >= kFewestEdits;
    return (is_late() && has_tried) || screens_ >= assignment_.most_edits ||
           climbs_ >= assignment_.most_climbs;
  }

  std::string why_not() const {
    std::string text = fmt::format("No patch was found for the {}.", describe(crash_));
    for (const std::string& cause : causes_) text += " " + cause;
    if (causes_.empty()) text += " What it breaks could not be stated in the program's variables.";
    if (!where_.empty()) text += fmt::format(" A fix belongs in or before {}.", where_);
    return text + (is_late() ? " Its share of `patch.repair_seconds` ran out."
                   : screens_ == 0
                       ? " No edit that is known to establish that fits there."
                       : fmt::format(" Of {} edits that were tried, none passed.", screens_));
  }

  void work_on(const Draft& draft, int cost) {
    if (draft.next == Draft::screen) return screen(draft, cost);
    if (draft.next == Draft::climb) return climb(draft, cost);
    if (studies_ >= kMostStudies || is_late()) return;
    if (draft.next == Draft::extend) return extend(draft, cost);
    if (draft.next == Draft::restudy)
      examples_.crashing.insert(examples_.crashing.begin() + 1, draft.input);
    start(draft.next == Draft::read_more ? Reach::writers : Reach::stacks,
          draft.next == Draft::restudy ? cost : 0);
  }

  void start(Reach reach, int cost) {
    const std::unique_ptr<Fault> fault = study(build_, crash_, examples_, reach);
    if (!fault) return;
    screen_.learn(fault->evidence);
    const Proposals proposals = enqueue(*fault, {}, cost);
    if (studies_ > 1) return;
    unproven_ = lookalikes_of(*fault);
    for (const Violation& violation : proposals.violations) {
      analysis_.suspects.push_back(site_json(*violation.place, violation.cause));
      if (causes_.size() < 2) causes_.push_back(violation.cause);
    }
    if (!proposals.violations.empty()) where_ = place_of(*proposals.violations[0].place);
  }

  /// Each candidate for a fault, on top of `base`.
  Proposals enqueue(const Fault& fault, const Draft& base, int cost,
                    const std::string& only_kind = {}) {
    ++studies_;
    Proposals proposals = proposals_for(fault);
    task_.debug(fmt::format("{}: {} sites, {} runs, {} candidates", describe(fault.crash),
                            fault.evidence.sites.size(), fault.evidence.runs.size(),
                            proposals.candidates.size()));
    for (const Candidate& candidate : proposals.candidates) {
      std::optional<Changes> changes = applied(candidate.edit);
      if (!changes || changes->empty() || (!only_kind.empty() && candidate.kind != only_kind))
        continue;
      Draft draft{Draft::screen, base.kind.empty() ? candidate.kind : base.kind, *changes,
                  base.reasons};
      draft.changes.insert(base.changes.begin(), base.changes.end());
      draft.reasons.push_back({candidate.place->function->name, candidate.explanation});
      const std::string diff = diff_of(draft);
      if (diff.empty() || !seen_.insert(diff).second) continue;
      ++analysis_.candidates;
      // An edit that completes another has that one's cost already.
      const int own = base.reasons.empty() ? candidate.cost : std::max(0, candidate.cost - 2);
      task_.debug(fmt::format("candidate at cost {}:\n{}", cost + own, diff));
      queue_.emplace(cost + own, std::move(draft));
    }
    return proposals;
  }

  std::unique_ptr<Fault> study_patched(const Draft& draft, const std::string& input) const {
    const Build patched = build_with(build_, draft.changes);
    const Replay replay = Replayer(patched, examples_.harness, replay_options(crash_)).run(input);
    Examples examples = examples_;
    examples.crashing = {input};
    return replay.crashed() ? study(patched, replay.report, examples, Reach::stacks) : nullptr;
  }

  void extend(const Draft& draft, int cost) {
    if (draft.reasons.size() >= kMostEditsInPatch) return;
    if (const std::unique_ptr<Fault> fault = study_patched(draft, draft.input))
      enqueue(*fault, draft, cost);
  }

  void then(Draft::Next next, Draft draft, int cost, const std::string& input = {}) {
    draft.next = next;
    draft.input = input;
    queue_.emplace(cost, std::move(draft));
  }

  void screen(const Draft& draft, int cost) {
    ++screens_;
    const Screened screened = screen_.run(draft.changes);
    analysis_.compiled += screened.outcome > Screened::does_not_build;
    analysis_.stopped_the_crash += screened.outcome > Screened::still_crashes;
    if (screened.outcome != Screened::passes) reject(draft, screened.reason);
    switch (screened.outcome) {
      case Screened::misses_some:
        return then(Draft::extend, draft, cost + 4, screened.input);
      case Screened::leaks:
        then(Draft::extend, draft, cost + 2, screened.input);
        // A caller may lose a block on any error, with or without the patch.
        return then(Draft::climb, draft, std::min(cost + 4, std::max(cost, kHighestCost)));
      case Screened::crashes_later: {
        // Behind it is either more of the same mistake, or a bug of its own.
        const bool is_apart = is_other_bug(screen_.unpatched(screened.crash, draft.changes));
        if (!is_apart) then(Draft::extend, draft, cost + 2, screened.input);
        return then(Draft::climb, draft, cost + (is_apart ? 0 : 4));
      }
      case Screened::passes:
        if (!add_sibling(draft, cost, *screened.build)) climb(draft, cost);
        return;
      default:
        return;
    }
  }

  bool is_other_bug(const CrashReport& crash) const {
    return std::ranges::any_of(assignment_.other_bugs, [&](const CrashReport& other) {
      return is_same_fault(other, crash);
    });
  }

  /// The same mistake in like code, where an input shows it. Returns whether there is one.
  bool add_sibling(const Draft& draft, int cost, const Build& patched) {
    if (crash_.is_exhaustion() || draft.reasons.size() >= kMostEditsInPatch || !crash_.site() ||
        unproven_.empty())
      return false;
    for (const Neighbour& neighbour : screen_.neighbours(patched)) {
      const CrashReport crash = screen_.unpatched(neighbour.crash, draft.changes);
      const auto site = std::ranges::find_if(unproven_, [&](const json::value& one) {
        return crash.site() && text_at(one, "file") == crash.site()->file &&
               integer_at(one, "line") == crash.site()->line;
      });
      if (site == unproven_.end() || is_other_bug(crash) || studies_ >= kMostStudies) continue;
      unproven_.erase(site);
      const std::unique_ptr<Fault> fault = study_patched(draft, neighbour.input);
      if (!fault) continue;
      enqueue(*fault, draft, cost - 1, draft.kind);
      then(Draft::climb, draft, cost + 2);
      return true;
    }
    return false;
  }

  void climb(const Draft& draft, int cost) {
    ++climbs_;
    const std::string diff = diff_of(draft);
    const verify::Verdict verdict = verifier_.judge({.diff = diff, .bug = assignment_.members});
    if (verdict.passed() && (!best_ || verdict.is_verified())) {
      best_ = Fix{draft.kind, commit_message(draft.reasons, crash_), verdict};
      // A doubt is a reason to try the next best, but not to hunt for what the verifier cannot see.
      highest_cost_ = verdict.is_verified() ? INT_MIN : std::min(highest_cost_, cost + 2);
    }
    if (verdict.is_verified()) return;
    reject(draft, verdict.passed() ? join(verdict.doubts, " ") : verdict.failure()->summary);
    const std::optional<verify::Counterexample>& example = verdict.counterexample;
    if (!example || !example->crashes || example->input.harness != examples_.harness) return;
    const std::string& input = example->input.bytes;
    if (const Replay before = screen_.replay(input);
        before.crashed() && is_same_fault(crash_, before.report)) {
      screen_.add_faulty(input);
      then(Draft::restudy, {}, cost, input);
    }
    then(Draft::extend, draft, cost + 2, input);
  }

  void reject(const Draft& draft, const std::string& reason) {
    task_.debug(fmt::format("not taken: {}\n{}", reason, diff_of(draft)));
    if (analysis_.rejected.size() < kMostRejected)
      analysis_.rejected.push_back({{"diff", diff_of(draft)},
                                    {"explanation", commit_message(draft.reasons, crash_)},
                                    {"reason", reason}});
  }

  std::string diff_of(const Draft& draft) const {
    std::string diff;
    for (const auto& [path, text] : draft.changes)
      diff += make_diff(path, build_.read(path).value_or(""), text);
    return diff;
  }

  const Build& build_;
  const Task& task_;
  const CrashReport crash_;
  const Assignment& assignment_;
  Examples examples_;
  verify::Verifier& verifier_;
  Analysis& analysis_;
  Screen screen_;

  std::multimap<int, Draft> queue_;  ///< By cost, and then in the order of arrival.
  std::set<std::string> seen_;
  int highest_cost_ = kHighestCost;
  size_t studies_ = 0, screens_ = 0, climbs_ = 0;
  std::optional<Fix> best_;
  json::array unproven_;
  std::vector<std::string> causes_;
  std::string where_;
};

}  // namespace

std::optional<Fix> repair(const Build& build, const CrashReport& crash,
                          const Assignment& assignment, verify::Verifier& verifier,
                          Analysis& analysis) {
  const Sighting clearest = clearest_sighting({build, crash}, assignment.examples);
  return Repairer(clearest.build, clearest.crash, assignment, verifier, analysis).run();
}

}  // namespace crs::propose
