// The table of commands.
#include "cli/commands.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "cli/manual.hpp"
#include "plugin_tools/plugin_tools.hpp"

namespace crs::host {
namespace {

using Flags = std::vector<Flag>;

Flags operator+(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Flag json_flag() { return {"json", "", "Print JSON."}; }
Flag plugin_path_flag() { return {"plugin-path", "DIR", "Also look for plugins here.", true}; }

Flags pipeline_flags() {
  return {{"pipeline", "NAME|FILE", "One of those that `crs --help` lists, or a pipeline file."},
          {"input", "TYPE=PATH",
           "Give a file or folder of a type from `crs types`. With several targets, "
           "TARGET:TYPE=PATH gives it to one.",
           true},
          plugin_path_flag(),
          {"use", "ROLE=PLUGIN",
           "Give a role, or one of the jobs that `crs plugins` lists, to a plugin.", true},
          {"with", "PLUGIN", "Add a plugin beside the others, by name or file.", true},
          {"set", "PLUGIN.OPTION=VALUE", "Set an option from `crs plugins PLUGIN`.", true}};
}

Flags model_flags() {
  return {{"model", "PROVIDER:NAME",
           "Use a model from anthropic, openai, openai-responses or litellm. PLUGIN=... or "
           "PLUGIN.STEP=... before it chooses one for those steps.",
           true},
          {"model-url", "URL", "The base URL of a compatible server."},
          {"model-key-file", "FILE",
           "Read the key here, not from ANTHROPIC_API_KEY or OPENAI_API_KEY."},
          {"model-budget", "TOKENS", "Never spend more than this."},
          {"model-calls", "N", "Calls at one time (4)."},
          {"model-silence", "SECONDS", "Give up a reply after this long without a byte (600)."},
          {"model-replay", "", "Answer from the recorded calls alone, with no server."}};
}

Subcommand run() {
  return {
      "run",
      "TARGET...",
      "Run a pipeline on source folders. The same command again resumes.",
      Flags{{"out", "DIR", "The results folder (crs-results, never inside a target)."},
            {"from", "DIR", "Start from another results folder's work, inputs and settings."},
            {"time", "SECONDS",
             "How long each round searches (60). A larger one goes on from there."},
            {"rounds", "N", "Go round up to N times, while there is something new (1)."},
            {"jobs", "N", "Cores to use (all that a container's limits allow)."}} +
          pipeline_flags() + model_flags() +
          Flags{{"fail-on", "LEVEL", "Exit with 1 when a result is of this level or higher.", true},
                {"mount", "DIR", "Show the sandbox one more folder, read-only.", true},
                {"no-sandbox", "", "Run the target's code unconfined, with your rights."},
                {"task-timeout", "SECONDS", "Kill any task that overruns by this much."},
                {"executor", "local|slurm", "Where workers run."},
                {"slurm-arg", "ARGUMENT", "Pass this to srun, as in --slurm-arg=--partition=short.",
                 true},
                {"quiet", "", "Print only errors and the closing table."},
                {"verbose", "", "Also print skipped steps and the plugins' logs."},
                {"json", "", "Print events as JSON Lines."}},
      {{"crs run ./my-library --time 300", "Search for five minutes, then see the results."},
       {"crs run ./my-library --from a --out b --use ROLE=PLUGIN",
        "Redo one part of run a with another plugin."},
       {"crs run ./one ./two --jobs 64 --executor slurm", "Share a cluster between two targets."}},
      run_command};
}

int print(const std::string& text) {
  fmt::print("{}", text);
  return kExitDone;
}

std::vector<Subcommand> about_installation() {
  return {
      {"plugins",
       "[NAME]",
       "List the plugins, or one plugin's options and steps.",
       {plugin_path_flag(), json_flag()},
       {},
       plugins_command},
      {"types",
       "[TYPE]",
       "List the artifact types, or print one's descriptor and schema.",
       {plugin_path_flag(), json_flag()},
       {},
       types_command},
      {"graph",
       "",
       "Check a pipeline's wiring and print it.",
       pipeline_flags() + Flags{{"format", "text|dot|mermaid", "How to print it."}, json_flag()},
       {{"crs graph --format dot | dot -Tsvg > graph.svg", "Draw the default pipeline."}},
       graph_command},
      {"doctor",
       "",
       "Check that the sandbox and the plugins' tools work.",
       pipeline_flags() + Flags{json_flag()},
       {},
       doctor_command}};
}

std::vector<Subcommand> about_results() {
  return {
      {"status",
       "DIR",
       "Show how far a run is, or how it ended.",
       {json_flag()},
       {},
       status_command},
      {"artifacts",
       "DIR",
       "List a run's artifacts.",
       {{"type", "TYPE", "Only those of this type."},
        {"all", "", "Those of earlier runs too."},
        json_flag()},
       {},
       artifacts_command},
      {"show",
       "DIR ID",
       "Trace an artifact, a task or a result file to what made it.",
       {{"content", "", "Write the artifact's bytes instead."}, json_flag()},
       {{"crs show crs-results report.html", "Which plugin, options and inputs made this file."},
        {"crs show crs-results t12", "One task, with its inputs and outputs."}},
       show_command},
      {"compare",
       "DIR [DIR]",
       "Show where two runs differ, or score runs against known answers.",
       {{"labels", "FILE",
         "The answers, as CSV or JSON: each record's name, its group, and any of its columns."},
        json_flag()},
       {{"crs compare ours theirs --labels answers.csv", "Score two runs side by side."}},
       compare_command},
      {"clean",
       "DIR",
       "Free the space that the last run does not need.",
       {{"caches", "", "Delete the plugins' caches too."}, json_flag()},
       {},
       clean_command}};
}

std::vector<Subcommand> for_plugin_authors() {
  return {
      {"plugin new",
       "NAME",
       "Write a working plugin in ./NAME.",
       {{"lang", "c++|c|python", "Its language (c++)."},
        {"job", "JOB", "Start from a replacement, in Python, for a job that `crs plugins` lists."}},
       {{"crs plugin new my-plugin --lang c", "Start a plugin in C."}},
       [](const Arguments& arguments) {
         const bool is_implied = arguments.has("job") && !arguments.has("lang");
         return new_plugin(arguments.operands[0],
                           is_implied ? "python" : arguments.choice("lang", {"c++", "c", "python"}),
                           arguments.text("job"));
       }},
      {"plugin check",
       "FILE",
       "Check that a plugin conforms to the ABI. Exits with 1 if not.",
       {json_flag()},
       {},
       [](const Arguments& arguments) {
         return check_plugin(arguments.operands[0], arguments.has("json"));
       }},
      {"plugin debug",
       "DIR TASK",
       "Rerun one task in the foreground, in one process.",
       {{"debugger", "COMMAND", "Start it under this debugger, as in gdb or lldb."},
        {"plugin", "FILE.so", "Load this build of the plugin."},
        {"no-sandbox", "", "Run the target's code unconfined."}},
       {{"crs plugin debug crs-results t12 --debugger gdb", "Step through a task that failed."}},
       debug_command}};
}

std::vector<Subcommand> for_shells() {
  return {
      {"completion",
       "SHELL",
       "Print the completion script for bash, zsh or fish.",
       {},
       {{"source <(crs completion bash)", "Complete commands and options in this shell."}},
       [](const Arguments& arguments) { return print(completion_script(arguments.operands[0])); }},
      {"man",
       "",
       "Print the manual page.",
       {},
       {{"crs man | man -l -", "Read it."}},
       [](const Arguments&) { return print(man_page()); }}};
}

}  // namespace

const std::vector<Subcommand>& subcommands() {
  static const std::vector<Subcommand> all = [] {
    std::vector<Subcommand> list{run()};
    for (const auto& group :
         {about_results(), about_installation(), for_plugin_authors(), for_shells()})
      list.insert(list.end(), group.begin(), group.end());
    return list;
  }();
  return all;
}

}  // namespace crs::host
