#include <fmt/format.h>
#include <re2/re2.h>

#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/text.hpp>
#include <filesystem>
#include <utility>

#include "diff/commits.hpp"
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

/// The path on a `rename from` line or the like, which has no prefix.
std::string bare_path(const std::string& field) {
  const std::string name = field.starts_with('"') ? unquoted(field) : field;
  return path_from(name, name);
}

/// The time stamp is the start of 1970, in any time zone.
bool has_epoch_stamp(std::string_view line) {
  static const RE2 stamp(
      R"(\s(1970-01-01|1969-12-31) (\d\d):(\d\d):00(?:\.0+)?(?: ([-+])(\d\d):?(\d\d))?$)");
  std::string day, sign, zone_hours, zone_minutes;
  int hours = 0, minutes = 0;
  if (!RE2::PartialMatch(std::string(line), stamp, &day, &hours, &minutes, &sign, &zone_hours,
                         &zone_minutes))
    return false;
  const int zone = sign.empty() ? 0 : std::stoi(zone_hours) * 60 + std::stoi(zone_minutes);
  return (hours - (day == "1969-12-31" ? 24 : 0)) * 60 + minutes == (sign == "-" ? -zone : zone);
}

/// Takes in a line of git's extended header.
void note_header(FilePart& file, const std::string& line) {
  static const RE2 index(R"(index (\w+)\.\.(\w+) ?(\d*))");
  static const RE2 old_mode(R"((?:old|deleted file) mode (\d+))");
  static const RE2 new_mode(R"((?:new|new file) mode (\d+))");
  static const RE2 origin("(?:rename|copy) from (.+)");
  if (file.special.empty()) file.special = special_in(line);
  file.is_created |= line.starts_with("new file ");
  file.is_deleted |= line.starts_with("deleted file ");
  file.is_copy |= line.starts_with("copy from ");
  file.is_binary |= line.starts_with("GIT binary patch") || line.starts_with("Binary files ");
  file.changes_mode |= line.starts_with("new mode ");
  std::string value;
  if (RE2::FullMatch(line, index, &file.before.blob, &file.after.blob, &value) && !value.empty())
    file.before.mode = file.after.mode = value;
  if (RE2::FullMatch(line, old_mode, &value)) file.before.mode = value;
  if (RE2::FullMatch(line, new_mode, &value)) file.after.mode = value;
  if (RE2::FullMatch(line, origin, &value)) file.origin = bare_path(value);
}

/// The path on a `diff --git` line, with or without prefixes; empty when it is not plain to see.
std::string git_path(std::string_view line) {
  static const RE2 names(R"(("?\w/.*) ("?\w/.*))");
  const std::string both(line.substr(std::string_view("diff --git ").size()));
  std::string old_name, new_name;
  if (RE2::FullMatch(both, names, &old_name, &new_name))
    return path_from(name_in(old_name), name_in(new_name));
  const std::string half = both.substr(0, both.size() / 2);
  return !half.empty() && both == half + " " + half ? bare_path(half) : "";
}

/// How many files start in `later` with the content that they end with in `earlier`.
int count_continued(const Commit& earlier, const Commit& later) {
  std::set<std::pair<std::string, std::string>> ends;
  for (const FilePart& file : earlier)
    if (!file.after.blob.empty() && !file.is_deleted) ends.emplace(file.path, file.after.blob);
  return static_cast<int>(std::ranges::count_if(later, [&](const FilePart& file) {
    return ends.contains({file.origin.empty() ? file.path : file.origin, file.before.blob});
  }));
}

/// A log is newest first and mails are oldest first, unless the ids of the contents say otherwise.
bool is_newest_first(const std::vector<Commit>& commits, bool is_log) {
  constexpr size_t kNearby = 20;
  int votes = 0;
  for (size_t one = 0; one < commits.size(); ++one)
    for (size_t next = one + 1; next < std::min(commits.size(), one + kNearby); ++next)
      votes += count_continued(commits[next], commits[one]) -
               count_continued(commits[one], commits[next]);
  return votes == 0 ? is_log : votes > 0;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : lines_(whole_lines(text)) {}

  Commit files() {
    Commit found;
    while (at_ < lines_.size()) read_next(found);
    return found;
  }

  std::vector<Commit> commits() {
    std::vector<Commit> found(1);
    bool is_log = false;
    while (at_ < lines_.size()) {
      if (at_mail()) {
        found.emplace_back();
        skip_message();
      } else if (at_log_entry()) {
        found.emplace_back();
        is_log = true;
        ++at_;  // A log indents its messages, so they cannot be taken for a diff.
      } else {
        read_next(found.back());
      }
    }
    std::erase_if(found, [](const Commit& commit) { return commit.empty(); });
    if (is_newest_first(found, is_log)) std::ranges::reverse(found);
    return found;
  }

 private:
  std::string_view line(size_t ahead = 0) const {
    return at_ + ahead < lines_.size() ? without_ending(lines_[at_ + ahead]) : "";
  }

  bool at_names() const { return line().starts_with("--- ") && line(1).starts_with("+++ "); }

  [[noreturn]] void fail(std::string_view what) const {
    throw Error(fmt::format("line {} of the diff {}", std::min(at_ + 1, lines_.size()), what));
  }

  void read_next(Commit& files) {
    if (at_git_file()) {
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

  bool at_git_file(size_t ahead = 0) const { return line(ahead).starts_with("diff --git "); }

  bool at_mail() const {
    static const RE2 start("From [0-9a-f]{7,64} Mon Sep 17 00:00:00 2001");
    return RE2::FullMatch(std::string(line()), start);
  }

  bool at_log_entry() const {
    static const RE2 full("commit [0-9a-f]{7,64}( .*)?");
    static const RE2 brief("[0-9a-f]{7,64} .*");
    const std::string text(line());
    return RE2::FullMatch(text, full) || (RE2::FullMatch(text, brief) && at_git_file(1));
  }

  /// A mail's message is not indented, and may quote a diff. Its own diff follows the last table
  /// of changed files.
  void skip_message() {
    static const RE2 total(R"( \d+ files? changed.*)");
    std::optional<size_t> after_table, first_git_file, first_names;
    bool in_table = false;
    for (++at_; at_ < lines_.size() && !at_mail(); ++at_) {
      if (in_table && line().empty() && at_git_file(1)) after_table = at_ + 1;
      in_table =
          line().starts_with(' ') && (in_table || RE2::FullMatch(std::string(line()), total));
      if (!first_git_file && at_git_file()) first_git_file = at_;
      if (!first_names && at_names()) first_names = at_;
    }
    at_ = after_table.value_or(first_git_file.value_or(first_names.value_or(at_)));
  }

  FilePart binary_file() {
    FilePart file;
    std::string old_name, new_name;
    RE2::FullMatch(std::string(line()), "Binary files (.*) and (.*) differ", &old_name, &new_name);
    file.path = path_from(old_name, new_name);
    note_header(file, std::string(line()));
    ++at_;
    return file;
  }

  FilePart git_file() {
    static const RE2 header(
        "(index|old|new|deleted|similarity|dissimilarity|rename|copy|GIT|Binary) .*");
    static const RE2 destination("(?:rename|copy) to (.+)");
    FilePart file;
    file.path = git_path(line());
    std::string moved_to;
    for (++at_; RE2::FullMatch(std::string(line()), header); ++at_) {
      note_header(file, std::string(line()));
      RE2::FullMatch(std::string(line()), destination, &moved_to);
    }
    if (file.is_binary) {
      file.after.binary = binary_hunk();
      file.before.binary = binary_hunk();
    } else if (at_names()) {
      read_text_edits(file);
    }
    if (!moved_to.empty()) file.path = bare_path(moved_to);
    if (file.path.empty()) fail("follows a `diff --git` line that names no file");
    return file;
  }

  std::optional<BinaryHunk> binary_hunk() {
    static const RE2 header(R"((?:literal|delta) (\d{1,18}))");
    BinaryHunk hunk;
    if (!RE2::FullMatch(std::string(line()), header, &hunk.size)) return std::nullopt;
    hunk.is_delta = line().starts_with("delta");
    for (++at_; !line().empty(); ++at_) hunk.lines.emplace_back(line());
    skip_blank_lines();
    return hunk;
  }

  void read_text_edits(FilePart& file) {
    const std::string old_name = name_in(line().substr(4));
    const std::string new_name = name_in(line(1).substr(4));
    file.path = path_from(old_name, new_name);
    file.is_created |= old_name == kNoFile;
    file.is_deleted |= new_name == kNoFile;
    file.before.has_epoch_stamp = has_epoch_stamp(line());
    file.after.has_epoch_stamp = has_epoch_stamp(line(1));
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

void check_form(std::string_view text) {
  static const RE2 coloured(R"((?m)^\x1b\[[0-9;]*m(diff --git|---|@@) )", RE2::Latin1);
  if (text.size() > kMaxBytes) throw Error("the diff is over 16 MiB; give a smaller change");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw Error("the diff is in UTF-16; save it as UTF-8, as `git diff --output=FILE` does");
  if (contains(text, "\r+++ "))
    throw Error("the diff's lines end in CR alone; save it with LF or CRLF endings");
  if (RE2::PartialMatch({text.data(), text.size()}, coloured))
    throw Error("the diff was saved with colour codes; make it again with `git diff --no-color`");
}

[[noreturn]] void fail_for_no_file() {
  throw Error(
      "this is not a unified diff: it has no --- and +++ lines; make it with `git diff "
      "--no-color` or `diff -ru a b`");
}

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
  check_form(text);
  const Commit files = Parser(without_bom(text)).files();
  if (files.empty()) fail_for_no_file();
  return {files.begin(), files.end()};
}

std::vector<Commit> parse_commits(std::string_view text) {
  check_form(text);
  std::vector<Commit> commits = Parser(without_bom(text)).commits();
  if (commits.empty()) fail_for_no_file();
  return commits;
}

}  // namespace crs
