#include "documents/markdown.hpp"

#include <fmt/format.h>

#include <crs/toolkit/accepted.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/threat_model.hpp>
#include <span>

#include "documents/escape.hpp"

namespace crs::report {
namespace {

constexpr size_t kMostRows = 1000;
constexpr size_t kMostFrames = 8;
constexpr size_t kMostCellBytes = 300;

using Row = std::vector<std::string>;

std::string text_of(const json::value& value, std::string_view name) {
  return markdown_text(text_at(value, name));
}

/// Explanations quote code between backticks.
std::string prose_of(const json::value& value, std::string_view name) {
  return inline_markdown(visible(text_at(value, name)));
}

std::string cell(const json::value& value, std::string_view name) {
  return markdown_text(head(text_at(value, name), kMostCellBytes));
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Collects blocks, whose text is Markdown already. Empty ones are left out.
class Document {
 public:
  void block(std::string_view markdown) {
    if (markdown.empty()) return;
    text_.append(text_.empty() ? "" : "\n").append(markdown);
    if (!markdown.ends_with('\n')) text_ += '\n';
  }

  void bullets(const std::vector<std::string>& items) {
    if (!items.empty()) block("- " + join(items, "\n- "));
  }

  void table(const Row& titles, const auto& items, const auto& row_of) {
    if (items.empty()) return;
    std::string table = line(titles) + line(Row(titles.size(), "---"));
    for (size_t index = 0; index < std::min(items.size(), kMostRows); ++index)
      table += line(row_of(items[index]));
    block(table);
    if (items.size() > kMostRows)
      block(fmt::format("{} more are in the JSON file.", items.size() - kMostRows));
  }

  std::string text() && { return std::move(text_); }

 private:
  static std::string line(const Row& row) { return "| " + join(row, " | ") + " |\n"; }

  std::string text_;
};

std::string stack_text(const json::array& stack) {
  std::vector<std::string> lines;
  for (const json::value& frame : stack)
    if (text_at(frame, "code") != "runtime" && lines.size() < kMostFrames)
      lines.push_back(text_at(frame, "function") + "  " + place_of(frame));
  return join(lines, "\n");
}

void add_stacks(Document& document, const json::value& crash) {
  for (const auto& [name, title] : {std::pair{"stack", "Where it crashed:"},
                                    {"freed", "Where the memory was freed:"},
                                    {"allocated", "Where the memory came from:"},
                                    {"conflicting", "The other access:"}}) {
    const std::string stack = stack_text(array_at(crash, name));
    if (stack.empty()) continue;
    document.block(title);
    document.block(markdown_block(stack));
  }
}

std::vector<std::string> facts_of(const ListedBug& bug) {
  std::vector<std::string> facts;
  const auto add = [&](std::string_view title, const std::string& value) {
    if (!value.empty()) facts.push_back(fmt::format("**{}:** {}", title, value));
  };
  add("Identity", text_of(bug.row, "short_identity"));
  add("Accepted", text_of(member(bug.finding, "accepted"), "reason"));
  add("Accepted until", text_of(member(bug.finding, "accepted"), "expires"));
  add("History", text_of(member(bug.finding, "history"), "summary"));
  add("Severity", text_of(bug.row, "severity"));
  add("Weakness", text_of(bug.finding, "cwe"));
  add("Entry point", text_of(bug.finding, "entry_point"));
  add("Harness", text_of(bug.finding, "harness"));
  add("Preconditions", markdown_text(join(texts_at(bug.finding, "preconditions"), "; ")));
  add("Threat", prose_of(bug.finding, "threat_match"));
  add("Owner", text_of(bug.finding, "owner_hint"));
  add("Baseline", text_of(bug.row, "baseline"));
  if (text_at(bug.row, "proof") == "reproduced")
    add("Reproduce", fmt::format("`bugs/{}/reproduce.sh`", text_at(bug.row, "name")));
  if (text_at(bug.row, "proof") == "reproduced")
    add("Advisory draft", fmt::format("`bugs/{}/advisory.md`", text_at(bug.row, "name")));
  if (bug.patch)
    add("Patch", fmt::format("[PATCHES/{0}/patch.diff](PATCHES/{0}/patch.diff) ({1})",
                             text_at(bug.row, "patch"), patch_status(*bug.patch->result)));
  return facts;
}

void add_doubts(Document& document, const json::value& result) {
  std::vector<std::string> doubts;
  for (const std::string& doubt : texts_at(result, "doubts"))
    doubts.push_back(markdown_text(doubt));
  if (doubts.empty()) return;
  document.block("**Doubts about the patch:**");
  document.bullets(doubts);
}

void add_bug(Document& document, const ListedBug& bug) {
  document.block(fmt::format("### {}: {}", text_of(bug.row, "name"), markdown_text(bug.title())));
  document.bullets(facts_of(bug));
  if (bug.needs_review() && bug.patch) add_doubts(document, *bug.patch->result);
  const std::string rationale = text_at(bug.finding, "rationale");
  document.block(markdown_text(rationale));
  std::vector<std::string> reasons;
  for (const std::string& reason : texts_at(bug.finding, "reasoning"))
    if (!contains(rationale, reason)) reasons.push_back(markdown_text(reason));
  document.bullets(reasons);
  add_stacks(document, member(bug.finding, "crash"));
}

void add_baseline(Document& document, const json::value& baseline) {
  if (!baseline.is_object()) return;
  document.block("## Against the baseline");
  document.block(
      fmt::format("{} new, {} known.", integer_at(baseline, "new"), integer_at(baseline, "known")));
  for (const auto& [name, title] :
       {std::pair{"fixed", "Fixed"}, {"open", "Still crashes"}, {"not_checked", "Not checked"}})
    document.table({title, "Place"}, array_at(baseline, name), [](const json::value& bug) {
      return Row{cell(bug, "title"), markdown_text(place_of(bug))};
    });
}

/// The title also keeps the prose from starting a heading or a list.
void add_note(Document& document, std::string_view title, const std::string& prose) {
  if (!prose.empty()) document.block(fmt::format("**{}:** {}", title, prose));
}

void add_sites(Document& document, std::string_view title, const json::array& sites) {
  if (sites.empty()) return;
  std::vector<std::string> items;
  for (const json::value& site : sites)
    items.push_back(markdown_text(place_of(site) + " " + text_at(site, "note")));
  document.block(title);
  document.bullets(items);
}

void add_counterexample(Document& document, const json::value& result) {
  const json::value& example = member(result, "counterexample");
  if (!member(example, "script").is_string()) return;
  document.block(fmt::format(
      "**Counterexample:** `PATCHES/{0}/counterexample.sh` runs the input "
      "`PATCHES/{0}/counterexample` with the patch, and without it when given `--unpatched`.",
      text_at(result, "name")));
}

void add_patch(Document& document, const ListedPatch& patch) {
  const json::value& result = *patch.result;
  document.block(fmt::format("## {}: {}", text_of(result, "name"), patch_status(result)));
  document.block(text_of(result, "title"));
  add_note(document, "Identity", markdown_text(short_identity(text_at(result, "identity"))));
  if (const std::string source = text_of(result, "patch_source"); !source.empty())
    document.block("Given as " + source + ".");
  if (flag_at(result, "already_applied"))
    document.block(
        "**Already applied:** the target has this fix, so there is nothing to apply. It was judged "
        "against the code without it.");
  add_note(document, "Not tested", text_of(result, "untested_reason"));
  add_doubts(document, result);
  add_counterexample(document, result);
  if (const std::string earlier = text_of(result, "apply_after"); !earlier.empty())
    add_note(document, "Order",
             fmt::format("Apply PATCHES/{} first. Its bug hides this one.", earlier));
  if (const std::string message = text_at(result, "rationale"); contains(message, "\n\n"))
    document.block(markdown_block(message + "\n", "text"));
  else
    add_note(document, "Why", prose_of(result, "rationale"));
  document.block(markdown_block(patch.diff, "diff"));
  document.table({"Tier", "Result", "Evidence"}, array_at(result, "tiers"),
                 [](const json::value& tier) {
                   return Row{text_of(tier, "name"), replace_all(text_of(tier, "state"), "_", " "),
                              text_of(tier, "summary")};
                 });
  if (const std::string review = text_of(result, "review"); !review.empty())
    document.block(
        fmt::format("Review (advisory): {}. {}", review, text_of(result, "review_reason")));
  add_sites(document, "Similar code, unproven:", array_at(result, "siblings"));
}

void add_unfixed(Document& document, const json::value& bug) {
  const json::value& analysis = member(bug, "analysis");
  document.block(fmt::format("### {}: {}", text_of(bug, "bug"), text_of(bug, "title")));
  add_note(document, "What was tried", prose_of(analysis, "summary"));
  add_sites(document, "What was broken, and where:", array_at(analysis, "suspects"));
  for (const json::value& edit : array_at(analysis, "rejected")) {
    document.block("Refused: " + text_of(edit, "reason"));
    document.block(markdown_block(text_at(edit, "diff"), "diff"));
  }
}

}  // namespace

std::string triage_markdown(const Results& results, const std::string& coverage,
                            const std::vector<std::string>& problems) {
  const auto proven = std::span(results.bugs).first(results.proven);
  const auto unproven = std::span(results.bugs).subspan(results.proven);
  const size_t inputs = array_at(results.triage, "findings").size();
  Document document;
  document.block("# Triage: " + markdown_text(results.target));
  document.block(
      fmt::format("{}: {}, {}, {} and {} set aside.", counted(inputs, "input"),
                  counted(proven.size(), "bug"), counted(unproven.size(), "unproven finding"),
                  counted(inputs - results.bugs.size() - results.set_aside.size(), "duplicate"),
                  results.set_aside.size()));
  document.block(markdown_text(coverage));
  for (const std::string& note : texts_at(results.triage, "notes"))
    document.block(markdown_text(note));
  for (const std::string& problem : problems)
    document.block("**These results are partial.** " +
                   markdown_text(head(problem, kMostCellBytes)));

  if (!proven.empty()) document.block("## Bugs");
  document.table({"Bug", "Identity", "Severity", "Kind", "Place", "Inputs", "Status"}, proven,
                 [](const ListedBug& bug) {
                   return Row{
                       cell(bug.row, "name"),     cell(bug.row, "short_identity"),
                       cell(bug.row, "severity"), cell(bug.row, "kind"),
                       cell(bug.row, "place"),    std::to_string(integer_at(bug.row, "inputs")),
                       cell(bug.row, "status")};
                 });
  for (const ListedBug& bug : proven) add_bug(document, bug);
  add_baseline(document, member(results.triage, "baseline"));

  if (!unproven.empty())
    document.block(
        "## Unproven\n\nNo input shows these, so they are neither confirmed nor refuted.");
  document.table({"Id", "Identity", "Severity", "Kind", "Place", "Status", "Title"}, unproven,
                 [](const ListedBug& bug) {
                   return Row{cell(bug.row, "name"),     cell(bug.row, "short_identity"),
                              cell(bug.row, "severity"), cell(bug.row, "kind"),
                              cell(bug.row, "place"),    cell(bug.row, "status"),
                              cell(bug.finding, "title")};
                 });

  if (!results.set_aside.empty()) document.block("## Set aside");
  document.table({"Id", "Input", "Reason"}, results.set_aside, [](const json::value* finding) {
    return Row{cell(*finding, "id"), cell(*finding, "source"), cell(*finding, "rationale")};
  });
  return std::move(document).text();
}

std::string patches_markdown(const Results& results) {
  const json::array& listed = array_at(results.patch_summary, "findings");
  const json::array& unfixed = array_at(results.patch_summary, "unfixed");
  Document document;
  document.block("# Patches: " + markdown_text(results.target));
  document.block(fmt::format("Verified patches fix {} of {}.", results.fixed,
                             counted(results.fixed + unfixed.size(), "reproduced bug")));
  if (results.to_review > 0)
    document.block(fmt::format(
        "The best patch needs review for {}: nothing refutes it, but its doubts say what could not "
        "be shown.",
        counted(results.to_review, "bug")));
  if (results.fixed > 0)
    document.block(
        "`git am PATCHES/series/*.patch` commits the verified patches, and `regression/run.sh` "
        "tests them. "
        "Each `PATCHES/bug_NN/patch.diff` also applies alone, with `patch -p1` in the target's "
        "folder, or `git apply` if it has binary files. "
        "The ladder is evidence and not proof: read a patch before you merge it.");
  document.table({"Patch", "For", "Place", "Result"}, listed, [](const json::value& result) {
    return Row{fmt::format("[{0}](PATCHES/{0}/patch.diff)", text_at(result, "name")),
               markdown_text(text_at(result, "bug", text_at(result, "id"))),
               markdown_text(place_of(result)), patch_status(result)};
  });
  for (const json::value& result : listed)
    add_patch(document, results.patches.at(text_at(result, "name")));
  if (!unfixed.empty()) document.block("## Bugs with no verified patch");
  for (const json::value& bug : unfixed) add_unfixed(document, bug);
  return std::move(document).text();
}

}  // namespace crs::report
