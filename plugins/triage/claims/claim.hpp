// What scanners, people and other tools say is wrong, in one form.
#pragma once

#include <crs/toolkit/crash_report.hpp>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/json.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crs::triage {

struct Claim {
  std::string source;  ///< FILE#INDEX.
  std::string title;
  std::string file;  ///< As the claim spells it.
  int line = 0;
  std::optional<size_t> offset;  ///< In bytes, from a tool that gives no line.
  /// Claims of one file with the same number above 0 come from one scan of one tree.
  int scan = 0;
  std::string function;
  std::string category;
  int cwe = 0;
  std::string severity;              ///< HIGH, MEDIUM, LOW or empty.
  std::optional<double> confidence;  ///< From 0 to 1.
  std::string description;
  std::string scenario;
  std::string recommendation;
  std::vector<std::string> preconditions;
  /// A report that it quotes, from some other machine.
  std::shared_ptr<const CrashReport> crash;
  /// Bytes that it says crash a harness.
  std::optional<std::string> input;
  /// Why it could not be read.
  std::string problem;
  bool is_whole_file = false;  ///< The problem is with its file, and not with one record.
  /// Why its own author says that it is no bug.
  std::string dismissal;
};

using Claims = std::vector<Claim>;

constexpr std::string_view known_formats =
    "SARIF, JSON, CSV, Markdown, a sanitizer's log, compiler warnings as text or gcc's JSON, "
    "valgrind's or cppcheck's text or XML, or clang-tidy's text or YAML";

/// Everything in a finding/1, a file or a folder. What cannot be read is a claim with a `problem`.
/// `name` starts each claim's source.
Claims read_claims(const fs::path& path, const std::string& name);
Claims read_claims(const Artifact& artifact);

/// One file's claims, without their `source`. The format is told from the content.
Claims claims_in_text(std::string_view text);

// ---- The formats

/// An object with any of the usual names for each field, in any letter case.
Claim claim_of(const json::value& record);
Claim claim_of(CrashReport report);
Claim unreadable(std::string problem);

Claims claims_in_json(const json::value& document);
Claims claims_in_sarif(const json::value& document);
Claims claims_in_markdown(std::string_view text);

/// Takes a place and a category from a sanitizer's report in `text`, where the claim lacks them.
void add_quoted_crash(Claim& claim, std::string_view text);

/// Whether a squeezed label or heading is one of those for a file or a place in it.
bool names_a_place(std::string_view name);

/// HIGH, MEDIUM or LOW for a word such as "error" or a CVSS score; else empty.
std::string severity_of(std::string_view word);

/// Sets the file, and the line if there is one, from "a.c", "a.c:12:3", "a.c#L12" or "a.c line 12".
void set_location(Claim& claim, std::string_view location);

}  // namespace crs::triage
