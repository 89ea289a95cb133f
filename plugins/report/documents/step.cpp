#include <fmt/format.h>
#include <fmt/ranges.h>

#include <crs/toolkit/files.hpp>
#include <set>

#include "documents/escape.hpp"
#include "documents/markdown.hpp"
#include "documents/results.hpp"
#include "documents/sarif.hpp"
#include "page/page.hpp"
#include "steps.hpp"

namespace crs::report {
namespace {

json::value document_or_null(const Task& task, const std::string& type) {
  const auto artifact = task.optional_input(type);
  return artifact ? parse_json(*artifact) : json::value();
}

std::map<std::string, std::string> diffs_by_name(const Task& task) {
  std::map<std::string, std::string> diffs;
  for (const Artifact& patch : task.inputs("bug-patch/1"))
    diffs[patch.label("name")] = read_inside(patch.path(), "patch.diff").value_or("");
  return diffs;
}

std::vector<std::string> problems_of(const json::value& run) {
  std::vector<std::string> problems;
  if (flag_at(run, "stopped")) problems.emplace_back("The run was stopped before its end.");
  for (const json::value& step : array_at(run, "steps"))
    if (const auto failures = texts_at(step, "failures"); !failures.empty())
      problems.push_back(fmt::format("{} failed: {}", text_at(step, "name"), failures.front()));
  return problems;
}

/// Without it, a list that a model never got to add to would read as complete.
std::string not_examined_markdown(const Task& task) {
  std::set<std::string> lines;
  for (const Artifact& examination : task.inputs("examination/1"))
    if (const json::value item = parse_json(examination); !flag_at(item, "examined"))
      lines.insert(markdown_text(text_at(item, "subject") + ": " + text_at(item, "reason")));
  if (lines.empty()) return "";
  return fmt::format("\n## Not examined by the model\n\n- {}\n", fmt::join(lines, "\n- "));
}

void run(const Task& task) {
  const Results results(task.target(), document_or_null(task, "final-triage/1"),
                        document_or_null(task, "patch-summary/1"), diffs_by_name(task));
  const fs::path target = task.input("target/1").path();
  const Surroundings around{
      .run = parse_json(task.describe("run")),
      .coverage = document_or_null(task, "coverage/1"),
      .read = [&](const std::string& file) { return read_inside(target, file); }};
  const std::vector<std::string> problems = problems_of(around.run);

  // With no triage there is no list: an empty one would read as "no bugs".
  if (results.triage.is_object()) {
    task.emit("summary-page/1",
              triage_markdown(results, text_at(around.coverage, "summary"), problems) +
                  not_examined_markdown(task),
              {{"name", "TRIAGE"}});
    task.emit("sarif/1",
              pretty_json(sarif_log(results, {around.read, task.option("path_prefix"), problems})));
  }
  if (results.patch_summary.is_object())
    task.emit("summary-page/1", patches_markdown(results), {{"name", "PATCHES"}});
  task.emit("html-report/1", page_html(page_data(task, results, around)));
}

}  // namespace

Step documents_step() {
  return {
      .name = "documents",
      .description = "Writes the results as Markdown, SARIF and one HTML page.",
      .consumes = {all("target/1"), all("final-triage/1").optional(), all(CRS_ANY_TYPE).optional()},
      .produces = {"summary-page/1", "sarif/1", "html-report/1"},
      .flags = CRS_STEP_SUMMARY,
      .run = run};
}

}  // namespace crs::report
