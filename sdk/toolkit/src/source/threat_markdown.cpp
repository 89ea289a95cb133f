#include <re2/re2.h>

#include <crs/toolkit/text.hpp>
#include <crs/toolkit/threat_model.hpp>

#include "source/threat_columns.hpp"

namespace crs {
namespace {

std::string line_markdown(std::string_view text) {
  static const RE2 block_start(R"(^([#>+=-])|^([0-9]+)([.)] ))");
  std::string line(trim(inline_markdown(text)));
  RE2::Replace(&line, block_start, R"(\2\\\1\3)");
  return line;
}

template <class Record>
std::string table(const std::vector<Record>& records) {
  std::string text = "|", rule = "|";
  for (const Column<Record>& column : columns_of<Record>()) {
    text += " " + column.name + " |";
    rule += "---|";
  }
  text += "\n" + rule + "\n";
  for (const Record& record : records) {
    for (const Column<Record>& column : columns_of<Record>())
      text += "| " + inline_markdown(record.*column.member) + " ";
    text += "|\n";
  }
  return text;
}

}  // namespace

std::string inline_markdown(std::string_view text) {
  static const RE2 controls(R"([\p{Cc}\x{202A}-\x{202E}\x{2066}-\x{2069}]+)");
  static const RE2 markup(R"([\\`*\[\]<>|&~]|\b_|_\b)");
  std::string clean = valid_utf8(text);
  RE2::GlobalReplace(&clean, controls, " ");
  const std::vector<std::string_view> parts = split(trim(clean), '`');
  std::string markdown;
  bool after_code = false;
  for (size_t i = 0; i < parts.size(); ++i) {
    std::string part(parts[i]);
    // Renderers disagree on a bar inside code in a table, and two spans cannot touch.
    const bool is_code = i % 2 == 1 && i + 1 < parts.size() && !trim(part).empty() &&
                         !contains(part, "|") && !part.ends_with('\\') && !after_code;
    if (is_code) {
      markdown += "`" + part + "`";
    } else {
      RE2::GlobalReplace(&part, markup, R"(\\\0)");
      markdown += part;
    }
    after_code = is_code || (after_code && part.empty());
  }
  return markdown;
}

std::string threat_model_markdown(const ThreatModel& model) {
  std::string text = "# Threat Model: " + inline_markdown(model.name) + "\n";
  text += "\n## 1. System context\n";
  for (std::string_view paragraph : lines_of(model.context))
    if (!trim(paragraph).empty()) text += "\n" + line_markdown(paragraph) + "\n";
  text += "\n## 2. Assets\n\n" + table(model.assets);
  text += "\n## 3. Entry points & trust boundaries\n\n" + table(model.entry_points);
  text += "\n## 4. Threats\n\n" + table(model.threats);
  text += "\n## 5. Deprioritized\n\n" + table(model.deprioritized);
  text += "\n## 6. Open questions\n\n";
  for (const std::string& question : model.open_questions)
    text += "- " + line_markdown(question) + "\n";
  text += "\n## 7. Provenance\n\n";
  for (const auto& [name, value] : model.provenance)
    text += "- " + line_markdown(name + ": " + value) + "\n";
  if (!model.mitigations.empty())
    text += "\n## 8. Recommended mitigations\n\n" + table(model.mitigations);
  return text;
}

}  // namespace crs
