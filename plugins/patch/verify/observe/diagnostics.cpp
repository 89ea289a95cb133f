#include "verify/observe/diagnostics.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>

namespace crs::verify {
namespace {

constexpr size_t kMostFunctions = 4;
constexpr double kAnalyzerSeconds = 30;

/// Warnings that mean a mistake, not a style.
const std::vector<std::string> kWarnings = {"-Wno-everything",
                                            "-Wuninitialized",
                                            "-Wsometimes-uninitialized",
                                            "-Wreturn-type",
                                            "-Warray-bounds",
                                            "-Wfortify-source",
                                            "-Wdivision-by-zero",
                                            "-Wnull-dereference",
                                            "-Wtautological-overlap-compare",
                                            "-Wsizeof-pointer-memaccess",
                                            "-Wsizeof-array-argument",
                                            "-Wreturn-stack-address",
                                            "-Winfinite-recursion",
                                            "-Wunsequenced",
                                            "-Wint-conversion",
                                            "-Wimplicit-function-declaration",
                                            "-Wformat-insufficient-args",
                                            "-Wshift-count-overflow",
                                            "-Wno-error"};

/// The unit that compiles a file. A header's functions are analysed in one that includes it.
const Unit* unit_reading(const Build& build, const std::string& file) {
  const std::string path = "/src/project/" + file;
  const Unit* reader = nullptr;
  for (const Harness& harness : build.harnesses())
    for (const size_t index : harness.units)
      if (const Unit& unit = build.units()[index];
          unit.source == path || (!reader && std::ranges::binary_search(unit.includes, path)))
        reader = &unit;
  return reader;
}

Command analysis_of(const Build& build, const Unit& unit, const std::string& function) {
  std::vector<std::string> flags = unit.flags;
  std::erase_if(flags, [](const std::string& flag) {
    return flag == "-w" || flag.starts_with("-W") || flag.starts_with("-fsanitize") ||
           flag.starts_with("-pedantic");
  });
  flags.insert(flags.end(), kWarnings.begin(), kWarnings.end());
  // An assertion would tell the analyzer what the code that is shipped does not check.
  flags.insert(flags.end(),
               {"-DNDEBUG", "-fsyntax-only", "-fno-color-diagnostics", "-ferror-limit=0"});
  for (const std::string& word :
       {std::string("-analyze"), std::string("-setup-static-analyzer"),
        std::string("-analyzer-checker=core,apiModeling,unix.Malloc,unix.cstring.NullArg,"
                    "unix.MismatchedDeallocator,cplusplus.NewDelete"),
        std::string("-analyzer-output=text"), std::string("-analyzer-opt-analyze-headers"),
        std::string("-analyzer-config"), std::string("max-nodes=20000"),
        "-analyze-function=" + function})
    flags.insert(flags.end(), {"-Xclang", word});
  Command command = build.compiler_command(unit, flags);
  command.seconds = kAnalyzerSeconds;
  return command;
}

/// `lines` are the function's in this build.
std::vector<Diagnostic> diagnostics_in(const Build& build, const ChangedCode::Function& function,
                                       const LineRange& lines) {
  const Unit* unit = unit_reading(build, lines.file);
  if (!unit) return {};
  std::vector<Diagnostic> found =
      parse_diagnostics(run(build.task(), analysis_of(build, *unit, function.analyzer_name)).err);
  std::erase_if(found, [&](Diagnostic& one) {
    const bool is_in_file = fs::path(one.place.file).filename() == fs::path(lines.file).filename();
    one.place.file = lines.file;
    one.function = function.name;
    return !is_in_file || one.place.line < lines.first || one.place.line > lines.last;
  });
  return found;
}

}  // namespace

std::vector<Diagnostic> parse_diagnostics(std::string_view output) {
  static const RE2 warning(R"((.+?):(\d+):\d+: warning: (.*) \[([^\]]+)\])", RE2::Latin1);
  std::vector<Diagnostic> found;
  for (const std::string_view line : lines_of(output)) {
    Diagnostic one;
    std::string check;
    if (RE2::FullMatch({line.data(), line.size()}, warning, &one.place.file, &one.place.line,
                       &one.message, &check)) {
      one.is_from_analyzer = !check.starts_with("-W");
      found.push_back(std::move(one));
    }
    if (!found.empty()) found.back().text.append(line).push_back('\n');
  }
  return found;
}

void find_diagnostics(const Change& change, const ChangedCode& code, const Build& unpatched,
                      const Build& patched, ChangeFacts& facts) {
  for (size_t index = 0; index < std::min(code.functions.size(), kMostFunctions); ++index) {
    ChangedCode::Function function = code.functions[index];
    const LineRange lines = function.lines;
    std::vector<Diagnostic> after = diagnostics_in(patched, function, lines);
    if (after.empty()) continue;
    for (Diagnostic& one : after) {
      one.is_on_changed_line = change.writes(one.place);
      facts.diagnostics_after.push_back(std::move(one));
    }
    if (!function.old_analyzer_name.empty()) function.analyzer_name = function.old_analyzer_name;
    const LineRange old{lines.file, change.unpatched(Place{lines.file, lines.first}).line,
                        change.unpatched(Place{lines.file, lines.last}).line};
    for (Diagnostic& one : diagnostics_in(unpatched, function, old))
      facts.diagnostics_before.push_back(std::move(one));
  }
}

}  // namespace crs::verify
