#include "propose/source/tokens.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

namespace crs::propose {
namespace {

using Tokens = std::vector<std::string_view>;

bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) || c == '_' || byte >= 0x80;
}

size_t quoted_length(std::string_view text) {
  size_t at = 1;
  while (at < text.size() && text[at] != text[0] && text[at] != '\n')
    at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

size_t token_length(std::string_view text) {
  if (text[0] == '"' || text[0] == '\'') return quoted_length(text);
  if (is_word_character(text[0]))
    return std::find_if_not(text.begin(), text.end(), is_word_character) - text.begin();
  static constexpr std::array<std::string_view, 22> kOperators = {
      "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=",
      "&&",  "||",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "::"};
  if (text.size() > 1 && std::ispunct(static_cast<unsigned char>(text[1])))
    for (const std::string_view op : kOperators)
      if (text.starts_with(op)) return op.size();
  return 1;
}

/// The length of the comment or space that `text` starts with.
size_t blank_length(std::string_view text) {
  if (std::isspace(static_cast<unsigned char>(text[0])) || text[0] == '\\') return 1;
  if (text[0] != '/') return 0;
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  return 0;
}

int nesting_change(std::string_view token) {
  if (token.size() != 1) return 0;
  if (token[0] == '(' || token[0] == '[' || token[0] == '{') return 1;
  return token[0] == ')' || token[0] == ']' || token[0] == '}' ? -1 : 0;
}

Tokens without_outer_parentheses(Tokens tokens) {
  while (tokens.size() > 2 && tokens.front() == "(") {
    size_t close = 0;
    for (int depth = 1; depth > 0 && ++close < tokens.size();)
      depth += nesting_change(tokens[close]);
    if (close + 1 != tokens.size()) break;
    tokens = Tokens(tokens.begin() + 1, tokens.end() - 1);
  }
  return tokens;
}

std::string text_of(const Tokens& tokens, size_t first, size_t last) {
  return {tokens[first].data(), tokens[last].data() + tokens[last].size()};
}

constexpr int kTightest = 12;

int precedence(std::string_view op) {
  static const std::map<std::string_view, int> kLevels = {
      {"=", 0},  {"?", 1},  {"||", 2}, {"&&", 3}, {"|", 4},  {"^", 5},  {"&", 6},
      {"==", 7}, {"!=", 7}, {"<", 8},  {"<=", 8}, {">", 8},  {">=", 8}, {"<<", 9},
      {">>", 9}, {"+", 10}, {"-", 10}, {"*", 11}, {"/", 11}, {"%", 11}};
  const auto found = kLevels.find(op);
  return found == kLevels.end() ? kTightest : found->second;
}

/// The index of the binary operator that is applied last; zero when there is none.
size_t loosest_operator(const Tokens& tokens) {
  size_t loosest = 0;
  int level = kTightest;
  int depth = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    depth += nesting_change(tokens[i]);
    const bool follows_operand =
        i > 0 && precedence(tokens[i - 1]) == kTightest && tokens[i - 1] != "!";
    const int own = precedence(tokens[i]);
    if (depth != 0 || !follows_operand || own == kTightest || own > level) continue;
    loosest = i;
    level = own;
  }
  return loosest;
}

}  // namespace

Tokens tokens_of(std::string_view text) {
  Tokens tokens;
  while (!text.empty()) {
    const size_t blank = blank_length(text);
    if (blank == 0) tokens.push_back(text.substr(0, token_length(text)));
    text.remove_prefix(blank ? blank : tokens.back().size());
  }
  return tokens;
}

bool is_number(std::string_view token) {
  return !token.empty() && std::isdigit(static_cast<unsigned char>(token[0]));
}

bool is_identifier(std::string_view token) {
  return !token.empty() && is_word_character(token[0]) && !is_number(token);
}

std::string flatten(std::string_view text) {
  std::string flat;
  const char* end = nullptr;
  for (const std::string_view token : tokens_of(text)) {
    if (end && end != token.data()) flat += ' ';
    flat += token;
    end = token.data() + token.size();
  }
  return flat;
}

std::string key_of(std::string_view text) {
  std::string key;
  for (const std::string_view token : without_outer_parentheses(tokens_of(text)))
    key.append(token) += ' ';
  return key;
}

Names names_in(std::string_view text) {
  static const std::set<std::string_view> kKeywords = {
      "if",       "else",   "while", "for",    "do",   "return",  "goto",  "sizeof",
      "const",    "char",   "int",   "long",   "void", "short",   "break", "continue",
      "unsigned", "struct", "this",  "size_t", "NULL", "nullptr", "switch"};
  Names names;
  for (const std::string_view token : tokens_of(text))
    if (is_identifier(token) && !kKeywords.contains(token)) names.emplace(token);
  return names;
}

bool overlap(const Names& a, const Names& b) {
  return std::any_of(a.begin(), a.end(), [&](const std::string& name) { return b.contains(name); });
}

Names roots_in(std::string_view text) {
  Names roots;
  std::string_view previous;
  for (const std::string_view token : tokens_of(text))
    if (const auto before = std::exchange(previous, token); before != "." && before != "->")
      roots.merge(names_in(token));
  return roots;
}

std::string renamed(std::string_view text, const std::map<std::string, std::string>& names) {
  std::string result;
  const char* copied = text.data();
  const Tokens tokens = tokens_of(text);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view before = i > 0 ? tokens[i - 1] : "(";
    const std::string_view after = i + 1 < tokens.size() ? tokens[i + 1] : ")";
    const auto found = names.find(std::string(tokens[i]));
    if (found == names.end() || before == "." || before == "->") continue;
    const std::string& value = found->second;
    const bool is_whole = (before == "(" || before == "," || before == "[") &&
                          (after == ")" || after == "," || after == "]");
    result.append(copied, tokens[i].data());
    if (value.starts_with('&') && after == "->") {
      result += primary(value.substr(1)) + ".";
      ++i;
    } else if (value.starts_with('&') && before == "*" && result.ends_with('*')) {
      result.pop_back();
      result += primary(value.substr(1));
    } else {
      result += is_whole ? value : primary(value);
    }
    copied = tokens[i].data() + tokens[i].size();
  }
  return result.append(copied, text.data() + text.size());
}

std::string primary(std::string_view text) {
  const Tokens tokens = tokens_of(text);
  const bool is_enclosed = without_outer_parentheses(tokens).size() < tokens.size();
  const bool is_plain =
      !tokens.empty() && is_word_character(tokens[0][0]) && loosest_operator(tokens) == 0;
  return is_plain || is_enclosed ? std::string(text) : "(" + std::string(text) + ")";
}

bool is_one_expression(std::string_view text) {
  int depth = 0;
  for (const std::string_view token : tokens_of(text)) {
    depth += nesting_change(token);
    if (depth < 0 || (depth == 0 && (token == "," || token == ";"))) return false;
  }
  return depth == 0;
}

std::string operand(std::string_view text, std::string_view op) {
  const Tokens tokens = tokens_of(text);
  const size_t at = loosest_operator(tokens);
  if (at == 0) return std::string(text);
  const int inner = precedence(tokens[at]);
  const bool chains = tokens[at] == op && (op == "&&" || op == "||" || op == "+");
  // Compilers warn of && inside ||, although it binds tighter.
  const bool is_clear = inner > precedence(op) && !(op == "||" && tokens[at] == "&&");
  return chains || is_clear ? std::string(text) : "(" + std::string(text) + ")";
}

std::string negated(std::string_view condition) {
  static const std::map<std::string_view, std::string> kOpposites = {
      {"==", "!="}, {"!=", "=="}, {"<", ">="}, {">=", "<"}, {">", "<="}, {"<=", ">"}};
  const Tokens tokens = without_outer_parentheses(tokens_of(condition));
  if (tokens.empty()) return {};
  const size_t last = tokens.size() - 1;
  const size_t at = loosest_operator(tokens);
  if (at == 0 && last > 0 && tokens[0] == "!") {
    const Tokens inner = without_outer_parentheses(Tokens(tokens.begin() + 1, tokens.end()));
    return text_of(inner, 0, inner.size() - 1);
  }
  if (at > 0 && at < last && kOpposites.contains(tokens[at]))
    return text_of(tokens, 0, at - 1) + " " + kOpposites.at(tokens[at]) + " " +
           text_of(tokens, at + 1, last);
  if (at > 0 && at < last && (tokens[at] == "&&" || tokens[at] == "||")) {
    const std::string op = tokens[at] == "&&" ? "||" : "&&";
    return operand(negated(text_of(tokens, 0, at - 1)), op) + " " + op + " " +
           operand(negated(text_of(tokens, at + 1, last)), op);
  }
  return "!" + operand(text_of(tokens, 0, last), "!");
}

}  // namespace crs::propose
