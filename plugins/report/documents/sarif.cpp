#include "documents/sarif.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/text.hpp>
#include <map>
#include <span>

#include "documents/escape.hpp"

namespace crs::report {
namespace {

constexpr size_t kMostResults = 5000;  // GitHub keeps no more.
constexpr size_t kMostStackFrames = 32;
constexpr size_t kMostMessageBytes = 2000;

json::object message(std::string_view text) {
  return {{"text", sarif_text(head(text, kMostMessageBytes))}};
}

bool is_in_target(const std::string& file) {
  return !file.empty() && file[0] != '/' && !contains("/" + file + "/", "/../");
}

std::string slug(const std::string& text) {
  std::string result = lower(text.substr(0, 100));
  for (char& letter : result)
    if (!std::isalnum(static_cast<unsigned char>(letter)) && letter != '.') letter = '-';
  return result.empty() ? "unclassified" : result;
}

/// What GitHub keeps on a rule and not on a result, so each rating of a kind is a rule.
struct Rating {
  const char* name;
  const char* level;
  const char* security_severity;
};

/// An unproven finding is rated low whatever it claims, so that it does not fail a check.
Rating rating_of(const ListedBug& bug) {
  if (!bug.is_proven()) return {"unproven", "note", "1.0"};
  const std::string level = text_at(bug.row, "level");
  if (level == "HIGH") return {"high", "error", "8.0"};
  return level == "MEDIUM" ? Rating{"medium", "warning", "5.5"} : Rating{"low", "note", "3.0"};
}

json::object rule_for(const std::string& id, const ListedBug& bug) {
  const Rating rating = rating_of(bug);
  const std::string kind = slug(text_at(bug.row, "kind"));
  json::array tags{"security"};
  if (const std::string cwe = text_at(bug.finding, "cwe"); cwe.starts_with("CWE-"))
    tags.emplace_back(fmt::format("external/cwe/cwe-{:0>3}", slug(cwe.substr(4))));
  const std::string description =
      bug.is_proven() ? fmt::format("A proven {} of {} severity.", kind, rating.name)
                      : fmt::format("A possible {}, which no input shows.", kind);
  return {{"id", id},
          {"name", kind},
          {"shortDescription", message(bug.is_proven() ? kind : kind + " (unproven)")},
          {"fullDescription", message(description)},
          {"help", message(bug.is_proven()
                               ? "The results folder has the evidence: report.html, and for a "
                                 "crash its input and reproduce.sh in bugs/bug_NN."
                               : "This is neither confirmed nor refuted. Read the code, or give "
                                 "crs an input that shows it with --input pov=FILE.")},
          {"defaultConfiguration", {{"level", rating.level}}},
          {"properties",
           {{"tags", std::move(tags)},
            {"precision", bug.is_proven() ? "very-high" : "low"},
            {"security-severity", rating.security_severity}}}};
}

/// Replaces whole lines: from the start of the first to the start of the line after the last.
json::object replacement(const LineChange& change, std::string_view before,
                         std::string_view after) {
  const auto old_lines = split(before, '\n');
  const auto new_lines = split(after, '\n');
  std::string inserted;
  for (size_t line = change.new_first; line < size_t(change.new_first + change.new_count); ++line)
    inserted.append(new_lines.at(line - 1)).append(line < new_lines.size() ? "\n" : "");
  json::object region{{"startLine", change.old_first}, {"startColumn", 1}};
  const size_t end = change.old_first + change.old_count;
  region["endLine"] = std::min(end, old_lines.size());
  // Without a column the region runs to the end of a last line that has no newline.
  if (end <= old_lines.size()) region["endColumn"] = 1;
  return {{"deletedRegion", std::move(region)}, {"insertedContent", {{"text", inserted}}}};
}

class Log {
 public:
  explicit Log(const SarifContext& context) : context_(context) {}

  void add(const ListedBug& bug) {
    const std::string identity = text_at(bug.row, "identity");
    const Rating rating = rating_of(bug);
    const std::string rule = slug(text_at(bug.row, "kind")) + "/" + rating.name;
    const auto [entry, is_new] = rule_indexes_.emplace(rule, rules_.size());
    if (is_new) rules_.push_back(rule_for(rule, bug));
    json::object result{
        {"ruleId", rule},
        {"ruleIndex", entry->second},
        {"level", rating.level},
        {"message", message(summary_of(bug))},
        {"locations", json::array{main_location(bug.finding)}},
        {"partialFingerprints",
         {{"primaryLocationLineHash", identity + ":1"}, {"crsIdentity/v1", identity}}},
        {"properties", bug.row}};
    if (const std::string state = text_at(bug.row, "baseline"); !state.empty())
      result["baselineState"] = state == "new" ? "new" : "unchanged";
    if (const json::value& accepted = member(bug.finding, "accepted"); accepted.is_object())
      result["suppressions"].emplace_array().push_back(
          json::object{{"kind", "external"},
                       {"status", "accepted"},
                       {"justification", visible(text_at(accepted, "reason"))}});
    add_stacks(result, member(bug.finding, "crash"));
    if (bug.is_fixed()) add_fix(result, *bug.patch);
    results_.push_back(std::move(result));
  }

  json::object run(json::object invocation) && {
    json::object driver{{"name", "crs"}, {"semanticVersion", CRS_VERSION}};
    driver["rules"] = std::move(rules_);
    json::object run;
    run["tool"].emplace_object()["driver"] = std::move(driver);
    run["invocations"].emplace_array().push_back(std::move(invocation));
    run["columnKind"] = "unicodeCodePoints";
    run["results"] = std::move(results_);
    return run;
  }

 private:
  static std::string summary_of(const ListedBug& bug) {
    std::string text = bug.title();
    if (!text.ends_with('.')) text += '.';
    text += " " + text_at(bug.finding, "rationale");
    if (bug.is_fixed())
      text += fmt::format(" PATCHES/{}/patch.diff is a verified fix.", text_at(bug.row, "patch"));
    if (bug.needs_review() && bug.patch)
      text += fmt::format(" PATCHES/{}/patch.diff needs review. {}", text_at(bug.row, "patch"),
                          join(texts_at(*bug.patch->result, "doubts"), " "));
    return std::string(trim(text));
  }

  json::object file_location(const std::string& file) const {
    const fs::path path = (fs::path(context_.path_prefix) / file).lexically_normal();
    return {{"uri", uri_of(path.native())}, {"uriBaseId", "%SRCROOT%"}};
  }

  json::object physical_location(const std::string& file, int64_t line) const {
    return {{"artifactLocation", file_location(file)},
            {"region", {{"startLine", std::max<int64_t>(line, 1)}}}};
  }

  json::object location(const json::value& site) const {
    json::object result;
    if (const std::string file = text_at(site, "file"); is_in_target(file))
      result["physicalLocation"] = physical_location(file, integer_at(site, "line"));
    if (const std::string function = text_at(site, "function"); !function.empty()) {
      result["logicalLocations"].emplace_array().push_back(
          json::object{{"name", function}, {"kind", "function"}});
      result["message"] = message(function);
    }
    return result;
  }

  /// GitHub refuses the whole log when one result has no file, so the folder stands in for it.
  json::object main_location(const json::value& finding) const {
    json::object result = location(finding);
    result.emplace("physicalLocation", physical_location(".", 1));
    return result;
  }

  /// GitHub shows code flows and not stacks, so the crash's stack is given as both.
  void add_stacks(json::object& result, const json::value& crash) const {
    json::array stacks;
    json::array flow;
    for (const auto& [name, title] : {std::pair{"stack", "Where it crashed"},
                                      {"freed", "Where the memory was freed"},
                                      {"allocated", "Where the memory came from"},
                                      {"conflicting", "The other access"}}) {
      json::array frames;
      for (const json::value& frame : array_at(crash, name)) {
        if (text_at(frame, "code") == "runtime" || frames.size() == kMostStackFrames) continue;
        frames.push_back(json::object{{"location", location(frame)}});
        if (std::string_view(name) == "stack" && is_in_target(text_at(frame, "file")))
          flow.insert(flow.begin(), frames.back());
      }
      if (!frames.empty())
        stacks.push_back(json::object{{"message", message(title)}, {"frames", std::move(frames)}});
    }
    if (!stacks.empty()) result["stacks"] = std::move(stacks);
    if (flow.empty()) return;
    json::object code_flow;
    code_flow["threadFlows"].emplace_array().push_back(
        json::object{{"locations", std::move(flow)}});
    result["codeFlows"].emplace_array().push_back(std::move(code_flow));
  }

  void add_fix(json::object& result, const ListedPatch& patch) const {
    json::array changes;
    try {
      for (const auto& [file, after] : apply_diff(parse_diff(patch.diff), context_.read)) {
        const std::string before = context_.read(file).value_or("");
        json::array replacements;
        for (const LineChange& change : changed_lines(before, after))
          replacements.push_back(replacement(change, before, after));
        changes.push_back(json::object{{"artifactLocation", file_location(file)},
                                       {"replacements", std::move(replacements)}});
      }
    } catch (const Error&) {
      return;  // Such as a patch to a generated file. The message still names the diff.
    }
    if (changes.empty()) return;
    const std::string rationale = text_at(*patch.result, "rationale");
    result["fixes"].emplace_array().push_back(
        json::object{{"description", message(rationale.empty() ? "A verified patch." : rationale)},
                     {"artifactChanges", std::move(changes)}});
  }

  const SarifContext& context_;
  json::array rules_;
  std::map<std::string, size_t> rule_indexes_;
  json::array results_;
};

}  // namespace

json::object sarif_log(const Results& results, const SarifContext& context) {
  Log log(context);
  const size_t shown = std::min(results.bugs.size(), kMostResults);
  for (const ListedBug& bug : std::span(results.bugs).first(shown)) log.add(bug);

  json::array notes;
  for (const std::string& problem : context.problems)
    notes.push_back(json::object{{"level", "error"}, {"message", message(problem)}});
  if (const size_t left = results.bugs.size() - shown; left > 0)
    notes.push_back(json::object{
        {"level", "warning"},
        {"message",
         message(fmt::format("{} lower-ranked results are only in TRIAGE.json.", left))}});
  json::object document{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                        {"version", "2.1.0"}};
  document["runs"].emplace_array().push_back(
      std::move(log).run({{"executionSuccessful", context.problems.empty()},
                          {"toolExecutionNotifications", std::move(notes)}}));
  return document;
}

}  // namespace crs::report
