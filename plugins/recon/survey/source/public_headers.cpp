#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "survey/source/names.hpp"
#include "survey/source/sources.hpp"

namespace crs::recon {
namespace {

/// A statement, and the assignments of the Make or CMake variables that it uses.
std::string with_variables(const std::string& statement, const std::string& file) {
  static const RE2 use(R"(\$[({](\w+)[)}])");
  std::string text = statement;
  re2::StringPiece rest(statement);
  for (std::string name, value; RE2::FindAndConsume(&rest, use, &name);) {
    const RE2 assignment(
        "(?m)^[ \t]*(" + name + R"(\s*[:+]?=.*|(?i:set)\s*\(\s*)" + name + R"(\s[^)]*))",
        RE2::Latin1);
    if (RE2::PartialMatch(file, assignment, &value)) text += " " + value;
  }
  return text;
}

/// The file names of the headers that a build file installs.
void add_installed(const std::string& text, bool is_automake, std::set<std::string>& names) {
  static const RE2 automake(R"((?m)^\w+_HEADERS\b.*)", RE2::Latin1);
  static const RE2 kept_back("^(?:\\w+_)?(?:noinst|check|EXTRA)_");
  static const RE2 others(
      R"((?im)^[ \t]*(?:install(?:_headers)?\s*\([^)]*|set\s*\(\s*\S*(?:public|install)[^)]*|)"
      R"(\w*include_HEADERS.*|.*\bPUBLIC_HEADER\b.*|.*install.*inc(?:lude|_?dir).*))",
      RE2::Latin1);
  static const RE2 header(R"(([\w.+-]+\.(?:h\+\+|(?:h|hh|hpp|hxx)\b)))", RE2::Latin1);
  const RE2& statement = is_automake ? automake : others;
  const std::string joined = replace_all(replace_all(text, "\r", ""), "\\\n", " ");
  re2::StringPiece found;
  for (size_t at = 0; statement.Match(joined, at, joined.size(), RE2::UNANCHORED, &found, 1);) {
    at = found.data() + found.size() - joined.data();
    if (is_automake && RE2::PartialMatch(found, kept_back)) continue;
    const std::string listed = with_variables(std::string(found), joined);
    re2::StringPiece rest(listed);
    for (std::string name; RE2::FindAndConsume(&rest, header, &name);) names.insert(name);
  }
}

bool looks_private(const std::string& path) {
  return has_word(path,
                  "priv* *private intern* impl detail details compat third vendor* deps program* "
                  "tools apps cli contrib *test") ||
         path.ends_with("_p.h") || path.ends_with("_int.h");
}

/// A folder that is named after the program in it, or for programs, holds that program's own
/// headers.
std::set<fs::path> program_folders(const Sources& sources) {
  static const RE2 main(R"((?m)^(int\s+)?main\s*\()", RE2::Latin1);
  std::set<fs::path> folders;
  for (const SourceUnit& unit : sources.units()) {
    const fs::path path = unit.path;
    const bool has_header = fs::exists(sources.root() / fs::path(path).replace_extension(".h"));
    if (((path.stem() == path.parent_path().filename() && !has_header) ||
         has_word(path.parent_path().native(), "util* bin cmd")) &&
        RE2::PartialMatch(read_inside(sources.root(), unit.path).value_or(""), main))
      folders.insert(path.parent_path());
  }
  return folders;
}

/// Further down, or with no source near it, such a folder belongs to another project.
bool is_offered(const std::string& header, const Sources& sources) {
  static const RE2 offered(R"(^((?:[^/]+/){0,2}?)(?:include|public)/)");
  std::string top;
  if (!RE2::PartialMatch(header, offered, &top)) return false;
  const auto is_library = [](const SourceUnit& unit) { return unit.is_library; };
  const auto is_near = [&](const SourceUnit& unit) {
    return unit.is_library && unit.path.starts_with(top);
  };
  return top.empty() || std::ranges::any_of(sources.units(), is_near) ||
         std::ranges::none_of(sources.units(), is_library);
}

}  // namespace

std::set<std::string> public_headers(const Sources& sources) {
  static const RE2 build_file(
      R"((^|/)(CMakeLists\.txt|meson\.build|(GNU)?[Mm]akefile(\.am|\.in)?)$)");
  std::set<std::string> installed;
  for (const std::string& path : sources.files())
    if (RE2::PartialMatch(path, build_file))
      add_installed(read_inside(sources.root(), path).value_or(""), path.ends_with(".am"),
                    installed);

  std::set<std::string> declared, possible;
  for (const std::string& path : sources.files()) {
    if (!is_header(path) || looks_private(path) || role_by_name(path) != FileRole::library)
      continue;
    possible.insert(path);
    if (installed.contains(fs::path(path).filename()) || is_offered(path, sources))
      declared.insert(path);
  }
  if (!declared.empty()) return declared;
  const std::set<fs::path> programs = program_folders(sources);
  for (const std::string& path : possible)
    if (!programs.contains(fs::path(path).parent_path())) declared.insert(path);
  return declared.empty() ? possible : declared;
}

}  // namespace crs::recon
