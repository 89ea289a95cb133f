#include "notes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/addresses.hpp>
#include <crs/toolkit/build.hpp>
#include <crs/toolkit/text.hpp>

#include "crashes/fuzzer_files.hpp"
#include "record.hpp"

namespace crs::triage {
namespace {

using Notes = std::vector<std::string>;

constexpr size_t max_named_files = 5;
/// One or two clean inputs are no sign of anything.
constexpr size_t min_inputs = 3;

Notes unreadable_files(const Claims& claims) {
  Notes notes;
  size_t count = 0;
  for (const Claim& claim : claims)
    if (claim.is_whole_file && ++count <= max_named_files)
      notes.push_back(fmt::format("Cannot read {}: {}.",
                                  claim.source.substr(0, claim.source.rfind('#')), claim.problem));
  if (count > max_named_files)
    notes.push_back(fmt::format("Nor {} more files; see TRIAGE.md.", count - max_named_files));
  if (count > 0) notes.push_back(fmt::format("Findings can be in {}.", known_formats));
  return notes;
}

void note_clean_inputs(const std::vector<Submission>& submissions, const Build& build,
                       Notes& notes) {
  size_t given = 0, clean = 0;
  for (const Submission& one : submissions) {
    const std::string source = one.input.label("source");
    if (source.empty() || !one.verdict || is_bookkeeping(source) || is_from_corpus(source))
      continue;
    ++given;
    clean += text_at(parse_json(*one.verdict), "outcome") == "clean";
  }
  if (given < min_inputs || 2 * clean <= given) return;
  Notes names;
  for (const Harness& harness : build.harnesses()) names.push_back(harness.name);
  notes.push_back(fmt::format(
      "{} of the {} given inputs do not crash {}. Unless they are fixed, the harness or the build "
      "is probably not the one that they were found with. Give that one with --input program=FILE "
      "or --input harness=FILE.",
      clean, given, head(join(names, ", "), 200)));
}

void note_lack_of_source(const Draft& draft, Notes& notes) {
  notes.emplace_back(
      "The program was not built from source. So faults were not placed on an unoptimised build, "
      "one cause may be listed more than once, and no patch can be made.");
  const auto any = [&](const auto& is_so) { return std::ranges::any_of(draft.cases, is_so); };
  if (any([](const Case& one) { return !one.stack.empty() && is_placed_by_address(one.stack[0]); }))
    notes.emplace_back("It has no debug information, so places are addresses. Build it with -g.");
  if (any([](const Case& one) {
        return one.is_reproduced && text_at(one.record->at("crash"), "tool").empty() &&
               one.fault.family != Family::assertion;
      }))
    notes.emplace_back(
        "No sanitizer reported some crashes, which may therefore lie far from their faults. Build "
        "it with -fsanitize=address.");
}

}  // namespace

void add_notes(const Draft& draft, const Claims& claims, const std::vector<Submission>& submissions,
               json::object& triage) {
  Notes notes = unreadable_files(claims);
  bool is_incomplete = !notes.empty();
  if (const auto artifact = draft.task.optional_input("build/1")) {
    const Build build(draft.task, *artifact);
    note_clean_inputs(submissions, build, notes);
    if (build.system() == "prebuilt") note_lack_of_source(draft, notes);
  } else if (!submissions.empty() && !draft.task.should_stop()) {
    is_incomplete = true;
    notes.emplace_back(
        "No input was replayed, as there is nothing to run it with. Give a harness with --input "
        "harness=FILE, or the program with --input program=FILE.");
  }
  const auto logged = std::ranges::count_if(
      draft.cases, [](const Case& one) { return one.record->contains("from_log"); });
  if (logged > 0)
    notes.push_back(fmt::format(
        "{} of the findings {} known from logs alone, and not reproduced. Give the crashing inputs "
        "with --input pov=PATH.",
        logged, logged == 1 ? "is" : "are"));
  if (!notes.empty()) triage["notes"] = json_array(notes);
  if (is_incomplete) triage["incomplete"] = true;
}

}  // namespace crs::triage
