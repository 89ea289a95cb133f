// Targets of the reference harness. Their commands are written for an image that has the target's
// own files in one folder, and the library, already configured, there or in a folder below it.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "build/dockerfile.hpp"
#include "build/recipes.hpp"

namespace crs {
namespace {

std::string moved(std::string script, const std::string& from, const std::string& to) {
  const RE2 use(R"((^|[^\w/.}-]|-[IL]))" + RE2::QuoteMeta(from) + R"(($|[^\w.-]))", RE2::Latin1);
  // Two uses may share the space between them.
  for (int pass = 0; pass < 2; ++pass) RE2::GlobalReplace(&script, use, "\\1" + to + "\\2");
  return script;
}

}  // namespace

Recipe reference_recipe(const Tree& tree, const Settings& settings) {
  const std::string& root = settings.source_root;
  const bool is_nested = root.starts_with(settings.image_folder + "/");
  const std::string below = is_nested ? root.substr(settings.image_folder.size() + 1) : "";
  // The target's files may have been put into a checkout of the library instead.
  const bool is_checkout = !is_nested || has_build_system(tree);
  const auto is_library = [&](const std::string& file) { return file.starts_with(below + "/"); };
  if (!is_checkout && std::ranges::none_of(tree.files(), is_library))
    throw Error(fmt::format(
        "config.yaml: the library is missing, and crs fetches nothing. Put {} in the target's "
        "folder {}/",
        settings.origin.empty() ? "its source" : settings.origin, below));
  const auto placed = [&](const std::string& script) {
    return moved(is_checkout ? moved(script, root, "${SRC}/project") : script,
                 is_nested ? settings.image_folder : root, "${SRC}/project");
  };

  Recipe recipe{.system = "custom"};
  for (const auto& [name, text] : instructions_of(tree.text("Dockerfile"))) {
    const Words words = shell_words(text);
    if (name == "run" && words.size() > 2 && words[0] == "cd" && words[1] == root)
      recipe.script += fmt::format("({})\n", placed(text));
    if (name == "add" && words.size() == 2 && contains(words[0], "://") &&
        words[1].starts_with(root + "/") && !is_nested)
      if (const std::string file = words[1].substr(root.size() + 1); !tree.has(file))
        throw Error(fmt::format("Dockerfile: crs fetches nothing. Save {} as {} in the target",
                                words[0], file));
  }
  recipe.script += placed(settings.build);
  recipe.makes_harnesses = contains(settings.build, "LIB_FUZZING_ENGINE");
  recipe.test_script = placed(settings.image_test);
  return recipe;
}

}  // namespace crs
