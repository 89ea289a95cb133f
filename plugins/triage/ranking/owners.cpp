#include "ranking/owners.hpp"

#include <re2/re2.h>

#include <crs/toolkit/git.hpp>
#include <crs/toolkit/text.hpp>
#include <set>

namespace crs::triage {
namespace {

using Owners = std::map<std::string, std::string>;

constexpr size_t max_owners_bytes = size_t{3} << 20;

/// A pattern as in .gitignore, except that `docs/*` does not reach into subfolders.
std::string expression_of(std::string_view glob) {
  const bool is_anchored = contains(glob.substr(0, glob.size() - 1), "/");
  const char* ending = glob.ends_with('/') ? "/.*" : glob.ends_with("/*") ? "" : "(?:/.*)?";
  if (glob.starts_with('/')) glob.remove_prefix(1);
  if (glob.ends_with('/')) glob.remove_suffix(1);
  if (glob.empty()) return ".*";
  std::string expression = RE2::QuoteMeta({glob.data(), glob.size()});
  for (const auto& [from, to] : {std::pair{R"(\*\*\/)", "(?:.*/)?"},
                                 {R"(\*\*)", ".*"},
                                 {R"(\*)", "[^/]*"},
                                 {R"(\?)", "[^/]"}})
    expression = replace_all(expression, from, to);
  return (is_anchored ? "" : "(?:.*/)?") + expression + ending;
}

/// Split at blanks that no backslash escapes, up to any comment.
std::vector<std::string> words_of(std::string_view line) {
  static const RE2 word(R"(\s*((?:\\.|\S)+))");
  re2::StringPiece rest(line.data(), line.size());
  std::vector<std::string> words;
  for (std::string next; RE2::Consume(&rest, word, &next) && !next.starts_with('#');)
    words.push_back(replace_all(next, "\\", ""));
  return words;
}

/// An OWNERS file lists addresses, one a line, for the folder that it is in.
std::string nearest_owners(const fs::path& root, const std::string& file) {
  for (fs::path folder = file; folder.has_relative_path();) {
    folder = folder.parent_path();
    const std::string text = read_inside(root, folder / "OWNERS", max_owners_bytes).value_or("");
    std::vector<std::string> people;
    for (const std::string_view line : lines_of(without_bom(text)))
      if (const auto words = words_of(line); words.size() == 1 && contains(words[0], "@"))
        people.push_back(words[0]);
    if (!people.empty()) return join(people, " ");
  }
  return {};
}

Owners declared_owners(const fs::path& root, const std::vector<std::string>& files) {
  for (const char* name :
       {".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"})
    if (const auto text = read_inside(root, name, max_owners_bytes))
      return code_owners(*text, files);
  Owners owners = code_owners(read_inside(root, "OWNERS", max_owners_bytes).value_or(""), files);
  for (const std::string& file : files)
    if (std::string people = nearest_owners(root, file); !people.empty()) owners[file] = people;
  return owners;
}

}  // namespace

Owners code_owners(std::string_view text, const std::vector<std::string>& files) {
  Owners owners;
  for (const std::string_view line : lines_of(without_bom(text))) {
    const std::vector<std::string> words = words_of(line);
    // GitLab heads its sections with a name in brackets.
    if (words.empty() || words[0].starts_with('[') || words[0].starts_with("^[")) continue;
    const RE2 pattern(expression_of(words[0]), RE2::Quiet);
    const std::string people = join({words.begin() + 1, words.end()}, " ");
    for (const std::string& file : files)
      if (RE2::FullMatch(file, pattern)) owners[file] = people;
  }
  std::erase_if(owners, [](const auto& entry) { return entry.second.empty(); });
  return owners;
}

void assign_owners(const Task& task, const Sources& sources, Cases& cases) {
  std::set<std::string> distinct;
  for (const Case& one : cases)
    if (!one.file.empty() && !one.file.starts_with('/')) distinct.insert(one.file);
  std::vector<std::string> files(distinct.begin(), distinct.end());
  const Owners declared = declared_owners(sources.root(), files);
  std::erase_if(files, [&](const std::string& file) { return declared.contains(file); });
  const Owners authors =
      files.empty() || task.should_stop() ? Owners() : usual_authors(task, files);

  for (Case& one : cases) {
    const auto set = [&](const std::string& owner, const char* source) {
      (*one.record)["owner_hint"] = owner;
      (*one.record)["owner_source"] = source;
    };
    if (declared.contains(one.file))
      set(declared.at(one.file), "CODEOWNERS");
    else if (authors.contains(one.file))
      set(authors.at(one.file), "git");
    else if (distinct.contains(one.file) && contains(one.file, "/"))
      set(one.file.substr(0, one.file.find('/') + 1), "folder");
  }
}

}  // namespace crs::triage
