// Models miscount the lines of a diff, so they give replacements and the diff is made for them.
#include <fmt/format.h>

#include <crs/toolkit/agent_tools.hpp>
#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

/// read_file shows no carriage returns, so a model cannot know of them.
std::string with_endings_of(const std::string& file, const std::string& text) {
  if (!contains(file, "\r\n")) return text;
  return replace_all(replace_all(text, "\r\n", "\n"), "\n", "\r\n");
}

void apply_edit(std::string& content, const std::string& file, const json::value& edit) {
  const std::string old_text = with_endings_of(content, text_at(edit, "old"));
  const size_t at = content.find(old_text);
  if (at == std::string::npos)
    throw Error(fmt::format("`old` is not in {}. Copy it exactly, without line numbers.", file));
  if (content.find(old_text, at + 1) != std::string::npos)
    throw Error(fmt::format("`old` is in {} more than once. Include more lines.", file));
  content.replace(at, old_text.size(), with_endings_of(content, text_at(edit, "new")));
}

}  // namespace

std::string_view edits_schema() {
  return R"({"type": "array", "items": {
    "type": "object", "required": ["file", "old", "new"],
    "properties": {
      "file": {"type": "string"},
      "old": {"type": "string", "description": "Text that is in the file exactly once."},
      "new": {"type": "string", "description": "What replaces it."}}}})";
}

std::string diff_of_edits(const AgentSource& source, const json::array& edits) {
  Changes changes;
  for (const json::value& edit : edits) {
    const std::string file = AgentSource::target_path(text_at(edit, "file"));
    if (!changes.contains(file)) changes.emplace(file, source.read(file));
    apply_edit(changes[file], file, edit);
  }
  std::string diff;
  for (const auto& [file, content] : changes) diff += make_diff(file, source.read(file), content);
  if (diff.empty()) throw Error("The edits change nothing.");
  return diff;
}

Tool check_patch_tool(const AgentSource& source,
                      std::function<std::string(const std::string& diff)> judge) {
  return {
      "check_patch", "Applies edits to the original source, and checks the resulting patch.",
      fmt::format(R"({{"type": "object", "required": ["edits"], "properties": {{"edits": {}}}}})",
                  edits_schema()),
      [source, judge = std::move(judge)](const json::value& call) {
        return judge(diff_of_edits(source, array_at(call, "edits")));
      },
      true};
}

}  // namespace crs
