// Makes a Build out of a source tree and a recipe for it.
#pragma once

#include <crs/toolkit/build.hpp>
#include <string>
#include <vector>

namespace crs {

/// A program of the project's that takes its input from a file.
struct Program {
  std::string name;  ///< The file name that the build links it under.
  /// @@ stands for the input file. Without it the input is standard input.
  std::vector<std::string> arguments;
};

/// Paths are target paths.
struct Recipe {
  std::string system;
  std::string sanitizer = "address";
  /// Bash, run in /src/project with OSS-Fuzz's variables and JOBS.
  std::string script = {};
  /// Bash, run in the same way after `script`. May be empty.
  std::string test_script = {};
  /// The script obeys CFLAGS and leaves harnesses in OUT. Otherwise crs adds the sanitizer to
  /// every compiler call, and is content when the library's own sources compile.
  bool makes_harnesses = false;
  /// Some sources may fail to compile, because nothing says that they belong to this platform.
  bool is_guess = false;
  std::vector<std::string> flags = {};            ///< Added to every compile command.
  std::vector<std::string> link_flags = {};       ///< Added when crs links a harness.
  std::vector<std::string> harness_sources = {};  ///< Harnesses for crs to compile and link.
  std::vector<Program> programs = {};
  /// Sample inputs: for the harness that a folder above them is named after, or else for all.
  std::vector<std::string> seeds = {};
  /// Likewise, by file name.
  std::vector<std::string> dictionaries = {};
  std::vector<std::string> focus_areas = {};
  std::vector<std::string> known_bugs = {};
};

/// Runs the recipe in the sandbox, on a copy of `target`, and records what the compiler does. The
/// files of `beside`, unless it is empty, are put in /src. Throws BuildError.
Build compile_project(const Task& task, const Recipe& recipe, const fs::path& target,
                      const fs::path& beside = {});

/// Writes a folder that Build can open as an artifact. The same build gives the same bytes.
void save_build(const Build& build, const fs::path& folder);

}  // namespace crs
