// Runs a recipe in a fresh copy of the target, and keeps of the result what a rebuild needs.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/embedded.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <functional>

#include "build/state.hpp"

namespace crs {
namespace {

constexpr double kBuildSeconds = 3000;
constexpr double kTestSeconds = 900;
constexpr size_t kTestLogBytes = size_t{1} << 20;

/// Fills a folder that will be /src.
using Stage = std::function<void(const fs::path&)>;

/// A tree in which scripts run, with compiler.sh under every compiler's name.
class Workshop {
 public:
  Workshop(const Task& task, const Recipe& recipe, const Stage& stage)
      : task_(task), recipe_(recipe), folder_(task.scratch()) {
    stage(folder_ / "src");
    // With one age for all, make does not set out to regenerate a release's configure script.
    const auto moment = fs::file_time_type::clock::now() - std::chrono::hours(1);
    const Words files = files_below(folder_ / "src");
    for (const std::string& file : files) fs::last_write_time(folder_ / "src" / file, moment);
    names_digest_ = sha256(join(files, "\n"));
    for (const char* name : {"work", "out", "crs/records"}) fs::create_directories(folder_ / name);
    fs::create_directories(task.cache() / "objects");
    write_tools();
  }

  const fs::path& tree() const { return folder_.path(); }
  std::string prefix() const { return is_isolated(task_) ? "" : tree().string(); }

  Outcome run_script(const std::string& script, double seconds) const {
    const Mount cache{task_.cache() / "objects", "/crs/cache", true};
    // One that lists a large tree's sources is too long for a command line.
    write_file(folder_ / "crs/tools/recipe", script);
    Command command{
        .argv = {"bash", "-c",
                 fmt::format("exec 2>&1; set -e; PATH={0}:$PATH:{1}; . {0}/recipe",
                             shell_quote(prefix() + "/crs/tools"),
                             shell_quote(fs::path(toolchain().cc).parent_path().native()))},
        .environment = environment(),
        .mounts = {cache, {folder_ / "crs/tools", "/crs/tools"}},
        .folder = prefix() + std::string(kProject),
        .seconds = seconds};
    for (const std::string name : {"src", "work", "out", "crs/records"})
      command.mounts.push_back({folder_ / name, "/" + name, true});
    command.environment["CRS_CACHE"] = path_of(task_, cache);
    return run(task_, command);
  }

 private:
  void write_tools() const {
    const Toolchain& tools = toolchain();
    const std::string script = shell_quote(prefix() + "/crs/tools/compiler.sh");
    write_file(folder_ / "crs/tools/compiler.sh", runtime_files().at("compiler.sh"));
    for (const std::string name : {"cc", "gcc", "clang", "c++", "g++", "clang++"})
      write_file(folder_ / "crs/tools" / name,
                 fmt::format("#!/bin/bash\nset -- {} \"$@\"\n. {}\n",
                             name.ends_with("++") ? tools.cxx : tools.cc, script),
                 true);
    // Reports need the debug information.
    write_file(folder_ / "crs/tools/strip", "#!/bin/sh\n", true);
  }

  Pairs environment() const {
    const Words standard = standard_flags(recipe_);
    Words flags = recipe_.makes_harnesses ? Words() : standard;
    Words link_flags = flags;
    append(flags, recipe_.flags);
    append(flags, constant_flags());
    append(link_flags, constant_link_flags());
    Pairs variables = {
        {"SRC", prefix() + "/src"},
        {"WORK", prefix() + "/work"},
        {"OUT", prefix() + "/out"},
        {"CC", "clang"},
        {"CXX", "clang++"},
        {"LIB_FUZZING_ENGINE", "-fsanitize=fuzzer"},
        {"FUZZING_ENGINE", "libfuzzer"},
        {"SANITIZER", recipe_.sanitizer},
        {"ARCHITECTURE", "x86_64"},
        {"JOBS", std::to_string(std::max(1U, task_.cores()))},
        {"SOURCE_DATE_EPOCH", "0"},
        // The build's own tools are not under examination.
        {"ASAN_OPTIONS", "detect_leaks=0:detect_odr_violation=0"},
        {"LSAN_OPTIONS", "detect_leaks=0"},
        {"CRS_SRC", prefix() + "/src"},
        {"CRS_RECORDS", prefix() + "/crs/records"},
        {"CRS_TREE", names_digest_},
        {"CRS_FLAGS", join(flags, "\n")},
        {"CRS_LINK", join(link_flags, "\n")},
        {"CRS_UNKEYED", prefix().empty() ? "" : "-ffile-prefix-map=" + prefix() + "="}};
    if (recipe_.makes_harnesses) variables["CFLAGS"] = variables["CXXFLAGS"] = join(standard, " ");
    variables.merge(constant_environment());
    return variables;
  }

  const Task& task_;
  const Recipe& recipe_;
  TemporaryFolder folder_;
  std::string names_digest_;
};

Words failed_sources(const BuildState& state, const Records& records) {
  std::set<std::string> failed;
  for (const std::string& path : records.failed)
    if (view(state).role_of(path) == FileRole::library &&
        std::ranges::count(state.units, path, &Unit::source) == 0)
      failed.insert(view(state).target_path(path).value_or(path));
  return {failed.begin(), failed.end()};
}

/// A build that stumbles over documentation, tests, tools or an optional part has still made the
/// library. A build of changed sources may lose only what `earlier` had to leave out too.
void judge(const BuildState& state, const Outcome& outcome, const fs::path& tree,
           const BuildState* earlier) {
  const Recipe& recipe = state.recipe;
  const auto is_library = [&](const std::string& path) {
    return view(state).role_of(path) == FileRole::library;
  };
  const std::string what =
      recipe.makes_harnesses ? recipe.system : "the " + recipe.system + " build";
  const auto sources =
      std::ranges::count_if(files_below(tree / "src/project"), [&](const auto& file) {
        return fs::path(file).extension().string().starts_with(".c") && is_library(file);
      });
  const auto compiled = std::ranges::count_if(state.units, is_library, &Unit::source);
  // The project's own build may have stopped early, and then its loose sources may do better.
  const bool is_scant = recipe.is_guess ? compiled == 0
                                        : state.library.empty() || 4 * compiled < sources ||
                                              state.left_out.size() > state.library.size();
  const bool has_lost_more = earlier && !std::ranges::includes(earlier->left_out, state.left_out);
  if (recipe.makes_harnesses || !outcome.exited() || is_scant || has_lost_more)
    check_built(outcome, what);
  if (outcome.ok()) return;
  const std::string lost = state.left_out.empty()
                               ? "not everything"
                               : "left out " + head(join(state.left_out, ", "), 300);
  state.task.warn(fmt::format("{} compiled {} library sources, but {}: {}", what,
                              state.library.size(), lost, diagnose(outcome.out)));
}

/// One unit for each source of the library, leaving out programs' main files.
std::vector<size_t> library_units(const BuildState& state, const Records& records) {
  std::vector<size_t> library;
  std::set<std::string> seen;
  for (size_t index = 0; index < records.units.size(); ++index) {
    const Unit& unit = records.units[index].unit;
    // A copy built for a test may be configured for it, so a test's folder counts against it.
    const std::string folder = view(state).target_path(unit.folder).value_or(unit.folder);
    if (records.units[index].entry.empty() &&
        view(state).role_of(unit.source) == FileRole::library &&
        role_by_name(folder + "/a.c") == FileRole::library && seen.insert(unit.source).second)
      library.push_back(index);
  }
  // An amalgamation would define a second time what the units that it includes do.
  std::erase_if(library, [&](size_t index) {
    return std::ranges::count_if(records.units[index].unit.includes,
                                 [&](const std::string& path) { return seen.contains(path); }) > 2;
  });
  return library;
}

/// The system's libraries, going by the project's links and the headers that its sources include.
Words system_libraries(const BuildState& state, const Records& records) {
  static const Pairs by_header = {
      {"zlib.h", "-lz"},          {"bzlib.h", "-lbz2"},      {"lzma.h", "-llzma"},
      {"zstd.h", "-lzstd"},       {"expat.h", "-lexpat"},    {"png.h", "-lpng"},
      {"jpeglib.h", "-ljpeg"},    {"gmp.h", "-lgmp"},        {"opensslv.h", "-lcrypto"},
      {"sqlite3.h", "-lsqlite3"}, {"xmlversion.h", "-lxml2"}};
  std::set<std::string> found;
  for (const auto& entry : records.links) {
    const RecordedLink& link = entry.second;
    const bool has_own_folders = std::ranges::any_of(link.arguments, [&](const std::string& word) {
      return word.starts_with("-L") && is_in_tree(absolute_in(link.folder, word.substr(2)));
    });
    for (const std::string& word : link.arguments)
      if ((word.starts_with("-l") && !has_own_folders) ||
          (word.starts_with("/usr/") && word.ends_with(".so")))
        found.insert(word);
  }
  for (const size_t index : state.library)
    for (const std::string& header : records.units[index].system_includes)
      if (const auto flag = by_header.find(fs::path(header).filename()); flag != by_header.end())
        found.insert(flag->second);
  Words flags = state.recipe.link_flags;
  flags.insert(flags.end(), found.begin(), found.end());
  return flags;
}

/// Include paths may lead through links that the build made.
void keep_links(BuildState& state, const fs::path& built) {
  for (const char* top : {"src/project", "work"}) {
    if (!fs::is_directory(fs::symlink_status(built / top))) continue;
    for (const auto& entry : fs::recursive_directory_iterator(
             built / top, fs::directory_options::skip_permission_denied)) {
      const fs::path relative = entry.path().lexically_relative(built);
      if (!entry.is_symlink() || contains(relative.filename().native(), ".") ||
          fs::exists(fs::symlink_status(state.root / relative)))
        continue;
      write_inside(state.root, relative, "");
      fs::remove(state.root / relative);
      fs::copy_symlink(entry.path(), state.root / relative);
      state.generated.push_back("/" + relative.string());
    }
  }
}

/// So may they through the names that the target had in /src.
void keep_names(BuildState& state, const fs::path& built) {
  for (const auto& entry : fs::directory_iterator(built / "src")) {
    const fs::path relative = "src" / entry.path().filename();
    if (!entry.is_symlink() || *fs::read_symlink(entry.path()).begin() != "project" ||
        fs::exists(fs::symlink_status(state.root / relative)))
      continue;
    fs::copy_symlink(entry.path(), state.root / relative);
    state.generated.push_back("/" + relative.string());
  }
}

void keep_units(BuildState& state, const fs::path& built) {
  std::set<std::string> files;
  for (const Unit& unit : state.units) {
    files.insert(unit.includes.begin(), unit.includes.end());
    const fs::path name = fs::path(unit.object).filename();
    write_file(state.layers[0] / name,
               read_inside(built / "crs/records", name, size_t{1} << 30).value_or(""));
    // Relative paths start from the compiler's folder, so it must be there, if only empty.
    if (is_in_tree(unit.folder) && !fs::exists(view(state).outside(unit.folder)))
      write_inside(state.root, state.generated.emplace_back(unit.folder + "/.keep").substr(1), "");
  }
  for (const std::string& file : files) keep_generated(state, built, file);
  keep_links(state, built);
  keep_names(state, built);
  if (state.library.empty()) return;
  Words argv = {"ar", "rcsDT", "library.a"};
  for (const size_t index : state.library)
    argv.push_back(fs::path(state.units[index].object).filename());
  check_built(run(state.task, layer_command(state, argv, std::string(kFirstLayer))), "ar");
}

BuildState compile(const Task& task, const Recipe& recipe, const Stage& stage,
                   const BuildState* earlier = nullptr) {
  const Workshop workshop(task, recipe, stage);
  const Outcome outcome = workshop.run_script(recipe.script, kBuildSeconds);
  task.debug(outcome.out);
  const Records records =
      read_records(workshop.tree() / "crs/records", std::string(kFirstLayer), workshop.prefix());

  BuildState state{.task = task, .recipe = recipe};
  state.owned.push_back(std::make_shared<TemporaryFolder>(task.scratch()));
  state.root = state.owned.back()->path();
  for (const RecordedUnit& record : records.units) state.units.push_back(record.unit);
  state.library = library_units(state, records);
  state.left_out = failed_sources(state, records);
  judge(state, outcome, workshop.tree(), earlier);
  if (!outcome.ok()) state.problems.push_back(tail(outcome.out, kTestLogBytes));
  state.library_link_flags = system_libraries(state, records);

  stage(state.root / "src");
  if (recipe.makes_harnesses) copy_folder(workshop.tree() / "out", state.root / "out");
  add_layer(state);
  keep_units(state, workshop.tree());
  adopt_harnesses(state, records, workshop.tree());
  gather_inputs(state);
  std::ranges::sort(state.generated);
  return state;
}

void make_executable(const fs::path& root, const std::string& relative) {
  const auto bytes = read_inside(root, relative);
  if (!bytes) return;
  // Written anew, so that the mode of no file behind a link is changed.
  write_inside(root, relative, *bytes);
  fs::permissions(root / relative, fs::perms::owner_exec, fs::perm_options::add);
}

/// Stages the target as it was before the build, with the state's changes.
Stage restage(const BuildState& state) {
  return [&state](const fs::path& src) {
    copy_folder(state.root / "src", src);
    for (const std::string& path : state.generated) {
      if (!is_below(path, "/src")) continue;
      const std::string relative = path.substr(5);
      const auto original = read_inside(state.root / "pristine", relative);
      write_inside(src, relative, original.value_or(""));
      // Its folders go too, as a script that makes one may refuse to find it there.
      if (!original) remove_inside(src, relative);
    }
    for (const std::string& path : state.removed) remove_inside(src, path.substr(5));
    for (const auto& [path, text] : state.changes) write_inside(src, path.substr(5), text);
    for (const std::string& path : state.executable) make_executable(src, path.substr(5));
  };
}

TestRun test(const BuildState& state) {
  const Workshop workshop(state.task, state.recipe, restage(state));
  // The tests may only run what the build made. Unchanged objects come from the cache.
  const Outcome built = workshop.run_script(state.recipe.script, kBuildSeconds);
  if (!built.ok() && state.recipe.makes_harnesses) return {false, tail(built.out, kTestLogBytes)};
  const Outcome tested = workshop.run_script(state.recipe.test_script, kTestSeconds);
  const std::string ending = tested.exited() ? "" : "\nIt " + tested.reason + ".\n";
  return {tested.ok(), tail(tested.out, kTestLogBytes) + ending};
}

}  // namespace

void keep_generated(BuildState& state, const fs::path& built, const std::string& sandbox_path) {
  const auto bytes = read_tree(built, sandbox_path);
  const auto original = read_tree(state.root, sandbox_path);
  if (!bytes || bytes == original) return;
  if (original && is_below(sandbox_path, "/src"))
    write_inside(state.root, "pristine" + sandbox_path.substr(4), *original);
  write_inside(state.root, sandbox_path.substr(1), *bytes);
  state.generated.push_back(sandbox_path);
}

BuildState compile_again(const BuildState& state) {
  BuildState fresh = compile(state.task, state.recipe, restage(state), &state);
  fresh.changes = state.changes;
  fresh.removed = state.removed;
  fresh.executable = state.executable;
  fresh.digest = state.digest;
  return fresh;
}

Build compile_project(const Task& task, const Recipe& recipe, const fs::path& target,
                      const fs::path& beside) {
  const auto stage = [&](const fs::path& src) {
    if (!beside.empty()) copy_folder(beside, src);
    fs::remove_all(src / "project");
    copy_folder(target, src / "project");
  };
  return Build(std::make_shared<BuildState>(compile(task, recipe, stage)));
}

TestRun Build::run_tests() const {
  if (test_command().empty()) throw Error("the target has no test command");
  const bool is_changed =
      !state_->changes.empty() || !state_->removed.empty() || !state_->executable.empty();
  if (is_changed || state_->digest.empty()) return test(*state_);
  // Every patch is compared with the unpatched run, so that one is kept once it has passed.
  const fs::path kept = "tests/" + state_->digest;
  if (const auto log = read_inside(task().cache(), kept)) return {true, *log};
  TestRun result = test(*state_);
  if (!result.passed) return result;
  const TemporaryFolder draft(task().cache());
  write_file(draft / "log", result.log);
  fs::create_directories(task().cache() / "tests");
  fs::rename(draft / "log", task().cache() / kept);
  return result;
}

TestRun Build::run_tests(const Variant& more) const {
  BuildState next = *state_;
  record_files(next, more);
  return view(next).run_tests();
}

}  // namespace crs
