#include <fmt/format.h>
#include <re2/re2.h>

#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/text.hpp>
#include <filesystem>
#include <utility>

#include "diff/lines.hpp"

namespace crs {
namespace {

constexpr size_t kMaxBytes = size_t{16} << 20;
constexpr std::string_view kNoFile = "/dev/null";

/// Undoes the C-style quoting that git and diff give to unusual names.
std::string unquoted(std::string_view text) {
  std::string name;
  for (size_t at = 1; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      name += text[at];
      continue;
    }
    int code = 0;
    const std::string digits(text.substr(++at, 3));
    if (RE2::FullMatch(digits, "([0-3][0-7]{2})", RE2::Octal(&code))) {
      name += static_cast<char>(code);
      at += 2;
    } else {
      name += text[at] == 't' ? '\t' : text[at] == 'n' ? '\n' : text[at];
    }
  }
  return name;
}

/// The name on a --- or +++ line, without its time stamp.
std::string name_in(std::string_view field) {
  if (field.starts_with('"')) return unquoted(field);
  static const RE2 stamp(R"( +\d{4}-\d\d-\d\d \d\d:.*$)");
  std::string name(trim(field.substr(0, field.find('\t'))));
  RE2::Replace(&name, stamp, "");
  return name;
}

void check_stays_inside(const std::string& name) {
  if (name == kNoFile) return;
  const std::vector<std::string_view> parts = split(name, '/');
  const bool climbs = std::find(parts.begin(), parts.end(), "..") != parts.end();
  if (name.empty() || name.starts_with('/') || climbs || name.find('\0') != std::string::npos)
    throw Error(
        fmt::format("the diff names \"{}\", which is not a path inside the target; make it "
                    "with `git diff` or `diff -ru a b`",
                    head(name, 200)));
}

std::string_view first_part(std::string_view name) { return name.substr(0, name.find('/')); }

/// The two sides have a prefix, such as a/ and b/, when their first folders differ.
std::string path_from(const std::string& old_name, const std::string& new_name) {
  check_stays_inside(old_name);
  check_stays_inside(new_name);
  std::string name = new_name == kNoFile ? old_name : new_name;
  const bool one_sided = old_name == kNoFile || new_name == kNoFile;
  const bool has_prefix = one_sided ? name.starts_with("a/") || name.starts_with("b/")
                                    : first_part(old_name) != first_part(new_name);
  if (has_prefix && contains(name, "/")) name.erase(0, name.find('/') + 1);
  if (name == kNoFile) name.clear();
  check_stays_inside(name);
  return std::filesystem::path(name).lexically_normal().string();
}

/// What a line of git's extended header does, if it is more than an edit.
std::string_view special_in(std::string_view line) {
  const bool has_mode = line.starts_with("index ") || contains(line, "mode ");
  if (has_mode && line.ends_with(" 120000")) return "makes or changes a symbolic link";
  if (has_mode && line.ends_with(" 160000")) return "changes a submodule";
  if (line.starts_with("old mode ") || line.starts_with("new mode "))
    return "changes a file's mode";
  if (line.starts_with("rename from ")) return "renames a file";
  if (line.starts_with("copy from ")) return "copies a file";
  if (line.starts_with("GIT binary patch") || line.starts_with("Binary files "))
    return "changes a binary file";
  return {};
}

class Parser {
 public:
  explicit Parser(std::string_view text) : lines_(whole_lines(text)) {}

  std::vector<FileDiff> parse() {
    std::vector<FileDiff> files;
    while (at_ < lines_.size()) {
      if (line().starts_with("diff --git ")) {
        files.push_back(git_file());
      } else if (at_names()) {
        read_text_edits(files.emplace_back());
      } else if (line().starts_with("Binary files ") && line().ends_with(" differ")) {
        files.push_back(binary_file());
      } else if (line().starts_with("@@ -")) {
        fail("has a hunk that belongs to no file: the lines before it are not part of a diff");
      } else {
        ++at_;
      }
    }
    return files;
  }

 private:
  std::string_view line(size_t ahead = 0) const {
    return at_ + ahead < lines_.size() ? without_ending(lines_[at_ + ahead]) : "";
  }

  bool at_names() const { return line().starts_with("--- ") && line(1).starts_with("+++ "); }

  [[noreturn]] void fail(std::string_view what) const {
    throw Error(fmt::format("line {} of the diff {}", std::min(at_ + 1, lines_.size()), what));
  }

  FileDiff binary_file() {
    FileDiff file;
    std::string old_name, new_name;
    RE2::FullMatch(std::string(line()), "Binary files (.*) and (.*) differ", &old_name, &new_name);
    file.path = path_from(old_name, new_name);
    file.special = special_in(line());
    ++at_;
    return file;
  }

  FileDiff git_file() {
    static const RE2 names(R"(diff --git ("?\w/.*) ("?\w/.*))");
    static const RE2 header(
        "(index|old|new|deleted|similarity|dissimilarity|rename|copy|GIT|Binary) .*");
    FileDiff file;
    std::string old_name, new_name;
    if (RE2::FullMatch(std::string(line()), names, &old_name, &new_name))
      file.path = path_from(name_in(old_name), name_in(new_name));
    for (++at_; RE2::FullMatch(std::string(line()), header); ++at_) {
      if (file.special.empty()) file.special = special_in(line());
      file.is_created |= line().starts_with("new file ");
      file.is_deleted |= line().starts_with("deleted file ");
    }
    if (at_names()) read_text_edits(file);
    if (file.path.empty()) fail("follows a `diff --git` line that names no file");
    return file;
  }

  void read_text_edits(FileDiff& file) {
    const std::string old_name = name_in(line().substr(4));
    const std::string new_name = name_in(line(1).substr(4));
    file.path = path_from(old_name, new_name);
    file.is_created |= old_name == kNoFile;
    file.is_deleted |= new_name == kNoFile;
    at_ += 2;
    for (skip_blank_lines(); line().starts_with("@@"); skip_blank_lines())
      file.hunks.push_back(hunk());
    if (file.hunks.empty()) fail("should start a hunk, as in @@ -10,7 +10,8 @@");
  }

  void skip_blank_lines() {
    while (at_ < lines_.size() && trim(line()).empty()) ++at_;
  }

  Hunk hunk() {
    static const RE2 header(R"(^@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@)");
    Hunk result;
    std::string old_count, new_count;
    if (!RE2::PartialMatch(std::string(line()), header, &result.old_start, &old_count,
                           &result.new_start, &new_count))
      fail("is not a hunk header, as in @@ -10,7 +10,8 @@");
    ++at_;
    read_body(result, old_count.empty() ? 1 : std::stoi(old_count),
              new_count.empty() ? 1 : std::stoi(new_count));
    // "-- " starts the signature of a mail, and "---" whatever comes next.
    if (line().starts_with('+') || (line().starts_with('-') && !line().starts_with("--")))
      fail("is past the end of its hunk: the counts in the @@ line are too small");
    return result;
  }

  void read_body(Hunk& hunk, int old_left, int new_left) {
    while (old_left > 0 || new_left > 0) {
      if (at_ == lines_.size()) fail("is the last, but its hunk is not complete");
      std::string text(lines_[at_]);
      if (line().empty()) text.insert(0, " ");  // Editors strip the blank of an empty line.
      if (!text.ends_with('\n')) text += '\n';
      old_left -= text[0] != '+';
      new_left -= text[0] != '-';
      if (!contains(" +-", text.substr(0, 1)) || old_left < 0 || new_left < 0)
        fail(
            "does not fit its hunk: the counts in the @@ line are wrong, or the line lacks its "
            "leading space, + or -");
      ++at_;
      if (line().starts_with('\\')) {
        text.pop_back();
        if (lines_[at_++].ends_with("\r\n") && text.ends_with('\r')) text.pop_back();
      }
      hunk.lines.push_back(std::move(text));
    }
  }

  std::vector<std::string_view> lines_;
  size_t at_ = 0;
};

}  // namespace

std::vector<LineChange> FileDiff::changes() const {
  std::vector<LineChange> found;
  for (const Hunk& hunk : hunks) {
    const auto lacks = [&](char mark) {
      return std::all_of(hunk.lines.begin(), hunk.lines.end(),
                         [&](const std::string& line) { return line[0] == mark; });
    };
    // A side with no lines is numbered by the line before it.
    int old_at = hunk.old_start + lacks('+');
    int new_at = hunk.new_start + lacks('-');
    bool in_change = false;
    for (const std::string& line : hunk.lines) {
      const bool was_in_change = std::exchange(in_change, line[0] != ' ');
      if (in_change && !was_in_change) found.push_back({old_at, 0, new_at, 0});
      if (in_change) ++(line[0] == '-' ? found.back().old_count : found.back().new_count);
      old_at += line[0] != '+';
      new_at += line[0] != '-';
    }
  }
  return found;
}

std::vector<FileDiff> parse_diff(std::string_view text) {
  if (text.size() > kMaxBytes) throw Error("the diff is over 16 MiB; give a smaller change");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw Error("the diff is in UTF-16; save it as UTF-8, as `git diff --output=FILE` does");
  if (contains(text, "\r+++ "))
    throw Error("the diff's lines end in CR alone; save it with LF or CRLF endings");
  std::vector<FileDiff> files = Parser(without_bom(text)).parse();
  if (files.empty())
    throw Error(
        "this is not a unified diff: it has no --- and +++ lines; make it with `git diff "
        "--no-color` or `diff -ru a b`");
  return files;
}

}  // namespace crs
