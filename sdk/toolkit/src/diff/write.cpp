#include <fmt/format.h>

#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/text.hpp>
#include <span>

#include "diff/lines.hpp"

namespace crs {
namespace {

using Lines = std::vector<std::string_view>;

constexpr int kContext = 3;

/// As git writes it: quoted when it has unusual bytes, and ended by a tab when it has a space.
std::string header_name(const std::string& name) {
  std::string escaped;
  for (const unsigned char byte : name) {
    if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
      escaped += fmt::format("\\{:03o}", byte);
    else
      escaped += static_cast<char>(byte);
  }
  if (escaped != name) return '"' + escaped + '"';
  return contains(name, " ") ? name + '\t' : name;
}

/// Lines `first` up to but without `end`, counted from 1.
void append_lines(std::string& text, char mark, const Lines& lines, int first, int end) {
  for (int line = first; line < end; ++line) {
    text += mark;
    text += lines[line - 1];
    if (!text.ends_with('\n')) text += "\n\\ No newline at end of file\n";
  }
}

std::string range(int first, int count) {
  return fmt::format("{},{}", count == 0 ? first - 1 : first, count);
}

int old_end(const LineChange& change) { return change.old_first + change.old_count; }
int new_end(const LineChange& change) { return change.new_first + change.new_count; }

std::string hunk_text(std::span<const LineChange> changes, const Lines& before,
                      const Lines& after) {
  const int lead = std::min(kContext, changes.front().old_first - 1);
  const int trail =
      std::min(kContext, static_cast<int>(before.size()) + 1 - old_end(changes.back()));
  const int old_first = changes.front().old_first - lead;
  const int new_first = changes.front().new_first - lead;
  std::string text =
      fmt::format("@@ -{} +{} @@\n", range(old_first, old_end(changes.back()) + trail - old_first),
                  range(new_first, new_end(changes.back()) + trail - new_first));
  int line = old_first;
  for (const LineChange& change : changes) {
    append_lines(text, ' ', before, line, change.old_first);
    append_lines(text, '-', before, change.old_first, old_end(change));
    append_lines(text, '+', after, change.new_first, new_end(change));
    line = old_end(change);
  }
  append_lines(text, ' ', before, line, line + trail);
  return text;
}

}  // namespace

std::string make_diff(const std::string& path, std::string_view before, std::string_view after) {
  const std::vector<LineChange> changes = changed_lines(before, after);
  if (changes.empty()) return {};
  const Lines old_lines = whole_lines(before);
  const Lines new_lines = whole_lines(after);
  std::string text =
      fmt::format("--- {}\n+++ {}\n", header_name("a/" + path), header_name("b/" + path));
  for (auto first = changes.begin(); first != changes.end();) {
    auto end = first + 1;
    while (end != changes.end() && end->old_first - old_end(end[-1]) <= 2 * kContext) ++end;
    text += hunk_text({first, end}, old_lines, new_lines);
    first = end;
  }
  return text;
}

}  // namespace crs
