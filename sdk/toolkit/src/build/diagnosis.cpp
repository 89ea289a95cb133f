// Finds the cause of a failed build in its output.
#include <fmt/format.h>
#include <re2/re2.h>

#include <crs/toolkit/text.hpp>

#include "build/state.hpp"

namespace crs {
namespace {

struct Symptom {
  const char* pattern;
  const char* cause;
};

constexpr const char* kMissingTool = "the tool '{}' is missing. Install it";
constexpr const char* kMissingPackage =
    "the dependency '{}' is missing. Install its development package, or show its folder with "
    "--mount";
constexpr const char* kReadOnly =
    "it writes to {}, and the system is read-only in the sandbox. Install under $WORK";

/// The most telling first.
constexpr Symptom kSymptoms[] = {
    {R"(fatal error: '([^'\n]+)' file not found)",
     "the header '{}' is missing. Install its development package, or show its folder with "
     "--mount and add it to \"flags\" in crs.json"},
    {R"((?:cannot find|unable to find library) -l([\w.+-]+))",
     "the library 'lib{}' is missing. Install its development package"},
    {R"(CMake Error[^\n]*\n\s*Could NOT find (\S+))", kMissingPackage},
    {R"re(CMake Error[^\n]*\n\s*(?:By not providing "Find|Could not find a package [^"]*")(\w+))re",
     kMissingPackage},
    {R"re(ERROR: Dependency "([^"\n]+)" not found)re", kMissingPackage},
    {R"((?:No package|Package) '([^'\n]+)',? (?:required by [^\n]*not )?found)", kMissingPackage},
    {R"re(Unknown CMake command "(BISON|FLEX)_TARGET")re", kMissingTool},
    {R"(ERROR: Program '([^'\n]+)' not found)", kMissingTool},
    {R"((?m)([^\s:]+): (?:command )?not found$)", kMissingTool},
    {R"((?m)^(?:g?make(?:\[\d+\])?|(?:/usr/bin/)?env): '?([^\s:']+)'?: No such file)",
     kMissingTool},
    {R"((Could not resolve host|Network is unreachable|Temporary failure in name resolution))",
     "it needs the network ({}), and the sandbox has none. Put what it fetches in the target"},
    {R"re((/usr/[^\s'"\x{2019}:]*)[^\n]*Read-only file system)re", kReadOnly},
    {R"(file cannot create directory: (/usr/\S*[^\s.]))", kReadOnly},
    {R"(fatal: (not a git repository))", "it runs git, and its copy of the target is {}"},
    {R"((?m)^[^\n]*?: (?:line \d+: )?((?:cd|pushd): [^\n]*No such file or directory)$)", "{}"},
    {R"((?:undefined reference to `|undefined symbol: )([^'\n]+))",
     "nothing defines '{}'. If a library does, add it to \"link_flags\" in crs.json"},
    {R"((?m)^(CMake Error[^\n]*\n[^\n]*))", "{}"},
    {R"((?mi)^([^\n]*\berror: [^\n]*))", "{}"},
    {R"(([^\n]+)\s*$)", "it ended with: {}"},
};

}  // namespace

std::string diagnose(const std::string& log) {
  // An OSS-Fuzz recipe ends its output so.
  const size_t notes = std::min(log.rfind("\nNot done from the Dockerfile: "), log.size());
  const std::string not_done =
      notes == log.size() ? "" : ". " + head(valid_utf8(trim(log.substr(notes))), 900);
  const std::string text = valid_utf8(log.substr(0, notes));
  for (const Symptom& symptom : kSymptoms) {
    std::string subject;
    if (!RE2::PartialMatch(text, RE2(symptom.pattern), &subject)) continue;
    subject = replace_all(replace_all(subject, "\n", ""), "/src/project/", "");
    return fmt::format(fmt::runtime(symptom.cause), head(subject, 300)) + not_done;
  }
  return "it printed nothing" + not_done;
}

void check_built(const Outcome& outcome, const std::string& what) {
  if (outcome.ok()) return;
  const std::string log = outcome.out + outcome.err;
  throw BuildError(
      fmt::format("{} failed: {}", what, outcome.exited() ? diagnose(log) : "it " + outcome.reason),
      log);
}

}  // namespace crs
