#include <md4c.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/task.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/threat_model.hpp>
#include <map>

#include "source/threat_columns.hpp"

namespace crs {
namespace {

using Row = std::vector<std::string>;

/// A Markdown document, reduced to what the format uses.
struct Block {
  enum Kind { heading, paragraph, item, table } kind;
  std::string text = {};
  std::vector<Row> rows = {};
};

class BlockReader {
 public:
  std::vector<Block> read(std::string_view markdown) {
    MD_PARSER parser{};
    parser.flags = MD_FLAG_TABLES | MD_FLAG_NOHTMLBLOCKS | MD_FLAG_NOINDENTEDCODEBLOCKS;
    parser.enter_block = [](MD_BLOCKTYPE type, void*, void* self) { return of(self).enter(type); };
    parser.leave_block = [](MD_BLOCKTYPE type, void*, void* self) { return of(self).leave(type); };
    parser.enter_span = parser.leave_span = [](MD_SPANTYPE type, void*, void* self) {
      return of(self).append(type == MD_SPAN_CODE ? "`" : "");
    };
    parser.text = [](MD_TEXTTYPE type, const MD_CHAR* text, MD_SIZE size, void* self) {
      const bool is_text = type == MD_TEXT_NORMAL || type == MD_TEXT_CODE || type == MD_TEXT_ENTITY;
      return of(self).append(is_text ? std::string_view(text, size) : " ");
    };
    md_parse(markdown.data(), static_cast<MD_SIZE>(markdown.size()), &parser, this);
    return std::move(blocks_);
  }

 private:
  static BlockReader& of(void* self) { return *static_cast<BlockReader*>(self); }

  int enter(MD_BLOCKTYPE type) {
    if (type == MD_BLOCK_H) blocks_.push_back({Block::heading});
    if (type == MD_BLOCK_LI) blocks_.push_back({Block::item});
    if (type == MD_BLOCK_CODE || (type == MD_BLOCK_P && open_items_ == 0))
      blocks_.push_back({Block::paragraph});
    if (type == MD_BLOCK_TABLE) blocks_.push_back({Block::table});
    if (type == MD_BLOCK_TR) blocks_.back().rows.emplace_back();
    if (type == MD_BLOCK_TH || type == MD_BLOCK_TD) blocks_.back().rows.back().emplace_back();
    open_items_ += type == MD_BLOCK_LI;
    return 0;
  }

  int leave(MD_BLOCKTYPE type) {
    open_items_ -= type == MD_BLOCK_LI;
    return type == MD_BLOCK_P ? append(" ") : 0;
  }

  int append(std::string_view text) {
    if (blocks_.empty()) return 0;
    Block& block = blocks_.back();
    (block.rows.empty() ? block.text : block.rows.back().back()) += text;
    return 0;
  }

  std::vector<Block> blocks_;
  int open_items_ = 0;
};

/// Mends what stops md4c from seeing a table: a blank line inside it, none before it, and fewer
/// than three dashes under a column's name.
std::string with_whole_tables(std::string_view markdown) {
  static const RE2 rule(R"(\|[\s:|-]*-[\s:|-]*)");
  const std::vector<std::string_view> lines = lines_of(markdown);
  std::string mended;
  bool in_table = false, follows_header = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = trim(lines[i]);
    if (line.empty() && in_table) continue;
    const bool is_row = line.starts_with('|');
    const bool is_header =
        is_row && i + 1 < lines.size() && RE2::FullMatch(std::string(trim(lines[i + 1])), rule);
    if (is_header || (in_table && !is_row)) mended += '\n';
    in_table = is_header || (in_table && is_row);
    if (follows_header)
      mended += replace_all(std::string(line), "-", "---");
    else
      mended += is_row ? line : lines[i];
    mended += '\n';
    follows_header = is_header;
  }
  return mended;
}

/// "Risk accepted" and "`risk-accepted`" both give risk_accepted.
std::string key_of(std::string_view text) {
  static const RE2 gaps("[^a-z0-9,]+"), ends("^_|_$");
  std::string key = lower(text);
  RE2::GlobalReplace(&key, gaps, "_");
  RE2::GlobalReplace(&key, ends, "");
  return replace_all(key, ",_", ", ");
}

template <class Record>
void read_table(const std::vector<Row>& rows, std::vector<Record>& records, ThreatModel& model) {
  for (size_t row = 1; row < rows.size(); ++row) {
    Record record;
    bool is_blank = true;
    for (size_t cell = 0; cell < rows[row].size() && cell < rows[0].size(); ++cell) {
      const std::string title = key_of(rows[0][cell]);
      for (const Column<Record>& column : columns_of<Record>()) {
        if (title != column.name && title != column.name + "s") continue;
        std::string value(trim(rows[row][cell]));
        if (!column.values.empty()) value = key_of(value);
        if (!column.allows(value))
          model.problems.push_back("'" + head(value, 40) + "' is not a known " + column.name +
                                   "; use one of " + join(column.values, ", "));
        is_blank &= value.empty();
        record.*column.member = std::move(value);
      }
    }
    if (!is_blank) records.push_back(std::move(record));
  }
}

/// A table is known by its columns, so it may be under any heading.
void read_any_table(const std::vector<Row>& rows, ThreatModel& model) {
  const auto has = [&](const std::string& name) {
    return std::ranges::any_of(rows.front(), [&](const std::string& cell) {
      return key_of(cell) == name || key_of(cell) == name + "s";
    });
  };
  if (has("mitigation") && !has("threat"))
    read_table(rows, model.mitigations, model);
  else if (has("threat") && has("reason"))
    read_table(rows, model.deprioritized, model);
  else if (has("threat"))
    read_table(rows, model.threats, model);
  else if (has("entry_point"))
    read_table(rows, model.entry_points, model);
  else if (has("asset"))
    read_table(rows, model.assets, model);
  else
    model.problems.push_back("the table with the columns " + head(join(rows.front(), ", "), 80) +
                             " was not read; it needs a column named threat, entry_point or asset");
}

void read_text(const Block& block, const std::string& section, ThreatModel& model) {
  const std::string text(trim(block.text));
  const size_t colon = text.find(':');
  if (block.kind == Block::paragraph && text.starts_with('|')) {
    model.problems.push_back("the rows at '" + head(text, 40) +
                             "' were not read; a table needs a header and a |---| line");
  } else if (contains(section, "context")) {
    model.context += (model.context.empty() ? "" : "\n\n") + text;
  } else if (block.kind != Block::item) {
    return;
  } else if (contains(section, "question")) {
    model.open_questions.push_back(text);
  } else if (contains(section, "provenance") && colon != std::string::npos) {
    model.provenance.emplace_back(key_of(text.substr(0, colon)), trim(text.substr(colon + 1)));
  } else if (contains(section, "depriorit") || contains(section, "out_of_scope")) {
    model.deprioritized.push_back({text, ""});
  }
}

int level_in(const std::vector<std::string>& levels, const std::string& value) {
  const auto found = std::ranges::find(levels, value);
  return found == levels.end() ? 0 : static_cast<int>(found - levels.begin()) + 1;
}

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) || contains("_:./*~-+", {&c, 1});
}

bool word_names(std::string_view word, std::string_view name) {
  static const RE2 line_numbers(R"((:[0-9-]+)*[.:]*$)");
  std::string plain(word.starts_with("./") ? word.substr(2) : word);
  if (plain.ends_with('.') || contains(plain, ":")) RE2::Replace(&plain, line_numbers, "");
  if (plain.size() < 2) return false;
  if (plain.ends_with('/')) return contains("/" + std::string(name), "/" + plain);
  if (!contains(plain, "*"))
    return name == plain || name.ends_with("::" + plain) || name.ends_with("/" + plain);
  const std::string pattern = replace_all(RE2::QuoteMeta(plain), "\\*", ".*");
  return plain.find_first_not_of("*./") != std::string::npos &&
         RE2::FullMatch(std::string(name), "(.*::|.*/)?" + pattern);
}

}  // namespace

ThreatModel parse_threat_model(std::string_view markdown) {
  if (markdown.size() > size_t{4} << 20)
    throw Error("the threat model is over 4 MiB; shorten it, or remove it to have one written");
  if (markdown.find('\0') != std::string_view::npos)
    throw Error("the threat model is not UTF-8 text, and may be UTF-16; save it as UTF-8");
  ThreatModel model;
  std::string section;
  for (const Block& block : BlockReader().read(with_whole_tables(without_bom(markdown)))) {
    if (block.kind == Block::heading) {
      section = key_of(block.text);
      const size_t colon = block.text.find(':');
      if (section.starts_with("threat_model") && colon != std::string::npos) {
        model.name = trim(block.text.substr(colon + 1));
        section.clear();
      }
    } else if (block.kind == Block::table) {
      read_any_table(block.rows, model);
    } else {
      read_text(block, section, model);
    }
  }
  if (model.threats.empty() && model.deprioritized.empty() && model.entry_points.empty() &&
      model.provenance.empty())
    model.problems.emplace_back("it has no table of threats, so it cannot steer the run");
  return model;
}

int impact_level(const Threat& threat) { return level_in(kImpacts, threat.impact); }

int likelihood_level(const Threat& threat) { return level_in(kLikelihoods, threat.likelihood); }

void sort_threats(std::vector<Threat>& threats) {
  std::multimap<std::pair<int, int>, Threat, std::greater<>> sorted;
  for (const Threat& threat : threats)
    sorted.emplace(std::pair(impact_level(threat), likelihood_level(threat)), threat);
  threats.clear();
  for (auto& entry : sorted) threats.push_back(std::move(entry.second));
}

bool mentions(std::string_view text, std::string_view function_or_file) {
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    for (end = start; end < text.size() && is_name_character(text[end]);) ++end;
    if (word_names(text.substr(start, end - start), function_or_file)) return true;
  }
  return false;
}

}  // namespace crs
