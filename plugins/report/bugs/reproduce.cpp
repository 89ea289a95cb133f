#include "bugs/reproduce.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <crs/toolkit/text.hpp>
#include <map>

namespace crs::report {

const std::map<std::string_view, std::string_view>& script_files();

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
                        const Reproduction& reproduction) {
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
    text += fmt::format("      {}={} \\\n", name, shell_quote(portable_options(options->second)));
  }
  std::vector<std::string> flags{"-timeout=25", "-rss_limit_mb=2560"};
  for (const std::string& flag : harness.fuzzer_flags)
    if (!flag.starts_with("-dict=") && !flag.starts_with("-max_len=")) flags.push_back(flag);
  return fmt::format("{}      \"$OUT/$1\" {} \"$2\"", text, shell_words(flags));
}

std::string recipe(const Build& build, const Reproduction& reproduction) {
  std::vector<std::string> names = reproduction.harnesses;
  if (names.empty())
    for (const Harness& harness : build.harnesses()) names.push_back(harness.name);
  std::string cases;
  for (const std::string& name : names)
    cases += fmt::format("    {})\n{} ;;\n", shell_quote(name),
                         command_for(build, build.harness(name), reproduction));
  const std::string script = build.environment_script() + more_flags(reproduction.flags) + "\n" +
                             build.build_script(names);
  // No text can hold its own digest, so none can end the here-document early.
  const std::string end = "END_" + sha256(script).substr(0, 32);
  return fmt::format(
      "source_folder={0}\npov_harnesses=({1})\nharnesses=({2})\n\n"
      "print_build_script() {{\n  cat <<'{3}'\n{4}\n{3}\n}}\n\n"
      "run_harness() {{\n  case $1 in\n{5}  esac\n}}\n",
      shell_quote(reproduction.source_folder),
      reproduction.harnesses.empty() ? shell_words(names) : shell_quote(names.front()),
      shell_words(names), end, script, cases);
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
  std::string script = outline(reproduction.patch);
  if (!build) return script;
  const std::string_view last = "# The recipe.\n";
  const size_t start = script.find("source_folder=");
  return script.replace(start, script.find(last) + last.size() - start,
                        recipe(*build, reproduction));
}

}  // namespace crs::report
