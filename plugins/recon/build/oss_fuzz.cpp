// Targets with an OSS-Fuzz build.sh. It expects the sources under some name in $SRC, with the
// project folder's files beside them; links give them those names.
#include <fmt/format.h>
#include <re2/re2.h>

#include <crs/toolkit/text.hpp>
#include <optional>
#include <set>

#include "build/recipes.hpp"

namespace crs {
namespace {

bool is_fuzzing_script(const std::string& text) {
  static const RE2 variables(R"(\$\{?(OUT|LIB_FUZZING_ENGINE)\b)", RE2::Latin1);
  return RE2::PartialMatch(text, variables);
}

bool has_build_system(const Tree& tree) {
  return tree.has("CMakeLists.txt") || tree.has("meson.build") || tree.has("configure.ac") ||
         tree.has("configure") || tree.has("Makefile");
}

/// The folder of the target that holds build.sh, ending in a slash unless it is the top.
std::optional<std::string> script_folder(const Tree& tree) {
  // A script at the top counts by its name alone, when there is no other way to build.
  if (tree.has("build.sh") && (!has_build_system(tree) || is_fuzzing_script(tree.text("build.sh"))))
    return "";
  for (const std::string& file : tree.files()) {
    const std::string folder = fs::path(file).parent_path().string() + "/";
    if (file == folder + "build.sh" && is_fuzzing_script(tree.text(file)) &&
        (tree.has(folder + "project.yaml") || folder == ".clusterfuzzlite/"))
      return folder;
  }
  return std::nullopt;
}

std::set<std::string> names_in(const Tree& tree, const std::string& folder) {
  std::set<std::string> names;
  for (const std::string& file : tree.files())
    if (file.starts_with(folder))
      names.insert(file.substr(folder.size(), file.find('/', folder.size()) - folder.size()));
  return names;
}

/// The Dockerfile's last WORKDIR, relative to $SRC.
std::optional<std::string> working_folder(const std::string& dockerfile) {
  static const RE2 line(R"((?mi)^WORKDIR\s+"?(?:\$\{?SRC\}?|/src)?/?([\w./+-]*))", RE2::Latin1);
  re2::StringPiece rest(dockerfile);
  std::optional<std::string> last;
  for (std::string folder; RE2::FindAndConsume(&rest, line, &folder);) last = folder;
  return last;
}

/// Commands that put into $SRC each name which `texts` use and which is not there yet.
std::string link_commands(const Tree& tree, const Tree* project, const std::string& folder,
                          const std::string& texts) {
  std::set<std::string> present = project ? names_in(*project, "") : std::set<std::string>();
  present.insert("project");
  std::string commands;
  const auto link = [&](const std::string& name, const std::string& to) {
    if (present.insert(name).second)
      commands += fmt::format("ln -sfn {} \"$SRC\"/{}\n", shell_quote(to), shell_quote(name));
  };
  static const RE2 use(R"re((?:\$SRC|\$\{SRC\}|\s/src)"?/([\w+-][\w.+-]*|\*)(/|))re", RE2::Latin1);
  static const RE2 file(R"(\.(c|cc|cpp|cxx|h|sh|zip|dict|options|patch|diff|gz|txt)$|_$)");
  re2::StringPiece rest(texts);
  std::set<std::string> unknown;
  bool is_used = false;
  for (std::string name, slash; RE2::FindAndConsume(&rest, use, &name, &slash); is_used = true)
    if (name != "*" && (!slash.empty() || !RE2::PartialMatch(name, file))) unknown.insert(name);
  if (!is_used && !contains(texts, "SRC")) return {};
  if (!project && !folder.empty())
    for (const std::string& name : names_in(tree, folder)) link(name, "project/" + folder + name);
  const std::set<std::string> top = names_in(tree, "");
  // A checkout may have a folder of its own name inside, and is then itself what the name means.
  const bool is_checkout = project || (!folder.empty() && has_build_system(tree));
  for (const std::string& name : unknown)
    if (!top.contains(name) || is_checkout) link(name, "project");
  for (const std::string& name : top) link(name, "project/" + name);
  return commands;
}

}  // namespace

std::optional<Recipe> oss_fuzz_recipe(const Tree& tree, const Tree* project) {
  if (project && !project->has("build.sh"))
    throw Error("the folder of --input fuzz-project has no build.sh");
  const auto folder = project ? std::optional<std::string>("") : script_folder(tree);
  if (!folder) return std::nullopt;
  const Tree& home = project ? *project : tree;
  if (contains(home.text(*folder + "build.sh"), "\r\n"))
    throw Error("build.sh has CRLF line endings, which Bash cannot run. Save it with LF endings");
  const auto start = working_folder(home.text(*folder + "Dockerfile"));
  const std::string enter = start ? fmt::format("cd \"$SRC\"/{}\n", shell_quote(*start)) : "";
  const std::string place = project ? "\"$SRC\"/" : "\"$SRC\"/project/";
  const std::string texts = home.text(*folder + "build.sh") + home.text(*folder + "run_tests.sh") +
                            (start ? "\n$SRC/" + *start + "/" : "");

  Recipe recipe{.system = "build.sh", .makes_harnesses = true};
  recipe.script = fmt::format("{}{}bash -eu {}{}\n", link_commands(tree, project, *folder, texts),
                              enter, place, shell_quote(*folder + "build.sh"));
  if (home.has(*folder + "run_tests.sh"))
    recipe.test_script =
        fmt::format("{}bash {}{}", enter, place, shell_quote(*folder + "run_tests.sh"));
  else if (tree.has("run_tests.sh"))
    recipe.test_script = "bash run_tests.sh";
  return recipe;
}

}  // namespace crs
