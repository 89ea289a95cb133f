// Replays recorded compile and link commands, with changes, into a new layer.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/embedded.hpp>
#include <crs/toolkit/parallel.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>

#include "build/state.hpp"

namespace crs {
namespace {

constexpr double kToolSeconds = 900;

std::string newest_layer(const BuildState& state) {
  return fmt::format("/crs/{}", state.layers.size() - 1);
}

/// Under --no-sandbox, turns the path that ends a word such as -I/src/project into an outside one.
std::string locate_word(const Build& build, const std::string& word) {
  const size_t slash = word.find('/');
  if (slash == std::string::npos || (slash > 0 && !word.starts_with('-'))) return word;
  return word.substr(0, slash) + build.locate(word.substr(slash));
}

bool is_on_disk(const BuildState& state, const std::string& path) {
  return is_in_tree(path) && fs::exists(state.root / path.substr(1));
}

/// A source that is not on disk is compiled where its stand-in lies.
std::string source_of(const BuildState& state, const Unit& unit) {
  const auto stand_in = state.overlay.find(unit.source);
  return stand_in != state.overlay.end() && !is_on_disk(state, unit.source) ? stand_in->second
                                                                            : unit.source;
}

/// Flags that make the compiler read the overlay, and write sandbox paths into the object.
Words placement_flags(const BuildState& state, const Unit& unit) {
  const Build build = view(state);
  Words flags;
  if (!is_isolated(state.task)) flags.push_back("-ffile-prefix-map=" + state.root.string() + "=");
  for (const auto& [path, file] : state.overlay) {
    if (path == unit.source && !is_on_disk(state, path))
      flags.push_back(fmt::format("-ffile-prefix-map={}={}", build.locate(file), path));
    else if (!is_below(path, kHarnessFolder))
      append(flags,
             {"-Xclang", "-remap-file", "-Xclang", build.locate(path) + ";" + build.locate(file)});
  }
  return flags;
}

bool reads(const Unit& unit, const std::string& path) {
  return std::ranges::binary_search(unit.includes, sandbox_path_of(path));
}

std::set<size_t> linked_units(const BuildState& state) {
  std::set<size_t> linked;
  for (const Harness& harness : state.harnesses)
    linked.insert(harness.units.begin(), harness.units.end());
  return linked;
}

/// The units to compile again for a changed file. One that no harness links is compiled only
/// when nothing else would show that the change builds.
std::vector<size_t> readers_of(const BuildState& state, const std::string& path) {
  const std::set<size_t> linked = linked_units(state);
  std::vector<size_t> in_harness;
  std::vector<size_t> others;
  for (size_t index = 0; index < state.units.size(); ++index)
    if (reads(state.units[index], path))
      (linked.contains(index) ? in_harness : others).push_back(index);
  return in_harness.empty() ? others : in_harness;
}

/// Whether only the project's own build can tell what a change does: it is to a grammar, say, or
/// to a file that the build copies or edits, or the file is new.
bool needs_recipe(const BuildState& state, const Changes& changes) {
  const Build build = view(state);
  const auto is_lost = [&](size_t index) { return !build.read(state.units[index].source); };
  for (const auto& [path, text] : changes) {
    if (!build.read(path)) {
      if (is_below(path, kProject)) return true;
      continue;
    }
    const std::vector<size_t> readers = readers_of(state, path);
    if (readers.empty() || std::ranges::any_of(readers, is_lost) ||
        std::ranges::count(state.generated, sandbox_path_of(path)))
      return true;
  }
  return std::ranges::any_of(state.harnesses, [](const Harness& one) { return one.units.empty(); });
}

void keep_harnesses(BuildState& state, const Words& names) {
  if (names.empty()) return;
  for (const std::string& name : names) view(state).harness(name);
  std::erase_if(state.harnesses,
                [&](const Harness& harness) { return !std::ranges::count(names, harness.name); });
}

/// Applies the variant's changes and flags, and returns the units that they affect.
std::set<size_t> apply_to_units(BuildState& state, const Variant& variant) {
  std::set<size_t> stale;
  for (const auto& [path, text] : variant.changes) {
    if (view(state).read(path) == text) continue;
    add_overlay(state, sandbox_path_of(path), text);
    for (const size_t index : readers_of(state, path)) stale.insert(index);
  }
  if (variant.flags.empty()) return stale;
  for (const size_t index : linked_units(state)) {
    Unit& unit = state.units[index];
    const auto is_read = [&](const std::string& path) { return reads(unit, path); };
    if (!variant.flags_for.empty() && std::ranges::none_of(variant.flags_for, is_read)) continue;
    append(unit.flags, variant.flags);
    stale.insert(index);
  }
  return stale;
}

std::vector<Unit> extra_units(BuildState& state, const Variant& variant) {
  std::vector<Unit> units;
  for (const auto& [name, text] : variant.sources) {
    const std::string path = absolute_in("/crs/runtime", name);
    add_overlay(state, path, text);
    if (name.ends_with(".h")) continue;
    units.push_back({path,
                     "/",
                     {"-O2", "-g", "-fPIC", "-fno-omit-frame-pointer"},
                     is_cxx_source(name),
                     {},
                     {}});
  }
  return units;
}

Build replay(BuildState state, const Variant& variant) {
  keep_harnesses(state, variant.harnesses);
  add_layer(state);
  const std::set<size_t> stale = apply_to_units(state, variant);
  std::vector<Unit> extra = extra_units(state, variant);
  std::vector<Unit*> units;
  for (const size_t index : stale) units.push_back(&state.units[index]);
  for (Unit& unit : extra) units.push_back(&unit);
  const unsigned cores = state.task.cores();
  parallel_for(units.size(), cores, [&](size_t index) { compile_unit(state, *units[index]); });

  Words added = variant.link_flags;
  for (const Unit& unit : extra) added.push_back(unit.object);
  if (variant.own_main) added.emplace_back("-fno-sanitize=fuzzer");
  const auto is_stale = [&](size_t index) { return stale.contains(index); };
  parallel_for(state.harnesses.size(), cores, [&](size_t index) {
    Harness& harness = state.harnesses[index];
    append(harness.link_flags, added);
    if (!added.empty() || std::ranges::any_of(harness.units, is_stale))
      link_harness(state, harness);
  });
  state.history.push_back(variant);
  state.history.back().changes.clear();
  return Build(std::make_shared<BuildState>(std::move(state)));
}

std::string changeable_path(const std::string& path) {
  std::string full = sandbox_path_of(path);
  if (!full.starts_with("/src/")) throw BuildError(path + " is outside the target", "");
  return full;
}

/// Runs the project's own build, and then repeats what the rebuilds so far added to it.
Build build_again(BuildState next, const Variant& variant) {
  Build fresh(std::make_shared<BuildState>(compile_again(next)));
  Words names;
  for (const Harness& old : next.harnesses) {
    names.push_back(old.name);
    const auto changed = next.changes.find(old.source);
    if (old.is_generated)
      fresh = fresh.with_harness(
          fs::path(old.source).filename(),
          changed != next.changes.end() ? changed->second : *view(next).read(old.source));
    if (!std::ranges::count(fresh.harnesses(), old.name, &Harness::name))
      throw BuildError("the build no longer makes the harness " + old.name,
                       join(fresh.state().problems, "\n"));
  }
  next.history.insert(next.history.begin(), Variant());
  next.history.push_back(variant);
  for (Variant& step : next.history) {
    step.changes.clear();
    step.harnesses = names;
    fresh = replay(fresh.state(), step);
  }
  return fresh;
}

/// Takes the variant's files and harnesses into the state. Returns whether the recipe must run.
bool prepare(BuildState& state, const Variant& variant) {
  const auto exists = [&](const std::string& path) { return view(state).read(path).has_value(); };
  const Changes changed = record_files(state, variant);
  keep_harnesses(state, variant.harnesses);
  return std::ranges::any_of(variant.removed, exists) ||
         (!changed.empty() && needs_recipe(state, changed));
}

}  // namespace

Changes record_files(BuildState& state, const Variant& variant) {
  for (const std::string& path : variant.removed) {
    const std::string full = changeable_path(path);
    if (view(state).read(full)) state.removed.insert(full);
    if (const auto relative = view(state).target_path(full)) unlist_source(state.recipe, *relative);
    state.changes.erase(full);
    state.executable.erase(full);
  }
  Changes changed;
  for (const auto& [path, text] : variant.changes) {
    const std::string full = changeable_path(path);
    const auto before = state.removed.erase(full) ? std::nullopt : view(state).read(full);
    if (before != text) changed[full] = state.changes[full] = text;
    const auto relative = view(state).target_path(full);
    if (!before && relative) list_source(state.recipe, *relative);
  }
  for (const std::string& path : variant.executable) state.executable.insert(changeable_path(path));
  return changed;
}

std::string add_layer(BuildState& state) {
  state.owned.push_back(std::make_shared<TemporaryFolder>(state.task.scratch()));
  state.layers.push_back(state.owned.back()->path());
  return newest_layer(state);
}

void add_overlay(BuildState& state, const std::string& sandbox_path, std::string_view bytes) {
  write_inside(state.layers.back(), "files" + sandbox_path, bytes);
  state.overlay[sandbox_path] = newest_layer(state) + "/files" + sandbox_path;
}

Command layer_command(const BuildState& state, const Words& argv, const std::string& folder) {
  const Build build = view(state);
  Command command = build.command({});
  for (const std::string& word : argv) command.argv.push_back(locate_word(build, word));
  command.mounts.back().writable = true;
  command.folder = build.locate(fs::is_directory(build.outside(folder)) ? folder : "/");
  command.seconds = kToolSeconds;
  return command;
}

Command Build::compiler_command(const Unit& unit, const Words& flags) const {
  Words argv = {unit.is_cxx ? toolchain().cxx : toolchain().cc};
  append(argv, flags);
  argv.push_back(source_of(*state_, unit));
  Command result = layer_command(*state_, argv, unit.folder);
  result.mounts.back().writable = false;
  append(result.argv, placement_flags(*state_, unit));
  return result;
}

void compile_unit(const BuildState& state, Unit& unit) {
  const Build build = view(state);
  const TemporaryFolder records(state.task.scratch());
  const Mount record_mount{records.path(), "/crs/records", true};
  const Mount cache_mount{state.task.cache() / "objects", "/crs/cache", true};
  fs::create_directories(cache_mount.outside);

  Words argv = {unit.is_cxx ? toolchain().cxx : toolchain().cc};
  append(argv, unit.flags);
  append(argv, {"-c", source_of(state, unit), "-o", path_of(state.task, record_mount) + "/object"});
  Command command = layer_command(state, argv, unit.folder);
  command.argv.insert(command.argv.begin(),
                      {"bash", "-c", std::string(runtime_files().at("compiler.sh")), "compiler"});
  command.mounts.insert(command.mounts.end(), {record_mount, cache_mount});
  command.environment.insert({{"CRS_RECORDS", path_of(state.task, record_mount)},
                              {"CRS_CACHE", path_of(state.task, cache_mount)},
                              {"CRS_UNKEYED", join(placement_flags(state, unit), "\n")},
                              {"SOURCE_DATE_EPOCH", "0"}});
  const std::string what = "compiling " + build.target_path(unit.source).value_or(unit.source);
  check_built(run(state.task, command), what);

  const std::string prefix = is_isolated(state.task) ? "" : state.root.string();
  const Records recorded = read_records(records.path(), newest_layer(state), prefix);
  const auto object = read_inside(records.path(), "object", size_t{1} << 30);
  if (recorded.units.size() != 1 || !object) throw BuildError(what + " made no object", "");
  unit.object = recorded.units[0].unit.object;
  std::set<std::string> includes = {unit.source};
  for (const std::string& include : recorded.units[0].unit.includes)
    if (is_in_tree(include)) includes.insert(include);
  // The compiler names a changed file by its stand-in.
  for (const auto& [path, file] : state.overlay)
    if (is_in_tree(path) &&
        std::ranges::count(recorded.units[0].system_includes, build.locate(file)) > 0)
      includes.insert(path);
  unit.includes.assign(includes.begin(), includes.end());
  write_inside(state.layers.back(), fs::path(unit.object).filename(), *object);
}

void link_harness(const BuildState& state, Harness& harness) {
  if (harness.units.empty())
    throw BuildError(harness.name + " cannot be linked again: it was not made with $CC or $CXX",
                     "");
  harness.program = newest_layer(state) + "/" + harness.name;
  Words argv = {toolchain().cxx, "-o", harness.program};
  for (const size_t index : harness.units) argv.push_back(state.units[index].object);
  append(argv, harness.link_flags);
  check_built(run(state.task, layer_command(state, argv, harness.link_folder)),
              "linking " + harness.name);
}

Build Build::rebuild(const Variant& variant) const {
  BuildState next = *state_;
  const bool runs_recipe = prepare(next, variant);
  return runs_recipe ? build_again(std::move(next), variant) : replay(std::move(next), variant);
}

bool Build::needs_own_build(const Variant& variant) const {
  BuildState next = *state_;
  return prepare(next, variant);
}

}  // namespace crs
