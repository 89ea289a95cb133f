// The tools that read the target.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/agent_tools.hpp>
#include <crs/toolkit/source_index.hpp>
#include <crs/toolkit/text.hpp>
#include <iterator>

namespace crs {
namespace {

constexpr size_t kFileBytes = 16 << 20;
constexpr size_t kExcerptBytes = 14 << 10;
constexpr size_t kLineBytes = 400;
constexpr int64_t kDefaultLines = 200;
constexpr size_t kListedFiles = 200;
constexpr size_t kMatches = 50;
constexpr size_t kDefinitions = 3;
constexpr size_t kCallers = 20;

/// A folder matches whole names only: "src" does not hold "src2/a.c".
bool is_below(const std::string& file, const std::string& folder) {
  return folder.empty() || file == folder || file.starts_with(folder + "/");
}

/// A large tree is shown one level at a time.
std::string list_files(const AgentSource& source, const std::string& folder) {
  std::vector<std::string> names;
  for (const std::string& file : source.files())
    if (is_below(file, folder)) names.push_back(file);
  if (names.empty()) throw Error("The project has no such folder.");
  if (names.size() > kListedFiles) {
    for (std::string& name : names)
      if (const size_t slash = name.find('/', folder.size() + 1); slash != std::string::npos)
        name.resize(slash + 1);
    names.erase(std::unique(names.begin(), names.end()), names.end());
  }
  return join(names, "\n");
}

std::string search(const AgentSource& source, const std::string& expression,
                   const std::string& folder) {
  const RE2 pattern(expression, RE2::Quiet);
  if (!pattern.ok()) throw Error("That is no RE2 pattern: " + pattern.error());
  std::vector<std::string> matches;
  for (const std::string& file : source.files()) {
    if (!is_below(file, folder)) continue;
    std::string text;
    try {
      text = source.read(file);
    } catch (const Error&) {
      continue;  // It is binary, or too large.
    }
    const auto lines = lines_of(text);
    for (size_t i = 0; i < lines.size(); ++i) {
      if (!RE2::PartialMatch({lines[i].data(), lines[i].size()}, pattern)) continue;
      if (matches.size() == kMatches) return join(matches, "\n") + "\nThere are more.";
      matches.push_back(fmt::format("{}:{}: {}", file, i + 1, head(trim(lines[i]), 200)));
    }
  }
  return matches.empty() ? "Nothing matches." : join(matches, "\n");
}

std::string without_spaces(std::string_view text) {
  std::string rest(text);
  std::erase_if(rest, [](char c) { return c == ' ' || c == '\t'; });
  return rest;
}

}  // namespace

struct AgentSource::State {
  fs::path root;
  std::string digest;
  std::vector<std::string> files;
  SourceIndex index;
};

AgentSource::AgentSource(const Task& task) : changes_(std::make_shared<Changes>()) {
  const Artifact target = task.input("target/1");
  const auto index = task.optional_input("source-index/1");
  state_ = std::make_shared<State>(State{target.path(), target.digest(), files_below(target.path()),
                                         index ? SourceIndex(*index) : SourceIndex()});
}

std::vector<Input> AgentSource::inputs(std::vector<Input> more) {
  more.push_back(all("target/1"));
  more.push_back(all("source-index/1").optional());
  return more;
}

AgentSource AgentSource::with(Changes changes) const {
  AgentSource changed = *this;
  changed.changes_ = std::make_shared<Changes>(std::move(changes));
  return changed;
}

const std::string& AgentSource::digest() const { return state_->digest; }
const std::vector<std::string>& AgentSource::files() const { return state_->files; }

std::string AgentSource::target_path(const std::string& path) {
  constexpr std::string_view kInSandbox = "/src/project/";
  std::string normal = (fs::path(path.empty() ? "." : path) / "").lexically_normal().string();
  if (normal.starts_with(kInSandbox)) normal.erase(0, kInSandbox.size());
  if (normal.starts_with('/') || normal == ".." || normal.starts_with("../") ||
      path.find('\0') != std::string::npos)
    throw Error("That path is outside the project. Give one relative to its top folder.");
  if (normal.ends_with('/')) normal.pop_back();
  return normal == "." ? "" : normal;
}

std::string AgentSource::read(const std::string& path) const {
  const std::string file = target_path(path);
  if (const auto changed = changes_->find(file); changed != changes_->end()) return changed->second;
  auto text = read_inside(state_->root, file, kFileBytes);
  if (!text) throw Error(fmt::format("The project has no file {} of at most 16 MiB.", file));
  if (text->find('\0') != std::string::npos) throw Error(fmt::format("{} is not text.", file));
  return std::move(*text);
}

std::string AgentSource::excerpt(const std::string& path, int64_t first, int64_t last) const {
  const std::string text = read(path);
  const auto lines = lines_of(text);
  std::string shown;
  int64_t line = std::max<int64_t>(first, 1);
  for (; line <= std::min(last, std::ssize(lines)) && shown.size() < kExcerptBytes; ++line)
    fmt::format_to(std::back_inserter(shown), "{}\t{}\n", line, head(lines[line - 1], kLineBytes));
  if (line <= std::ssize(lines) || shown.empty())
    shown += fmt::format("(The file has {} lines.)\n", lines.size());
  return shown;
}

std::string AgentSource::check_place(const json::value& place) const {
  const std::string file = target_path(text_at(place, "file"));
  const std::string text = read(file);
  const auto lines = lines_of(text);
  const int64_t line = integer_at(place, "line");
  if (line < 1 || line > std::ssize(lines))
    throw Error(fmt::format("{} has no line {}; it has {}.", file, line, lines.size()));
  const std::string quote = without_spaces(trim(text_at(place, "quote")));
  if (member(place, "quote").is_string() &&
      (quote.empty() || !contains(without_spaces(lines[line - 1]), quote)))
    throw Error(fmt::format("{}:{} does not hold the text quoted for it. It reads: {}", file, line,
                            head(trim(lines[line - 1]), kLineBytes)));
  return fmt::format("{}:{}", file, line);
}

void AgentSource::check_places_in(const std::string& text) const {
  // A URL's port looks like a line, so a place may not follow a slash.
  static const RE2 place(R"((?:^|[\s(\[`,;])([\w+-][\w./+-]*\.[A-Za-z]\w*):(\d{1,9}))");
  re2::StringPiece rest(text);
  std::string name;
  int64_t line = 0;
  while (RE2::FindAndConsume(&rest, place, &name, &line)) {
    const auto holds_line = [&](const std::string& file) {
      return (file == name || file.ends_with("/" + name)) && line > 0 &&
             line <= std::ssize(lines_of(read(file)));
    };
    if (std::ranges::none_of(files(), holds_line))
      throw Error(fmt::format("The project has no line {}:{}.", name, line));
  }
}

/// The index knows C and C++ functions. Types, macros and other languages are found as words.
std::string AgentSource::find_symbol(const std::string& name) const {
  auto functions = state_->index.functions_named(name);
  const auto is_changed = [&](const SourceFunction* one) { return changes_->contains(one->file); };
  if (functions.empty() || std::ranges::any_of(functions, is_changed))
    return search(*this, "\\b" + RE2::QuoteMeta(name) + "\\b", "");
  functions.resize(std::min(functions.size(), kDefinitions));
  std::string text;
  for (const SourceFunction* function : functions) {
    std::vector<std::string> callers;
    for (const SourceFunction* caller : state_->index.callers_of(*function))
      if (callers.size() < kCallers)
        callers.push_back(fmt::format("{} ({}:{})", caller->name, caller->file, caller->line));
    text += fmt::format("{} in {}, called by: {}\n{}\n", function->name, function->file,
                        callers.empty() ? "nothing in the project" : join(callers, ", "),
                        excerpt(function->file, function->line, function->last_line));
  }
  return text;
}

std::vector<Tool> AgentSource::tools(std::vector<Tool> more) const {
  std::vector<Tool> tools = {
      {"list_files", "Lists the files below a folder of the project, or all of them.",
       R"({"type": "object", "properties": {"folder": {"type": "string"}}})",
       [source = *this](const json::value& call) {
         return list_files(source, target_path(text_at(call, "folder")));
       }},
      {"read_file", "Shows numbered lines of a file: 200 from the first, unless you give the last.",
       R"({"type": "object", "required": ["file"], "properties": {"file": {"type": "string"},
           "first_line": {"type": "integer"}, "last_line": {"type": "integer"}}})",
       [source = *this](const json::value& call) {
         const int64_t first = std::clamp<int64_t>(integer_at(call, "first_line"), 1, INT32_MAX);
         return source.excerpt(text_at(call, "file"), first,
                               integer_at(call, "last_line", first + kDefaultLines - 1));
       }},
      {"search", "Finds lines that match an RE2 pattern, in the project or below a folder or file.",
       R"({"type": "object", "required": ["pattern"],
           "properties": {"pattern": {"type": "string"}, "folder": {"type": "string"}}})",
       [source = *this](const json::value& call) {
         return search(source, text_at(call, "pattern"), target_path(text_at(call, "folder")));
       }},
      {"find_symbol", "Shows a function with its callers, or the lines that use any other name.",
       R"({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}})",
       [source = *this](const json::value& call) {
         return source.find_symbol(text_at(call, "name"));
       }}};
  std::ranges::move(more, std::back_inserter(tools));
  return tools;
}

}  // namespace crs
