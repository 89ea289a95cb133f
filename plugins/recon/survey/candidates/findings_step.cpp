#include <fmt/chrono.h>

#include <algorithm>
#include <crs/toolkit/json.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/threat_model.hpp>
#include <ctime>

#include "survey/source/steps.hpp"
#include "survey/threats/draft_model.hpp"

namespace crs::recon {
namespace {

constexpr double kLowConfidence = 0.4;

auto order_of(const json::value& finding) {
  const std::string severity = text_at(finding, "severity");
  return std::tuple(-number_at(finding, "confidence"), severity != "HIGH", severity != "MEDIUM",
                    text_at(finding, "file"), integer_at(finding, "line"),
                    text_at(finding, "title"));
}

json::array numbered(std::vector<json::value> findings) {
  std::ranges::sort(findings, {}, order_of);
  json::array all;
  for (const json::value& finding : findings) {
    json::object item{{"id", ""},
                      {"file", ""},
                      {"line", 0},
                      {"category", ""},
                      {"severity", "LOW"},
                      {"confidence", 0},
                      {"title", ""},
                      {"description", ""},
                      {"exploit_scenario", ""},
                      {"recommendation", ""},
                      {"confidence_reason", ""}};
    for (const auto& field : finding.as_object()) item[field.key()] = field.value();
    item["id"] = fmt::format("F-{:03}", all.size() + 1);
    all.push_back(std::move(item));
  }
  return all;
}

json::object summary_of(const json::array& findings) {
  const auto with_severity = [&](std::string_view level) {
    return std::ranges::count(findings, level,
                              [](const json::value& one) { return text_at(one, "severity"); });
  };
  const auto doubtful = std::ranges::count_if(findings, [](const json::value& one) {
    return number_at(one, "confidence") < kLowConfidence;
  });
  return {{"total", findings.size()},
          {"high", with_severity("HIGH")},
          {"medium", with_severity("MEDIUM")},
          {"low", with_severity("LOW")},
          {"low_confidence", doubtful}};
}

std::string cell(const json::value& value, std::string_view name) {
  return inline_markdown(text_at(value, name));
}

std::string section_of(const json::value& finding) {
  std::string text =
      fmt::format("\n## {}: {}\n\nAt {}:{}. {}\n", cell(finding, "id"), cell(finding, "title"),
                  cell(finding, "file"), integer_at(finding, "line"), cell(finding, "description"));
  if (!array_at(finding, "path").empty()) text += "\n";
  for (const std::string& step : texts_at(finding, "path"))
    text += "1. At " + inline_markdown(step) + "\n";
  for (const auto& [title, name] :
       {std::pair("Reached", "exploit_scenario"), std::pair("Recommendation", "recommendation"),
        std::pair("Confidence", "confidence_reason")})
    if (!cell(finding, name).empty())
      text += fmt::format("\n**{}.** {}\n", title, cell(finding, name));
  return text;
}

std::string markdown_of(const json::value& document) {
  const json::array& findings = array_at(document, "findings");
  std::string text = fmt::format(
      "# Candidates: {}\n\n{} from reading the source. A candidate is unproven: TRIAGE.md has the "
      "verdicts.\n\nThe static analyzer read {}. Left out: {} that no entry point reaches, or away "
      "from the diff.\n",
      cell(document, "target"), counted(findings.size(), "candidate"),
      counted(integer_at(document, "files_analyzed"), "file"),
      counted(integer_at(document, "out_of_reach"), "warning"));
  if (!findings.empty())
    text +=
        "\n| Id | Severity | Confidence | Category | Place | Title |\n|---|---|---|---|---|---|\n";
  for (const json::value& one : findings)
    text += fmt::format("| {} | {} | {:.2f} | {} | {}:{} | {} |\n", cell(one, "id"),
                        cell(one, "severity"), number_at(one, "confidence"), cell(one, "category"),
                        cell(one, "file"), integer_at(one, "line"), cell(one, "title"));
  for (const json::value& one : findings) text += section_of(one);
  if (!array_at(document, "not_analyzed").empty())
    text += "\n## Not analyzed\n\n| File | Reason |\n|---|---|\n";
  for (const json::value& one : array_at(document, "not_analyzed"))
    text += fmt::format("| {} | {} |\n", cell(one, "file"), cell(one, "reason"));
  return text;
}

void write_findings(const Task& task) {
  std::vector<json::value> findings;
  json::value analysis;
  for (const char* type : {"review-finding/1", "static-finding/1"}) {
    for (const Artifact& artifact : task.inputs(type)) {
      const json::value part = parse_json(artifact);
      for (const json::value& finding : array_at(part, "findings")) findings.push_back(finding);
      if (artifact.type() == "static-finding/1") analysis = part;
    }
  }
  json::array areas;
  if (const auto artifact = task.optional_input("focus/1")) {
    const json::value focus = parse_json(*artifact);
    for (const json::value& area : array_at(focus, "areas")) areas.push_back(member(area, "name"));
  }
  const json::array listed = numbered(std::move(findings));
  // Triage gets no time stamp, so that it is not redone for the same findings.
  if (!listed.empty())
    task.emit("finding/1", pretty_json(json::object{{"findings", listed}}),
              {{"source", "VULN-FINDINGS.json"}});
  const json::value document = json::object{
      {"target", task.target()},
      {"scanned_at", fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)))},
      {"focus_areas", std::move(areas)},
      {"findings", listed},
      {"summary", summary_of(listed)},
      {"files_analyzed", integer_at(analysis, "files_analyzed")},
      {"not_analyzed", array_at(analysis, "not_analyzed")},
      {"out_of_reach", integer_at(analysis, "out_of_reach")}};
  task.emit("candidates/1", pretty_json(document));
  task.emit("candidates-page/1", markdown_of(document));
}

}  // namespace

Step findings_step() {
  return {.name = "findings",
          .description = "Gathers the unproven candidates into VULN-FINDINGS.json and .md.",
          .consumes = {all("static-finding/1").optional(), all("review-finding/1").optional(),
                       all("focus/1").optional()},
          .produces = {"finding/1", "candidates/1", "candidates-page/1"},
          .flags = CRS_STEP_ATOMIC,
          .run = write_findings};
}

}  // namespace crs::recon
