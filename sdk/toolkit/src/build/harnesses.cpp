// The three ways to a harness: the build made it, crs links it, or crs wraps a program.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/embedded.hpp>
#include <crs/toolkit/parallel.hpp>
#include <crs/toolkit/text.hpp>

#include "build/state.hpp"

namespace crs {
namespace {

/// What a project's build left behind.
struct Built {
  const Records& records;
  fs::path tree;
};

bool is_harness_name(const std::string& name) {
  static const RE2 pattern(R"(\w[\w.+-]{0,99})");
  return RE2::FullMatch(name, pattern);
}

/// Links with the library's archive, and learns from the program which members it took.
void link_with_library(BuildState& state, Harness& harness) {
  if (!state.library.empty()) harness.link_flags.emplace_back(kLibrary);
  append(harness.link_flags, state.library_link_flags);
  link_harness(state, harness);
  harness.units = units_in(view(state).read(harness.program).value_or(""), state.units);
}

/// A program tells its units by their objects' names, so no two units may have the same.
size_t index_for(BuildState& state, Unit unit) {
  const auto name_of = [](const Unit& one) { return fs::path(one.object).filename(); };
  const size_t index = std::ranges::find(state.units, name_of(unit), name_of) - state.units.begin();
  if (index == state.units.size()) state.units.push_back(std::move(unit));
  return index;
}

size_t add_unit(BuildState& state, Unit unit) {
  compile_unit(state, unit);
  return index_for(state, std::move(unit));
}

size_t add_renamed_main(BuildState& state, const std::string& source) {
  const auto found = std::ranges::find(state.units, source, &Unit::source);
  if (found == state.units.end()) throw BuildError("the build did not compile " + source, "");
  Unit renamed = *found;
  renamed.flags.emplace_back(kWrappedMain);
  return add_unit(state, renamed);
}

/// Gives the harness copies of its units, so that the other harnesses stay as they are.
void add_checks(BuildState& state, Harness& harness, const Directives& directives) {
  if (std::ranges::count(directives.flags, kMemberChecks))
    add_overlay(state, std::string(kMemberChecks), runtime_files().at("member_checks.h"));
  std::vector<Unit> units;
  for (const size_t index : harness.units) {
    Unit& unit = units.emplace_back(state.units[index]);
    unit.flags.emplace_back(kChecked);
    append(unit.flags, directives.flags);
  }
  parallel_for(units.size(), state.task.cores(), [&](size_t i) { compile_unit(state, units[i]); });
  for (size_t i = 0; i < units.size(); ++i) harness.units[i] = index_for(state, units[i]);
  append(harness.link_flags, directives.link_flags);
  link_harness(state, harness);
}

/// The file that a link argument names: a path, or a -l that one of the -L folders satisfies.
std::string input_named(const std::string& argument, const RecordedLink& link, const Built& built) {
  if (!argument.starts_with('-')) return absolute_in(link.folder, argument);
  if (!argument.starts_with("-l")) return {};
  const std::string name = argument.substr(2);
  const Words files = name.starts_with(':') ? Words{name.substr(1)}
                                            : Words{"lib" + name + ".so", "lib" + name + ".a"};
  for (const std::string& option : link.arguments) {
    if (!option.starts_with("-L")) continue;
    for (const std::string& file : files) {
      std::string path = absolute_in(link.folder, option.substr(2) + "/" + file);
      if (read_tree(built.tree, path)) return path;
    }
  }
  return {};
}

/// Takes over a link command, without the inputs that the harness's units replace. Returns whether
/// one was a shared library of the project's, whose units are then still to be linked.
bool adopt_link(BuildState& state, Harness& harness, const RecordedLink& link, const Built& built) {
  bool had_shared = false;
  harness.link_folder = link.folder;
  for (size_t index = 0; index < link.arguments.size(); ++index) {
    const std::string& argument = link.arguments[index];
    if (argument == "-Wl,--whole-archive" || argument == "-Wl,--no-whole-archive") continue;
    const std::string path = input_named(argument, link, built);
    const auto bytes = read_tree(built.tree, path);
    if (!bytes) {
      const bool is_gone = (path.ends_with(".o") || path.ends_with(".a")) &&
                           (is_in_tree(path) || is_below(path, "/tmp") || is_below(path, "/crs"));
      if (!is_gone) harness.link_flags.push_back(argument);
      continue;
    }
    // An archive stays, for its members that are not C or C++.
    if (bytes->starts_with("!<thin>")) continue;
    if (bytes->starts_with("!<arch>") || units_in(*bytes, state.units).empty()) {
      keep_generated(state, built.tree, path);
      harness.link_flags.push_back(path);
    } else if (!path.ends_with(".o")) {
      had_shared = true;
    }
  }
  return had_shared;
}

std::optional<size_t> unit_defining(const std::string& entry, const Harness& harness,
                                    const Records& records) {
  for (const size_t index : harness.units)
    if (index < records.units.size() && records.units[index].entry == entry) return index;
  return std::nullopt;
}

void adopt_output(BuildState& state, const std::string& name, const Built& built) {
  const std::string binary = read_tree(built.tree, "/out/" + name).value_or("");
  if (!is_harness_name(name) || contains(name, ".so") || name.ends_with(".o") ||
      !binary.starts_with("\177ELF") || !contains(binary, "LLVMFuzzerTestOneInput") ||
      !contains(binary, "ERROR: libFuzzer"))
    return;
  Harness harness;
  harness.name = name;
  harness.program = "/out/" + name;
  if (const auto link = built.records.links.find(link_id_in(binary));
      link != built.records.links.end()) {
    harness.units = units_in(binary, state.units);
    if (const auto entry = unit_defining("LLVMFuzzerTestOneInput", harness, built.records))
      harness.source = state.units[*entry].source;
    if (adopt_link(state, harness, link->second, built)) link_with_library(state, harness);
  }
  state.harnesses.push_back(std::move(harness));
}

std::string program_harness_source(const Program& program) {
  Words words = {compact_json(json::string(program.name))};
  for (const std::string& argument : program.arguments)
    words.push_back(argument == "@@" ? "path" : compact_json(json::string(argument)));
  return fmt::format("#define ARGUMENTS {}\n{}", join(words, ", "),
                     runtime_files().at("program_harness.c"));
}

void wrap_program(BuildState& state, const Program& program, const Built& built) {
  Words linked;
  for (const auto& [id, link] : built.records.links) {
    linked.push_back(fs::path(link.output).filename());
    if (linked.back() != program.name || !is_harness_name(program.name)) continue;
    Harness harness;
    harness.name = program.name;
    harness.arguments = program.arguments;
    harness.units = units_in(read_tree(built.tree, link.output).value_or(""), state.units);
    const auto main = unit_defining("main", harness, built.records);
    if (!main) continue;
    Unit renamed = state.units[*main];
    harness.source = renamed.source;
    renamed.flags.emplace_back(kWrappedMain);
    std::ranges::replace(harness.units, *main, add_unit(state, renamed));

    const std::string source = fmt::format("{}/{}.c", kHarnessFolder, program.name);
    const Words flags = standard_flags(state.recipe);
    add_overlay(state, source, program_harness_source(program));
    harness.units.push_back(add_unit(state, {source, "/", flags, false, {}, {}}));
    adopt_link(state, harness, link, built);
    append(harness.link_flags, flags);
    append(harness.link_flags, {"-fsanitize=fuzzer", "-Wl,--wrap=exit"});
    link_with_library(state, harness);
    state.harnesses.push_back(std::move(harness));
    return;
  }
  std::ranges::sort(linked);
  throw BuildError(fmt::format("the build made no program '{}'. It linked: {}", program.name,
                               linked.empty() ? "nothing" : head(join(linked, ", "), 300)),
                   "");
}

}  // namespace

void add_harness(BuildState& state, const std::string& source, bool is_generated) {
  Harness harness;
  harness.name = fs::path(source).stem();
  if (!is_harness_name(harness.name))
    throw BuildError(
        "'" + harness.name + "' is no name for a harness: use letters, digits, _ and -", "");
  for (const Harness& other : state.harnesses)
    if (other.name == harness.name)
      throw BuildError("there is already a harness named " + harness.name + ". Rename one", "");
  harness.source = source;
  harness.is_generated = is_generated;
  const bool is_cxx = is_cxx_source(source);
  harness.link_folder = kProject;
  harness.units = {
      add_unit(state, {source, harness.link_folder, harness_flags(state, is_cxx), is_cxx, {}, {}})};
  const std::string text = view(state).read(source).value_or("");
  const Directives directives = read_directives(text);
  if (!directives.main.empty()) harness.units.push_back(add_renamed_main(state, directives.main));
  harness.link_flags = standard_flags(state.recipe);
  append(harness.link_flags, constant_link_flags());
  harness.link_flags.emplace_back("-fsanitize=fuzzer");
  if (contains(text, "__wrap_exit")) harness.link_flags.emplace_back("-Wl,--wrap=exit");
  link_with_library(state, harness);
  if (!directives.flags.empty()) add_checks(state, harness, directives);
  state.harnesses.push_back(std::move(harness));
}

void adopt_harnesses(BuildState& state, const Records& records, const fs::path& built) {
  if (state.recipe.makes_harnesses)
    for (const std::string& name : files_below(built / "out"))
      adopt_output(state, name, {records, built});
  for (const Program& program : state.recipe.programs) {
    if (state.recipe.system == "prebuilt")
      state.harnesses.push_back({.name = program.name,
                                 .arguments = program.arguments,
                                 .program = "/out/" + program.name});
    else
      wrap_program(state, program, {records, built});
  }
  for (const std::string& path : state.recipe.harness_sources) {
    try {
      add_harness(state, sandbox_path_of(path), false);
    } catch (const BuildError& error) {
      state.task.warn(fmt::format("the harness {} is left out: {}", path, error.what()));
      state.problems.push_back(error.log);
    }
  }
}

Build Build::with_harness(const std::string& file_name, const std::string& source) const {
  BuildState next = *state_;
  add_layer(next);
  const std::string path = fs::path(kHarnessFolder) / fs::path(file_name).filename();
  add_overlay(next, path, source);
  add_harness(next, path, true);
  return Build(std::make_shared<BuildState>(std::move(next)));
}

}  // namespace crs
