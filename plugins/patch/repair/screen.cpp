#include "repair/screen.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "repair/cheapest.hpp"
#include "repair/probing.hpp"

namespace crs::repair {
namespace {

constexpr size_t kBatch = 6;
constexpr size_t kMostJudged = 48;

double expected_cost(const Finalist& finalist) {
  return finalist.candidate->cost + finalist.candidate->doubt + (finalist.moves_the_crash ? 3 : 0);
}

double share(size_t part, size_t whole) {
  return whole ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

}  // namespace

Screen::Screen(const Build& build, const std::string& harness, const Candidates& candidates,
               const Evidence& evidence, std::vector<const std::string*> clean, double seconds)
    : task_(build.task()), evidence_(evidence), clean_(std::move(clean)) {
  Weave weave;
  for (const Candidate& candidate : candidates) {
    waiting_.push_back({&candidate, static_cast<int>(waiting_.size()) + 1});
    weave_in(candidate, waiting_.back().edit, weave);
  }
  lab_.emplace(weave.compile(build), harness, seconds);
  std::erase_if(waiting_,
                [&](const Finalist& finalist) { return weave.is_dropped(finalist.edit); });
  compiled_ = waiting_.size();
  if (!waiting_.empty()) drop_those_that_crash();
  stopped_ = waiting_.size();
}

void Screen::drop_those_that_crash() {
  std::vector<const std::string*> required;
  for (const Example& example : evidence_.required) required.push_back(example.bytes);
  std::vector<Trial> trials;
  for (const Finalist& finalist : waiting_)
    trials.push_back({finalist.edit, required, Trial::at_crash});
  const auto runs = lab_->run(trials);
  std::vector<Finalist> survivors;
  for (size_t i = 0; i < waiting_.size(); ++i) {
    waiting_[i].moves_the_crash = evidence_.is_other_fault(runs[i].back());
    if (!evidence_.fails(runs[i].back()) || waiting_[i].moves_the_crash)
      survivors.push_back(waiting_[i]);
  }
  waiting_ = std::move(survivors);
  keep_cheapest(waiting_, waiting_.size(), expected_cost);
}

std::optional<Finalist> Screen::take_best(double ceiling) {
  const size_t evidence_size = evidence_.required.size() + evidence_.valid.size();
  if (evidence_size != evidence_size_) {
    waiting_.insert(waiting_.end(), judged_.begin(), judged_.end());
    judged_.clear();
    keep_cheapest(waiting_, waiting_.size(), expected_cost);
    if (evidence_size_ > 0 && !waiting_.empty()) drop_those_that_crash();
    evidence_size_ = evidence_size;
    inputs_ = evidence_.valid;
    inputs_.insert(inputs_.end(), clean_.begin(), clean_.end());
    before_ = inputs_.empty() ? std::vector<Run>() : lab_->run({{0, inputs_}})[0];
    const auto leaks = std::count_if(before_.begin(), before_.end(),
                                     [](auto& run) { return run.state == Run::leaked; });
    leaks_anyway_ = share(leaks, before_.size()) > 0.3;
  }
  // What inference expects of a candidate is close to what running it shows.
  for (size_t count = 0; !waiting_.empty() && count < kMostJudged; count += kBatch) {
    const double to_beat = judged_.empty() ? ceiling : std::min(ceiling, judged_[0].cost);
    if (to_beat + 1 < expected_cost(waiting_[0])) break;
    judge_more();
  }
  if (judged_.empty() || judged_[0].cost > ceiling) return std::nullopt;
  const Finalist best = judged_[0];
  judged_.erase(judged_.begin());
  return best;
}

std::vector<const Candidate*> Screen::remaining() const {
  std::vector<const Candidate*> all;
  for (const std::vector<Finalist>* group : {&judged_, &waiting_})
    for (const Finalist& finalist : *group) all.push_back(finalist.candidate);
  return all;
}

void Screen::judge_more() {
  const auto end = waiting_.begin() + std::min<std::ptrdiff_t>(kBatch, std::ssize(waiting_));
  std::vector<Finalist> batch(waiting_.begin(), end);
  waiting_.erase(waiting_.begin(), end);
  std::vector<Trial> trials;
  for (const Finalist& finalist : batch) {
    trials.push_back({finalist.edit, evidence_.crashing(), Trial::at_hang});
    trials.push_back({finalist.edit, inputs_, Trial::at_hang});
  }
  const auto runs = lab_->run(trials);
  for (size_t i = 0; i < batch.size(); ++i) {
    Finalist& finalist = batch[i];
    finalist.cost = finalist.candidate->cost + 0.3 * finalist.candidate->doubt;
    judge_crashes(finalist, runs[2 * i]);
    if (finalist.objection.empty()) judge_clean_runs(finalist, runs[2 * i + 1]);
    task_.debug(fmt::format("cost {:.1f} (before running {:.1f}, doubt {:.1f}), line {}: {} {}",
                            finalist.cost, finalist.candidate->cost, finalist.candidate->doubt,
                            finalist.candidate->site().line(), finalist.candidate->explanation,
                            finalist.objection));
    (finalist.objection.empty() ? judged_ : refused_).push_back(finalist);
  }
  keep_cheapest(judged_, judged_.size());
}

void Screen::judge_crashes(Finalist& finalist, const std::vector<Run>& runs) const {
  const size_t required = evidence_.required.size();
  const size_t own = required + evidence_.variants.size();
  size_t left = 0, moved = 0, controlled = 0, controlled_left = 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    const Run& run = runs[i];
    if (run.state == Run::timed_out) finalist.objection = "it makes a crashing input hang";
    if (i >= own) {
      const bool is_controlled =
          controls(finalist.candidate->site(), evidence_.neighbours[i - own]);
      controlled += is_controlled;
      controlled_left +=
          is_controlled && !run.ended() && run.stack == evidence_.neighbours[i - own].stack;
    } else if (run.state == Run::leaked && !leaks_anyway_) {
      finalist.objection = "it leaks memory where it used to crash";
    } else if (evidence_.is_other_fault(run)) {
      ++moved;
    } else if (evidence_.fails(run)) {
      ++left;
      if (i < required) finalist.objection = "an input of the bug still crashes";
    }
  }
  if (left > 0) finalist.cost += 2.5 + 6 * share(left, own);
  finalist.cost += 3 * share(moved, own) + 3 * share(controlled_left, controlled);
  // One cause for crashes at several lines is likelier than a fault at each.
  if (controlled > controlled_left) finalist.cost -= 1.5;
}

void Screen::judge_clean_runs(Finalist& finalist, const std::vector<Run>& runs) const {
  size_t other_paths = 0;
  size_t changed_results = 0;
  for (size_t i = 0; i < runs.size() && i < before_.size(); ++i) {
    const Run &now = runs[i], &then = before_[i];
    if (!then.ended()) continue;
    // The ladder may excuse a stricter test that sends rejected input on to another bug.
    const bool is_excusable =
        finalist.candidate->kind == "condition" && evidence_.rejected.contains(inputs_[i]);
    const bool is_valid = i < evidence_.valid.size() && !is_excusable;

    if (!now.ended() && (is_valid || !evidence_.is_other_fault(now)))
      finalist.objection = "it makes a clean input crash or hang";
    else if (now.state == Run::leaked && then.state != Run::leaked)
      finalist.objection = "it makes a clean input leak";
    else if (now.result != then.result && is_valid)
      finalist.objection = "it changes the result of a valid input";
    changed_results += now.result != then.result;
    other_paths += now.path == then.path ? 0 : is_valid ? 8 : 1;
  }
  // A new check may turn away the odd input that passed by luck, but not a whole class of them.
  if (finalist.objection.empty() && finalist.candidate->kind == "check" && changed_results > 2 &&
      share(changed_results, runs.size()) > 0.05)
    finalist.objection = "it changes the result of many clean inputs";
  if (changed_results > 0)
    finalist.cost += 1.2 + 0.5 * std::log2(static_cast<double>(changed_results));
  finalist.cost += 0.25 * std::log2(1.0 + static_cast<double>(other_paths));
}

}  // namespace crs::repair
