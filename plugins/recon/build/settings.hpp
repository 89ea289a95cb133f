// What a target says about itself, in crs.json or the reference harness's config.yaml.
#pragma once

#include <crs/toolkit/recipe.hpp>
#include <optional>
#include <string>
#include <vector>

namespace crs {

using Words = std::vector<std::string>;

/// An absent member leaves the guess in place. docs/targets.md describes each.
struct Settings {
  std::string system;
  std::string build;
  std::optional<std::string> test;
  Words options;
  std::string sanitizer = "address";
  Words flags;
  Words link_flags;
  std::optional<Words> sources;
  std::optional<Words> harnesses;
  std::vector<Program> programs;
  std::optional<Words> seeds;
  std::optional<Words> dictionaries;
  Words focus_areas;
  Words known_bugs;
  std::string attack_surface;

  // Of the image that config.yaml's `build` was written for. Without one, `source_root` is empty.
  std::string source_root;
  std::string image_folder;  ///< Where the program is.
  std::string image_test;
  std::string origin;  ///< The library's repository and commit.
};

/// crs.json wins over config.yaml. Throws Error, naming the file and the member.
Settings read_settings(const fs::path& target);
/// Of the task's target, for a step that can do without them. A fault in them is a warning.
Settings readable_settings(const Task& task);

/// Splits a command line as a shell would, without expanding anything.
Words shell_words(std::string_view line);

}  // namespace crs
