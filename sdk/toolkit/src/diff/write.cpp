#include <fmt/format.h>

#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/text.hpp>
#include <span>

#include "diff/commits.hpp"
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

std::string hunks_text(std::string_view before, std::string_view after) {
  const std::vector<LineChange> changes = changed_lines(before, after);
  const Lines old_lines = whole_lines(before);
  const Lines new_lines = whole_lines(after);
  std::string text;
  for (auto first = changes.begin(); first != changes.end();) {
    auto end = first + 1;
    while (end != changes.end() && end->old_first - old_end(end[-1]) <= 2 * kContext) ++end;
    text += hunk_text({first, end}, old_lines, new_lines);
    first = end;
  }
  return text;
}

/// Nothing stands for a file that is not there.
using Content = std::optional<std::string>;

bool is_binary(const Content& content) {
  return content && content->find('\0') != std::string::npos;
}

std::string git_header(const std::string& path, const Content& before, const Content& after,
                       bool is_executable) {
  const auto name = [&](const char* prefix) {
    return replace_all(header_name(prefix + path), "\t", "");
  };
  const auto id = [](const Content& content) {
    return content ? blob_id(*content) : std::string(40, '0');
  };
  std::string text = fmt::format("diff --git {} {}\n", name("a/"), name("b/"));
  if (!before)
    text += fmt::format("new file mode {}\n", is_executable ? "100755" : "100644");
  else if (!after)
    text += "deleted file mode 100644\n";
  else if (is_executable)
    text += "old mode 100644\nnew mode 100755\n";
  return before == after ? text : text + fmt::format("index {}..{}\n", id(before), id(after));
}

std::string git_part(const std::string& path, const Content& before, const Content& after,
                     bool is_executable) {
  const std::string header = git_header(path, before, after, is_executable);
  const std::string old_text = before.value_or("");
  const std::string new_text = after.value_or("");
  // The empty line keeps the names of a diff that follows from being read as this file's.
  if (old_text == new_text) return header + '\n';
  if (is_binary(before) || is_binary(after))
    return header + "GIT binary patch\n" + binary_literal(new_text) + binary_literal(old_text);
  return fmt::format(
      "{}--- {}\n+++ {}\n{}", header, before ? header_name("a/" + path) : "/dev/null",
      after ? header_name("b/" + path) : "/dev/null", hunks_text(old_text, new_text));
}

}  // namespace

std::string make_diff(const std::string& path, std::string_view before, std::string_view after) {
  const std::string hunks = hunks_text(before, after);
  if (hunks.empty()) return {};
  return fmt::format("--- {}\n+++ {}\n{}", header_name("a/" + path), header_name("b/" + path),
                     hunks);
}

std::string make_tree_diff(const TreeChange& change, const FileReader& read) {
  std::string edits;
  std::string others;
  for (const std::string& path : change.removed)
    if (const Content before = read(path)) others += git_part(path, before, std::nullopt, false);
  for (const auto& [path, after] : change.written) {
    const Content before = read(path);
    const bool is_executable = change.executable.contains(path);
    if (before && !is_executable && !is_binary(before) && !is_binary(after))
      edits += make_diff(path, *before, after);
    else if (before != after || is_executable)
      others += git_part(path, before, after, is_executable);
  }
  return edits + others;
}

}  // namespace crs
