// Tells formats and kinds of folder apart.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <set>
#include <utility>

#include "claims/scanners.hpp"

namespace crs::triage {
namespace {

constexpr size_t max_file_bytes = size_t{256} << 20;

/// Without what a terminal, a web page or a chat adds to text that is copied from it.
std::string as_typed(std::string_view pasted) {
  static const RE2 colour(R"(\x1b\[[0-9;]*[A-Za-z])");
  static const RE2 opening(R"(^(?:```json\w*\n|(?://.*\n)+)\s*([{\[]))");
  std::string text = valid_utf8(trim(without_bom(pasted)));
  for (const auto& [from, to] : {std::pair{"\r\n", "\n"}, {"\r", "\n"}, {"\u00a0", " "}})
    if (contains(text, from)) text = replace_all(std::move(text), from, to);
  static const RE2 padding(R"( +\n)"), fence(R"((?s)```(?:ya?ml|csv|xml|text|)\n(.*)\n```)");
  if (contains(text, " \n")) RE2::GlobalReplace(&text, padding, "\n");
  if (std::string inner; RE2::FullMatch(text, fence, &inner) && !contains(inner, "```"))
    text = inner;
  if (contains(text, "\x1b")) RE2::GlobalReplace(&text, colour, "");
  if (RE2::Replace(&text, opening, R"(\1)") && text.ends_with("```")) text.resize(text.size() - 3);
  return text;
}

bool is_document_line(std::string_view line) {
  json::error_code error;
  return json::parse(line, error).is_structured();
}

/// A bad line is one unreadable claim, and the rest are read.
Claims claims_in_json_lines(const std::vector<std::string_view>& lines) {
  Claims claims;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = trim(without_bom(lines[i]));
    if (line.empty()) continue;
    try {
      for (Claim& claim : claims_in_json(parse_json(line))) claims.push_back(std::move(claim));
    } catch (const Error&) {
      claims.push_back(unreadable(fmt::format("line {} is not JSON: {}", i + 1, head(line, 60))));
    }
  }
  return claims;
}

Claims unreadable_file(std::string problem) {
  Claims claims = {unreadable(std::move(problem))};
  claims[0].is_whole_file = true;
  return claims;
}

Claims claims_in_xml(std::string_view text) {
  const Element root = parse_xml(text);
  for (const auto reader : {claims_in_valgrind_xml, claims_in_cppcheck_xml})
    if (std::optional<Claims> claims = reader(root)) return std::move(*claims);
  throw Error(fmt::format("it is XML of an unknown kind, <{}>", head(root.name, 60)));
}

Claims claims_in_prose(const std::string& text, const std::vector<std::string_view>& lines) {
  static const RE2 heading(R"((?m)^#{1,6} )");
  const bool has_headings = RE2::PartialMatch(text, heading);
  Claims reports;
  for (CrashReport& report : parse_crash_reports(text))
    reports.push_back(claim_of(std::move(report)));
  // A script's log has lines that start with # too.
  Claims written = has_headings ? claims_in_markdown(text) : Claims();
  if (auto claims = written.empty() ? claims_in_valgrind_text(lines) : std::nullopt)
    return std::move(*claims);
  if (auto claims = written.empty() && reports.empty() ? claims_in_csv(text) : std::nullopt)
    return std::move(*claims);
  if (written.empty()) written = claims_in_diagnostics(lines).value_or(Claims());
  if (written.empty() && reports.empty()) written = claims_in_markdown(text);
  if (written.empty() && reports.empty()) throw Error("it is in no format that crs knows");
  return written.size() >= reports.size() ? written : reports;
}

bool is_json_lines(const std::vector<std::string_view>& lines) {
  const auto is_json = [](std::string_view line) {
    return line.starts_with('{') || line.starts_with("[{") || line == "[]";
  };
  const auto is_filled = [](std::string_view line) { return !trim(line).empty(); };
  return 2 * std::ranges::count_if(lines, is_json) >= std::ranges::count_if(lines, is_filled) &&
         std::ranges::any_of(lines, is_document_line);
}

Claims claims_in_typed(const std::string& text) {
  // Broken JSON must not pass for prose, but a log's lines may start with a [time].
  static const RE2 json_start(R"(^(?:\{|\[\s*[{\]]))");
  static const RE2 xml_start(R"(^<(?:\?xml|results|valgrindoutput))");
  if (RE2::PartialMatch(text, xml_start)) return claims_in_xml(text);
  const std::vector<std::string_view> lines = lines_of(text);
  try {
    if (RE2::PartialMatch(text, json_start)) return claims_in_json(parse_json(text, "it"));
  } catch (const Error&) {
    if (!is_json_lines(lines)) throw;
  }
  if (is_json_lines(lines)) return claims_in_json_lines(lines);
  if (std::optional<Claims> claims = claims_in_tidy_yaml(text)) return std::move(*claims);
  return claims_in_prose(text, lines);
}

void add_file(Claims& claims, const fs::path& root, const std::string& file,
              const std::string& name) {
  const auto text = read_inside(root, file, max_file_bytes);
  Claims found = text ? claims_in_text(*text)
                      : unreadable_file("it is larger than the limit of 256 MiB; split it");
  for (size_t i = 0; i < found.size(); ++i) {
    found[i].source = fmt::format("{}#{}", name, i);
    claims.push_back(std::move(found[i]));
  }
}

/// Every distinct input of each bug, which is replayed rather than believed, and each finding that
/// had no input.
Claims claims_in_results(const fs::path& root, const std::vector<std::string>& files,
                         const std::string& name) {
  static const RE2 input_file(R"((bugs/bug_\d+)/(?:pov|inputs/.+))");
  Claims claims;
  std::set<std::string> seen;
  std::string bug, last_bug;
  Claim quoted;
  for (const std::string& file : files) {
    if (!RE2::FullMatch(file, input_file, &bug)) continue;
    if (bug != std::exchange(last_bug, bug)) {
      quoted = {};
      add_quoted_crash(quoted, read_inside(root, bug + "/sanitizer.txt").value_or(""));
    }
    Claim claim = quoted;
    claim.source = name + "/" + file;
    claim.input = read_inside(root, file);
    if (!claim.input || seen.insert(sha256(*claim.input)).second)
      claims.push_back(std::move(claim));
  }
  const json::value triage =
      parse_json(read_inside(root, "TRIAGE.json", max_file_bytes).value_or(""), "TRIAGE.json");
  const json::array& findings = array_at(triage, "findings");
  for (size_t i = 0; i < findings.size(); ++i) {
    if (text_at(findings[i], "verdict") != "true_positive") continue;
    if (!seen.empty() && !array_at(findings[i], "inputs").empty()) continue;
    claims.push_back(claim_of(findings[i]));
    claims.back().source = fmt::format("{}/TRIAGE.json#{}", name, i);
  }
  return claims;
}

Claims claims_in_folder(const fs::path& root, const std::string& name) {
  const std::vector<std::string> files = files_below(root);
  const auto has = [&](const std::string& file) { return std::ranges::binary_search(files, file); };
  if (has("TRIAGE.json")) return claims_in_results(root, files, name);
  // The reference harness keeps transcripts, reports and poc.bin beside each run's result.json,
  // which holds all that they say about the crash.
  const auto is_run = [&](const std::string& file) {
    return fs::path(file).filename() == "result.json" &&
           contains(read_inside(root, file).value_or(""), "\"status\"");
  };
  const bool holds_runs = std::ranges::any_of(files, is_run);
  Claims claims;
  for (const std::string& file : files) {
    const bool is_rendering =
        file.ends_with(".md") && has(fs::path(file).replace_extension("json"));
    if (holds_runs ? is_run(file) : !is_rendering) add_file(claims, root, file, name + "/" + file);
  }
  if (files.empty()) throw Error("the folder holds no files");
  return claims;
}

}  // namespace

Claims claims_in_text(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    return unreadable_file("it is UTF-16; save it as UTF-8");
  if (text.substr(0, 1024).find('\0') != std::string_view::npos)
    return unreadable_file("it is not UTF-8 text; give a crashing input with --input pov=");
  const std::string valid = as_typed(text);
  // A tool that found nothing may have printed nothing, so this alone fails no run.
  if (valid.empty()) return {unreadable("it is empty")};
  try {
    return claims_in_typed(valid);
  } catch (const Error& error) {
    return unreadable_file(error.what());
  }
}

Claims read_claims(const fs::path& path, const std::string& name) {
  Claims claims;
  try {
    if (fs::is_directory(path)) return claims_in_folder(path, name);
    add_file(claims, path.parent_path(), path.filename(), name);
  } catch (const Error& error) {
    claims = unreadable_file(error.what());
    claims[0].source = name + "#0";
  }
  return claims;
}

Claims read_claims(const Artifact& artifact) {
  std::string name = artifact.label("source");
  if (name.empty()) name = "finding-" + artifact.digest().substr(0, 8);
  while (name.size() > 1 && name.ends_with('/')) name.pop_back();
  if (artifact.label("error").empty()) return read_claims(artifact.path(), name);
  Claims claims = unreadable_file(artifact.label("error"));
  claims[0].source = name + "#0";
  return claims;
}

}  // namespace crs::triage
