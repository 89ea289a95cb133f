// The command line as data, from which parsing, help, completion and the manual all come.
#pragma once

#include <crs/toolkit/json.hpp>
#include <functional>
#include <map>

namespace crs::host {

struct Flag {
  std::string name;
  std::string value;  ///< What its value is called, as in "DIR". Empty for a switch.
  std::string help;
  bool repeats = false;
};

/// What the user typed after a command's name.
struct Arguments {
  std::vector<std::string> operands;
  std::map<std::string, std::vector<std::string>> flags;

  bool has(const std::string& name) const { return flags.contains(name); }
  std::string text(const std::string& name, const std::string& fallback = "") const;
  std::vector<std::string> texts(const std::string& name) const;
  /// Throws Error for anything but a number from `least` to `most`.
  double number(const std::string& name, double fallback, double least, double most) const;
  /// The same for a whole number.
  uint64_t count(const std::string& name, uint64_t fallback, uint64_t least, uint64_t most) const;
  /// One of `choices`, of which the first is the default.
  std::string choice(const std::string& name, const std::vector<std::string>& choices) const;
};

struct Example {
  std::string command;
  std::string purpose;
};

struct Subcommand {
  std::string name;      ///< One word, or two as in "plugin new".
  std::string operands;  ///< As in "DIR ID", "[NAME]" or "TARGET...".
  std::string summary;
  std::vector<Flag> flags;
  std::vector<Example> examples;
  std::function<int(const Arguments&)> run;
};

const std::vector<Subcommand>& subcommands();

/// Throws Error, with a suggestion, for a flag or a number of operands that the command does not
/// take.
Arguments parse_arguments(const Subcommand& command, const std::vector<std::string>& words);

/// Runs the program and gives its exit status.
int run_program(const std::vector<std::string>& words);

/// For a command's --json.
int print_json(const json::value& value);

}  // namespace crs::host
