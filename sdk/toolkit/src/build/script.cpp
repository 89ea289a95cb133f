// Writes a build down as Bash, for machines without crs.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>

#include "build/state.hpp"

namespace crs {
namespace {

constexpr size_t kLargestEmbedded = size_t{256} << 10;

/// A word whose path starts from a variable instead of a folder of the sandbox.
std::string portable(const std::string& word) {
  static const std::pair<std::string_view, std::string_view> folders[] = {
      {kProject, "$project"}, {"/src", "$SRC"}, {"/work", "$WORK"}, {"/out", "$OUT"}};
  const size_t slash = word.find('/');
  if (slash == std::string::npos || (slash > 0 && !word.starts_with('-'))) return shell_quote(word);
  const auto quoted = [](const std::string& part) {
    return part.empty() ? part : shell_quote(part);
  };
  for (const auto& [folder, variable] : folders)
    if (is_below(std::string_view(word).substr(slash), folder))
      return fmt::format("{}\"{}\"{}", quoted(word.substr(0, slash)), variable,
                         quoted(word.substr(slash + folder.size())));
  return shell_quote(word);
}

/// The flags that are the project's own, each after a space.
std::string own_flags(const BuildState& state, const Words& flags) {
  Words ours = standard_flags(state.recipe);
  append(ours, constant_flags());
  append(ours, constant_link_flags());
  append(ours, {"-fsanitize=fuzzer", std::string(kLibrary), std::string(kWrappedMain)});
  std::string text;
  for (const std::string& flag : flags)
    if (!std::ranges::count(ours, flag) && (!flag.starts_with("-W") || contains(flag, ",")))
      text += " " + portable(flag);
  return text;
}

std::string write_command(const std::string& path, const std::string& bytes) {
  const std::string file = portable(path);
  const std::string start = fmt::format("mkdir -p {}\n", portable(fs::path(path).parent_path()));
  // Seed archives and the like only have to exist.
  if (bytes.size() > kLargestEmbedded || bytes.find('\0') != std::string::npos)
    return fmt::format("{}touch {}\n", start, file);
  const std::string end = "END_" + sha256(bytes).substr(0, 12);
  return fmt::format("{}cat >{} <<'{}'\n{}{}{}\n{}", start, file, end, bytes,
                     bytes.ends_with('\n') ? "" : "\n", end,
                     bytes.starts_with("#!") ? "chmod +x " + file + "\n" : "");
}

bool was_built_by_recipe(const Harness& harness) { return is_below(harness.program, "/out"); }

bool harness_needs_recipe(const BuildState& state, const Harness& harness) {
  const auto is_generated = [&](const std::string& path) {
    return std::ranges::binary_search(state.generated, path);
  };
  return was_built_by_recipe(harness) || std::ranges::any_of(harness.link_flags, is_generated) ||
         std::ranges::any_of(harness.units, [&](size_t index) {
           return std::ranges::any_of(state.units[index].includes, is_generated);
         });
}

std::string recipe_commands(const BuildState& state) {
  std::string text;
  const fs::path src = state.root / "src";
  for (const std::string& file : files_below(src)) {
    if (is_below(file, "project")) continue;
    const bool is_made = std::ranges::binary_search(state.generated, "/src/" + file);
    if (const auto bytes = read_inside(is_made ? state.root / "pristine" : src, file))
      text += write_command("/src/" + file, *bytes);
  }
  text += "export JOBS=${JOBS:-$(nproc)}\n";
  if (state.recipe.makes_harnesses)
    return fmt::format("{}(\n{}\n)\n", text, trim(state.recipe.script));
  return fmt::format(
      "{}# The project's own build writes files that its sources need. Only those matter here.\n"
      "(\nunset CFLAGS CXXFLAGS\n{}\n) || true\n",
      text, trim(state.recipe.script));
}

std::string object_of(const BuildState& state, size_t index) {
  const std::string stem = fs::path(state.units[index].source).stem();
  return portable(fmt::format("/work/objects/{}-{}.o", stem, index));
}

std::string unit_commands(const Build& build, size_t index, const std::string& harness_folder) {
  const BuildState& state = build.state();
  const Unit& unit = state.units[index];
  std::string text;
  std::string source = portable(unit.source);
  const bool is_generated = std::ranges::any_of(state.harnesses, [&](const Harness& harness) {
    return harness.is_generated && harness.source == unit.source;
  });
  if (is_generated && !harness_folder.empty())
    source = harness_folder + "/" + shell_quote(fs::path(unit.source).filename().native());
  else if (is_below(unit.source, kHarnessFolder))
    text += write_command(unit.source, build.read(unit.source).value_or(""));

  // What a harness asked for must win over the usual flags.
  const auto checks = std::ranges::find(unit.flags, kChecked);
  std::string command = fmt::format(
      "{}{} {}{} -c {} -o {}", unit.is_cxx ? "$CXX" : "$CC",
      own_flags(state, {unit.flags.begin(), checks}), unit.is_cxx ? "$CXXFLAGS" : "$CFLAGS",
      own_flags(state, {checks, unit.flags.end()}), source, object_of(state, index));
  if (unit.folder != kProject && is_in_tree(unit.folder))
    command = fmt::format("(mkdir -p {0} && cd {0} && {1})", portable(unit.folder), command);
  text += command + "\n";
  if (std::ranges::count(unit.flags, kWrappedMain))
    text += "objcopy --redefine-sym main=crs_program_main " + object_of(state, index) + "\n";
  return text;
}

std::string link_command(const BuildState& state, const Harness& harness) {
  std::string text = "$CXX $CXXFLAGS $LIB_FUZZING_ENGINE";
  for (const size_t index : harness.units) text += " \\\n  " + object_of(state, index);
  return fmt::format("{}{} -o {}\n", text, own_flags(state, harness.link_flags),
                     portable("/out/" + harness.name));
}

}  // namespace

std::string Build::environment_script() const {
  Words flags = standard_flags(state_->recipe);
  append(flags, constant_flags());
  return fmt::format(R"(for suffix in -{} -19 '' -22 -21 -20 -18 -17 -16 -15 -14 none; do
  command -v "clang++$suffix" >/dev/null && break
done
if [ "$suffix" = none ]; then
  echo "clang 14 or later is needed: apt-get install clang-19 libclang-rt-19-dev llvm-19" >&2
  exit 2
fi
export CC="clang$suffix" CXX="clang++$suffix"
export CFLAGS={}
export CXXFLAGS="$CFLAGS" LIB_FUZZING_ENGINE=-fsanitize=fuzzer
export SANITIZER={} FUZZING_ENGINE=libfuzzer ARCHITECTURE=x86_64
)",
                     toolchain().version, shell_quote(join(flags, " ")), shell_quote(sanitizer()));
}

std::string Build::build_script(const Words& names, const std::string& harness_folder) const {
  bool runs_recipe = false;
  std::set<size_t> compiled;
  std::string links;
  for (const std::string& name : names) {
    const Harness& one = harness(name);
    runs_recipe = runs_recipe || harness_needs_recipe(*state_, one);
    if (was_built_by_recipe(one)) continue;
    compiled.insert(one.units.begin(), one.units.end());
    links += link_command(*state_, one);
  }
  std::string text = "project=$PWD\n";
  if (!state_->recipe.flags.empty() && state_->recipe.makes_harnesses) {
    const std::string flags = own_flags(*state_, state_->recipe.flags);
    text +=
        fmt::format("flags=({})\nCFLAGS+=\" ${{flags[*]}}\" CXXFLAGS+=\" ${{flags[*]}}\"\n", flags);
  }
  if (runs_recipe) text += recipe_commands(*state_);
  if (!compiled.empty()) text += "mkdir -p \"$WORK/objects\"\n";
  if (const std::string path(kMemberChecks); state_->overlay.contains(path))
    text += write_command(path, read(path).value_or(""));
  for (const size_t index : compiled) text += unit_commands(*this, index, harness_folder);
  return text + links;
}

}  // namespace crs
