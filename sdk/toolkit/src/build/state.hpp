// What a Build is made of, and the functions that its source files share.
#pragma once

#include <crs/toolkit/json.hpp>
#include <crs/toolkit/recipe.hpp>
#include <set>

namespace crs {

using Words = std::vector<std::string>;

inline constexpr std::string_view kProject = "/src/project";
inline constexpr std::string_view kHarnessFolder = "/src/harnesses";
inline constexpr std::string_view kFirstLayer = "/crs/0";
/// A thin archive of the library's objects.
inline constexpr std::string_view kLibrary = "/crs/0/library.a";
/// Tells compiler.sh to rename a unit's main.
inline constexpr std::string_view kWrappedMain = "-DCRS_WRAPPED_MAIN";
/// Among a unit's flags, it comes before those that its harness asked for.
inline constexpr std::string_view kChecked = "-DCRS_CHECKED";
inline constexpr std::string_view kMemberChecks = "/work/crs-member-checks.h";

struct BuildState {
  Task task;
  /// Holds src/, work/, out/, seeds/, dictionaries/ and pristine/: the originals of the files that
  /// the build altered.
  fs::path root = {};
  /// Layer N is /crs/N. The first has the objects; each rebuild adds one with what it made.
  std::vector<fs::path> layers = {};
  std::vector<std::shared_ptr<TemporaryFolder>> owned = {};

  Recipe recipe = {};
  std::vector<Unit> units = {};
  std::vector<size_t> library = {};  ///< The units in kLibrary.
  Words library_link_flags = {};     ///< The system's libraries that they need.
  std::vector<Harness> harnesses = {};
  Words left_out = {};   ///< Sources of the library that did not compile.
  Words generated = {};  ///< Files that the build wrote and a unit or a link reads.
  Pairs overlay = {};    ///< From a sandbox path to the file in a layer that stands in for it.

  std::string digest = {};                ///< Of the artifact that it was opened from.
  Changes changes = {};                   ///< By sandbox path.
  std::vector<Variant> history = {};      ///< The rebuilds so far, without their changes.
  std::set<std::string> removed = {};     ///< By sandbox path.
  std::set<std::string> executable = {};  ///< By sandbox path.
  Words problems = {};  ///< The tools' output about what the recipe's last run could not build.
};

inline void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// A Build that refers to `state` for the length of a call.
inline Build view(const BuildState& state) {
  return Build(std::shared_ptr<const BuildState>(std::shared_ptr<void>(), &state));
}

// paths.cpp

bool is_below(std::string_view path, std::string_view folder);
/// Whether a sandbox path is in /src, /work or /out.
bool is_in_tree(std::string_view path);
std::string absolute_in(const std::string& folder, const std::string& path);
/// A sandbox path for either kind of path.
std::string sandbox_path_of(const std::string& path);
bool is_isolated(const Task& task);
/// Writes below `root`, replacing any link on the way that could lead out of it.
void write_inside(const fs::path& root, const fs::path& relative, std::string_view bytes);
/// Removes a file below `root`, unless a link is on the way to it.
void remove_inside(const fs::path& root, const fs::path& relative);
/// A file in the tree at `root`, by its sandbox path. It may be as large as a program.
std::optional<std::string> read_tree(const fs::path& root, const std::string& sandbox_path);

// flags.cpp

/// What CFLAGS holds.
Words standard_flags(const Recipe& recipe);
/// What every compile command gets, whatever the script does with CFLAGS.
Words constant_flags();
Words constant_link_flags();
/// What a program that was built with a sanitizer needs in its environment.
Pairs constant_environment();
/// The flags for a harness's source, gathered from the library's units.
Words harness_flags(const BuildState& state, bool is_cxx);
bool is_cxx_source(const std::string& path);

// records.cpp

struct RecordedUnit {
  Unit unit;
  std::string entry;  ///< main or LLVMFuzzerTestOneInput, if it defines one.
  Words system_includes;
};

struct RecordedLink {
  std::string folder;
  std::string output;
  Words arguments;
};

/// What compiler.sh wrote.
struct Records {
  std::vector<RecordedUnit> units;
  std::map<std::string, RecordedLink> links;
  Words failed;
};

/// `layer` is the sandbox path that the objects will have; `prefix` is taken out of every path.
Records read_records(const fs::path& folder, const std::string& layer, const std::string& prefix);
/// The units whose objects went into a program, archive or object.
std::vector<size_t> units_in(const std::string& binary, const std::vector<Unit>& units);
/// The id of the link that made a program; empty when there was none.
std::string link_id_in(const std::string& binary);

// diagnosis.cpp

/// Names the missing header, tool or library, or else the first error, with the next step.
std::string diagnose(const std::string& log);
/// Throws BuildError unless the command succeeded.
void check_built(const Outcome& outcome, const std::string& what);

// rebuild.cpp

/// Notes the files that a variant writes, removes or makes executable, for when the target is next
/// staged. Returns the written ones that differ, by sandbox path.
Changes record_files(BuildState& state, const Variant& variant);
/// Adds an empty layer and returns its sandbox path.
std::string add_layer(BuildState& state);
/// Writes a file into the newest layer, to stand in for `sandbox_path`.
void add_overlay(BuildState& state, const std::string& sandbox_path, std::string_view bytes);
/// A command that may write to the newest layer.
Command layer_command(const BuildState& state, const Words& argv, const std::string& folder);
/// Compiles into the newest layer, and sets the unit's object and includes.
void compile_unit(const BuildState& state, Unit& unit);
/// Links into the newest layer, and sets the harness's program.
void link_harness(const BuildState& state, Harness& harness);

// listed_sources.cpp

/// Adds a new source, by target path, to a recipe that is only a list of compile commands.
void list_source(Recipe& recipe, const std::string& path);
void unlist_source(Recipe& recipe, const std::string& path);

// directives.cpp

struct Directives {
  Words flags = {};  ///< For a copy of every unit that the harness links.
  Words link_flags = {};
  std::string main = {};  ///< The source whose main it calls, as crs_program_main.
};

/// Throws BuildError.
Directives read_directives(const std::string& source);

// harnesses.cpp

/// Compiles a harness's source, which is in the tree or the overlay, and links the library to it.
void add_harness(BuildState& state, const std::string& source, bool is_generated);
/// Finds the harnesses and programs that a build left in the tree at `built`.
void adopt_harnesses(BuildState& state, const Records& records, const fs::path& built);

// inputs.cpp

/// Gathers each harness's seeds, dictionary and options.
void gather_inputs(BuildState& state);

// project.cpp

/// Copies a file that the build in `built` wrote into the state's tree.
void keep_generated(BuildState& state, const fs::path& built, const std::string& sandbox_path);
/// Runs the recipe again, with the state's changes.
BuildState compile_again(const BuildState& state);

// manifest.cpp

BuildState load_build(const Task& task, const fs::path& folder);

}  // namespace crs
