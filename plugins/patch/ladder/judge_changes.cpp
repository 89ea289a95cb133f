// Tells a check that is too strict from one that turns away malformed input which passed by luck.
#include <fmt/format.h>

#include <algorithm>

#include "ladder/judgement.hpp"

namespace crs {
namespace {

constexpr size_t kTwinsSought = 6;
constexpr size_t kCorrections = 2000;
constexpr size_t kCorrectionsAtOnce = 250;

/// A fix that closes a short cut sends input the long way, where another known bug may fail to
/// reject it.
bool passes_by_other_bug(Trial& trial, Comparison& comparison, const Inputs& inputs) {
  if (!trial.edit.extends_a_test("&&") || comparison.station.harness() != trial.harness)
    return false;
  const std::set<uint32_t> edges = trial.edges_of_other_bugs();
  return std::ranges::all_of(
      inputs, [&](const std::string& input) { return comparison.is_sent_to(input, edges); });
}

/// Whether a small correction of the input gives, with the patch, the result that it used to give.
bool has_twin(Comparison& comparison, const Edit& edit, const std::string& input) {
  const uint64_t wanted = comparison.station.observe({input})[0]->result;
  const Inputs all = corrections(input, edit.new_characters(), kCorrections);
  for (size_t done = 0; done < all.size(); done += kCorrectionsAtOnce) {
    const auto first = all.begin() + static_cast<long>(done);
    const auto count = static_cast<long>(std::min(kCorrectionsAtOnce, all.size() - done));
    for (const Observation& run : comparison.watcher->observe({first, first + count}))
      if (run.returned() && run.result == wanted) return true;
  }
  return false;
}

/// Malformed input is a misspelling of valid input, so rejecting it loses no result. A limit that
/// is too low loses every result above it.
std::optional<Objection> object_to_rejections(Comparison& comparison, const Edit& edit,
                                              const Inputs& lost) {
  const std::string claim = "It rejects input that was accepted and did no harm, ";
  if (edit.has_new_number())
    return Objection{claim + "by a limit of its own rather than one of the project's.", lost};
  if (comparison.is_blind())
    return Objection{claim + "and the harness sees too little to show that it was malformed.",
                     lost};
  // A misspelling runs the code that the right spelling runs.
  Inputs unserved = lost;
  std::erase_if(unserved, [&](const std::string& one) { return !comparison.needs_lost_code(one); });
  if (unserved.size() * 2 > lost.size())
    return Objection{claim + "and no accepted input runs the code for such input any more.",
                     unserved};
  const size_t sought = std::min(lost.size(), kTwinsSought);
  Inputs without_twin;
  for (size_t index = 0; index < sought; ++index) {
    if (!has_twin(comparison, edit, lost[index])) without_twin.push_back(lost[index]);
    if (without_twin.size() * 3 > sought)
      return Objection{claim + "and no small correction of that input gives its result any more.",
                       without_twin};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Objection> object_to_changes(Trial& trial, Comparison& comparison, Inputs& excused) {
  const auto confirmed = [&](Change change) {
    return comparison.confirmed(change, comparison.changes[change]);
  };
  const std::set<std::string> seeds(comparison.station.seeds.begin(),
                                    comparison.station.seeds.end());
  Inputs valid = comparison.changes[Change::rejected];
  std::erase_if(valid, [&](const std::string& input) { return !seeds.contains(input); });
  if (valid = comparison.confirmed(Change::rejected, valid); !valid.empty())
    return Objection{"It rejects one of the target's own sample inputs.", valid};

  if (Inputs inputs = confirmed(Change::other_result); !inputs.empty())
    return Objection{"It changes the result of input that is accepted with and without it.",
                     inputs};
  if (Inputs inputs = confirmed(Change::accepted);
      !inputs.empty() && !passes_by_other_bug(trial, comparison, inputs))
    return Objection{"It accepts input that the library rejected.", inputs};
  if (comparison.is_blind())
    if (Inputs inputs = confirmed(Change::skips_code); !inputs.empty())
      return Objection{"Input that did no harm now skips code outside the patch.", inputs};

  const Inputs lost = confirmed(Change::rejected);
  if (lost.empty()) return std::nullopt;
  if (auto objection = object_to_rejections(comparison, trial.edit, lost)) return objection;
  excused = lost;
  return std::nullopt;
}

}  // namespace crs
