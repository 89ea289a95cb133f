// A built target: run its harnesses, rebuild it with changes, run its tests.
//
// In the sandbox the target is at /src/project, and SRC, OUT and WORK are /src, /out and /work.
// Debug information holds those paths under --no-sandbox too. A "target path" is relative to the
// target's folder.
#pragma once

#include <crs/sandbox.hpp>
#include <crs/toolkit/files.hpp>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace crs {

/// One source file as the project's build compiled it. Paths are those of the sandbox.
struct Unit {
  std::string source;
  std::string folder;              ///< The compiler's working folder.
  std::vector<std::string> flags;  ///< Without the compiler, the source, -c and -o.
  bool is_cxx = false;
  std::vector<std::string> includes;  ///< Every file it read, but for the system's.
  std::string object;
};

/// A libFuzzer program. A program that takes a file is wrapped to be one as well.
struct Harness {
  std::string name;
  /// The sandbox path of the file with LLVMFuzzerTestOneInput, or with a wrapped program's main.
  std::string source;
  bool is_generated = false;  ///< It came as a harness/1, and is not the project's own.
  /// For a wrapped program, its arguments, with @@ for the input file.
  std::optional<std::vector<std::string>> arguments;
  std::vector<size_t> units;  ///< Indexes into Build::units().
  std::string link_folder;
  std::vector<std::string> link_flags;
  std::vector<std::string> fuzzer_flags;  ///< From NAME.options, as in -max_len=64.
  Pairs environment;                      ///< From NAME.options, as in ASAN_OPTIONS.
  std::string program;                    ///< In the sandbox; see Build::locate.
};

/// What a file is for. Only a change to `library` code can be a fix.
enum class FileRole { library, harness, test, build, other };

/// Judges a target path by its name alone. Build::role_of knows more.
FileRole role_by_name(const std::string& path);

/// Whole new contents by target path, or by sandbox path for a harness outside the target.
using Changes = std::map<std::string, std::string>;

/// How a rebuild differs from the build that it starts from. Differences add up.
struct Variant {
  /// Only the units that read these files are compiled again. A file may be new.
  Changes changes = {};
  /// Appended to the compile commands, as in -O0.
  std::vector<std::string> flags = {};
  /// Target paths or sandbox paths: only the units that read one get `flags`. Empty means all.
  std::vector<std::string> flags_for = {};
  /// Further .c or .cpp files to link in, and their .h, by name. They are compiled without
  /// instrumentation.
  std::map<std::string, std::string> sources = {};
  /// Appended to the link commands, as in -Wl,--wrap=LLVMFuzzerTestOneInput.
  std::vector<std::string> link_flags = {};
  /// Leave libFuzzer out, because one of `sources` has main. The sanitizer's runtime then
  /// supplies the coverage callbacks, as weak symbols that do nothing.
  bool own_main = false;
  /// The harnesses to keep. Empty means all.
  std::vector<std::string> harnesses = {};
  /// Target paths of files to delete.
  std::set<std::string> removed = {};
  /// Target paths of files to make executable.
  std::set<std::string> executable = {};
};

/// The target's code did not compile or link. what() is the cause; `log` has the tools' output.
struct BuildError : Error {
  BuildError(const std::string& cause, std::string output) : Error(cause), log(std::move(output)) {}
  std::string log;
};

struct TestRun {
  bool passed = false;
  std::string log;
};

struct BuildState;

/// A cheap, immutable handle, safe to share between threads and valid until the task ends. A
/// rebuild's files are in the task's scratch folder, and go with its last handle.
class Build {
 public:
  /// Opens a build/1, or a compilation/1, which may have no harness.
  Build(const Task& task, const Artifact& artifact);
  explicit Build(std::shared_ptr<const BuildState> state) : state_(std::move(state)) {}

  const Task& task() const;
  const std::string& sanitizer() const;
  /// How it was built: build.sh, cmake, meson, autotools, make, sources and so on.
  const std::string& system() const;
  const std::vector<Unit>& units() const;
  const std::vector<Harness>& harnesses() const;
  /// Throws Error, listing the names there are.
  const Harness& harness(const std::string& name) const;
  /// What config.yaml or crs.json says to look at, and to leave alone.
  const std::vector<std::string>& focus_areas() const;
  const std::vector<std::string>& known_bugs() const;

  // ---- Files

  /// The target's folder outside the sandbox, with generated headers but without any Changes.
  fs::path source_folder() const;
  /// A file by target path or sandbox path, as this build has it: with Changes.
  std::optional<std::string> read(const std::string& path) const;
  /// The target path of a path in a stack trace or a Unit; nothing when it is not in the target.
  std::optional<std::string> target_path(const std::string& sandbox_path) const;
  /// Takes a target path or a sandbox path. The system's files are `other`.
  FileRole role_of(const std::string& path) const;
  /// Where a sandbox path is for this process. Other paths come back as they are.
  fs::path outside(const std::string& sandbox_path) const;
  /// Where a command finds a sandbox path: unchanged, but under --no-sandbox.
  std::string locate(const std::string& sandbox_path) const;
  /// The flags that libclang needs for a target path (language, standard, macros and include
  /// folders), with outside paths. A header gets those of a unit that includes it.
  std::vector<std::string> parse_flags(const std::string& path) const;
  /// A folder of sample inputs, which may not exist. They are taken to be valid.
  fs::path seeds(const Harness& harness) const;
  /// In libFuzzer's format; empty when there is none.
  std::string dictionary(const Harness& harness) const;

  // ---- Running

  /// Any command, with the build's folders mounted read-only.
  Command command(std::vector<std::string> argv) const;
  /// Runs a harness with libFuzzer arguments. Reports are not symbolized and leaks are not sought
  /// unless `options`, which is appended to every sanitizer's, says so:
  /// "symbolize=1:detect_leaks=1".
  Command command(const Harness& harness, const std::vector<std::string>& arguments,
                  const std::string& options = {}) const;
  /// Runs the compiler on a unit's source, as this build has it, with `flags` for the unit's own.
  /// It can write no file.
  Command compiler_command(const Unit& unit, const std::vector<std::string>& flags) const;

  // ---- Building. Each throws BuildError, and uses the task's cores and cache.

  Build rebuild(const Variant& variant) const;
  /// Whether rebuild would run the project's own build again, and not just replay compile commands:
  /// a file is created or removed, or a changed one is not simply read by the compiler.
  bool needs_own_build(const Variant& variant) const;
  /// This build and one more harness, linked with the library's units. `file_name` is NAME.c or
  /// NAME.cpp, and the source sees the library's include folders and macros.
  Build with_harness(const std::string& file_name, const std::string& source) const;

  /// The project's test command; empty when it has none.
  const std::string& test_command() const;
  /// Builds a fresh copy of the target, with this build's Changes, and runs the test command.
  TestRun run_tests() const;
  /// The same, with the `changes`, `removed` and `executable` of `more` on top, such as new tests.
  TestRun run_tests(const Variant& more) const;

  // ---- Bash text for building without crs

  /// Finds clang and exports CC, CXX, CFLAGS, CXXFLAGS and LIB_FUZZING_ENGINE as crs does.
  /// Exits with status 2 when there is no clang.
  std::string environment_script() const;
  /// The body of an OSS-Fuzz build.sh. Given those variables, SRC, OUT and WORK, and a writable
  /// copy of the target as its working folder and as $SRC/project, it makes $OUT/NAME for each
  /// harness named. Sources that the target lacks are written out from the text, except for
  /// generated harnesses when `harness_folder`, a shell word such as "$SRC", says where they are.
  std::string build_script(const std::vector<std::string>& harnesses,
                           const std::string& harness_folder = {}) const;

  const BuildState& state() const { return *state_; }

 private:
  std::shared_ptr<const BuildState> state_;
};

}  // namespace crs
