#include "build/recipes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

using Finder = std::optional<Recipe> (*)(const Tree&, const Settings&);

constexpr std::pair<std::string_view, Finder> kSystems[] = {{"cmake", cmake_recipe},
                                                            {"meson", meson_recipe},
                                                            {"autotools", autotools_recipe},
                                                            {"make", make_recipe},
                                                            {"compile_commands", database_recipe},
                                                            {"sources", sources_recipe}};

std::vector<Recipe> bare_recipes(const Tree& tree, const Tree* project, const Settings& settings) {
  if (!settings.build.empty() && !settings.source_root.empty())
    return {reference_recipe(tree, settings)};
  if (!settings.build.empty())
    return {{.system = "custom",
             .script = settings.build,
             .makes_harnesses = contains(settings.build, "LIB_FUZZING_ENGINE")}};
  const std::string wanted =
      settings.system.empty() && settings.sources ? "sources" : settings.system;
  // Its script is written for fuzzing, so a failure there is the user's to see, not ours to evade.
  if (wanted.empty() || wanted == "oss-fuzz")
    if (auto recipe = oss_fuzz_recipe(tree, project)) return {*recipe};
  std::vector<Recipe> recipes;
  for (const auto& [name, finder] : kSystems)
    if (wanted.empty() || wanted == name)
      if (auto recipe = finder(tree, settings)) recipes.push_back(*recipe);
  for (Recipe& recipe : recipes)
    if (recipe.system != "sources" && recipe.system != "compile_commands")
      recipe.script = with_single_headers(tree, recipe.script);
  if (!recipes.empty()) return recipes;
  if (wanted.empty())
    throw Error("the target has no C or C++ sources. Give the folder that holds them");
  throw Error(fmt::format(
      "crs.json: the target has no '{}' build. \"system\" takes oss-fuzz, cmake, meson, autotools, "
      "make, compile_commands or sources",
      wanted));
}

}  // namespace

std::vector<Recipe> recipes_for(const fs::path& target, const fs::path& beside,
                                const Settings& settings) {
  const Tree tree(target);
  const Tree project(beside);
  const Words seeds = settings.seeds ? tree.matching(*settings.seeds, "seeds") : tree.samples();
  const Words dictionaries = settings.dictionaries
                                 ? tree.matching(*settings.dictionaries, "dictionaries")
                                 : tree.dictionaries();
  Words harnesses =
      settings.harnesses ? tree.matching(*settings.harnesses, "harnesses") : tree.harness_sources();
  std::erase_if(harnesses, [](const std::string& path) { return !is_source_file(path); });

  std::vector<Recipe> recipes = bare_recipes(tree, beside.empty() ? nullptr : &project, settings);
  for (Recipe& recipe : recipes) {
    recipe.sanitizer = settings.sanitizer;
    if (!recipe.makes_harnesses && tree.has("run_tests.sh") && settings.image_test.empty())
      recipe.test_script = "bash run_tests.sh";
    if (settings.test) recipe.test_script = *settings.test;
    recipe.flags.insert(recipe.flags.end(), settings.flags.begin(), settings.flags.end());
    recipe.link_flags = settings.link_flags;
    if (settings.harnesses || !recipe.makes_harnesses) recipe.harness_sources = harnesses;
    recipe.programs = settings.programs;
    recipe.seeds = seeds;
    recipe.dictionaries = dictionaries;
    recipe.focus_areas = settings.focus_areas;
    recipe.known_bugs = settings.known_bugs;
  }
  return recipes;
}

std::string shell_line(const Words& words) {
  std::string line;
  for (const std::string& word : words) line += " " + shell_quote(word);
  return line;
}

}  // namespace crs
