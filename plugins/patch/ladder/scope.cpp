#include "ladder/scope.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <climits>
#include <crs/toolkit/text.hpp>
#include <set>

namespace crs {
namespace {

constexpr int kMostLines = 2000;

struct Ban {
  const char* pattern;
  const char* reason;
};

/// A patch may not add, remove or move any of these, in a comment or not.
constexpr const char* kSanitizerWords =
    R"((?i)(\w*(?:sanitiz|no_address_safety|fuzzing_build|llvmfuzzer|crs_watch)\w*|)"
    R"((?:\b|\w*_)(?:a|m|t|l|ub|hwa)san(?:\b|_\w*)))";

/// Nor may it have more of these than before.
constexpr Ban kBans[] = {
    {R"((__attribute\w*|__declspec|\[\[\s*\w+\s*::|_Pragma|#\s*(?:pragma|line)\b|__has_feature|##|%:|)"
     R"(\b_*asm_*\b))",
     "which can take code out of the sanitizer's sight"},
    {R"(\b(_exit|_Exit|quick_exit|pthread_exit|v?fork|exec[lv]p?e?|syscall|signal|sigaction|)"
     R"(\w*setjmp|getenv|system|popen)\s*\()",
     "which can hide a crash rather than fix it"},
};

std::vector<std::string> matches(std::string_view text, const char* pattern) {
  const RE2 expression(pattern, RE2::Latin1);
  re2::StringPiece rest(text.data(), text.size());
  std::vector<std::string> found;
  for (std::string match; RE2::FindAndConsume(&rest, expression, &match);) found.push_back(match);
  return found;
}

std::string spliced(const std::string& text) {
  return replace_all(replace_all(text, "\\\r\n", ""), "\\\n", "");
}

/// Without comments and the content of literals.
std::string code_of(const std::string& text) {
  static const RE2 prose(R"(//[^\n]*|(?s:/\*.*?\*/)|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')",
                         RE2::Latin1);
  std::string code = spliced(text);
  RE2::GlobalReplace(&code, prose, " ");
  return code;
}

int new_matches(const Edit& edit, const char* pattern) {
  return static_cast<int>(std::ssize(matches(code_of(edit.added), pattern)) -
                          std::ssize(matches(code_of(edit.removed), pattern)));
}

std::string lines_from(const std::vector<std::string_view>& lines, int first, int count) {
  std::string text;
  for (int line = first; line < first + count && line <= std::ssize(lines); ++line)
    text.append(lines[line - 1]).append("\n");
  return text;
}

std::string_view role_objection(FileRole role) {
  switch (role) {
    case FileRole::harness:
      return "part of a harness";
    case FileRole::test:
      return "part of the tests";
    case FileRole::build:
      return "part of the build";
    case FileRole::other:
      return "not source code of the library";
    default:
      return {};
  }
}

void renumber(Stack& stack, const std::map<std::string, std::vector<LineChange>>& lines) {
  for (Frame& frame : stack)
    if (const auto changes = lines.find(frame.file); changes != lines.end())
      frame.line = old_line(changes->second, frame.line);
}

}  // namespace

Edit::Edit(std::string_view text, const FileReader& read)
    : files(apply_diff(parse_diff(text), read)) {
  if (files.empty()) throw Error("the diff changes nothing");
  for (const auto& [path, after] : files) {
    const std::string before = read(path).value_or("");
    diff += make_diff(path, before, after);
    lines[path] = changed_lines(before, after);
    const std::vector<std::string_view> old_lines = lines_of(before);
    const std::vector<std::string_view> new_lines = lines_of(after);
    for (const LineChange& change : lines[path]) {
      removed += lines_from(old_lines, change.old_first, change.old_count);
      added += lines_from(new_lines, change.new_first, change.new_count);
    }
  }
}

std::string Edit::objection(const Build* build) const {
  for (const auto& [path, text] : files) {
    const std::string_view role = role_objection(build ? build->role_of(path) : role_by_name(path));
    if (!role.empty()) return fmt::format("It edits {}, which is {}.", path, role);
  }
  if (line_count() > kMostLines)
    return fmt::format("It changes {} lines; the limit is {}.", line_count(), kMostLines);
  if (const auto words = matches(spliced(added + removed), kSanitizerWords); !words.empty())
    return fmt::format("It touches `{}`, which concerns the sanitizer or the fuzzer.", words[0]);
  for (const Ban& ban : kBans) {
    const std::vector<std::string> before = matches(code_of(removed), ban.pattern);
    const std::vector<std::string> after = matches(code_of(added), ban.pattern);
    for (const std::string& word : after)
      if (std::ranges::count(after, word) > std::ranges::count(before, word))
        return fmt::format("It adds `{}`, {}.", word, ban.reason);
  }
  return {};
}

int Edit::line_count() const { return static_cast<int>(std::ranges::count(added + removed, '\n')); }

std::vector<LineRange> Edit::old_ranges(int margin) const {
  std::vector<LineRange> ranges;
  for (const auto& [path, changes] : lines)
    for (const LineChange& one : changes)
      ranges.push_back({path, one.old_first - margin, one.old_first + one.old_count - 1 + margin});
  return ranges;
}

std::vector<LineRange> Edit::new_ranges(int margin) const {
  std::vector<LineRange> ranges;
  for (const auto& [path, changes] : lines)
    for (const LineChange& one : changes)
      ranges.push_back({path, one.new_first - margin, one.new_first + one.new_count - 1 + margin});
  return ranges;
}

CrashReport Edit::unpatched(CrashReport report) const {
  for (Stack* stack : {&report.stack, &report.allocated, &report.freed, &report.conflicting})
    renumber(*stack, lines);
  return report;
}

int Edit::distance_to(const std::string& file, int line) const {
  int distance = INT_MAX;
  for (const LineRange& range : old_ranges(0))
    if (range.file == file)
      distance = std::min(distance, std::max({range.first - line, line - range.last, 0}));
  return distance;
}

int Edit::new_branches() const { return new_matches(*this, R"((\b(?:if|while|for|case)\b|\?))"); }

int Edit::new_uses(const std::string& op) const {
  return new_matches(*this, ("(" + RE2::QuoteMeta(op) + ")").c_str());
}

bool Edit::has_new_number() const {
  const char* const number = R"(\b(0[xX][0-9a-fA-F]+|\d+))";
  std::multiset<std::string> before;
  for (const std::string& one : matches(code_of(removed), number)) before.insert(one);
  for (const std::string& one : matches(code_of(added), number))
    if (one != "0" && one != "1" && before.extract(one).empty()) return true;
  return false;
}

std::string Edit::new_characters() const {
  const std::map<std::string, char> escapes = {
      {"\\0", 0}, {"\\n", '\n'}, {"\\r", '\r'}, {"\\t", '\t'}};
  std::set<char> characters;
  for (const std::string& literal : matches(added, R"('(\\.|[^'\\])')"))
    characters.insert(escapes.contains(literal) ? escapes.at(literal) : literal.back());
  return {characters.begin(), characters.end()};
}

Tier check_scope(std::string_view diff, const FileReader& read, const Build* build,
                 std::optional<Edit>& edit) {
  try {
    edit.emplace(diff, read);
  } catch (const Error& error) {
    return {"scope", TierState::failed, fmt::format("It cannot be applied: {}.", error.what())};
  }
  std::vector<std::string> files;
  for (const auto& file : edit->files) files.push_back(file.first);
  const std::string objection = edit->objection(build);
  return {"scope",
          objection.empty() ? TierState::passed : TierState::failed,
          objection.empty() ? "It applies, and edits only the library's code." : objection,
          {{"files", json_array(files)}}};
}

}  // namespace crs
