// Works out how a target is built.
#pragma once

#include "build/tree.hpp"

namespace crs {

/// The ways to build a target, the likeliest first. `beside` is an OSS-Fuzz project folder, or
/// empty. Throws Error when there is nothing to build or the settings name what is not there.
std::vector<Recipe> recipes_for(const fs::path& target, const fs::path& beside,
                                const Settings& settings);

// Each fills in what is particular to one system, or gives nothing when the target does not use it.

/// `project` is where build.sh may be, if not in the target.
std::optional<Recipe> oss_fuzz_recipe(const Tree& tree, const Tree* project);
/// For a config.yaml with a `source_root`. Throws Error when the library is missing.
Recipe reference_recipe(const Tree& tree, const Settings& settings);
/// A project's own build often compiles a single-header library only into its programs.
std::string with_single_headers(const Tree& tree, const std::string& script);

std::optional<Recipe> cmake_recipe(const Tree& tree, const Settings& settings);
std::optional<Recipe> meson_recipe(const Tree& tree, const Settings& settings);
std::optional<Recipe> autotools_recipe(const Tree& tree, const Settings& settings);
std::optional<Recipe> make_recipe(const Tree& tree, const Settings& settings);
std::optional<Recipe> database_recipe(const Tree& tree, const Settings& settings);
std::optional<Recipe> sources_recipe(const Tree& tree, const Settings& settings);

/// Each word quoted, after a space.
std::string shell_line(const Words& words);

}  // namespace crs
