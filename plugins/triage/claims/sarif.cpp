// SARIF 2.1.0.
#include <fmt/format.h>
#include <re2/re2.h>

#include <charconv>
#include <crs/toolkit/text.hpp>
#include <map>

#include "claims/claim.hpp"
#include "ranking/fault_class.hpp"

namespace crs::triage {
namespace {

/// Bases may name each other in a circle.
constexpr int max_bases = 16;

const json::value& item(const json::array& list, int64_t index) {
  static const json::value none;
  return index >= 0 && static_cast<size_t>(index) < list.size() ? list[index] : none;
}

std::string path_of_uri(std::string_view uri) {
  if (uri.starts_with("file:")) uri.remove_prefix(uri.starts_with("file://") ? 7 : 5);
  std::string path;
  for (size_t i = 0; i < uri.size(); ++i) {
    unsigned char byte = uri[i];
    const char* digits = uri.data() + i + 1;
    if (byte == '%' && i + 2 < uri.size()) {
      const bool is_escape = std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
      if (is_escape)
        i += 2;
      else
        byte = '%';
    }
    path += static_cast<char>(byte);
  }
  return path;
}

/// Tools put a CWE in tags, in taxa, or in a rule's relationships.
int cwe_of(const json::value& result_or_rule) {
  const json::value& properties = member(result_or_rule, "properties");
  std::string names = join(texts_at(properties, "tags"), " ") + " " + text_at(properties, "cwe");
  const auto add = [&](const json::value& taxon) {
    const bool is_cwe = lower(text_at(member(taxon, "toolComponent"), "name")) == "cwe";
    names += (is_cwe ? " CWE-" : " ") + text_at(taxon, "id");
  };
  for (const json::value& taxon : array_at(result_or_rule, "taxa")) add(taxon);
  for (const json::value& link : array_at(result_or_rule, "relationships"))
    add(member(link, "target"));
  return cwe_in(names);
}

std::string message_of(const json::value& result, const json::value& rule) {
  const json::value& message = member(result, "message");
  const json::value& stock = member(member(rule, "messageStrings"), text_at(message, "id"));
  std::string text = text_at(message, "text", text_at(stock, "text"));
  size_t number = 0;
  for (const std::string& argument : texts_at(message, "arguments"))
    if (text.size() < 100000) text = replace_all(text, fmt::format("{{{}}}", number++), argument);
  return text.empty() ? text_at(member(rule, "shortDescription"), "text") : text;
}

std::string dismissal_of(const json::value& result) {
  const std::string kind = text_at(result, "kind");
  if (kind == "pass" || kind == "notApplicable") return "Its tool marks it as " + kind + ".";
  if (text_at(result, "baselineState") == "absent") return "Its tool no longer reports it.";
  for (const json::value& suppression : array_at(result, "suppressions"))
    if (text_at(suppression, "status", "accepted") == "accepted")
      return "It is suppressed: " + text_at(suppression, "justification", "no reason is given.");
  return {};
}

class Run {
 public:
  explicit Run(const json::value& run) : run_(run) {
    const json::value& tool = member(run, "tool");
    for (const json::value& extension : array_at(tool, "extensions")) add_rules(extension);
    add_rules(member(tool, "driver"));
  }

  Claim claim(const json::value& result) const {
    if (!result.is_object()) return unreadable("a SARIF result must be an object");
    const json::value& rule = rule_of(result);
    Claim claim;
    claim.description = message_of(result, rule);
    claim.title = head(claim.description.substr(0, claim.description.find('\n')), 200);
    claim.category = text_at(result, "ruleId", text_at(rule, "id"));
    for (const int cwe : {cwe_of(result), cwe_of(rule), cwe_in(claim.description)})
      if (claim.cwe == 0) claim.cwe = cwe;
    const std::string level =
        text_at(result, "level", text_at(member(rule, "defaultConfiguration"), "level", "warning"));
    claim.severity = severity_of(text_at(member(rule, "properties"), "security-severity", level));
    claim.recommendation =
        text_at(member(item(array_at(result, "fixes"), 0), "description"), "text");
    claim.dismissal = dismissal_of(result);
    locate(item(array_at(result, "locations"), 0), claim);
    return claim;
  }

 private:
  void add_rules(const json::value& component) {
    for (const json::value& rule : array_at(component, "rules"))
      rules_[text_at(rule, "id")] = &rule;
  }

  const json::value& rule_of(const json::value& result) const {
    const auto named =
        rules_.find(text_at(result, "ruleId", text_at(member(result, "rule"), "id")));
    if (named != rules_.end()) return *named->second;
    return item(array_at(member(member(run_, "tool"), "driver"), "rules"),
                integer_at(result, "ruleIndex", -1));
  }

  /// The URI behind its bases, as far as the run says what they are.
  std::string full_uri(const json::value& place) const {
    static const RE2 absolute(R"(^(?:/|[A-Za-z][\w+.-]*:))");
    const json::value& bases = member(run_, "originalUriBaseIds");
    std::string uri = text_at(place, "uri");
    const json::value* base = &place;
    for (int depth = 0; depth < max_bases && !uri.empty() && !RE2::PartialMatch(uri, absolute);
         ++depth) {
      base = &member(bases, text_at(*base, "uriBaseId"));
      const std::string folder = text_at(*base, "uri");
      uri.insert(0, folder.empty() || folder.ends_with('/') ? folder : folder + "/");
    }
    return uri;
  }

  void locate(const json::value& location, Claim& claim) const {
    const json::value& physical = member(location, "physicalLocation");
    const json::value& place = member(physical, "artifactLocation");
    const json::value& artifact = item(array_at(run_, "artifacts"), integer_at(place, "index", -1));
    claim.file =
        path_of_uri(full_uri(text_at(place, "uri").empty() ? member(artifact, "location") : place));
    const int64_t line = integer_at(member(physical, "region"), "startLine");
    claim.line = line > 0 && line < INT32_MAX ? static_cast<int>(line) : 0;
    for (const json::value& logical : array_at(location, "logicalLocations"))
      if (text_at(logical, "kind") == "function") claim.function = text_at(logical, "name");
  }

  const json::value& run_;
  std::map<std::string, const json::value*> rules_;
};

}  // namespace

Claims claims_in_sarif(const json::value& document) {
  if (const std::string version = text_at(document, "version", "2.1.0"); !version.starts_with("2."))
    return {unreadable("it is SARIF " + head(version, 20) + "; have the tool write 2.1.0")};
  Claims claims;
  int number = 0;
  for (const json::value& run : array_at(document, "runs")) {
    const Run reader(run);
    ++number;
    for (const json::value& result : array_at(run, "results"))
      claims.emplace_back(reader.claim(result)).scan = number;
  }
  return claims;
}

}  // namespace crs::triage
