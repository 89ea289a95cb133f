#include "build/dockerfile.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/json.hpp>
#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

constexpr size_t kLongestInstruction = 1 << 16;
constexpr size_t kLongestNote = 120;

bool is_one_of(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool is_in_tree(const std::string& path) {
  static const RE2 tree(R"(^/(src|work|out)(/|$))", RE2::Latin1);
  return RE2::PartialMatch(path, tree);
}

std::string path_in(const std::string& folder, const std::string& path) {
  std::string full = (fs::path(folder) / path).lexically_normal();
  if (full.size() > 1 && full.ends_with('/')) full.pop_back();
  return full;
}

/// Variables that it does not know are left for the shell.
std::string expanded(const std::string& text, const Pairs& variables) {
  static const RE2 use(R"((?s)(.*?)(\$\{(\w+)\}|\$(\w+)))", RE2::Latin1);
  re2::StringPiece rest(text);
  std::string result;
  for (std::string before, whole, braced, bare;
       result.size() < kLongestInstruction &&
       RE2::Consume(&rest, use, &before, &whole, &braced, &bare);) {
    const auto known = variables.find(braced + bare);
    result += before + (known == variables.end() ? whole : known->second);
  }
  return result.append(rest.data(), rest.size());
}

/// Of `ENV A=1 B=2`, or the older `ENV A 1`.
Pairs assignments_in(const std::string& text) {
  static const RE2 assignment(R"((?s)([A-Za-z_]\w*)=(.*))", RE2::Latin1);
  Words words = shell_words(text);
  if (words.size() > 1 && !contains(words[0], "="))
    words = {words[0] + "=" + join(Words(words.begin() + 1, words.end()), " ")};
  Pairs found;
  for (const std::string& word : words)
    if (std::string name, value; RE2::FullMatch(word, assignment, &name, &value))
      found[name] = value;
  return found;
}

/// The commands of a list, without those that run only when another has failed.
Words commands_in(const std::string& line) {
  static const RE2 command(R"(((?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^'"\\])*?)(&&|\|\||;|$))",
                           RE2::Latin1);
  re2::StringPiece rest(line);
  Words commands;
  bool is_fallback = false;
  for (std::string text, end; !rest.empty() && RE2::Consume(&rest, command, &text, &end);) {
    if (!is_fallback && !trim(text).empty()) commands.emplace_back(trim(text));
    is_fallback = end == "||";
  }
  return commands;
}

/// The words after the first `skipped`, without options and their values.
Words operands_of(const Words& words, size_t skipped) {
  Words operands;
  for (size_t i = skipped; i < words.size(); ++i) {
    if (is_one_of(words[i], {"-b", "--branch", "--depth", "-j", "--jobs", "-c", "-o", "--origin",
                             "-r", "--filter", "--shallow-since"}))
      ++i;
    else if (!words[i].starts_with('-'))
      operands.push_back(words[i]);
  }
  return operands;
}

class Reader {
 public:
  Image read(const std::string& dockerfile) {
    for (const auto& [name, text] : instructions_of(dockerfile)) {
      if (name == "workdir") enter(text);
      if (name == "env") set(text);
      if (name == "copy" || name == "add") copy(text);
      if (name == "run") run(text);
    }
    if (!packages_.empty())
      image_.steps += "note " + shell_quote("installing " + join(packages_, " ")) + "\n";
    image_.steps += other_notes_;
    return image_;
  }

 private:
  static std::string note(const std::string& text) {
    return "note " + shell_quote(head(join(shell_words(text), " "), kLongestNote)) + "\n";
  }

  void enter(const std::string& text) {
    image_.folder = path_in(image_.folder, join(shell_words(text), " "));
    if (is_in_tree(image_.folder)) image_.steps += "mkdir -p " + shell_path(image_.folder) + "\n";
  }

  void set(const std::string& text) {
    static const RE2 special(R"((["`\\]|\$\())", RE2::Latin1);
    for (auto [name, value] : assignments_in(text)) {
      if (is_one_of(name, {"SRC", "WORK", "OUT", "CC", "CXX", "SANITIZER"})) continue;
      RE2::GlobalReplace(&value, special, R"(\\\1)");
      // The image's flags come before the sanitizer's, and never replace them.
      if (is_one_of(name, {"CFLAGS", "CXXFLAGS"})) value += " $" + name;
      image_.variables += fmt::format("export {}=\"{}\"\n", name, with_folders(value));
    }
  }

  void copy(const std::string& text) {
    boost::system::error_code not_json;
    const json::value list = json::parse(text, not_json);
    Words words = list.is_array() ? texts_at(json::object{{"list", list}}, "list")
                                  : operands_of(shell_words(text), 0);
    if (words.size() < 2) return;
    const std::string to = path_in(image_.folder, words.back());
    const bool is_folder = words.size() > 2 || words.back().ends_with('/') || words.back() == ".";
    words.pop_back();
    if (contains(text, "://") || contains(text, "--from=") || !is_in_tree(to)) {
      other_notes_ += note("adding " + text);
      return;
    }
    if (words == Words{"."}) image_.whole_copy = to;
    static const RE2 no_glob(R"(([^\w*?\[\]./-]))", RE2::Latin1);
    image_.steps += "copy";
    for (std::string from : words) {
      RE2::GlobalReplace(&from, no_glob, R"(\\\1)");
      image_.steps += " \"$context\"/" + from;
    }
    image_.steps += fmt::format(" {}{} 2>/dev/null || {}", shell_path(to), is_folder ? "/" : "",
                                note("COPY " + text));
  }

  void run(const std::string& line) {
    std::string folder = image_.folder;
    Words done;
    bool has_effect = false;
    for (const std::string& command : commands_in(line)) {
      const Words words = shell_words(command);
      if (words.empty() || clone(words, folder) || install(words)) continue;
      if (words[0] == "cd" && words.size() == 2) folder = path_in(folder, words[1]);
      if (!only_arranges_files(command, words, folder)) {
        if (words[0] != "rm" && words[0] != "cd") other_notes_ += note(command);
        continue;
      }
      done.push_back(words[0] == "cd" ? "cd " + shell_path(folder) : with_folders(command));
      has_effect = has_effect || words[0] != "cd";
    }
    if (has_effect)
      image_.steps += fmt::format("(cd {} && {}) >/dev/null 2>&1 || {}", shell_path(image_.folder),
                                  join(done, " && "), note(join(done, " && ")));
  }

  bool clone(const Words& words, const std::string& folder) {
    if (words.size() < 3 || !is_one_of(words[0], {"git", "hg", "svn"}) ||
        !is_one_of(words[1], words[0] == "svn"
                                 ? std::initializer_list<std::string_view>{"co", "checkout"}
                                 : std::initializer_list<std::string_view>{"clone"}))
      return false;
    const Words operands = operands_of(words, 2);
    if (operands.empty()) return false;
    std::string url = operands[0];
    while (url.ends_with('/')) url.pop_back();
    if (url.ends_with(".git")) url.resize(url.size() - 4);
    const std::string to =
        path_in(folder, operands.size() > 1 ? operands[1] : url.substr(url.rfind('/') + 1));
    image_.checkouts.push_back({url, to});
    image_.steps += fmt::format("[ -n \"$(ls -A {} 2>/dev/null)\" ] || {}", shell_path(to),
                                note(fmt::format("cloning {} into {}", url, to)));
    return true;
  }

  bool install(const Words& words) {
    if (!is_one_of(words[0], {"apt", "apt-get"})) return false;
    const Words operands = operands_of(words, 1);
    if (!operands.empty() && operands[0] == "install")
      packages_.insert(packages_.end(), operands.begin() + 1, operands.end());
    return true;
  }

  /// A Dockerfile takes the machine for its own, and a reproduce.sh runs these with no sandbox.
  static bool only_arranges_files(const std::string& command, const Words& words,
                                  const std::string& folder) {
    static const RE2 quoted(R"('[^']*')", RE2::Latin1);
    std::string bare = command;
    RE2::GlobalReplace(&bare, quoted, "");
    const bool applies = words.size() > 1 && words[0] == "git" && words[1] == "apply";
    if (bare.find_first_of("$`|&>(){}~#") != std::string::npos || !is_in_tree(folder) ||
        !(applies || is_one_of(words[0], {"cd", "cp", "mv", "ln", "mkdir", "chmod", "touch", "sed",
                                          "patch", "tar", "zip", "unzip"})))
      return false;
    if (words[0] == "cd") return words.size() == 2;
    // What sed is to do may look like a path.
    return std::all_of(words[0] == "sed" ? words.end() - 1 : words.begin() + 1, words.end(),
                       [&](const std::string& word) {
                         return is_in_tree(path_in(folder, word.substr(word.find('=') + 1)));
                       });
  }

  /// For --no-sandbox and reproduce.sh, where the folders are elsewhere.
  static std::string with_folders(std::string text) {
    for (const auto& [folder, variable] : Pairs{{"src", "SRC"}, {"work", "WORK"}, {"out", "OUT"}})
      RE2::GlobalReplace(&text, RE2(R"((^|[\s:="]|-[IL])/)" + folder + R"((/|[\s:"]|$))"),
                         R"(\1${)" + variable + R"(}\2)");
    return text;
  }

  Image image_;
  Words packages_;
  std::string other_notes_;
};

}  // namespace

std::vector<Instruction> instructions_of(const std::string& dockerfile) {
  Pairs variables = {{"SRC", "/src"}, {"WORK", "/work"}, {"OUT", "/out"}};
  std::vector<Instruction> instructions;
  std::string whole;
  for (std::string_view line : lines_of(without_bom(dockerfile))) {
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    whole += line.substr(0, line.size() - line.ends_with('\\'));
    if (line.ends_with('\\')) continue;
    const std::string text = expanded(std::string(trim(std::exchange(whole, {}))), variables);
    const size_t end = std::min(text.find_first_of(" \t"), text.size());
    const Instruction& last = instructions.emplace_back(
        Instruction{lower(text.substr(0, end)), std::string(trim(text.substr(end)))});
    if (last.name == "env" || last.name == "arg")
      for (const auto& [name, value] : assignments_in(last.text)) variables[name] = value;
  }
  return instructions;
}

Image image_of(const std::string& dockerfile) { return Reader().read(dockerfile); }

std::string shell_path(const std::string& path) {
  if (!is_in_tree(path)) return shell_quote(path);
  const size_t end = std::min(path.find('/', 1), path.size());
  const char* variable = path[1] == 's' ? "\"$SRC\"" : path[1] == 'w' ? "\"$WORK\"" : "\"$OUT\"";
  return variable + (end == path.size() ? "" : shell_quote(path.substr(end)));
}

}  // namespace crs
