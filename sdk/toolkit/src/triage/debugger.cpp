#include "triage/debugger.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <crs/toolkit/text.hpp>
#include <fstream>

namespace crs {
namespace {

constexpr const char* kDebugger = "/usr/bin/gdb";

std::string report_of(const std::string& log, const std::string& program) {
  static const RE2 signal(R"(received signal SIG(\w+),)", RE2::Latin1);
  static const RE2 address(R"(\n\$1 = (0x\w+))", RE2::Latin1);
  static const RE2 frame(R"(\n#\d+ +0x(\w+) in )", RE2::Latin1);
  std::string name, where = "0xffffffff";
  if (!RE2::PartialMatch(log, signal, &name)) return {};
  RE2::PartialMatch(log, address, &where);
  std::string report = fmt::format("\n==0==ERROR: Signal: {} on unknown address {}\n", name, where);
  re2::StringPiece rest(log);
  uint64_t code = 0, last = 0;
  // An inlined call has its caller's address. Any other but the first is that of a return.
  for (size_t count = 0; RE2::FindAndConsume(&rest, frame, RE2::Hex(&code)); last = code, ++count)
    if (code != last)
      report += fmt::format("    #{} 0x0 ({}+{:#x})\n", count, program, code - (count > 0));
  return report;
}

}  // namespace

bool is_statically_linked(const fs::path& program) {
  std::string start(4096, '\0');
  std::ifstream(program, std::ios::binary).read(start.data(), std::ssize(start));
  return !contains(start, "/ld-");
}

Outcome run_debugged(const Task& task, Command command, const std::string& input) {
  const std::string program = command.argv.at(0);
  std::string arguments;
  for (size_t i = 1; i < command.argv.size(); ++i)
    arguments += shell_quote(replace_all(command.argv[i], "@@", input)) + " ";
  arguments += "< " + shell_quote(input);
  command.argv = {"sh", "-c", shell_quote(program) + " " + arguments};
  if (!fs::exists(kDebugger)) return run(task, command);

  command.argv = {kDebugger, "-nx", "-batch", "-iex", "set auto-load off"};
  for (const std::string& line :
       {std::string("set print frame-info location-and-address"), "run " + arguments,
        std::string("print/x $_siginfo._sifields._sigfault.si_addr"), std::string("backtrace 60")})
    command.argv.insert(command.argv.end(), {"-ex", line});
  command.argv.push_back(program);
  Outcome outcome = run(task, command);
  const std::string report = report_of(outcome.out, program);
  outcome.out = outcome.err + report;
  outcome.err.clear();
  outcome.code = report.empty() ? 0 : 1;
  return outcome;
}

}  // namespace crs
