#include "bugs/reproduce.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <crs/toolkit/text.hpp>
#include <map>

namespace crs::report {
namespace {

constexpr const char* kSanitizerVariables[] = {"ASAN_OPTIONS", "UBSAN_OPTIONS", "MSAN_OPTIONS",
                                               "TSAN_OPTIONS", "LSAN_OPTIONS"};

std::string shell_words(const std::vector<std::string>& words) {
  std::vector<std::string> quoted;
  for (const std::string& word : words) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

bool is_variable_name(const std::string& name) {
  const auto is_word = [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; };
  return !name.empty() && !std::isdigit(static_cast<unsigned char>(name[0])) &&
         std::ranges::all_of(name, is_word);
}

std::string more_flags(const std::vector<std::string>& flags) {
  if (flags.empty()) return {};
  return fmt::format("CFLAGS+={0} CXXFLAGS+={0}\n", shell_quote(" " + join(flags, " ")));
}

/// The last value of each option, without those that name this machine's files.
std::string portable_options(std::string_view options) {
  std::map<std::string_view, std::string_view> by_name;
  for (const std::string_view option : split(options, ':'))
    if (!contains(option, "_path=")) by_name[option.substr(0, option.find('='))] = option;
  std::vector<std::string> kept;
  for (const auto& entry : by_name) kept.emplace_back(entry.second);
  return join(kept, ":");
}

/// The sanitizers' options as crs replays with them. Leaks count only for a bug that is one:
/// otherwise any leak would make a fixed tree look unfixed.
std::string command_for(const Build& build, const Harness& harness,
                        const Reproduction& reproduction, std::string_view more_options) {
  Command command = build.command(
      harness, {}, fmt::format("symbolize=1:detect_leaks={:d}", reproduction.is_leak));
  std::string text;
  for (const auto& [name, value] : reproduction.environment) {
    if (std::ranges::count(kSanitizerVariables, name))
      command.environment[name] += ":" + value;
    else if (is_variable_name(name))
      text += fmt::format("      {}={} \\\n", name, shell_quote(value));
  }
  for (const char* name : kSanitizerVariables) {
    const auto options = command.environment.find(name);
    if (options == command.environment.end()) continue;
    text += fmt::format("      {}={}{} \\\n", name, shell_quote(portable_options(options->second)),
                        more_options);
  }
  std::vector<std::string> flags{"-timeout=25", "-rss_limit_mb=2560"};
  for (const std::string& flag : harness.fuzzer_flags)
    if (!flag.starts_with("-dict=") && !flag.starts_with("-max_len=")) flags.push_back(flag);
  return fmt::format(R"({}      "${{debugger[@]}}" "$OUT/$1" {} "$2")", text, shell_words(flags));
}

/// The shell functions print_build_script and run_harness.
std::string functions_for(const Build& build, const Reproduction& reproduction,
                          const std::string& harness_folder, std::string_view more_options) {
  std::string cases;
  for (const std::string& name : reproduction.harnesses)
    cases += fmt::format("    {})\n{} ;;\n", shell_quote(name),
                         command_for(build, build.harness(name), reproduction, more_options));
  const std::string script = build.environment_script() + more_flags(reproduction.flags) + "\n" +
                             build.build_script(reproduction.harnesses, harness_folder);
  // No text can hold its own digest, so none can end the here-document early.
  const std::string end = "END_" + sha256(script).substr(0, 32);
  return fmt::format(
      "debugger=()\n\nprint_build_script() {{\n  cat <<'{0}'\n{1}\n{0}\n}}\n\n"
      "run_harness() {{\n  case $1 in\n{2}  esac\n}}\n",
      end, script, cases);
}

std::string recipe(const Build& build, Reproduction reproduction) {
  std::vector<std::string>& names = reproduction.harnesses;
  const bool is_known = !names.empty();
  for (const Harness& harness : build.harnesses())
    if (!is_known) names.push_back(harness.name);
  return fmt::format("source_folder={}\npov_harnesses=({})\nharnesses=({})\n{}",
                     shell_quote(reproduction.source_folder),
                     is_known ? shell_quote(names.front()) : shell_words(names), shell_words(names),
                     functions_for(build, reproduction, "", ""));
}

/// Puts `text` in the place of the defaults, from `first` to the mark below them.
std::string filled_in(std::string script, std::string_view first, const std::string& text) {
  const std::string_view last = "# The recipe.\n";
  const size_t start = script.find(first);
  return script.replace(start, script.find(last) + last.size() - start, text);
}

/// Where the user has the program, of which the build holds a copy.
fs::path origin_of(const Build& build, const Harness& harness) {
  const fs::path copy = build.outside(harness.program);
  const std::string bytes = read_file(copy);
  for (const Artifact& given : build.task().inputs("program/1"))
    if (given.read() == bytes) return fs::absolute(given.label("source"));
  for (const std::string& file : files_below(build.source_folder()))
    if (fs::file_size(build.source_folder() / file) == bytes.size() && build.read(file) == bytes)
      return build.task().origin() / file;
  return {};
}

/// The script without a recipe.
std::string outline(PatchState patch) {
  std::string script(script_files().at("reproduce.sh"));
  if (patch == PatchState::no_patch) return script;
  script = replace_all(script, "reproduce.sh", "counterexample.sh");
  script = replace_all(script, "[--source DIR]", "[--unpatched] [--source DIR]");
  return replace_all(script, "\ninput_name=pov patch_state=\n",
                     fmt::format("\ninput_name=counterexample patch_state={}\n",
                                 patch == PatchState::applied ? "applied" : "not_applied"));
}

}  // namespace

std::string reproduce_script(const Build* build, const Reproduction& reproduction) {
  const std::string script = outline(reproduction.patch);
  return build ? filled_in(script, "source_folder=", recipe(*build, reproduction)) : script;
}

std::string with_function(std::string script, const std::string& function) {
  // It becomes part of a command of gdb's.
  const bool is_plain = std::ranges::all_of(function, [](unsigned char letter) {
    return std::isalnum(letter) || letter == '_' || letter == ':' || letter == '~';
  });
  const std::string_view blank = "\nfunction=";
  return is_plain ? script.insert(script.find(blank) + blank.size(), shell_quote(function))
                  : script;
}

std::string program_script(const Build& build, const Harness& harness) {
  return filled_in(
      std::string(script_files().at("reproduce_program.sh")), "program=''",
      fmt::format("program={} arguments=({})\nASAN_OPTIONS=detect_leaks={:d}\n",
                  shell_quote(origin_of(build, harness).native()),
                  shell_words(harness.arguments.value_or(std::vector<std::string>{"@@"})),
                  !harness.arguments));
}

std::string regression_script(const Build& build, const std::vector<std::string>& harnesses,
                              const std::string& landmark) {
  return filled_in(std::string(script_files().at("regression.sh")), "landmark=''",
                   fmt::format("landmark={} source_folder=''\n{}",
                               shell_quote(landmark.empty() ? ".git" : landmark),
                               functions_for(build, {.harnesses = harnesses}, "\"$HARNESSES\"",
                                             "\":detect_leaks=$LEAKS\"")));
}

}  // namespace crs::report
