#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <charconv>
#include <cmath>
#include <crs/toolkit/text.hpp>

#include "base/words.hpp"
#include "cli/command.hpp"

namespace crs::host {
namespace {

namespace options = boost::program_options;

std::vector<options::option> tokenize(const Subcommand& command,
                                      const std::vector<std::string>& words) {
  options::options_description known;
  std::vector<std::string> names;
  for (const Flag& flag : command.flags) {
    names.push_back("--" + flag.name);
    const std::string spelling = flag.name == "jobs"  ? "jobs,j"
                                 : flag.name == "out" ? "out,o"
                                                      : flag.name;
    if (flag.value.empty())
      known.add_options()(spelling.c_str(), "");
    else
      known.add_options()(spelling.c_str(), options::value<std::string>(), "");
  }
  // An abbreviation that works today would break when a later release adds a flag.
  const int style =
      options::command_line_style::default_style & ~options::command_line_style::allow_guessing;
  try {
    return options::command_line_parser(words).options(known).style(style).run().options;
  } catch (const options::unknown_option& error) {
    const std::string name = error.get_option_name().substr(0, error.get_option_name().find('='));
    throw Error(fmt::format("unknown option '{}'. {} `crs {} --help` describes them.", name,
                            suggest(name, names), command.name));
  } catch (const options::error& error) {
    throw Error(
        fmt::format("{}. `crs {} --help` describes the options.", error.what(), command.name));
  }
}

void check_operands(const Subcommand& command, size_t given) {
  size_t least = 0;
  size_t most = 0;
  for (const std::string_view word : split(command.operands, ' ')) {
    if (word.empty()) continue;
    if (!word.starts_with('[')) ++least;
    most = contains(word, "...") ? SIZE_MAX : most + 1;
  }
  if (given < least || given > most)
    throw Error(fmt::format("{0}. The form is `crs {1} {2}`; `crs {1} --help` has examples.",
                            given < least ? "something is missing" : "there are too many words",
                            command.name, command.operands));
}

}  // namespace

Arguments parse_arguments(const Subcommand& command, const std::vector<std::string>& words) {
  Arguments arguments;
  for (const options::option& option : tokenize(command, words)) {
    const std::string value = option.value.empty() ? "" : option.value.front();
    if (option.string_key.empty()) {
      arguments.operands.push_back(value);
      continue;
    }
    if (arguments.has(option.string_key) &&
        !std::ranges::find(command.flags, option.string_key, &Flag::name)->repeats)
      throw Error(fmt::format("--{} is given twice. Keep one.", option.string_key));
    arguments.flags[option.string_key].push_back(value);
  }
  check_operands(command, arguments.operands.size());
  return arguments;
}

std::string Arguments::text(const std::string& name, const std::string& fallback) const {
  return has(name) ? flags.at(name).back() : fallback;
}

std::vector<std::string> Arguments::texts(const std::string& name) const {
  return has(name) ? flags.at(name) : std::vector<std::string>();
}

double Arguments::number(const std::string& name, double fallback, double least,
                         double most) const {
  if (!has(name)) return fallback;
  const std::string typed = text(name);
  double value = NAN;
  const char* end = std::from_chars(typed.data(), typed.data() + typed.size(), value).ptr;
  if (end != typed.data() + typed.size() || !(value >= least && value <= most))
    throw Error(fmt::format("--{} takes a number from {:.0f} to {:.0f}, not '{}'.", name, least,
                            most, typed));
  return value;
}

uint64_t Arguments::count(const std::string& name, uint64_t fallback, uint64_t least,
                          uint64_t most) const {
  const double value = number(name, static_cast<double>(fallback), static_cast<double>(least),
                              static_cast<double>(most));
  if (value != std::floor(value))
    throw Error(fmt::format("--{} takes a whole number, not '{}'.", name, text(name)));
  return static_cast<uint64_t>(value);
}

std::string Arguments::choice(const std::string& name,
                              const std::vector<std::string>& choices) const {
  std::string value = text(name, choices.front());
  if (!std::ranges::count(choices, value))
    throw Error(
        fmt::format("unknown value '{}' for --{}. {}", value, name, suggest(value, choices)));
  return value;
}

}  // namespace crs::host
