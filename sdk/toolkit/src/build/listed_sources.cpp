// A target without a build system has a recipe that lists one compile command a line. No patch
// can edit that list, so it follows the sources that a patch creates and removes.
#include <fmt/format.h>
#include <re2/re2.h>

#include <crs/toolkit/text.hpp>

#include "build/state.hpp"

namespace crs {
namespace {

bool lists_sources(const Recipe& recipe) {
  return recipe.system == "sources" || recipe.system == "compile_commands";
}

std::string source_words(const std::string& path) {
  return fmt::format(" -c {} -o ", shell_quote("./" + path));
}

/// The command to copy for a new source: one of its language, and from its folder if there is one.
std::string_view model_for(const Recipe& recipe, const std::string& path) {
  const std::string folder = "./" + fs::path(path).remove_filename().string();
  std::string_view model;
  for (const std::string_view line : lines_of(recipe.script)) {
    const size_t source = line.rfind(" -c ");
    if (source == std::string_view::npos ||
        !line.starts_with(path.ends_with(".c") ? "$CC " : "$CXX "))
      continue;
    if (model.empty() || contains(line.substr(source), folder)) model = line.substr(0, source);
  }
  return model;
}

}  // namespace

void list_source(Recipe& recipe, const std::string& path) {
  static const RE2 source(R"([^\n]*\.(c|cc|cpp|cxx))", RE2::Latin1);
  if (!lists_sources(recipe) || !RE2::FullMatch(path, source) ||
      role_by_name(path) != FileRole::library || contains(recipe.script, source_words(path)))
    return;
  const size_t end = recipe.script.find("\nEND\n");
  if (end == std::string::npos) return;
  std::string compiler(model_for(recipe, path));
  if (compiler.empty()) compiler = path.ends_with(".c") ? "$CC -I." : "$CXX -I.";
  recipe.script.insert(end, fmt::format("\n{}{}\"$WORK/units/{}.o\"", compiler, source_words(path),
                                        sha256(path).substr(0, 12)));
}

void unlist_source(Recipe& recipe, const std::string& path) {
  const size_t found = recipe.script.find(source_words(path));
  if (!lists_sources(recipe) || found == std::string::npos) return;
  const size_t start = recipe.script.rfind('\n', found) + 1;
  recipe.script.replace(start, recipe.script.find('\n', found) - start, "true");
}

}  // namespace crs
