// What a patch that passed has fixed. It comes last, since the re-attack may find again a second
// bug whose known inputs the patch only happened to turn away.
#include <fmt/format.h>

#include <algorithm>

#include "verify/rules/decision.hpp"
#include "verify/rules/rules.hpp"

namespace crs::verify {
namespace {

constexpr int kMinimalLines = 8;

/// Every way in which the patched code was seen to crash.
std::vector<const CrashReport*> surviving_crashes(const Observations& seen) {
  std::vector<const CrashReport*> crashes;
  const auto add = [&](const CrashReport& crash) {
    if (std::ranges::none_of(crashes,
                             [&](const CrashReport* one) { return same_fault(*one, crash); }))
      crashes.push_back(&crash);
  };
  for (const KnownInput& input : seen.known)
    if (input.after.crashed()) add(input.after.report);
  for (const Study& study : seen.studies) {
    std::set<Id> ids;
    for (const Pair& pair : study.pairs)
      if (pair.after.crashed() && !pair.is_dismissed) ids.insert(pair.after.crash);
    for (const Id id : ids)
      if (!study.dismissed_crashes.contains(id))
        crashes.push_back(&study.catalog.crashes[id].report);
  }
  if (seen.fuzzing)
    for (const FuzzerCrash& found : seen.fuzzing->crashes) add(found.after);
  return crashes;
}

std::map<std::string_view, const Pair*> known_pairs(const Observations& seen) {
  std::map<std::string_view, const Pair*> pairs;
  if (!seen.studies.empty())
    for (const Pair& pair : seen.studies[0].pairs)
      if (pair.origin != Pair::Origin::made) pairs[pair.input] = &pair;
  return pairs;
}

/// Crashes have one cause when one small change stops them all by one way out of it.
bool is_minimal(const Observations& seen, const std::vector<const KnownInput*>& silenced) {
  if (std::ranges::all_of(silenced, [&](const KnownInput* input) {
        return kinship(seen, input->before) == Kinship::same;
      }))
    return true;
  if (seen.studies.empty() || seen.change.places != 1 || seen.change.library_lines > kMinimalLines)
    return false;
  const StudyView view(seen, 0);
  const Decisions decisions(view);
  const auto pairs = known_pairs(seen);
  std::map<uint32_t, size_t> takers;
  size_t deciding = 0;
  for (const KnownInput* input : silenced) {
    const auto pair = pairs.find(input->sample.bytes);
    if (pair == pairs.end()) continue;
    const Decision decision = decisions.of(pair->second->after);
    deciding += !decision.branches.empty();
    for (const uint32_t branch : decision.branches) ++takers[branch];
  }
  return deciding == 0 ||
         std::ranges::any_of(takers, [&](const auto& one) { return one.second == deciding; });
}

void add_answers(const Observations& seen, const std::vector<const KnownInput*>& silenced,
                 Credit& credit) {
  if (seen.studies.empty()) return;
  const StudyView view(seen, 0);
  const auto pairs = known_pairs(seen);
  size_t accepted = 0, confirmed = 0;
  for (const KnownInput* input : silenced) {
    const auto found = pairs.find(input->sample.bytes);
    if (found == pairs.end() || input->sample.artifact.empty()) continue;
    const Pair& pair = *found->second;
    if (!view.is_steady(pair.after, pair.after_other)) continue;
    credit.answers[input->sample.artifact] =
        pair.after.is_rejected ? "rejected" : fmt::format("accepted:{:016x}", pair.after.result);
    accepted += !pair.after.is_rejected;
    confirmed += pair.before.crashed() && is_confirmed_by_old_result(view, pair);
  }
  credit.gives_old_result = accepted > 0 && confirmed == accepted;
}

void split_off(const Observations& seen, const KnownInput& input, Credit& credit) {
  const CrashReport& crash = input.after.report;
  const bool moved = !is_alike(input.before, crash);
  auto part = std::ranges::find_if(credit.split_off, [&](const SplitOff& one) {
    return one.moved == moved && same_fault(one.crash, crash);
  });
  if (part == credit.split_off.end()) {
    const auto other = std::ranges::find_if(seen.known, [&](const KnownInput& one) {
      return std::ranges::count(credit.findings, one.finding) == 0 && same_fault(one.before, crash);
    });
    part = credit.split_off.insert(
        part, {{}, crash, other == seen.known.end() ? "" : other->finding, moved});
  }
  part->inputs.push_back(input.sample.artifact);
}

}  // namespace

Credit credit_for(const Observations& seen, size_t main_input) {
  Credit credit;
  const auto add_finding = [&](const std::string& finding) {
    if (!finding.empty() && std::ranges::count(credit.findings, finding) == 0)
      credit.findings.push_back(finding);
  };
  add_finding(seen.known[main_input].finding);

  std::vector<const KnownInput*> clean, silenced;
  for (const KnownInput& input : seen.known)
    if (input.after.clean()) clean.push_back(&input);
  std::ranges::sort(clean, {},
                    [](const KnownInput* one) { return std::pair(one->sample.bytes.size(), one); });
  const std::vector<const CrashReport*> surviving = surviving_crashes(seen);
  for (const KnownInput* input : clean) {
    const bool is_fixed = kinship(seen, input->before) == Kinship::same ||
                          std::ranges::none_of(surviving, [&](const CrashReport* crash) {
                            return kinship(input->before, *crash, seen.change) == Kinship::same;
                          });
    if (!input->sample.artifact.empty())
      (is_fixed ? credit.silenced : credit.masked).push_back(input->sample.artifact);
    if (is_fixed) silenced.push_back(input);
    if (is_fixed) add_finding(input->finding);
  }
  credit.is_minimal = is_minimal(seen, silenced);
  add_answers(seen, silenced, credit);

  for (const KnownInput& input : seen.known)
    if (input.after.crashed() && !input.sample.artifact.empty() &&
        std::ranges::count(credit.findings, input.finding) > 0)
      split_off(seen, input, credit);
  // Inputs that show a fault without the patch come first: they make the better example of it.
  std::ranges::sort(credit.split_off, {}, [](const SplitOff& part) {
    return std::pair(part.moved, part.inputs.front());
  });
  return credit;
}

}  // namespace crs::verify
