// reproduce.sh and counterexample.sh, as docs/conventions.md specifies them.
#pragma once

#include <crs/toolkit/build.hpp>
#include <string>
#include <vector>

namespace crs::report {

/// Whether the source has the patch.diff that lies beside a counterexample.sh.
enum class PatchState { no_patch, not_applied, applied };

struct Reproduction {
  std::string source_folder;  ///< The default for --source.
  /// Those that the bug's inputs crash, the pov's first. Empty when that is not known, in which
  /// case the script tries them all.
  std::vector<std::string> harnesses;
  bool is_leak = false;
  /// With a patch, the script is a counterexample.sh.
  PatchState patch = PatchState::no_patch;
  std::vector<std::string> flags = {};  ///< Added to every compile and link command.
  Pairs environment = {};               ///< A sanitizer's options are added to the usual ones.
};

/// With no build there is no recipe, and the script says so and exits with status 2.
std::string reproduce_script(const Build* build, const Reproduction& reproduction);

/// Names the function in which `--gdb` is to stop.
std::string with_function(std::string script, const std::string& function);

/// reproduce.sh for a prebuilt program. The task must consume program/1.
std::string program_script(const Build& build, const Harness& harness);

/// regression/run.sh. It knows the project's top folder by the file `landmark`.
std::string regression_script(const Build& build, const std::vector<std::string>& harnesses,
                              const std::string& landmark);

/// The files of assets/, by name.
const std::map<std::string_view, std::string_view>& script_files();

}  // namespace crs::report
