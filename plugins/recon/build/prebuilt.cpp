#include "build/prebuilt.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/embedded.hpp>
#include <crs/toolkit/json.hpp>
#include <crs/toolkit/text.hpp>
#include <fstream>

namespace crs {
namespace {

constexpr size_t kMostPrograms = 32;

/// AFL++ has `cmdline` and its crashes' README.txt, and honggfuzz its report.
Words command_in(const Artifact& file) {
  static const RE2 afl(R"(afl-fuzz .*? -- (.+))"), honggfuzz(R"(fuzzTarget *: (.+))");
  const std::string text = replace_all(valid_utf8(without_bom(file.read())), "___FILE___", "@@");
  if (std::string line;
      RE2::PartialMatch(text, afl, &line) || RE2::PartialMatch(text, honggfuzz, &line))
    return shell_words(line);
  Words words;
  for (const std::string_view line : lines_of(text))
    if (file.label("source").ends_with("cmdline") && !line.empty()) words.emplace_back(line);
  return words;
}

std::vector<Program> fuzzer_commands(const Task& task) {
  std::set<Words> commands;
  for (const Artifact& file : task.inputs("fuzzer-command/1"))
    if (Words words = command_in(file); !words.empty()) commands.insert(std::move(words));
  std::vector<Program> programs;
  for (const Words& words : commands)
    programs.push_back({fs::path(words[0]).filename(), {words.begin() + 1, words.end()}});
  return programs;
}

bool is_elf(const fs::path& file) {
  std::string start(4, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), 4);
  return start == "\177ELF";
}

bool is_shared_library(const std::string& path) {
  return contains(fs::path(path).filename().native() + ".", ".so.");
}

std::string harness_name(const std::string& path) {
  static const RE2 odd(R"(^\W|[^\w.+-])", RE2::Latin1);
  std::string name = fs::path(path).filename().native().substr(0, 80);
  RE2::GlobalReplace(&name, odd, "_");
  return name;
}

/// Those of the commands that name the program; or else of any command; or else both usual ways.
std::set<Words> arguments_for(const std::string& name, const std::vector<Program>& commands) {
  std::set<Words> own, others;
  for (const Program& command : commands)
    (command.name.empty() || command.name == name ? own : others).insert(command.arguments);
  return !own.empty() ? own : !others.empty() ? others : std::set<Words>{{"@@"}, {}};
}

void add_program(Recipe& recipe, const fs::path& file, const std::string& from,
                 const std::vector<Program>& commands) {
  const std::string bytes = read_file(file), name = harness_name(from);
  const auto copy_as = [&](const std::string& copy) {
    recipe.script += fmt::format("install -m 755 -- {} \"$OUT\"/{}\n", shell_quote(from), copy);
  };
  for (const auto& [symbol, sanitizer] :
       Pairs{{"__msan_init", "memory"}, {"__tsan_init", "thread"}})
    if (contains(bytes, symbol)) recipe.sanitizer = sanitizer;
  if (contains(bytes, "LLVMFuzzerTestOneInput") && contains(bytes, "ERROR: libFuzzer"))
    return copy_as(name);
  int count = 0;
  for (const Words& arguments : arguments_for(fs::path(from).filename(), commands)) {
    recipe.programs.push_back({count++ ? fmt::format("{}-{}", name, count) : name, arguments});
    copy_as(recipe.programs.back().name);
  }
}

Words programs_in(const Tree& tree, const fs::path& root, const std::vector<Program>& commands) {
  Words named, all;
  for (const std::string& file : tree.files()) {
    // A crashing input may be an ELF file too, but is not executable.
    const bool can_run =
        (fs::status(root / file).permissions() & fs::perms::owner_exec) != fs::perms::none;
    if (!can_run || is_shared_library(file) || !is_elf(root / file)) continue;
    all.push_back(file);
    if (std::ranges::count(commands, fs::path(file).filename().native(), &Program::name) > 0)
      named.push_back(file);
  }
  if (named.empty() && all.size() > kMostPrograms)
    throw Error(
        fmt::format("the target has no source, and {} programs. Name the one that crashed "
                    "with --input program=FILE",
                    all.size()));
  return named.empty() ? all : named;
}

/// The source whose name is nearest to the program's, or else the only one that is no test.
std::string main_of(const Build& build, const std::string& program) {
  static const RE2 definition(R"(\bmain\s*\([^;{}]*\)\s*\{)", RE2::Latin1);
  std::multimap<size_t, std::string, std::greater<>> ranked;
  for (const Unit& unit : build.units()) {
    const std::optional<std::string> path = build.target_path(unit.source);
    if (!path || !RE2::PartialMatch(build.read(*path).value_or(""), definition)) continue;
    const std::string stem = fs::path(*path).stem();
    if (contains(program, stem))
      ranked.emplace(stem.size(), *path);
    else if (build.role_of(*path) != FileRole::test)
      ranked.emplace(0, *path);
  }
  const bool is_clear = !ranked.empty() && (ranked.size() == 1 || ranked.begin()->first > 0);
  return is_clear ? ranked.begin()->second : "";
}

std::string calling_main(const std::string& source, const Program& program) {
  Words words = {compact_json(json::string(program.name))};
  for (const std::string& argument : program.arguments)
    words.push_back(argument == "@@" ? "path" : compact_json(json::string(argument)));
  return fmt::format("// crs: main {}\n#define ARGUMENTS {}\n{}", source, join(words, ", "),
                     runtime_files().at("program_harness.c"));
}

}  // namespace

std::vector<Program> known_commands(const Task& task, const Settings& settings) {
  if (const std::string typed = task.option("arguments"); !typed.empty())
    return {{"", typed == "-" ? Words() : shell_words(typed)}};
  return settings.programs.empty() ? fuzzer_commands(task) : settings.programs;
}

std::optional<Build> take_prebuilt(const Task& task, const Tree& tree, const Settings& settings) {
  const fs::path target = task.input("target/1").path();
  const std::vector<Program> commands = known_commands(task, settings);
  const TemporaryFolder given(task.scratch());
  Recipe recipe{.system = "prebuilt", .makes_harnesses = true};
  Words programs, libraries;
  for (const Artifact& file : task.inputs("program/1")) {
    const std::string name = "given/" + fs::path(file.label("source")).filename().native();
    if (!file.read().starts_with("\177ELF"))
      throw Error(file.label("source") + " is no ELF program. Give the binary, and not a script");
    write_file(given / name, file.read(), true);
    (is_shared_library(name) ? libraries : programs).push_back("../" + name);
  }
  if (programs.empty() && !has_code(tree)) programs = programs_in(tree, target, commands);
  if (programs.empty()) return std::nullopt;

  for (const std::string& path : programs)
    add_program(recipe, path.starts_with("../") ? given / path.substr(3) : target / path, path,
                commands);
  std::ranges::copy_if(tree.files(), std::inserter(libraries, libraries.begin()),
                       is_shared_library);
  recipe.script += "mkdir -p \"$OUT\"/lib\n";
  for (const std::string& path : libraries)
    recipe.script += fmt::format("cp -- {} \"$OUT\"/lib/\n", shell_quote(path));
  recipe.script += "/sbin/ldconfig -n \"$OUT\"/lib || true\n";
  return compile_project(task, recipe, target, given.path());
}

Build with_fuzzed_programs(Build build, const Task& task) {
  std::set<std::string> taken;
  for (const Harness& harness : build.harnesses()) taken.insert(harness.name);
  const bool has_own = !taken.empty();
  for (const Program& program : fuzzer_commands(task)) {
    const std::string source = main_of(build, program.name);
    std::string name = harness_name(fs::path(program.name).stem());
    if (source.empty() && !has_own)
      task.warn(
          fmt::format("the inputs were found with {}, whose source is not plain to see. Give "
                      "that program with --input program=FILE",
                      program.name));
    while (!taken.insert(name).second) name += "_";
    try {
      if (!source.empty()) build = build.with_harness(name + ".c", calling_main(source, program));
    } catch (const BuildError& error) {
      task.warn(fmt::format("{} cannot be run as the fuzzer ran it: {}", source, error.what()));
    }
  }
  return build;
}

}  // namespace crs
