// Recipes for CMake, Meson, Autotools and Make. Each builds as little as it can, and keeps going
// past a failure, since the library may not need what failed. The test script builds the rest.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "build/recipes.hpp"

namespace crs {
namespace {

/// Objects left by the user's own builds would make the sources look compiled.
constexpr std::string_view kClean = "find . \\( -name '*.o' -o -name '*.lo' \\) -delete\n";

/// The shallowest file with one of these names that is not a test's or an example's.
std::optional<std::string> shallowest(const Tree& tree, const Words& names, long deepest) {
  for (long depth = 0; depth <= deepest; ++depth)
    for (const std::string& file : tree.files()) {
      const fs::path path(file);
      if (std::ranges::count(file, '/') == depth &&
          std::ranges::count(names, path.filename().native()) && !file.starts_with("debian/") &&
          !file.starts_with('.') && role_by_name(path.parent_path() / "a.c") == FileRole::library)
        return file;
    }
  return std::nullopt;
}

std::string folder_of(const std::string& file) {
  const std::string folder = fs::path(file).parent_path();
  return shell_quote(folder.empty() ? "." : "./" + folder);
}

bool any_mentions(const Tree& tree, const std::string& name, const RE2& pattern) {
  return std::ranges::any_of(tree.files(), [&](const std::string& file) {
    return fs::path(file).filename() == name && RE2::PartialMatch(tree.text(file), pattern);
  });
}

/// The project's own switches that match, each set to `value`.
std::string cmake_switches(const std::string& list, const RE2& wanted, const char* value) {
  static const RE2 option(R"((?i)\boption\s*\(\s*(\w+))", RE2::Latin1);
  static const RE2 negative(R"((?i)(^|_)(WITHOUT|DISABLE|NO|SKIP)_)");
  re2::StringPiece rest(list);
  std::string switches;
  for (std::string name; RE2::FindAndConsume(&rest, option, &name);)
    if (RE2::PartialMatch(name, wanted) && !RE2::PartialMatch(name, negative))
      switches += fmt::format(" -D{}={}", name, value);
  return switches;
}

/// A sanitizer sees nothing of what assembly code does, and harnesses link only C and C++.
std::string without_assembly(const std::string& configure) {
  static const RE2 option(
      R"((?:--(?:en|dis)able-|AC_ARG_ENABLE\(\s*\[?)(asm|assembly|assembler)\b[^-])", RE2::Latin1);
  std::string name;
  return RE2::PartialMatch(configure, option, &name) ? " --disable-" + name : "";
}

/// The project's own script may make files that Autoconf needs. It may also ask for tools that are
/// long gone, or run configure itself.
std::string making_configure(const Tree& tree, const fs::path& folder) {
  for (const char* name : {"autogen.sh", "bootstrap.sh", "bootstrap", "buildconf"})
    if (tree.has(folder / name))
      return fmt::format("autoreconf -fi || NOCONFIGURE=1 bash {} || test -f configure\n", name);
  return "autoreconf -fi\n";
}

/// A checkout's times make Automake's files look stale, and only the version that wrote them may
/// write them again.
std::string keeping_generated_files(const std::string& configure) {
  static const RE2 pattern(R"(am__api_version=['"]?([0-9.]+))", RE2::Latin1);
  std::string version;
  if (!RE2::PartialMatch(configure, pattern, &version)) return "";
  return fmt::format(
      "command -v aclocal-{} || export ACLOCAL=: AUTOMAKE=: AUTOCONF=: AUTOHEADER=:\n", version);
}

}  // namespace

std::optional<Recipe> cmake_recipe(const Tree& tree, const Settings& settings) {
  const bool has_other = tree.has("configure") || tree.has("configure.ac") ||
                         tree.has("Makefile") || tree.has("meson.build");
  const auto file = shallowest(tree, {"CMakeLists.txt"}, has_other ? 0 : 2);
  if (!file) return std::nullopt;
  static const RE2 extras(
      R"((?i)(^|_)(DOCS?|DOCUMENTATION|EXAMPLES?|BENCHMARKS?|TESTS?|TESTING)$)");
  static const RE2 tests(R"((?i)(^|_)(TESTS?|TESTING)$)");
  static const RE2 assembly(R"((?i)(^|_)(ASM|ASSEMBLY)$)");
  const std::string list = tree.text(*file);
  const std::string configure = fmt::format("cmake -S {} -B \"$WORK/build\"", folder_of(*file));
  const std::string build = "cmake --build \"$WORK/build\" -j \"$JOBS\"";
  const std::string options = shell_line(settings.options);
  Recipe recipe{.system = "cmake"};
  // A project may refuse our switches, and then gets its own defaults.
  recipe.script = fmt::format(
      "{0} -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF{1}{2} ||\n"
      "  {{ rm -rf \"$WORK/build\"; {0}{2}; }}\n{3} -- -k\n",
      configure +
          " -G 'Unix Makefiles' -DCMAKE_POLICY_VERSION_MINIMUM=3.5 "
          "-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON",
      cmake_switches(list, assembly, "OFF") +
          (settings.programs.empty() ? cmake_switches(list, extras, "OFF") : ""),
      options, build);
  if (any_mentions(tree, "CMakeLists.txt",
                   RE2(R"((?i)\badd_test\s*\(|_discover_tests)", RE2::Latin1)))
    recipe.test_script = fmt::format(
        "{} -DBUILD_TESTING=ON{}{}\n{}\ncd \"$WORK/build\"\n"
        "ctest --output-on-failure --no-tests=error -j \"$JOBS\"",
        configure, cmake_switches(list, tests, "ON"), options, build);
  return recipe;
}

std::optional<Recipe> meson_recipe(const Tree& tree, const Settings& settings) {
  if (!tree.has("meson.build")) return std::nullopt;
  Recipe recipe{.system = "meson"};
  recipe.script = fmt::format(
      "meson setup \"$WORK/build\" --wrap-mode=nodownload -Ddefault_library=static "
      "-Db_pch=false{}\n"
      "ninja -C \"$WORK/build\" -j \"$JOBS\" -k 0\n",
      shell_line(settings.options));
  if (any_mentions(tree, "meson.build", RE2(R"(\btest\s*\()", RE2::Latin1)))
    recipe.test_script =
        "meson test -C \"$WORK/build\" --print-errorlogs --num-processes \"$JOBS\"";
  return recipe;
}

std::optional<Recipe> autotools_recipe(const Tree& tree, const Settings& settings) {
  const auto file =
      shallowest(tree, {"configure", "configure.ac", "configure.in"}, tree.has("Makefile") ? 0 : 1);
  if (!file) return std::nullopt;
  const std::string enter = fmt::format("cd {}\n", folder_of(*file));
  const bool has_script = fs::path(*file).filename() == "configure";
  // A script written by hand may refuse the options that Autoconf's take.
  const bool is_autoconf = !has_script || contains(tree.text(*file), "Autoconf");
  Recipe recipe{.system = "autotools"};
  recipe.script = fmt::format(
      "{}{}{}chmod +x configure\n./configure{}{}{}\nmake -k -j \"$JOBS\"\n", kClean, enter,
      has_script ? keeping_generated_files(tree.text(*file))
                 : making_configure(tree, fs::path(*file).parent_path()),
      is_autoconf ? " --disable-shared --enable-static --disable-dependency-tracking" : "",
      without_assembly(tree.text(*file)), shell_line(settings.options));
  if (any_mentions(tree, "Makefile.am", RE2(R"((?m)^\s*(TESTS\s*\+?=|check-local:))", RE2::Latin1)))
    recipe.test_script = enter + "make -j \"$JOBS\" check VERBOSE=1";
  return recipe;
}

std::optional<Recipe> make_recipe(const Tree& tree, const Settings& settings) {
  const auto file = shallowest(tree, {"GNUmakefile", "Makefile", "makefile"}, 1);
  if (!file) return std::nullopt;
  const std::string make =
      fmt::format("make -C {}{}", folder_of(*file), shell_line(settings.options));
  Recipe recipe{.system = "make"};
  // Makefiles written by hand often have rules that fail in parallel, so a failure gets a second
  // go.
  recipe.script = fmt::format("{0}{1} -k -j \"$JOBS\" || {1} -k\n", kClean, make);
  static const RE2 rule(R"((?m)^(check|tests?) *:)", RE2::Latin1);
  if (std::string name; RE2::PartialMatch(tree.text(*file), rule, &name))
    recipe.test_script = make + " " + name;
  return recipe;
}

}  // namespace crs
