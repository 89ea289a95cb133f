// Targets with an OSS-Fuzz build.sh. It expects the sources under some name in $SRC, with the
// project folder's files beside them, as its Dockerfile would have left them.
#include <fmt/format.h>
#include <re2/re2.h>

#include <crs/toolkit/text.hpp>
#include <optional>
#include <set>

#include "build/dockerfile.hpp"
#include "build/recipes.hpp"

namespace crs {

const std::map<std::string_view, std::string_view>& build_parts();

namespace {

bool is_fuzzing_script(const std::string& text) {
  static const RE2 variables(R"(\$\{?(OUT|LIB_FUZZING_ENGINE)\b)", RE2::Latin1);
  return RE2::PartialMatch(text, variables);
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

std::string first_part(const std::string& path) { return path.substr(0, path.find('/')); }

/// Empty for a path that is not below /src.
std::string below_src(const std::string& path) {
  return path.starts_with("/src/") ? path.substr(5) : "";
}

/// Where the files of a build are, and what its Dockerfile says.
struct Layout {
  const Tree& tree;
  const Tree* project;
  std::string folder;  ///< Of build.sh, in the target.
  std::optional<Image> image = {};

  const Tree& home() const { return project ? *project : tree; }
  std::string text(const char* name) const { return home().text(folder + name); }
  /// The names in $SRC that are not the target's.
  std::set<std::string> beside() const {
    return project || !folder.empty() ? names_in(home(), folder) : std::set<std::string>();
  }
};

/// The checkout that the target stands for. The project folder may hold the others.
std::string place_in_image(const Layout& layout) {
  static const RE2 main_line(R"((?m)^main_repo:.*/([^/\s'"]+?)(?:\.git)?/?['"]?\s*$)", RE2::Latin1);
  const Image& image = *layout.image;
  if (!layout.project && !image.whole_copy.empty()) return below_src(image.whole_copy);
  std::string main_name;
  RE2::PartialMatch(lower(layout.text("project.yaml")), main_line, &main_name);
  const std::set<std::string> beside = layout.beside();
  const std::string start = below_src(image.folder);
  // With no clone to go by, an archive was unpacked there, or the folder holds its neighbours.
  std::string best = beside.contains(first_part(start)) ? start : first_part(start);
  int best_score = best.empty() || beside.contains(best) ? 0 : 10;
  for (const Checkout& checkout : image.checkouts) {
    const std::string place = below_src(checkout.folder);
    const int score = 1 + 8 * !beside.contains(place) +
                      4 * lower(checkout.url).ends_with("/" + main_name) +
                      2 * (start + "/").starts_with(place + "/");
    if (!place.empty() && score > best_score) std::tie(best, best_score) = std::pair(place, score);
  }
  return best;
}

/// The name in $SRC that the scripts use most like the target's.
std::string place_in_scripts(const Layout& layout) {
  static const RE2 use(
      R"re((mkdir[^\n;&]*?|cd\s+|)"?(?:\$SRC|\$\{SRC\}|\B/src)"?/([\w+-][\w.+-]*)(/[\w.+-]*|))re",
      RE2::Latin1);
  static const RE2 file(R"(\.(c|cc|cpp|cxx|h|sh|zip|dict|options|patch|diff|gz|txt)$|_$)");
  const std::string texts = layout.text("build.sh") + layout.text("run_tests.sh");
  const std::set<std::string> top = names_in(layout.tree, ""), beside = layout.beside();
  std::map<std::string, int> scores;
  re2::StringPiece rest(texts);
  for (std::string verb, name, next; RE2::FindAndConsume(&rest, use, &verb, &name, &next);) {
    if (beside.contains(name) || (next.empty() && RE2::PartialMatch(name, file))) continue;
    const bool is_inside = !next.empty() && top.contains(next.substr(1));
    const bool is_made = verb.starts_with("mkdir") && next.empty();
    scores[name] += is_made ? -1000 : is_inside ? 10 : verb.empty() && !top.contains(name) ? 1 : 3;
  }
  const auto best = std::ranges::max_element(scores, {}, [](auto& one) { return one.second; });
  return best == scores.end() || best->second <= 0 ? "" : best->first;
}

/// Bash that gives the target its name, and Bash that puts the rest in $SRC.
std::pair<std::string, std::string> arrangement(const Layout& layout) {
  std::string place = layout.image ? place_in_image(layout) : "";
  if (place.empty()) place = place_in_scripts(layout);
  const std::set<std::string> top = names_in(layout.tree, "");
  // A checkout may have a folder of its own name inside, and is then itself what the name means.
  const bool is_checkout =
      layout.project || (!layout.folder.empty() && has_build_system(layout.tree));
  const bool is_named = first_part(place) == "project";
  const bool is_like_src =
      !is_checkout && !is_named && (place.empty() || top.contains(first_part(place)));
  std::string naming;
  if (!is_like_src && !is_named && !place.empty())
    naming = "rename_target " + shell_quote(place) + "\n";

  std::set<std::string> present = {"project", is_like_src ? "" : first_part(place)};
  std::string links;
  const auto link = [&](const std::string& folder) {
    for (const std::string& name : names_in(layout.tree, folder))
      if (present.insert(name).second)
        links += fmt::format("ln -sfn {} \"$top\"/{}\n", shell_quote("project/" + folder + name),
                             shell_quote(name));
  };
  if (!layout.project) link(layout.folder);
  if (!is_checkout) link("");
  // The links are then only for a script that spells out /src.
  if (is_like_src && layout.folder.empty()) naming = "SRC=$top/project\n";
  return {naming, links};
}

std::optional<Image> image_for(const Layout& layout) {
  const std::string dockerfile = layout.text("Dockerfile");
  // One at the top of a checkout may be for something else.
  const bool is_ours = layout.project || !layout.folder.empty() ||
                       contains(dockerfile, "base-builder") || contains(dockerfile, "$SRC");
  return is_ours && !dockerfile.empty() ? std::optional(image_of(dockerfile)) : std::nullopt;
}

}  // namespace

std::optional<Recipe> oss_fuzz_recipe(const Tree& tree, const Tree* project) {
  // A Dockerfile may take the script from the source.
  if (project && !project->has("build.sh") && !contains(project->text("Dockerfile"), "build.sh"))
    throw Error("the folder of --input fuzz-project has no build.sh");
  const auto folder = project ? std::optional<std::string>("") : script_folder(tree);
  if (!folder) return std::nullopt;
  Layout layout{tree, project, *folder};
  layout.image = image_for(layout);
  if (contains(layout.text("build.sh"), "\r\n"))
    throw Error("build.sh has CRLF line endings, which Bash cannot run. Save it with LF endings");

  const auto [naming, links] = arrangement(layout);
  const Image image = layout.image.value_or(Image{});
  const std::string setup =
      fmt::format("{}is_image || {{\nuse_image_tools\n{}{}{}}}\n", build_parts().at("oss_fuzz.sh"),
                  project && layout.image ? "[ -d \"$top/.crs/context\" ] || save_context\n" : "",
                  naming, image.variables);
  const std::string context =
      project ? ".crs/context" : "project/" + (*folder == ".clusterfuzzlite/" ? "" : *folder);
  const std::string enter =
      fmt::format("cd -P {}\n", layout.image ? shell_path(image.folder) : "\"$top/project\"");
  const std::string scripts =
      project ? "\"$SRC\"/" : "\"$top\"/" + shell_quote("project/" + *folder);

  // The tests run in a shell of their own, so the setup is kept in a file.
  const std::string load = ". \"$SRC/.crs/setup.sh\"\n";
  Recipe recipe{.system = "build.sh", .makes_harnesses = true};
  recipe.script = fmt::format(
      "mkdir -p \"$SRC/.crs\"\ncat >\"$SRC/.crs/setup.sh\" <<'END_{0}'\n{1}END_{0}\n{2}"
      "is_image || {{\ncontext=\"$top\"/{3}\n{4}{5}}}\n{6}bash -eu {7}build.sh\n",
      sha256(setup).substr(0, 12), setup, load, shell_quote(context), links, image.steps, enter,
      scripts);
  if (layout.home().has(*folder + "run_tests.sh"))
    recipe.test_script = fmt::format("{}{}bash {}run_tests.sh", load, enter, scripts);
  else if (tree.has("run_tests.sh"))
    recipe.test_script = load + "bash run_tests.sh";
  return recipe;
}

}  // namespace crs
