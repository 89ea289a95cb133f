#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/ast.hpp>
#include <crs/toolkit/json.hpp>
#include <crs/toolkit/text.hpp>
#include <map>

#include "survey/source/rank.hpp"
#include "survey/source/sources.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostFolders = 100;

std::vector<std::string> flags_file(const fs::path& root) {
  static const RE2 folder_flag("(-I|-isystem|-iquote|-idirafter|-Wp,-include,)([^/].*)");
  const std::string text = read_inside(root, "compile_flags.txt").value_or("");
  std::vector<std::string> words;
  for (std::string_view line : lines_of(without_bom(text)))
    if (!trim(line).empty()) words.emplace_back(trim(line));
  std::vector<std::string> flags;
  for (const std::string& flag : safe_flags(words)) {
    std::string name, folder;
    if (RE2::FullMatch(flag, folder_flag, &name, &folder))
      flags.push_back(name + (root / trim(folder)).lexically_normal().string());
    else if (!flag.starts_with("-x"))
      flags.push_back(flag);
  }
  return flags;
}

/// A database's folders are those of the machine that wrote it, so only its macros carry over.
std::vector<std::string> database_macros(const fs::path& root) {
  static const RE2 macro(R"([ "](-D\w+(?:=[\w.]+)?)\b)");
  const std::string text = read_inside(root, "compile_commands.json").value_or("");
  std::set<std::string> macros;
  re2::StringPiece rest(text);
  for (std::string flag; RE2::FindAndConsume(&rest, macro, &flag);) macros.insert(flag);
  return {macros.begin(), macros.end()};
}

/// How many #include lines each folder would answer.
std::map<std::string, int> include_votes(const fs::path& root,
                                         const std::vector<std::string>& files) {
  static const RE2 include(R"((?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+))", RE2::Latin1);
  std::multimap<std::string, std::string> by_name;
  for (const std::string& path : files) by_name.emplace(fs::path(path).filename(), "/" + path);
  std::map<std::string, int> wanted, votes;
  for (const std::string& path : files) {
    if (!is_header(path) && !is_cxx_file(path) && !path.ends_with(".c")) continue;
    const std::string text = read_inside(root, path).value_or("");
    re2::StringPiece rest(text);
    for (std::string name; RE2::FindAndConsume(&rest, include, &name);)
      if (!std::ranges::binary_search(files, (fs::path(path).parent_path() / name).string()))
        ++wanted[name];
  }
  for (const auto& [name, count] : wanted) {
    const auto [first, last] = by_name.equal_range(fs::path(name).filename());
    for (auto found = first; found != last; ++found)
      if (found->second.ends_with("/" + name))
        votes[found->second.substr(1, found->second.size() - name.size() - 1)] += count;
  }
  return votes;
}

/// Stand-ins for another platform's C library must not hide this one's.
bool has_system_names(const fs::path& folder) {
  for (const char* name : {"stdint.h", "stdbool.h", "stdio.h", "stdlib.h", "string.h", "unistd.h",
                           "inttypes.h", "time.h", "math.h", "limits.h", "assert.h", "errno.h"})
    if (fs::exists(fs::symlink_status(folder / name))) return true;
  return false;
}

}  // namespace

std::vector<std::string> guess_flags(const fs::path& root, const std::vector<std::string>& files) {
  std::vector<std::string> flags = flags_file(root);
  if (flags.empty()) flags = database_macros(root);
  const std::map<std::string, int> votes = include_votes(root, files);
  std::vector<std::pair<std::string, int>> folders(votes.begin(), votes.end());
  rank_by(folders, [](const auto& entry) { return entry.second; });
  keep_first(folders, kMostFolders);
  for (const auto& entry : folders) {
    const fs::path folder = root / entry.first;
    flags.push_back((has_system_names(folder) ? "-idirafter" : "-I") + folder.string());
  }
  return flags;
}

}  // namespace crs::recon
