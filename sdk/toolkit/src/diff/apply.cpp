#include <fmt/format.h>

#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/text.hpp>

#include "diff/commits.hpp"
#include "diff/lines.hpp"

namespace crs {
namespace {

using Lines = std::vector<std::string_view>;

/// Editors and mail change line endings, trailing blanks and byte order marks.
std::string_view essence(std::string_view line) {
  line = without_bom(line);
  return line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
}

Lines old_side(const Hunk& hunk) {
  Lines lines;
  for (const std::string_view line : hunk.lines)
    if (line[0] != '+') lines.push_back(line.substr(1));
  return lines;
}

/// The match nearest to `expected` that starts at `from` or later.
std::optional<long> locate(const Lines& file, const Lines& wanted, long from, long expected) {
  const long last = std::ssize(file) - std::ssize(wanted);
  const auto matches = [&](long at) {
    return at >= from && at <= last &&
           std::equal(wanted.begin(), wanted.end(), file.begin() + at,
                      [](auto a, auto b) { return essence(a) == essence(b); });
  };
  if (matches(expected)) return expected;
  if (wanted.empty() || last < from) return std::nullopt;
  expected = std::clamp(expected, from, last);
  for (long distance = 0; distance <= last - from; ++distance)
    for (const long at : {expected + distance, expected - distance})
      if (matches(at)) return at;
  return std::nullopt;
}

void append(std::string& text, std::string_view line, std::string_view ending) {
  if (!text.empty() && !text.ends_with('\n')) text += ending;
  text += line;
}

/// Writes the hunk's new side. Context comes from the file, so that only the change is changed.
void append_hunk(std::string& text, const Hunk& hunk, const Lines& file, long at) {
  const Lines wanted = old_side(hunk);
  const bool is_exact = std::equal(wanted.begin(), wanted.end(), file.begin() + at);
  const long model = std::max(0L, std::min(at, std::ssize(file) - 2));
  const std::string ending = !file.empty() && file[model].ends_with("\r\n") ? "\r\n" : "\n";
  for (const std::string_view line : hunk.lines) {
    if (line[0] == ' ') append(text, file[at], ending);
    if (line[0] != '+')
      ++at;
    else if (is_exact || !line.ends_with('\n'))
      append(text, line.substr(1), ending);
    else
      append(text, std::string(without_ending(line.substr(1))) + ending, ending);
  }
}

/// A hunk with less context below than above was made at the end of its file.
bool is_for_end(const Hunk& hunk) {
  const auto is_change = [](const std::string& line) { return line[0] != ' '; };
  return std::find_if(hunk.lines.rbegin(), hunk.lines.rend(), is_change) - hunk.lines.rbegin() <
         std::ranges::find_if(hunk.lines, is_change) - hunk.lines.begin();
}

void check_is_edit(const FileDiff& file) {
  std::string what = file.special;
  if (what.empty() && file.is_created) what = "creates a file";
  if (what.empty() && file.is_deleted) what = "deletes a file";
  if (!what.empty())
    throw Error(fmt::format("the diff {} ({}); a patch may only edit the text of existing files",
                            what, file.path));
}

}  // namespace

Applied apply_hunks(const FileDiff& diff, std::string_view before) {
  const Lines file = whole_lines(before);
  std::string text;
  bool is_in_place = true;
  long done = 0;
  long drift = 0;
  const auto copy_until = [&](long end) {
    for (; done < end; ++done) append(text, file[done], "\n");
  };
  for (const Hunk& hunk : diff.hunks) {
    const Lines wanted = old_side(hunk);
    const long stated = hunk.old_start - (wanted.empty() ? 0 : 1);
    const std::optional<long> at = locate(file, wanted, done, stated + drift);
    if (!at)
      throw Error(
          fmt::format("the hunk for line {} of {} does not apply: the file lacks the lines "
                      "it expects; make the diff against this version of the target",
                      hunk.old_start, diff.path));
    drift = *at - stated;
    copy_until(*at);
    append_hunk(text, hunk, file, *at);
    done += std::ssize(wanted);
    if (drift != 0 || (is_for_end(hunk) && done != std::ssize(file))) is_in_place = false;
  }
  copy_until(std::ssize(file));
  return {std::move(text), is_in_place};
}

void fail_for_absent(const std::string& path) {
  throw Error(
      fmt::format("the diff edits {}, which is not a regular file of the target; "
                  "paths must be relative to the target's folder, after a/ and b/",
                  path));
}

std::map<std::string, std::string> apply_diff(const std::vector<FileDiff>& diff,
                                              const FileReader& read) {
  std::map<std::string, std::string> originals;
  std::map<std::string, std::string> changed;
  for (const FileDiff& file : diff) {
    check_is_edit(file);
    if (!changed.contains(file.path)) {
      const std::optional<std::string> text = read(file.path);
      if (!text) fail_for_absent(file.path);
      changed[file.path] = originals[file.path] = *text;
    }
    changed[file.path] = apply_hunks(file, changed[file.path]).text;
  }
  std::erase_if(changed, [&](const auto& file) { return file.second == originals[file.first]; });
  return changed;
}

}  // namespace crs
