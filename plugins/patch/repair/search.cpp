#include "repair/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/text.hpp>
#include <set>

#include "repair/cheapest.hpp"
#include "repair/probing.hpp"
#include "repair/screen.hpp"
#include "repair/siblings.hpp"
#include "repair/suspects.hpp"

namespace crs::repair {
namespace {

/// Candidates in the first program. Most fixes are among them; later programs hold twice as many.
constexpr size_t kFirstWave = 500;
constexpr size_t kProbedSites = 40;
constexpr size_t kEditedSites = 120;
constexpr size_t kMostRejected = 8;

struct Proposal {
  Fix fix;
  double cost = 0;
};

class Search {
 public:
  Search(const Build& build, const Fault& fault, Ladder& ladder, Analysis& analysis)
      : task_(build.task()),
        build_(build),
        fault_(fault),
        ladder_(ladder),
        analysis_(analysis),
        edits_left_(integer_at(options_of(task_), "repair_edits")),
        climbs_left_(integer_at(options_of(task_), "repair_climbs")) {}

  std::optional<Fix> run() {
    if (!reproduce()) return give_up("It does not crash in the build that edits are tried in.");
    locate();
    if (suspects_.sites.empty()) return give_up("It ran no library code that can be edited.");
    for (size_t wave = 0; edits_left_ > 0 && climbs_left_ > 0 && !best_; ++wave) {
      const Candidates candidates = next_wave(wave);
      if (candidates.empty()) break;
      try_wave(candidates);
    }
    if (best_) return std::move(best_->fix);
    return give_up(
        fmt::format("Of {} edits, {} compiled and {} stopped the crash; none of those passed.",
                    analysis_.candidates, analysis_.compiled, analysis_.stopped_the_crash));
  }

 private:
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
    hang_seconds_ = std::clamp(took.count() / 40, 0.1, kSlowestInput);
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
  void widen(size_t wave) {
    const std::span<const Site> sites(suspects_.sites);
    const auto range = [&](size_t from, size_t to) {
      from = std::min(from, sites.size());
      return sites.subspan(from, std::min(to, sites.size()) - from);
    };
    for (const Site& site : range(wave * kEditedSites, (wave + 1) * kEditedSites)) {
      add_corrections(site, ingredients_, pool_);
      add_statement_edits(site, ingredients_, pool_);
    }
    const size_t from = has_learnt_ ? 0 : probed_;
    const size_t to = std::max(probed_, from + (wave == 0 || has_learnt_ ? 1 : 2) * kProbedSites);
    has_learnt_ = false;
    probed_ = to;
    if (range(from, to).empty()) return;
    for (Candidate& check :
         infer_checks(*base_, fault_.harness, range(from, std::min(to, from + kMostProbedSites)),
                      ingredients_, *evidence_, suspects_.clean))
      pool_.push_back(std::move(check));
  }

  Candidates next_wave(size_t wave) {
    widen(wave);
    keep_cheapest(pool_, pool_.size(), [](const Candidate& one) { return one.cost + one.doubt; });
    const size_t size = std::min<size_t>(edits_left_, wave == 0 ? kFirstWave : 2 * kFirstWave);
    Candidates chosen, rest;
    for (Candidate& candidate : pool_) {
      if (chosen.size() == size)
        rest.push_back(std::move(candidate));
      else if (tried_.insert(candidate.key()).second)
        chosen.push_back(std::move(candidate));
    }
    pool_ = std::move(rest);
    edits_left_ -= std::ssize(chosen);
    return chosen;
  }

  void try_wave(const Candidates& candidates) {
    Screen screen(*base_, fault_.harness, candidates, *evidence_, suspects_.clean, hang_seconds_);
    analysis_.candidates += candidates.size();
    analysis_.compiled += screen.compiled();
    analysis_.stopped_the_crash += screen.stopped_the_crash();
    task_.progress("edits", screen.compiled());
    for (int climbs = 0; climbs < 3 && climbs_left_ > 0; ++climbs) {
      const std::optional<Finalist> finalist = screen.take_best();
      // A fix that turns malformed input away stands unless one nearly as good does not.
      if (!finalist || (best_ && finalist->cost > best_->cost + 1)) break;
      if (climb(*finalist)) break;
    }
    for (const Finalist& finalist : screen.refused())
      reject(*finalist.candidate, finalist.objection);
  }

  Fix fix_of(const Candidate& candidate) const {
    const SourceFile& file = candidate.site().file();
    const std::string text = apply(candidate);
    return {make_diff(file.path, file.text, text),
            {{file.path, text}},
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
    const Climb result = ladder_.climb(fix.diff, members());
    task_.log(
        fmt::format("{} {}", fix.explanation,
                    result.passed() ? "It passed." : "Refused: " + result.failure()->summary));
    if (!result.passed()) {
      reject(candidate, fmt::format("{}: {}", result.failure()->name, result.failure()->summary));
      learn(result);
      return false;
    }
    if (best_ && !result.changed.empty()) return false;
    fix.explanation += fmt::format(" This stops the {}.", describe(fault_.crash));
    for (const auto& file : files_)
      for (const json::value& sibling : siblings_of(candidate, *file))
        fix.siblings.push_back(sibling);
    best_ = {std::move(fix), finalist.cost};
    return result.changed.empty();
  }

  void learn(const Climb& refusal) {
    constexpr size_t kMostLessons = 6;
    std::vector<std::string> inputs;
    for (const std::vector<Sample>* samples : {&refusal.bypasses, &refusal.changed})
      for (const Sample& sample : *samples)
        if (sample.harness == fault_.harness && inputs.size() < kMostLessons)
          inputs.push_back(sample.bytes);
    if (inputs.empty()) return;
    evidence_->learn(inputs, *lab_);
    has_learnt_ = true;
  }

  const Task& task_;
  const Build& build_;
  const Fault& fault_;
  Ladder& ladder_;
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
  bool has_learnt_ = false;
  std::optional<Proposal> best_;
};

}  // namespace

std::optional<Fix> search_for_fix(const Build& build, const Fault& fault, Ladder& ladder,
                                  Analysis& analysis) {
  return Search(build, fault, ladder, analysis).run();
}

}  // namespace crs::repair
