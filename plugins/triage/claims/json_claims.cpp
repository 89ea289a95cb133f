// Findings in JSON, under whichever names a tool gives their fields.
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/addresses.hpp>
#include <crs/toolkit/base64.hpp>
#include <crs/toolkit/text.hpp>
#include <cstdlib>
#include <unordered_map>

#include "claims/scanners.hpp"
#include "ranking/fault_class.hpp"

namespace crs::triage {
namespace {

using Names = std::initializer_list<const char*>;

constexpr size_t max_title = 200;
constexpr int max_depth = 3;

/// A record's members by squeezed path, so that location.file and Location/File are locationfile.
class Fields {
 public:
  explicit Fields(const json::value& record) { add(record, "", 0); }

  /// The first of these that holds any text.
  std::string text(Names names) const {
    for (const char* name : names) {
      const auto field = fields_.find(name);
      if (field == fields_.end()) continue;
      if (std::string found = join(texts_in(*field->second), "; "); !found.empty()) return found;
    }
    return {};
  }

  std::vector<std::string> list(Names names) const {
    for (const char* name : names)
      if (fields_.contains(name)) return texts_in(*fields_.at(name));
    return {};
  }

 private:
  void add(const json::value& value, const std::string& path, int depth) {
    fields_.emplace(path, &value);
    if (depth == max_depth) return;
    const json::array* items = value.if_array();
    const json::object* members = (items && !items->empty() ? items->front() : value).if_object();
    if (!members) return;
    for (const auto& entry : *members) add(entry.value(), path + squeezed(entry.key()), depth + 1);
  }

  static std::vector<std::string> texts_in(const json::value& value) {
    std::vector<std::string> texts;
    const auto add_text = [&](const json::value& item) {
      if (item.is_number()) texts.push_back(compact_json(item));
      if (item.is_string() && !trim(item.get_string()).empty())
        texts.emplace_back(trim(item.get_string()));
    };
    add_text(value);
    if (value.is_array()) std::ranges::for_each(value.get_array(), add_text);
    return texts;
  }

  std::unordered_map<std::string, const json::value*> fields_;
};

/// The first number in "12", "L12-14" or "1,234"; 0 when it has none or is absurd.
int line_in(std::string text) {
  static const RE2 thousands(R"(\d{1,3},\d{3})"), number(R"(^[^\d-]*(\d+))");
  if (RE2::FullMatch(text, thousands)) std::erase(text, ',');
  int line = 0;
  RE2::PartialMatch(text, number, &line);
  return line;
}

/// A word, or a number out of 1, 10 or 100.
std::optional<double> confidence_of(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (end != text.c_str() && number >= 0 && number <= 100)
    return number / (number > 10 || *end == '%' ? 100 : number > 1 ? 10 : 1);
  const std::string level = severity_of(text);
  if (level.empty()) return std::nullopt;
  return level == "HIGH" ? 0.8 : level == "MEDIUM" ? 0.5 : 0.2;
}

void read_place(const Fields& fields, Claim& claim) {
  set_location(claim, fields.text({"file", "path", "locationfile", "filename", "filepath",
                                   "locationpath", "locationsfile", "locationscaretfile",
                                   "affectedfile", "location", "fileline", "where"}));
  const std::string line =
      fields.text({"line", "linenumber", "locationline", "lineno", "startline", "linestart",
                   "lines", "locationstartline", "locationsline", "locationscaretline"});
  if (!line.empty()) claim.line = line_in(line);
  claim.function = fields.text({"function", "functionname", "locationfunction", "procedure"});
}

void read_prose(const Fields& fields, Claim& claim) {
  claim.title = fields.text({"title", "name", "summary", "message", "messagetext", "extramessage"});
  claim.description = fields.text({"description", "details", "report", "body", "evidence",
                                   "message", "extramessage", "rationale", "warning", "msg"});
  if (claim.title.empty()) claim.title = claim.description;
  claim.title = head(claim.title.substr(0, claim.title.find_first_of("\r\n")), max_title);
  claim.scenario = fields.text({"exploitscenario", "attackscenario", "poc", "reproduction"});
  claim.recommendation = fields.text({"recommendation", "fix", "remediation", "mitigation"});
  claim.preconditions = fields.list({"preconditions", "requirements", "assumptions"});
}

/// The reference harness's result.json holds the crashing input, or says why there is none.
void read_run(const Fields& fields, Claim& claim) {
  if (const std::string encoded = fields.text({"crashpocbytes", "pocbytes"}); !encoded.empty())
    claim.input = from_base64(encoded);
  const std::string status = fields.text({"status"});
  for (const char* empty : {"no_crash_found", "agent_failed", "build_failed", "error"})
    if (status == empty && !claim.input && claim.file.empty())
      claim.dismissal = "The run that it records ended with " + status + " and holds no crash.";
  if (fields.text({"verdict"}) == "false_positive")
    claim.dismissal = "An earlier triage refuted it: " + claim.description;
}

const json::value* list_of_findings(const json::object& document) {
  for (const char* name : {"findings", "results", "issues", "vulnerabilities"})
    for (const auto& entry : document)
      if (entry.value().is_array() && squeezed(entry.key()) == name) return &entry.value();
  return nullptr;
}

}  // namespace

std::string severity_of(std::string_view word) {
  const std::string text = lower(trim(word));
  char* end = nullptr;
  const double score = std::strtod(text.c_str(), &end);
  if (end != text.c_str()) return score >= 7 ? "HIGH" : score >= 4 ? "MEDIUM" : "LOW";
  const auto has_any = [&](Names words) {
    return std::ranges::any_of(words, [&](const char* one) { return contains(text, one); });
  };
  if (has_any({"crit", "high", "error", "severe", "blocker", "p0", "p1"})) return "HIGH";
  if (has_any({"med", "moderate", "warn", "major", "p2"})) return "MEDIUM";
  return has_any({"low", "note", "info", "minor", "none", "style", "p3", "p4"}) ? "LOW" : "";
}

bool names_a_place(std::string_view name) {
  const Names names = {"file",         "path",     "filename", "filepath",
                       "affectedfile", "location", "fileline", "where"};
  return std::ranges::find(names, name) != names.end();
}

void set_location(Claim& claim, std::string_view location) {
  static const RE2 with_line(R"((?is)(.+?)`?(?::L?|#L|,? \(?lines? )(\d+)(?:[-:,\s)`–].*)?)");
  // As in a.c(12), and not as in the name of a copy, a (1).c.
  static const RE2 in_brackets(
      R"((?s)((?:\w:)?[^:]+?\.[\w+]+)`? ?\((\d+)(?:,\d+)?\)(?:[:,\s`].*)?)");
  std::string text(trim(location));
  if (text.starts_with('`')) text.erase(0, 1);
  if (!RE2::FullMatch(text, in_brackets, &claim.file, &claim.line) &&
      !RE2::FullMatch(text, with_line, &claim.file, &claim.line))
    claim.file = text.substr(0, text.find('`'));
}

Claim unreadable(std::string problem) {
  Claim claim;
  claim.problem = std::move(problem);
  return claim;
}

Claim claim_of(CrashReport report) {
  place_by_address(report);
  Claim claim;
  claim.title = describe(report);
  claim.category = report.kind;
  claim.description = valid_utf8(head(report.text, 10000));
  if (const Frame* site = report.site()) {
    claim.file = site->file;
    claim.line = site->line;
  }
  report.text.clear();
  claim.crash = std::make_shared<CrashReport>(std::move(report));
  return claim;
}

void add_quoted_crash(Claim& claim, std::string_view text) {
  if (!contains(text, "#0 ") && !contains(text, "runtime error: ")) return;
  std::vector<CrashReport> reports = parse_crash_reports(text);
  if (reports.empty()) return;
  Claim quoted = claim_of(std::move(reports.front()));
  if (claim.category.empty()) claim.category = quoted.category;
  if (claim.title.empty()) claim.title = quoted.title;
  if (claim.description.empty()) claim.description = quoted.description;
  if (!claim.file.empty()) return;
  claim.file = quoted.file;
  claim.line = quoted.line;
  claim.crash = quoted.crash;
}

Claim claim_of(const json::value& record) {
  if (!record.is_object())
    return unreadable("a finding must be an object, not " + head(compact_json(record), 60));
  const Fields fields(record);
  Claim claim;
  read_place(fields, claim);
  claim.category =
      fields.text({"category", "type", "cwe", "ruleid", "crashtype", "vulnerabilityclass",
                   "checkid", "rule", "option", "bugtype", "crashcrashtype", "signaturecrashtype"});
  const std::string cwe = fields.text({"cwe", "cweid", "cwes", "metadatacwe", "extrametadatacwe"});
  claim.cwe = cwe.empty() ? cwe_in(claim.category) : line_in(replace_all(cwe, "-", " "));
  claim.severity = severity_of(
      fields.text({"severity", "severityrating", "level", "priority", "risk", "extraseverity"}));
  claim.confidence =
      confidence_of(fields.text({"scannerconfidence", "confidence", "score", "certainty"}));
  read_prose(fields, claim);
  add_quoted_crash(claim,
                   fields.text({"crashcrashoutput", "crashoutput", "sanitizeroutput", "stacktrace",
                                "description", "details", "report", "body", "evidence"}));
  read_run(fields, claim);
  return claim;
}

Claims claims_in_json(const json::value& document) {
  if (member(document, "runs").is_array()) return claims_in_sarif(document);
  if (std::optional<Claims> claims = claims_in_gcc_json(document)) return std::move(*claims);
  const json::value* list =
      document.is_object() ? list_of_findings(document.get_object()) : &document;
  if (!list || !list->is_array()) return {claim_of(document)};
  Claims claims;
  claims.reserve(list->get_array().size());
  for (const json::value& record : list->get_array()) claims.push_back(claim_of(record));
  return claims;
}

}  // namespace crs::triage
