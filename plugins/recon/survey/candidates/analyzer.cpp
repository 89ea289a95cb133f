#include "survey/candidates/analyzer.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>
#include <crs/sandbox.hpp>
#include <crs/toolkit/ast.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>

namespace crs::recon {
namespace {

/// A tenth of the analyzer's own budget for a function. It bounds work, where a clock would not.
constexpr const char* kSettings = "max-nodes=22500";

constexpr std::string_view kTimed = R"(ulimit -t {}; TIMEFORMAT="cpu %U %S"; time "$@")";

Command command_for(const Sources& sources, const SourceUnit& unit, double seconds) {
  const std::string bounds =
      toolchain().version >= 21 ? "security.ArrayBound" : "alpha.security.ArrayBoundV2";
  Command command{.argv = {"bash", "-c", fmt::format(kTimed, std::ceil(seconds)), "bash",
                           toolchain().cc, "--analyze", "--analyzer-output", "text", "-w",
                           "-fno-caret-diagnostics", "-fno-color-diagnostics", "-o", "/dev/null"},
                  .seconds = 6 * seconds};
  for (const std::string& option : {"-analyzer-checker=alpha.unix.cstring.OutOfBounds," + bounds,
                                    std::string("-analyzer-disable-checker=deadcode"),
                                    std::string("-analyzer-config"), std::string(kSettings)})
    command.argv.insert(command.argv.end(), {"-Xclang", option});
  if (is_header(unit.path))
    command.argv.insert(command.argv.end(), {"-Xclang", "-analyzer-opt-analyze-headers"});
  for (const std::string& flag : safe_flags(unit.flags)) command.argv.push_back(flag);
  command.argv.push_back(sources.file(unit.path));
  // The flags hold outside paths, so each folder keeps its own.
  for (const fs::path& folder : sources.folders())
    if (fs::is_directory(folder)) command.mounts.push_back({folder, folder});
  return command;
}

std::vector<Warning> warnings_in(const Sources& sources, std::string_view output) {
  static const RE2 diagnostic(R"((.+?):(\d+):\d+: (warning|note): (.*?)(?: \[([\w.]+)\])?)");
  std::vector<Warning> warnings;
  for (std::string_view text : lines_of(output)) {
    std::string file, level, message, checker;
    int line = 0;
    if (!RE2::FullMatch(std::string(text), diagnostic, &file, &line, &level, &message, &checker))
      continue;
    const std::string path = sources.path_of(file).value_or("");
    if (level == "warning")
      warnings.push_back({checker, message, path, line, {}});
    else if (!warnings.empty() && !path.empty())
      warnings.back().steps.push_back(fmt::format("{}:{}: {}", path, line, message));
  }
  return warnings;
}

}  // namespace

Analysis analyze_unit(const Task& task, const Sources& sources, const SourceUnit& unit,
                      double seconds) {
  const Outcome outcome = run(task, command_for(sources, unit, seconds));
  static const RE2 times(R"(cpu ([\d.]+) ([\d.]+)\n$)"), error("error: (.*)");
  double user = seconds, system = 0;
  RE2::PartialMatch(outcome.err, times, &user, &system);
  if (outcome.ok()) return {warnings_in(sources, outcome.err), "", user + system};
  std::string problem = user + system > seconds - 0.5 ? kOutOfTime : outcome.reason;
  RE2::PartialMatch(outcome.err, error, &problem);
  return {{}, head(problem, 200), user + system};
}

}  // namespace crs::recon
