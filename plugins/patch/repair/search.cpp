#include "repair/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/text.hpp>
#include <limits>
#include <set>
#include <span>
#include <utility>

#include "repair/cheapest.hpp"
#include "repair/probing.hpp"
#include "repair/screen.hpp"
#include "repair/siblings.hpp"
#include "repair/suspects.hpp"

namespace crs::repair {
namespace {

/// How far one program's worth of candidates reaches. Sites are counted from the likeliest.
struct Wave {
  size_t edited_sites;
  size_t probed_sites;
  size_t candidates;
  /// A dearer finalist waits for the next wave, which may well have a better one.
  double ceiling;
};

/// Most fixes are in the first. The last is repeated while there are edits left to try.
constexpr double kNoCeiling = std::numeric_limits<double>::infinity();
constexpr std::array<Wave, 4> kWaves = {{{24, 12, 120, 4.5},
                                         {120, 45, 700, 10},
                                         {300, 120, 1200, kNoCeiling},
                                         {600, 250, 1500, kNoCeiling}}};
constexpr size_t kMostRejected = 8;

struct Proposal {
  Fix fix;
  double cost = 0;
  bool is_verified = false;
};

class Search {
 public:
  Search(const Build& build, const Fault& fault, Verifier& verifier, Analysis& analysis)
      : task_(build.task()),
        build_(build),
        fault_(fault),
        verifier_(verifier),
        analysis_(analysis),
        edits_left_(integer_at(options_of(task_), "repair_edits")),
        climbs_left_(integer_at(options_of(task_), "repair_climbs")) {}

  Attempt run() {
    Attempt attempt{find_fix(), {fault_.members[0].artifact}};
    if (evidence_)
      for (const Sample& member : members()) attempt.inputs.insert(member.artifact);
    if (best_) attempt.inputs.insert(best_->fix.silenced.begin(), best_->fix.silenced.end());
    return attempt;
  }

 private:
  std::optional<Fix> find_fix() {
    if (!reproduce()) return give_up("It does not crash in the build that edits are tried in.");
    locate();
    if (suspects_.sites.empty()) return give_up("It ran no library code that can be edited.");
    for (size_t i = 0; edits_left_ > 0 && climbs_left_ > 0 && !best_; ++i) {
      if (fault_.is_moot()) return std::nullopt;
      const Wave& wave = kWaves[std::min(i, kWaves.size() - 1)];
      widen(wave);
      const Candidates candidates = take_cheapest(wave.candidates);
      if (!candidates.empty()) try_candidates(candidates, wave.ceiling);
      if (candidates.empty() && i + 1 >= kWaves.size()) break;
    }
    if (best_) return best_->fix;
    return give_up(
        fmt::format("Of {} edits, {} compiled and {} stopped the crash; none of those passed.",
                    analysis_.candidates, analysis_.compiled, analysis_.stopped_the_crash));
  }

  std::nullopt_t give_up(const std::string& why) {
    analysis_.summary.push_back(fmt::format("No fix for the {}. {}", describe(fault_.crash), why));
    return std::nullopt;
  }

  /// Some code links, or crashes, only when it is optimised.
  bool reproduce() {
    for (const bool optimised : {false, true}) {
      try {
        base_ = prepare_lab(build_, fault_.harness, optimised);
      } catch (const BuildError&) {
        if (optimised) throw;
        continue;
      }
      lab_.emplace(*base_, fault_.harness, kSlowestInput);
      first_ = lab_->run({{0, {&fault_.inputs.members[0]}}}, Recording::calls)[0][0];
      if (first_.state == (fault_.crash.kind == "memory-leak" ? Run::leaked : Run::crashed))
        return true;
    }
    return false;
  }

  void locate() {
    const auto start = std::chrono::steady_clock::now();
    evidence_.emplace(fault_.inputs, first_, fault_.crash.kind, *lab_);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    // Some tens of times what an input takes: many edits make a loop endless.
    hang_seconds_ = std::clamp(took.count() / 30, 0.1, kSlowestInput);
    files_ = read_suspect_files(build_, first_, fault_.crash);
    for (const auto& file : files_) ingredients_.add(*file);
    suspects_ = find_suspects(*base_, fault_.harness, files_, first_, fault_.crash, *evidence_);
    std::set<std::pair<const Function*, int>> listed;
    for (const Site& site : suspects_.sites)
      if (listed.size() < 8 && listed.emplace(site.function, site.line()).second)
        analysis_.suspects.push_back(site_json(site, site.reason));
    task_.debug(fmt::format("{} sites, {} variants, {} neighbours, {} clean inputs",
                            suspects_.sites.size(), evidence_->variants.size(),
                            evidence_->neighbours.size(), suspects_.clean.size()));
  }

  /// Each wave looks further from the crash, and infers again when the ladder has taught it more.
  void widen(const Wave& wave) {
    const auto sites = [&](size_t from, size_t to) {
      const std::span<const Site> all(suspects_.sites);
      return all.first(std::min(to, all.size())).subspan(std::min({from, to, all.size()}));
    };
    for (const Site& site : sites(std::exchange(edited_, wave.edited_sites), wave.edited_sites)) {
      add_corrections(site, ingredients_, pool_);
      add_statement_edits(site, ingredients_, pool_);
    }
    const auto probed = sites(std::exchange(probed_, wave.probed_sites), wave.probed_sites);
    if (probed.empty()) return;
    for (Candidate& check : infer_checks(*base_, fault_.harness, probed, ingredients_, *evidence_,
                                         fault_.crash, suspects_.clean))
      pool_.push_back(std::move(check));
  }

  Candidates take_cheapest(size_t count) {
    keep_cheapest(pool_, pool_.size(), [](const Candidate& one) { return one.cost + one.doubt; });
    Candidates chosen, rest;
    for (Candidate& candidate : pool_) {
      if (chosen.size() == count || std::ssize(chosen) == edits_left_)
        rest.push_back(std::move(candidate));
      else if (tried_.insert(candidate.key()).second)
        chosen.push_back(std::move(candidate));
    }
    pool_ = std::move(rest);
    edits_left_ -= std::ssize(chosen);
    return chosen;
  }

  void try_candidates(const Candidates& candidates, double ceiling) {
    constexpr int kClimbsInAWave = 3;
    Screen screen(*base_, fault_.harness, candidates, *evidence_, suspects_.clean, hang_seconds_);
    analysis_.candidates += candidates.size();
    analysis_.compiled += screen.compiled();
    analysis_.stopped_the_crash += screen.stopped_the_crash();
    task_.progress("edits", screen.compiled());
    if (edits_left_ == 0) ceiling = kNoCeiling;
    for (int climbs = 0; climbs < kClimbsInAWave && climbs_left_ > 0 && !fault_.is_moot();
         ++climbs) {
      // A fix that turns malformed input away stands, unless one nearly as good does not.
      const auto finalist = screen.take_best(best_ ? best_->cost + 1 : ceiling);
      if (!finalist || climb(*finalist)) break;
    }
    for (const Finalist& finalist : screen.refused())
      reject(*finalist.candidate, finalist.objection);
    for (const Candidate* candidate : screen.remaining()) {
      if (ceiling == kNoCeiling) break;
      tried_.erase(candidate->key());
      pool_.push_back(*candidate);
    }
  }

  Fix fix_of(const Candidate& candidate) const {
    const SourceFile& file = candidate.site().file();
    const std::string text = apply(candidate);
    return {make_diff(file.path, file.text, text),
            candidate.kind,
            fmt::format("In {} ({}:{}): {}", candidate.site().function->name, file.path,
                        candidate.site().line(), candidate.explanation),
            {}};
  }

  void reject(const Candidate& candidate, const std::string& reason) {
    if (analysis_.rejected.size() >= kMostRejected) return;
    const Fix fix = fix_of(candidate);
    analysis_.rejected.push_back(
        json::object{{"diff", fix.diff}, {"explanation", fix.explanation}, {"reason", reason}});
  }

  /// The first member, and those that crash at its line from its caller.
  std::vector<Sample> members() const {
    std::vector<Sample> alike;
    for (const size_t index : evidence_->alike_members) alike.push_back(fault_.members[index]);
    return alike;
  }

  /// True when there is no need to look further.
  bool climb(const Finalist& finalist) {
    const Candidate& candidate = *finalist.candidate;
    --climbs_left_;
    Fix fix = fix_of(candidate);
    const Verdict result = verifier_.judge({.diff = fix.diff, .bug = members()});
    task_.log(fmt::format("{} {}", fix.explanation,
                          result.passed() ? "It passed. " + result.feedback()
                                          : "Refused: " + result.failure()->summary));
    if (!result.passed()) {
      reject(candidate,
             fmt::format("{}: {}", name_of(result.failure()->name), result.failure()->summary));
      learn(result);
      return false;
    }
    const bool is_sure = result.is_verified() && result.changed_inputs == 0;
    if (best_ && !is_sure && (best_->is_verified || !result.is_verified())) return false;
    fix.explanation += fmt::format(" This stops the {}.", describe(fault_.crash));
    for (const auto& file : files_)
      for (const json::value& sibling : siblings_of(candidate, *file))
        fix.siblings.push_back(sibling);
    fix.silenced = result.credit.silenced;
    fix.is_minimal = result.credit.is_minimal && result.is_verified();
    best_ = {std::move(fix), finalist.cost, result.is_verified()};
    return is_sure;
  }

  void learn(const Verdict& refusal) {
    const auto& example = refusal.counterexample;
    if (!example || example->input.harness != fault_.harness) return;
    evidence_->learn({example->input.bytes}, example->was_rejected, *lab_);
    probed_ = 0;
  }

  const Task& task_;
  const Build& build_;
  const Fault& fault_;
  Verifier& verifier_;
  Analysis& analysis_;
  int64_t edits_left_;
  int64_t climbs_left_;

  std::optional<Build> base_;
  std::optional<Lab> lab_;
  Run first_;
  double hang_seconds_ = 0;
  std::optional<Evidence> evidence_;
  SourceFiles files_;
  Ingredients ingredients_;
  Suspects suspects_;

  Candidates pool_;
  std::set<std::string> tried_;
  size_t probed_ = 0;
  size_t edited_ = 0;
  std::optional<Proposal> best_;
};

}  // namespace

Attempt search_for_fix(const Build& build, const Fault& fault, Verifier& verifier,
                       Analysis& analysis) {
  return Search(build, fault, verifier, analysis).run();
}

}  // namespace crs::repair
