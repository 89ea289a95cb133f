// What compilers, clang-tidy and cppcheck write. A note belongs to a finding, and is none itself.
#include <fmt/format.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <utility>

#include "claims/scanners.hpp"

namespace crs::triage {
namespace {

Claim diagnostic(const std::string& level, const std::string& message, const std::string& rule) {
  Claim claim;
  claim.severity = level == "performance" || level == "portability" ? "LOW" : severity_of(level);
  claim.title = head(message, 200);
  claim.description = message;
  claim.category = rule;
  return claim;
}

int number_in(const std::string& text) {
  return static_cast<int>(std::strtol(text.c_str(), nullptr, 10));
}

std::optional<Claim> claim_in_line(std::string_view line) {
  // As in "a.c:12:3: warning: Use of memory after it is freed [unix.Malloc]".
  static const RE2 usual(
      R"((?i)(?:\S*\d\d:\d\d:\d\d\S* )?(.+?):(\d+):(?:\d+:)? (?:fatal )?)"
      R"((warning|error|style|performance|portability): (.*?)(?: \[CWE-(\d+)\])?(?: \[([^\]]+)\])?)");
  // As in "[a.c:10] -> [a.c:12]: (error) Memory is freed twice.", where the last place counts.
  static const RE2 old_cppcheck(
      R"((?i)(?:\[.*\] -> )?\[(.+?):(\d+)\]: \((warning|error|style|performance|portability)[^)]*\) (.*))");
  std::string file, level, message, cwe, rule;
  int number = 0;
  const re2::StringPiece text(trim(line).data(), trim(line).size());
  if (!RE2::FullMatch(text, old_cppcheck, &file, &number, &level, &message) &&
      !RE2::FullMatch(text, usual, &file, &number, &level, &message, &cwe, &rule))
    return std::nullopt;
  Claim claim = diagnostic(lower(level), message, rule);
  claim.file = file;
  claim.line = number;
  claim.cwe = number_in(cwe);
  return claim;
}

void add_cppcheck_errors(const Element& element, Claims& claims) {
  for (const Element& error : element.children) {
    if (error.name != "error") {
      add_cppcheck_errors(error, claims);
      continue;
    }
    if (error.attribute("severity") == "information") continue;
    Claim claim =
        diagnostic(error.attribute("severity"), error.attribute("msg"), error.attribute("id"));
    // Version 1 of the format has the place on the error itself.
    const auto location = std::ranges::find(error.children, "location", &Element::name);
    const Element& place = location == error.children.end() ? error : *location;
    claim.file = place.attribute("file");
    claim.line = number_in(place.attribute("line"));
    claim.cwe = number_in(error.attribute("cwe"));
    claims.push_back(std::move(claim));
  }
}

Claim claim_of_tidy(const YAML::Node& entry) {
  const auto text = [](const YAML::Node& node) { return node ? node.Scalar() : std::string(); };
  const YAML::Node message = entry["DiagnosticMessage"] ? entry["DiagnosticMessage"] : entry;
  Claim claim = diagnostic(entry["Level"] ? text(entry["Level"]) : "warning",
                           text(message["Message"]), text(entry["DiagnosticName"]));
  claim.file = text(message["FilePath"]);
  claim.offset = number_in(text(message["FileOffset"]));
  return claim;
}

bool is_tidy_yaml(const std::string& text) {
  static const RE2 start(R"((?m)^MainSourceFile:)");
  return RE2::PartialMatch(text, start);
}

void add_tidy_document(const std::string& text, size_t first_line, Claims& claims) {
  try {
    const YAML::Node document = YAML::Load(text);
    if (document.IsMap())
      for (const YAML::Node& entry : document["Diagnostics"])
        claims.push_back(claim_of_tidy(entry));
    else if (is_tidy_yaml(text))
      throw Error(fmt::format("it is not whole YAML: stray text from line {}", first_line));
  } catch (const YAML::Exception& error) {
    throw Error(fmt::format("it is not whole YAML: {} at line {}", error.msg,
                            first_line + error.mark.line));
  }
}

}  // namespace

std::optional<Claims> claims_in_diagnostics(const std::vector<std::string_view>& lines) {
  Claims claims;
  for (const std::string_view line : lines)
    if (std::optional<Claim> claim = claim_in_line(line)) claims.push_back(std::move(*claim));
  return claims.empty() ? std::nullopt : std::optional(std::move(claims));
}

std::optional<Claims> claims_in_cppcheck_xml(const Element& root) {
  if (root.name != "results") return std::nullopt;
  Claims claims;
  add_cppcheck_errors(root, claims);
  return claims;
}

std::optional<Claims> claims_in_tidy_yaml(const std::string& text) {
  if (!is_tidy_yaml(text)) return std::nullopt;
  // YAML::LoadAll never ends on a document that starts with a stray comma, so each is read alone.
  Claims claims;
  std::string document;
  size_t number = 0, first_line = 1;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    if (line.starts_with("---") || line.starts_with("...")) {
      add_tidy_document(std::exchange(document, ""), first_line, claims);
      first_line = number + 1;
    } else {
      document.append(line).push_back('\n');
    }
  }
  add_tidy_document(document, first_line, claims);
  return claims;
}

std::optional<Claims> claims_in_gcc_json(const json::value& document) {
  const auto is_diagnostic = [](const json::value& one) {
    return member(one, "kind").is_string() && member(one, "locations").is_array();
  };
  if (!document.is_array() || !std::ranges::all_of(document.get_array(), is_diagnostic))
    return std::nullopt;
  Claims claims;
  for (const json::value& one : document.get_array()) {
    const json::array& locations = array_at(one, "locations");
    if (text_at(one, "kind") == "note" || locations.empty()) continue;
    Claim claim = diagnostic(text_at(one, "kind"), text_at(one, "message"), text_at(one, "option"));
    claim.file = text_at(member(locations[0], "caret"), "file");
    const json::value& line = member(member(locations[0], "caret"), "line");
    claim.line = number_in(line.is_string() ? std::string(line.get_string()) : compact_json(line));
    claim.cwe = static_cast<int>(integer_at(member(one, "metadata"), "cwe"));
    claims.push_back(std::move(claim));
  }
  return claims;
}

}  // namespace crs::triage
