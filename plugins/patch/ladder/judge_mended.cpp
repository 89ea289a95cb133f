// An input that crashed has no old result to compare with. These are the signs, from the inputs
// around it, that its new one is wrong.
#include <algorithm>

#include "ladder/judgement.hpp"

namespace crs {
namespace {

constexpr size_t kExamined = 4;
constexpr std::string_view kBlanks("\0 \t\r\n", 5);

bool is_text(const std::string& input) {
  const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~'; };
  return !input.empty() && std::ranges::all_of(input, is_plain);
}

/// The patch acts as if a missing last byte were there: that byte alone makes the same result, and
/// a blank in its place is an error.
bool is_cut_short(Comparison& comparison, const std::string& input) {
  Inputs padded;
  for (const char blank : kBlanks) padded.push_back(input + blank);
  for (const Observation& run : comparison.watcher->observe(padded))
    if (comparison.station.is_accepted(run)) return false;

  Inputs longer;
  for (int byte = 0; byte < 256; ++byte) longer.push_back(input + static_cast<char>(byte));
  const uint64_t result = comparison.mended.at(input).result;
  return std::ranges::any_of(comparison.watcher->observe(longer), [&](const Observation& run) {
    return run.returned() && run.result == result;
  });
}

/// Text that the unpatched code accepts with any blank after it is valid without one.
bool lacks_only_a_blank(Station& station, const std::string& input) {
  const std::vector<const Observation*> runs =
      station.observe({input + ' ', input + '\n', input + '\t'});
  return std::ranges::all_of(runs, [&](const Observation* run) {
    return station.is_accepted(*run) && run->result == runs[0]->result;
  });
}

/// Samples of the target can crash it too. They are valid if all that run are.
std::optional<Objection> object_to_seeds(Comparison& comparison) {
  Station& station = comparison.station;
  for (const Observation* run : station.observe(station.seeds))
    if (run->returned() && station.is_rejected(*run)) return std::nullopt;
  for (const std::string& seed : station.seeds)
    if (const auto run = comparison.mended.find(seed);
        run != comparison.mended.end() && station.is_rejected(run->second))
      return Objection{"It rejects one of the target's own sample inputs, which crashed.", {seed}};
  return std::nullopt;
}

Inputs shortest(Inputs inputs, size_t count) {
  sort_by_size(inputs);
  inputs.resize(std::min(inputs.size(), count));
  return inputs;
}

}  // namespace

std::optional<Objection> object_to_mended(const Trial& trial, Comparison& comparison) {
  const CrashReport& fault = *trial.climb.fault;
  if (auto objection = object_to_seeds(comparison)) return objection;
  if (fault.site() && comparison.station.harness() == trial.harness &&
      comparison.never_runs(fault.site()->function))
    return Objection{
        "No input gets to the function that crashed any more, so it is turned off rather than "
        "fixed.",
        shortest(trial.own_inputs, 1)};
  Inputs accepted, rejected_text, past_an_error, by_unused_code;
  for (const auto& [input, run] : comparison.mended) {
    const bool is_accepted = comparison.station.is_accepted(run);
    if (is_accepted) accepted.push_back(input);
    if (!is_accepted && is_text(input)) rejected_text.push_back(input);
    if (is_accepted && fault.kind == "null-dereference" && comparison.takes_error_path(run))
      past_an_error.push_back(input);
    if (is_accepted && comparison.takes_unused_code(run)) by_unused_code.push_back(input);
  }
  // Code for another mode, such as one that cuts the output short, also stops an overflow.
  if (fault.access == "WRITE" && trial.edit.extends_a_test("||") &&
      by_unused_code.size() * 2 > accepted.size())
    return Objection{
        "It sends input that overflowed into code that nothing else runs, and accepts it. "
        "Nothing shows that the result is right.",
        shortest(by_unused_code, kExamined)};
  if (past_an_error.size() * 2 > accepted.size())
    return Objection{
        "It hides an error: input that crashed now takes the library's error path, yet "
        "is reported as accepted.",
        shortest(past_an_error, kExamined)};

  // The rest is about reading past the input's end.
  if (fault.access != "READ" || !fault.object || comparison.is_blind()) return std::nullopt;
  for (const std::string& input : shortest(accepted, kExamined))
    if (is_cut_short(comparison, input))
      return Objection{"It accepts input that is cut short, as if its last byte were there.",
                       {input}};
  for (const std::string& input : shortest(rejected_text, 8 * kExamined))
    if (lacks_only_a_blank(comparison.station, input))
      return Objection{
          "It rejects valid input that crashed: with a blank after it, it is accepted.", {input}};
  return std::nullopt;
}

}  // namespace crs
