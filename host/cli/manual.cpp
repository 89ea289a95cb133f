#include "cli/manual.hpp"

#include <fmt/format.h>

#include <crs/toolkit/text.hpp>
#include <set>

#include "base/installation.hpp"
#include "base/words.hpp"
#include "graph/pipeline.hpp"

namespace crs::host {
namespace {

constexpr const char* kPurpose =
    "run a pipeline of plugins over source code, and keep the evidence";
constexpr const char* kStatuses =
    "0 done; 1 --fail-on was met; 2 wrong usage or configuration; 3 a step failed or did no "
    "work, or the run was stopped, and the results are partial.";
constexpr size_t kWidth = 96;

/// A term, and beside it a wrapped explanation that starts at column `margin`.
std::string entry(const std::string& term, std::string_view text, size_t margin) {
  std::string lines = "  " + term;
  size_t column = lines.size();
  for (const std::string_view word : split(text, ' ')) {
    if (column + word.size() >= kWidth ||
        (column == lines.size() && column == term.size() + 2 && column >= margin)) {
      lines += '\n';
      column = 0;
    }
    const size_t gap = column < margin ? margin - column : 1;
    lines.append(gap, ' ').append(word);
    column += gap + word.size();
  }
  return lines + "\n";
}

std::string spelled(const Flag& flag) {
  return fmt::format("--{}{}{}{}", flag.name, flag.value.empty() ? "" : " ", flag.value,
                     flag.repeats ? "..." : "");
}

std::string usage(const Subcommand& command) {
  return std::string(trim(command.name + " " + command.operands));
}

std::string roff(const std::string& text) {
  return "\\&" + replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
}

std::string roff_entry(const std::string& term, const std::string& text) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(term), roff(text));
}

/// The words that a flag's value may be; empty for a path or free text.
std::string values_of(const Flag& flag) {
  if (flag.name != "pipeline")
    return flag.value == lower(flag.value) ? replace_all(flag.value, "|", " ") : "";
  std::vector<std::string> names;
  for (const Pipeline& pipeline : bundled_pipelines()) names.push_back(pipeline.name);
  return join(names, " ");
}

std::string bash_completion() {
  std::set<std::string> first_words;
  std::map<std::string, std::string> second_words;
  std::string flags;
  std::set<std::string> values;
  for (const Subcommand& command : subcommands()) {
    const auto words = split(command.name, ' ');
    first_words.emplace(words[0]);
    if (words.size() > 1) second_words[std::string(words[0])] += fmt::format("{} ", words[1]);
    flags += fmt::format("    '{} '*) words='--help", command.name);
    for (const Flag& flag : command.flags) {
      flags += " --" + flag.name;
      if (!values_of(flag).empty())
        values.insert(fmt::format("    --{}) words='{}' ;;\n", flag.name, values_of(flag)));
    }
    flags += "' ;;\n";
  }
  for (const auto& [first, rest] : second_words)
    values.insert(fmt::format("    {}) words='{}' ;;\n", first, rest));
  return fmt::format(R"sh(_crs() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words=
  [[ $current == -* ]] && case "${{COMP_WORDS[1]}} ${{COMP_WORDS[2]}} " in
{}  esac
  [[ $current == -* ]] || case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{}  esac
  ((COMP_CWORD == 1)) && words='{}'
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _crs crs
)sh",
                     flags, fmt::join(values, ""), fmt::join(first_words, " "));
}

std::string fish_completion() {
  const auto quoted = [](const std::string& text) {
    return "'" + replace_all(text, "'", "\\'") + "'";
  };
  std::string script;
  for (const Subcommand& command : subcommands()) {
    const auto words = split(command.name, ' ');
    script += fmt::format("complete -c crs -f -n __fish_use_subcommand -a {}\n", words[0]);
    if (words.size() > 1)
      script += fmt::format("complete -c crs -n '__fish_seen_subcommand_from {}' -a {}\n", words[0],
                            words[1]);
    for (const Flag& flag : command.flags)
      script += fmt::format("complete -c crs -n '__fish_seen_subcommand_from {}' -l {}{} -d {}\n",
                            words.back(), flag.name,
                            flag.value.empty() ? "" : " -r -a " + quoted(values_of(flag)),
                            quoted(flag.help));
  }
  return script;
}

}  // namespace

std::string overview_text() {
  std::string text =
      fmt::format("crs: {}.\n\nUsage: crs COMMAND [OPTION]...\n\nCommands:\n", kPurpose);
  for (const Subcommand& command : subcommands())
    text += entry(usage(command), command.summary, 28);
  text += "\nPipelines:\n";
  for (const Pipeline& pipeline : bundled_pipelines())
    text += entry(pipeline.name, pipeline.description, 28);
  return text + "\nExit status:\n" + entry("", kStatuses, 3).erase(0, 1) +
         "\nStart with `crs run ./my-library`. `crs COMMAND --help` has more.\n";
}

std::string help_text(const Subcommand& command) {
  std::string text = fmt::format("Usage: crs {}{}\n\n{}\n", usage(command),
                                 command.flags.empty() ? "" : " [OPTION]...", command.summary);
  if (!command.flags.empty()) text += "\nOptions:\n";
  for (const Flag& flag : command.flags) text += entry(spelled(flag), flag.help, 32);
  if (!command.examples.empty()) text += "\nExamples:\n";
  for (const Example& example : command.examples)
    text += fmt::format("  {}\n      {}\n", example.command, example.purpose);
  return text;
}

std::string man_page() {
  std::string page = fmt::format(".TH CRS 1 \"\" \"crs {}\"\n.SH NAME\ncrs \\- {}\n.SH SYNOPSIS\n",
                                 version(), kPurpose);
  for (const Subcommand& command : subcommands())
    page += fmt::format("\\fBcrs\\fR {}\n.br\n", roff(usage(command)));
  page += ".SH COMMANDS\n";
  for (const Subcommand& command : subcommands()) {
    page += fmt::format(".SS {}\n{}\n", roff("crs " + usage(command)), roff(command.summary));
    for (const Flag& flag : command.flags) page += roff_entry(spelled(flag), flag.help);
    for (const Example& example : command.examples)
      page += roff_entry(example.command, example.purpose);
  }
  page += ".SH PIPELINES\n";
  for (const Pipeline& pipeline : bundled_pipelines())
    page += roff_entry(pipeline.name, pipeline.description);
  page += ".SH ENVIRONMENT\n" +
          roff_entry("CRS_PLUGIN_PATH",
                     "Absolute folders to look for plugins in, with colons between.") +
          roff_entry("ANTHROPIC_API_KEY, OPENAI_API_KEY", "The key for --model.") +
          roff_entry("NO_COLOR", "Turns colour off.");
  return page + ".SH EXIT STATUS\n" + roff(kStatuses) + "\n";
}

std::string completion_script(const std::string& shell) {
  if (shell == "bash") return bash_completion();
  if (shell == "zsh") return "autoload -U +X bashcompinit && bashcompinit\n" + bash_completion();
  if (shell == "fish") return fish_completion();
  throw Error(
      fmt::format("unknown shell '{}'. {}", shell, suggest(shell, {"bash", "zsh", "fish"})));
}

}  // namespace crs::host
