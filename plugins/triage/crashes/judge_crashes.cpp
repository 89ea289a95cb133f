// From verdicts to records and cases.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <set>

#include "crashes/confirm.hpp"
#include "crashes/fuzzer_files.hpp"
#include "crashes/leaks.hpp"
#include "crashes/screening.hpp"
#include "draft.hpp"
#include "record.hpp"

namespace crs::triage {
namespace {

constexpr size_t max_links = 5;

void describe_crash(json::object& record, const CrashReport& report) {
  const Frame* place = place_of(report);
  CrashReport shown = report;
  if (place) shown.stack = {*place};
  record["title"] = describe(shown);
  record["category"] = report.kind;
  set_place(record, place ? place->file : "", place ? place->line : 0);
}

void describe_non_crash(json::object& record, const json::value& verdict) {
  const bool is_clean = text_at(verdict, "outcome") == "clean";
  if (text_of(record, "title").empty())
    record["title"] = is_clean ? "Input that does not crash" : "Input that was not replayed";
  if (!is_clean) {
    record["rationale"] =
        "Not checked: " + text_at(verdict, "reason", "there was no build, or the run was stopped") +
        ".";
    return;
  }
  const std::string source = text_of(record, "source");
  const bool is_noise = is_bookkeeping(source) || is_from_corpus(source);
  refute(record, is_noise ? "not_actionable" : "implausible_trigger",
         is_noise ? "It is a fuzzer's own file, or a part of its corpus, rather than a crash."
                  : "It ran cleanly in every try. It may need another harness, sanitizer or "
                    "version of the source.");
}

/// Refutes a crash that is no bug of the library's.
bool is_set_aside(json::object& record, const CrashReport& report, bool exhaustion_counts) {
  if (report.is_exhaustion() && !exhaustion_counts) {
    refute(
        record, "not_actionable",
        "It only uses up time or memory, which triage.exhaustion=false does not count as a bug.");
    return true;
  }
  if (!is_harness_fault(report)) return false;
  refute(record, "not_actionable",
         "The fault is in the harness: no library code is in any of its stacks. Mend the harness.");
  record["harness_fault"] = true;
  return true;
}

std::vector<Crash> collect_crashes(Draft& draft, const std::vector<Submission>& submissions) {
  const bool exhaustion_counts = draft.task.option("exhaustion") == "true";
  std::vector<Crash> crashes;
  for (const Submission& submission : submissions) {
    json::object& record = draft.records[submission.record];
    record["input"] = submission.input.id();
    const json::value verdict = submission.verdict ? parse_json(*submission.verdict) : nullptr;
    if (text_at(verdict, "outcome") != "crashed") {
      describe_non_crash(record, verdict);
      continue;
    }
    CrashReport report = crash_from_json(member(verdict, "crash"));
    report.text = text_at(verdict, "output");
    record["harness"] = text_at(verdict, "harness");
    describe_crash(record, report);
    if (!is_set_aside(record, report, exhaustion_counts))
      crashes.push_back({submission.record, submission.input, text_at(verdict, "harness"), report,
                         report, flag_at(verdict, "cut_short")});
  }
  return crashes;
}

void set_aside_unreleased(Draft& draft, const Build& build, std::vector<Crash>& crashes) {
  for (const Crash& crash : take_unreleased(build, crashes)) {
    json::object& record = draft.records[crash.record];
    refute(record, "not_actionable",
           "The library was not seen to lose the block. The harness is not the project's own, "
           "and may lack the call that releases it.");
    record["harness_fault"] = true;
  }
}

std::string object_sentence(const CrashReport& report) {
  const MemoryObject& object = *report.object;
  std::string text = fmt::format("The access is at offset {} of ", object.offset);
  text += object.region == "heap" ? fmt::format("a heap block of {} bytes", object.size)
                                  : fmt::format("the {} variable {}, of {} bytes", object.region,
                                                object.name, object.size);
  const Stack allocated = folded(report.allocated), freed = folded(report.freed);
  if (object.region == "heap") {
    text += allocated.empty()
                ? ", which is the input itself"
                : fmt::format(", allocated at {}:{}", allocated[0].file, allocated[0].line);
  }
  if (!freed.empty()) text += fmt::format(" and freed at {}:{}", freed[0].file, freed[0].line);
  return text + ".";
}

std::string cycle_sentence(const std::vector<const Frame*>& cycle) {
  std::string text = "The recursion is ";
  for (const Frame* call : cycle)
    text += fmt::format("{} ({}:{}) → ", short_function(call->function), call->file, call->line);
  return text + short_function(cycle.front()->function) + ".";
}

/// A group is as bad as its worst member, on either build.
const CrashReport& worst_report(const Group& group, const Crash& example, Case& one) {
  const CrashReport* worst = &example.cause;
  std::set<std::string> seen;
  for (const Crash* crash : group) {
    for (const CrashReport* report : {&crash->cause, &crash->symptom}) {
      if (!seen.insert(describe(*report)).second) continue;
      if (class_of(*report).level > class_of(*worst).level) worst = report;
      if (const Frame* site = report->site()) one.sites.push_back(*site);
      for (std::string& key : fault_keys(*report)) one.symptom_keys.insert(std::move(key));
    }
  }
  return *worst;
}

Case case_of(Draft& draft, const Group& group, const Confirmation& confirmation) {
  const Crash& example = *confirmation.example;
  const CrashReport& cause = example.cause;
  Case one{
      .record = &draft.records[example.record], .fault = class_of(cause), .is_reproduced = true};
  one.stack = folded(cause.stack);
  if (const Frame* place = place_of(cause)) {
    one.file = place->file;
    one.line = place->line;
    one.function = short_function(place->function);
    one.reasoning.push_back(
        fmt::format("At {}{}, {} {}.", one.file, one.line ? fmt::format(":{}", one.line) : "",
                    one.function.empty() ? "the program" : one.function, one.fault.effect));
  } else {
    one.reasoning.push_back(
        "It crashes with no frame in the project, so it cannot be placed or "
        "grouped: " +
        cause.message + ".");
  }
  if (const auto cycle = cycle_of(cause); !cycle.empty())
    one.reasoning.push_back(cycle_sentence(cycle));
  const bool has_moved = !same_fault(cause, example.symptom) && cause.site();
  if (has_moved)
    one.reasoning.push_back("The sanitizer reports it as " + describe(example.symptom) + ".");
  if (const CrashReport& shown = has_moved ? cause : confirmation.report; shown.object)
    one.reasoning.push_back(object_sentence(shown));
  if (const CrashReport& worst = worst_report(group, example, one); &worst != &cause) {
    // One copy can both read and write out of bounds.
    if (same_fault(worst, cause)) {
      one.fault = class_of(worst);
      describe_crash(*one.record, worst);
    }
    one.fault.level = class_of(worst).level;
    one.reasoning.push_back(
        fmt::format("At its worst it {}: {}.", class_of(worst).effect, describe(worst)));
  }
  if (confirmation.is_flaky()) {
    one.preconditions.push_back(fmt::format("timing or chance, as it crashed in {} of {} runs",
                                            confirmation.crashed, confirmation.runs));
  }
  return one;
}

void write_example(Draft& draft, const Case& one, const Confirmation& confirmation) {
  json::object& record = *one.record;
  const json::object verdict = grade(confirmation);
  const bool passed = verdict.at("passed").as_bool();
  record["proof"] = "reproduced";
  record["verify_verdict"] = passed ? "exploitable" : "needs_manual_test";
  record["confidence"] = passed ? 10 : 7;
  record["grade"] = verdict;
  record["reproduction"] = {{"runs", confirmation.runs},
                            {"crashed", confirmation.crashed},
                            {"same_fault", confirmation.same_fault}};
  record["crash"] = crash_to_json(abridged(confirmation.report));
  record["sanitizer_output"] =
      confirmation.report.text.empty() ? describe(confirmation.report) : confirmation.report.text;
  for (size_t i = 0; i < std::min(one.stack.size(), max_links); ++i)
    append(record, "first_links",
           json::string(fmt::format("{}:{}", one.stack[i].file, one.stack[i].line)));
  if (!confirmation.minimised.empty()) {
    record["minimised"] = draft.task.emit("minimised-pov/1", confirmation.minimised,
                                          {{"harness", confirmation.example->harness}});
  }
}

/// A harness that is not the project's own may have passed one number where an array was meant.
bool overruns_guessed_number(const CrashReport& report) {
  return report.object && report.object->region == "stack" && report.object->size <= 8 &&
         report.object->offset >= 0 && !report.allocated.empty() &&
         report.allocated[0].file.starts_with("/src/harnesses/");
}

void write_group(Draft& draft, const Group& group, const Confirmation& confirmation) {
  for (const Crash* crash : group) describe_crash(draft.records[crash->record], crash->cause);
  if (overruns_guessed_number(confirmation.report)) {
    for (const Crash* crash : group) {
      json::object& record = draft.records[crash->record];
      refute(record, "not_actionable",
             fmt::format("It overruns `{}`, a single number that the harness passed. The function "
                         "probably takes an array. Mend the harness.",
                         confirmation.report.object->name));
      record["harness_fault"] = true;
    }
    return;
  }
  if (confirmation.runs > 0 && confirmation.crashed == 0) {
    for (const Crash* crash : group) {
      json::object& record = draft.records[crash->record];
      refute(record, "implausible_trigger",
             fmt::format("It crashed under the fork server, but its group's example did not in {} "
                         "fresh processes.",
                         confirmation.runs));
      record["verify_verdict"] = "needs_manual_test";
    }
    return;
  }
  const Case& one = draft.cases.emplace_back(case_of(draft, group, confirmation));
  write_example(draft, one, confirmation);
  const std::string same = "The same fault as " + text_of(*one.record, "id") + ".";
  for (const Crash* crash : group) {
    append(*one.record, "inputs", json::string(crash->input.id()));
    const std::string rationale =
        same +
        (crash->was_cut_short ? " It was stopped early, once it was seen in that loop." : "");
    if (crash != confirmation.example) absorb(*one.record, draft.records[crash->record], rationale);
  }
}

}  // namespace

void judge_crashes(Draft& draft, const std::vector<Submission>& submissions) {
  const Task& task = draft.task;
  std::vector<Crash> crashes = collect_crashes(draft, submissions);
  if (crashes.empty()) return;

  // After the user has stopped the run there is no sandbox, and the verdicts must do.
  std::optional<Build> build, unoptimised;
  if (const auto artifact = task.optional_input("build/1")) {
    build.emplace(task, *artifact);
    set_aside_unreleased(draft, *build, crashes);
    if (task.should_stop()) build.reset();
  }
  if (build && build->system() == "prebuilt")
    for (Crash& crash : crashes) crash.cause = draft.sources.in_target(crash.cause);
  else if (build && task.option("unoptimised") == "true")
    unoptimised = find_unoptimised_causes(*build, crashes);
  for (Crash& crash : crashes) blame_callers(crash.cause, draft.index, draft.sources);

  const std::vector<Group> groups = group_by_cause(crashes, draft.sources);
  task.progress("bugs", groups.size());
  std::vector<Confirmation> confirmations;
  if (build) confirmations = confirm(groups, *build, unoptimised);
  for (size_t i = confirmations.size(); i < groups.size(); ++i)
    confirmations.push_back({groups[i].front(), groups[i].front()->symptom});
  for (size_t i = 0; i < groups.size(); ++i) write_group(draft, groups[i], confirmations[i]);
}

}  // namespace crs::triage
