#include "repair/probing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace crs::repair {
namespace {

int piece_number(size_t site, size_t term) { return static_cast<int>(site * kMostTerms + term); }

void weave_probe(const Site& site, size_t number, const std::vector<Term>& terms, Weave& weave) {
  std::vector<Piece> pieces;
  for (size_t i = 0; i < terms.size(); ++i)
    if (terms[i].type.of != ValueType::array)
      pieces.push_back(
          {piece_number(number, i),
           fmt::format("if (crs_term({})) crs_value({}({})); ", i,
                       terms[i].role == Term::test ? "!!" : "(long long)", terms[i].text)});
  Wrap wrap = site.wrap(std::move(pieces));
  wrap.open += fmt::format("if (crs_probe({})) {{ ", number);
  wrap.middle.insert(0, "} ");
  if (site.condition) {
    wrap.middle += fmt::format("crs_outcome({}, !!(", number);
    wrap.close.insert(0, "))");
  }
  weave.add(std::move(wrap));
}

void mark_bounds(std::vector<Term>& terms, size_t site, const Run& run, const CrashReport& crash) {
  if (!crash.object || !crash.freed.empty() || !run.snapshots.contains(site)) return;
  const std::vector<int64_t>& values = run.snapshots.at(site).back().values;
  const uint64_t size = crash.object->size;
  const uint64_t end = run.address - crash.object->offset + size;
  for (size_t i = 0; i < std::min(terms.size(), values.size()); ++i) {
    const auto value = static_cast<uint64_t>(values[i]);
    // Small numbers are equal by chance, and the pointer that overran is no limit.
    const bool is_size =
        size > 3 && (value == size || (crash.size > 1 && value * crash.size == size));
    terms[i].is_bound = terms[i].type.of == ValueType::pointer
                            ? value == end && !(terms[i].is_focus && terms[i].is_assignable)
                            : terms[i].role != Term::test && is_size;
  }
}

/// What all runs showed of one site.
class Observer {
 public:
  Observer(const Site& site, size_t number, size_t terms)
      : site_(site), number_(number), terms_(terms) {}

  /// With an outcome, only the visits at which the site's condition came to that, or crashed.
  std::vector<Witness> witnesses(const Evidence& evidence, std::vector<std::vector<Run>>& runs,
                                 std::optional<bool> outcome) {
    std::vector<Witness> all;
    auto crash = runs[0].begin();
    const auto add_crashes = [&](const std::vector<Example>& examples, Witness::Role role) {
      for (const Example& example : examples) {
        Run& run = *crash++;
        if (role != Witness::neighbour || controls(site_, example))
          all.push_back(witness(run, role, outcome));
      }
    };
    add_crashes(evidence.required, Witness::required);
    add_crashes(evidence.variants, Witness::variant);
    add_crashes(evidence.neighbours, Witness::neighbour);
    for (Run& run : runs[1]) all.push_back(witness(run, Witness::valid, outcome));
    for (Run& run : runs[2])
      if (run.ended()) all.push_back(witness(run, Witness::clean, outcome));
    return all;
  }

  bool crashed_in_condition(const Run& run) const {
    const auto found = run.snapshots.find(number_);
    return found != run.snapshots.end() && found->second.back().outcome == Snapshot::unknown;
  }

 private:
  Witness witness(Run& run, Witness::Role role, std::optional<bool> outcome) const {
    Witness result{role, {}};
    const auto found = run.snapshots.find(number_);
    if (found == run.snapshots.end()) return result;
    for (Snapshot& visit : found->second) {
      visit.values.resize(terms_);
      if (!outcome || visit.outcome == Snapshot::unknown ||
          (visit.outcome == Snapshot::is_true) == *outcome)
        result.visits.push_back(visit.values.data());
    }
    return result;
  }

  const Site& site_;
  size_t number_;
  size_t terms_;
};

}  // namespace

bool controls(const Site& site, const Example& example) {
  if (!site.condition) return false;
  const int first = site.file().line_of(site.next->span.begin);
  const int last = site.file().line_of(site.next->span.end - 1);
  // Not so far up the stack that a loop around a whole parser controls every crash in it.
  const auto end = example.stack.begin() + std::min<std::ptrdiff_t>(2, std::ssize(example.stack));
  return site.next->kind == Kind::branch &&
         std::any_of(example.stack.begin(), end, [&](const Place& place) {
           return place.file == site.file().path && first <= place.line && place.line <= last;
         });
}

Candidates infer_checks(const Build& build, const std::string& harness, std::span<const Site> sites,
                        const Ingredients& ingredients, const Evidence& evidence,
                        const CrashReport& crash, const std::vector<const std::string*>& clean) {
  std::vector<std::vector<Term>> terms;
  Weave weave;
  for (const Site& site : sites) {
    terms.push_back(ingredients.terms(site));
    weave_probe(site, terms.size() - 1, terms.back(), weave);
  }
  Lab lab(weave.compile(build), harness, kSlowestInput);
  auto runs = lab.run({{0, evidence.crashing()}, {0, evidence.valid}, {0, clean}});

  const auto null_test = [&](const std::string& pointer) { return ingredients.null_test(pointer); };
  Candidates candidates;
  for (size_t number = 0; number < sites.size(); ++number) {
    const Site& site = sites[number];
    std::vector<Term>& own = terms[number];
    for (size_t i = 0; i < own.size(); ++i)
      if (weave.is_dropped(piece_number(number, i)) || lab.is_unsafe(number, i))
        own[i].text.clear();
    mark_bounds(own, number, runs[0][0], crash);
    Observer observer(site, number, own.size());
    const auto infer = [&](std::optional<bool> outcome) {
      return infer_conditions(own, observer.witnesses(evidence, runs, outcome), null_test);
    };
    if (!site.condition) {
      add_checks(site, infer(std::nullopt), candidates);
      continue;
    }
    const bool goes_first =
        site.condition->has_effects || observer.crashed_in_condition(runs[0][0]);
    for (const bool outcome : {true, false})
      add_stricter_conditions(site, infer(outcome), outcome, goes_first, candidates);
  }
  return candidates;
}

}  // namespace crs::repair
