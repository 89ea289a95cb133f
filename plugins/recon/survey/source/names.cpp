#include "survey/source/names.hpp"

#include <algorithm>
#include <cctype>
#include <crs/toolkit/text.hpp>

namespace crs::recon {
namespace {

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

bool matches(std::string_view word, std::string_view choice) {
  if (choice.starts_with('*') && choice.ends_with('*'))
    return word.find(choice.substr(1, choice.size() - 2)) != std::string_view::npos;
  if (choice.ends_with('*')) return word.starts_with(choice.substr(0, choice.size() - 1));
  if (choice.starts_with('*')) return word.ends_with(choice.substr(1));
  return word == choice;
}

}  // namespace

std::vector<std::string> words_of(std::string_view identifier) {
  std::vector<std::string> words;
  for (size_t i = 0; i < identifier.size(); ++i) {
    const char c = identifier[i], before = i > 0 ? identifier[i - 1] : '_';
    if (!is_upper(c) && !is_lower(c)) continue;
    const bool ends_acronym = i + 1 < identifier.size() && is_lower(identifier[i + 1]);
    const bool continues =
        is_upper(c) ? is_upper(before) && !ends_acronym : is_upper(before) || is_lower(before);
    if (!continues) words.emplace_back();
    words.back() += static_cast<char>(std::tolower(c));
  }
  return words;
}

bool has_word(std::string_view identifier, std::string_view choices) {
  const std::vector<std::string_view> wanted = split(choices, ' ');
  for (const std::string& word : words_of(identifier))
    for (std::string_view choice : wanted)
      if (matches(word, choice)) return true;
  return false;
}

std::string_view last_name(std::string_view qualified) {
  const size_t scope = qualified.rfind("::");
  return scope == std::string_view::npos ? qualified : qualified.substr(scope + 2);
}

bool is_parsing_name(std::string_view function) {
  const std::vector<std::string> words = words_of(last_name(function));
  const auto from = std::ranges::find(words, "from");
  if (from != words.end() && from + 1 != words.end() &&
      has_word(from[1], "str* buf* mem* bytes data text file fd json xml utf hex base wire"))
    return true;
  return has_word(last_name(function),
                  "*parse parsing load* read fread decod* decompr* uncompr* inflate unpack* unzip "
                  "deserial* unserial* unmarshal* scan lex tokeni* feed consume process execute "
                  "eval* compile import slurp unescape* extract demux* recv receive ingest "
                  "validate verify");
}

bool is_writing_name(std::string_view function) {
  return has_word(
      last_name(function),
      "*write writer *print *printf print* dump* emit* encod* compress* deflate pack serial* "
      "marshal* save store export render* format stringify put send");
}

bool is_creating_name(std::string_view function) {
  // Some libraries run their words together, as in js_newstate.
  return has_word(last_name(function),
                  "new* create *alloc allocate init initiali* make open setup") &&
         !has_word(last_name(function), "newline* newer newest");
}

bool is_destroying_name(std::string_view function) {
  return !has_word(last_name(function), "freez* freetype freed freelist") &&
         has_word(
             last_name(function),
             "*free free* unload delete del destroy destruct close release cleanup dispose deinit "
             "uninit fini end "
             "decref unref dealloc* term terminate finalize");
}

}  // namespace crs::recon
