// Harnesses that call the main of a program which reads a file.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "harness/proposals.hpp"

namespace crs::recon {
namespace {

/// A library's functions are faster to call, and leave less behind.
constexpr double kExposure = 0.2;

Draft draft_for(const SourceFunction& main, const std::string& arguments) {
  static const RE2 other_characters("[^a-z0-9_]+");
  Draft draft{.name = lower(fs::path(main.file).stem().native()) + "_program_fuzzer",
              .catches_exit = true,
              .ignores_leaks = true,
              .summary = fmt::format("Fuzzes the program in {0}.\n// crs: main {0}", main.file),
              .entry_points = {main.name}};
  RE2::GlobalReplace(&draft.name, other_characters, "_");
  draft.helpers = {
      {"write_input", write_input_helper()},
      {"crs_program_main", "int crs_program_main(int argc, char **argv, char **environment);\n"}};
  Block& body = draft.body;
  body.line("char *path = (char *)write_input(data, size);");
  body.open(R"(if (path && freopen(path, "rb", stdin)))");
  body.line(R"(char name[] = "program", output[] = "/dev/null";)");
  body.line("char *argv[] = {" + arguments + ", NULL};");
  body.line("optind = 0;");
  body.line("crs_program_main(sizeof argv / sizeof *argv - 1, argv, environ);");
  body.close_all();
  return draft;
}

bool runs_commands(const SourceFunction* function) {
  return std::ranges::count(function->risks, "command", &RiskyOperation::kind) > 0;
}

bool replaces_itself(const SourceFunction* function) {
  return std::ranges::any_of(function->risks, [](const RiskyOperation& risk) {
    return risk.kind == "command" && !contains(risk.code, "system") &&
           !contains(risk.code, "popen");
  });
}

}  // namespace

std::vector<Proposal> propose_programs(const Build& build, const SourceIndex& index,
                                       const json::value& api, bool has_library) {
  static const RE2 plain_path(R"([\w./+ -]+)");
  std::vector<Proposal> proposals;
  for (const json::value& number : array_at(api, "programs")) {
    const SourceFunction& main = index.functions().at(number.to_number<size_t>());
    const std::vector<const SourceFunction*> reach = index.reachable_from(main);
    const bool is_compiled = std::ranges::any_of(build.units(), [&](const Unit& unit) {
      return build.target_path(unit.source) == main.file;
    });
    // One that stands beside a library and uses none of it is a tool of the build.
    if (!is_compiled || !RE2::FullMatch(main.file, plain_path) ||
        (has_library && std::ranges::none_of(reach, &SourceFunction::is_public)))
      continue;
    Proposal proposal{.entry = &main,
                      .are_rivals = true,
                      .core_reach = {reach.begin(), reach.end()},
                      .reach = {reach.begin(), reach.end()},
                      .exposure = kExposure};
    if (std::ranges::any_of(reach, replaces_itself))
      proposal.problem = "it runs other programs";
    else
      for (const char* arguments : {"name, path", "name", "name, path, output"})
        proposal.drafts.push_back(draft_for(main, arguments));
    for (Draft& draft : proposal.drafts)
      draft.refuses_commands = std::ranges::any_of(reach, runs_commands);
    proposals.push_back(std::move(proposal));
  }
  return proposals;
}

}  // namespace crs::recon
