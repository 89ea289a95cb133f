// Finds the command that the user means, runs it, and turns errors into exit statuses.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <cstring>

#include "base/errors.hpp"
#include "base/installation.hpp"
#include "base/words.hpp"
#include "cli/command.hpp"
#include "cli/manual.hpp"
#include "registry/probe.hpp"
#include "ui/terminal.hpp"
#include "worker/worker.hpp"

namespace crs::host {
namespace {

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h"; }

/// Removes the command's name from `words`.
const Subcommand& take_command(std::vector<std::string>& words) {
  const std::string two = words.size() > 1 ? words[0] + " " + words[1] : words[0];
  std::vector<std::string> names;
  std::vector<std::string> family;
  for (const Subcommand& command : subcommands()) {
    if (command.name == words[0] || command.name == two) {
      words.erase(words.begin(), words.begin() + (command.name == words[0] ? 1 : 2));
      return command;
    }
    (command.name.starts_with(words[0] + " ") ? family : names).push_back(command.name);
  }
  const std::string typed = family.empty() ? words[0] : two;
  throw Error(fmt::format("unknown command '{}'. {}", typed,
                          suggest(typed, family.empty() ? names : family)));
}

int dispatch(std::vector<std::string> words) {
  if (!words.empty() && words[0] == "worker") {
    if (words.size() > 1) return describe_plugin_to_parent(words[1]);
    serve_as_worker();
  }
  if (words.size() == 1 && words[0] == "--version") {
    fmt::print("crs {} (plugin ABI {}.{})\n", version(), CRS_ABI_MAJOR, CRS_ABI_MINOR);
    return kExitDone;
  }
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (words.empty() || asks_for_help(words[0]) ||
      (words.size() == 2 && words[0] == "plugin" && asks_for_help(words[1]))) {
    fmt::print(words.empty() ? stderr : stdout, "{}", overview_text());
    return words.empty() ? kExitUsage : kExitDone;
  }
  const Subcommand& command = take_command(words);
  if (std::ranges::none_of(words, asks_for_help))
    return command.run(parse_arguments(command, words));
  fmt::print("{}", help_text(command));
  return kExitDone;
}

}  // namespace

int run_program(const std::vector<std::string>& words) {
  try {
    return dispatch(words);
  } catch (const std::exception& error) {
    std::string text = error.what();
    const bool full =
        contains(text, std::strerror(ENOSPC)) || contains(text, std::strerror(EDQUOT));
    if (full)
      text += ". The disk is full: free some space and run the same command again, which resumes.";
    const Terminal terminal(stderr);
    terminal.write(terminal.paint(Style::kBad, "error: ") + terminal.paint(Style::kPlain, text) +
                   "\n");
    return full || dynamic_cast<const StoreError*>(&error) ? kExitPartial : kExitUsage;
  }
}

int print_json(const json::value& value) {
  Terminal(stdout).write(pretty_json(value));
  return kExitDone;
}

}  // namespace crs::host
