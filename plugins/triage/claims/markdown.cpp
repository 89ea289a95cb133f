// Reports that people and models write. A finding is a section, a table row or a list item.
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <utility>

#include "claims/claim.hpp"
#include "ranking/fault_class.hpp"

namespace crs::triage {
namespace {

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

/// Whether a label or a heading names a part of a finding, rather than a finding.
bool is_field(const std::string& name) {
  static const RE2 names(
      "line|lines|linenumber|function|category|type|cwe|rule|"
      "ruleid|severity|priority|risk|level|confidence|title|description|"
      "details|evidence|impact|poc|exploitscenario|attackscenario|reproduction|proofofconcept|"
      "stepstoreproduce|stacktrace|preconditions|fix|remediation|recommendation|mitigation|"
      "vulnerabilityclass");
  return names_a_place(name) || RE2::FullMatch(name, names);
}

/// Without emphasis, and with links as their text.
std::string plain(std::string_view markdown) {
  static const RE2 link(R"(\[([^\]]*)\]\([^)]*\))"), escape(R"(\\([[:punct:]]))");
  std::string text = replace_all(std::string(markdown), "**", "");
  RE2::GlobalReplace(&text, link, R"(\1)");
  RE2::GlobalReplace(&text, escape, R"(\1)");
  return std::string(trim(text));
}

/// The first "path/name.ext:LINE" in prose.
std::string location_in(std::string_view text) {
  static const RE2 pattern(
      R"(((?:[\w./\\+-]|\b ?\(\d+\))*(?:\w|\b ?\(\d+\))\.[A-Za-z][\w+]{0,4}`?(?::|#L|,? \(?line )\d+))");
  std::string location;
  RE2::PartialMatch(piece(text), pattern, &location);
  return location;
}

std::vector<std::string> cells_of(std::string_view row) {
  if (row.starts_with('|')) row.remove_prefix(1);
  if (row.ends_with('|')) row.remove_suffix(1);
  const std::string text = replace_all(std::string(row), "\\|", "&#124;");
  std::vector<std::string> cells;
  for (const std::string_view cell : split(text, '|'))
    cells.push_back(replace_all(plain(cell), "&#124;", "|"));
  return cells;
}

bool has_place(const json::object& fields) {
  return std::any_of(fields.begin(), fields.end(),
                     [](const auto& field) { return names_a_place(field.key()); });
}

struct Section {
  std::string title;
  json::object fields = {};
  std::string prose = {};
  std::vector<std::string> located_items = {};
};

class Reader {
 public:
  void read(std::string_view raw) {
    const std::string_view line = trim(raw);
    if (line.starts_with("```") || line.starts_with("~~~")) {
      in_code_ = !in_code_;
    } else if (in_code_ || !(read_heading(line) || read_row(line) || read_label(line))) {
      read_prose(raw);
    }
  }

  /// A table beside sections is only their summary.
  Claims finish() {
    end_section();
    if (!sections_.empty()) return std::move(sections_);
    return std::move(rows_.empty() ? items_ : rows_);
  }

 private:
  bool read_heading(std::string_view line) {
    static const RE2 heading(R"(#{1,6}\s+(.*?)[\s#]*)");
    std::string title;
    if (!RE2::FullMatch(piece(line), heading, &title)) return false;
    if (is_field(squeezed(title))) {
      open_field_ = squeezed(title);
    } else if (!read_label(title)) {
      end_section();
      section_.title = plain(title);
    }
    return true;
  }

  bool read_row(std::string_view line) {
    if (!contains(line, "|") || (columns_.empty() && !line.starts_with('|'))) {
      if (!line.empty()) columns_.clear();
      return false;
    }
    if (line.find_first_not_of("|-: ") == std::string_view::npos) return true;
    const std::vector<std::string> cells = cells_of(line);
    if (cells.size() == 2 && is_field(squeezed(cells[0])) && !is_field(squeezed(cells[1]))) {
      section_.fields[squeezed(cells[0])] = cells[1];
    } else if (columns_.empty()) {
      for (const std::string& cell : cells) columns_.push_back(squeezed(cell));
    } else {
      json::object row;
      for (size_t i = 0; i < std::min(cells.size(), columns_.size()); ++i)
        row[columns_[i] == "finding" || columns_[i] == "issue" ? "title" : columns_[i]] = cells[i];
      if (has_place(row)) rows_.push_back(claim_of(row));
    }
    return true;
  }

  /// As in "- **File:** a.c", perhaps with more labels after a bar or a dot.
  bool read_label(std::string_view line) {
    static const RE2 label(R"([-*+\s]*[*_]*([A-Za-z][A-Za-z _]{1,24}?)[*_]*\s*:[*_]*\s*(.*))");
    const std::string parts = replace_all(replace_all(plain(line), " · ", "\n"), " | ", "\n");
    bool found = false;
    for (const std::string_view part : split(parts, '\n')) {
      std::string name, value;
      if (!RE2::FullMatch(piece(part), label, &name, &value) || !is_field(squeezed(name))) continue;
      name = squeezed(name);
      // A report without headings starts each finding by using a label again.
      if (section_.fields.contains(name) && has_place(section_.fields)) end_section();
      section_.fields[name] = value;
      open_field_ = value.empty() ? name : "";
      found = true;
    }
    return found;
  }

  void read_prose(std::string_view line) {
    static const RE2 bullet(R"((?:[-*+]|\d+[.)])\s+(.*))");
    std::string item;
    if (!in_code_ && RE2::FullMatch(piece(line), bullet, &item) && !location_in(item).empty())
      section_.located_items.push_back(plain(item));
    section_.prose.append(line).push_back('\n');
    if (open_field_.empty()) return;
    json::value& field = section_.fields[open_field_];
    if (!field.is_string()) field.emplace_string();
    field.as_string().append(line).push_back('\n');
  }

  void end_section() {
    Section section = std::exchange(section_, {});
    open_field_.clear();
    columns_.clear();
    if (section.fields.empty() && location_in(section.title).empty() &&
        !section.located_items.empty()) {
      for (const std::string& item : section.located_items)
        items_.push_back(claim_of(json::object{{"title", item}, {"location", location_in(item)}}));
      return;
    }
    const bool is_labelled = section.fields.contains("severity") || has_place(section.fields);
    section.fields.emplace("title", section.title);
    section.fields.emplace("description", section.prose);
    Claim claim = claim_of(section.fields);
    add_quoted_crash(claim, section.prose);
    if (claim.file.empty()) set_location(claim, location_in(section.title + "\n" + section.prose));
    if (claim.cwe == 0) claim.cwe = cwe_in(section.title);
    static const RE2 tag(R"((?i)[\[(](critical|high|medium|low)[\])])");
    if (std::string level; claim.severity.empty() && RE2::PartialMatch(section.title, tag, &level))
      claim.severity = severity_of(level);
    // A place that some line happens to mention is no finding.
    if (is_labelled || (!claim.file.empty() && (!section.title.empty() || claim.crash)))
      sections_.push_back(std::move(claim));
  }

  Section section_;
  std::string open_field_;  ///< The field that prose now goes to.
  std::vector<std::string> columns_;
  bool in_code_ = false;
  Claims sections_, rows_, items_;
};

}  // namespace

Claims claims_in_markdown(std::string_view text) {
  Reader reader;
  for (const std::string_view line : lines_of(text)) reader.read(line);
  return reader.finish();
}

}  // namespace crs::triage
