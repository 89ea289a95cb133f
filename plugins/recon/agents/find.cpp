// Finders: each tries to turn one candidate into a crashing input that nobody has yet.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/agent_tools.hpp>
#include <crs/toolkit/text.hpp>
#include <map>
#include <mutex>
#include <set>

#include "agents/areas.hpp"
#include "agents/steps.hpp"

namespace crs {
namespace {

constexpr size_t kCandidateBytes = 4 << 10;
constexpr size_t kKnownBytes = 8 << 10;

constexpr const char* kFindAnswer = R"({
  "type": "object", "required": ["summary"],
  "properties": {"summary": {"type": "string", "description": "What you found, or why nothing crashes."}}})";

/// The faults found so far, by the search, by earlier rounds and by the finders themselves.
class KnownCrashes {
 public:
  /// False when the fault was known.
  bool add(const CrashReport& crash) {
    const std::lock_guard lock(mutex_);
    const auto is_same = [&](const CrashReport& known) { return same_fault(known, crash); };
    if (std::ranges::any_of(crashes_, is_same)) return false;
    crashes_.push_back(crash);
    return true;
  }

  std::string in_words() const {
    const std::lock_guard lock(mutex_);
    std::set<std::string> lines;
    for (const CrashReport& crash : crashes_) lines.insert(describe(crash));
    return head(join({lines.begin(), lines.end()}, "\n"), kKnownBytes);
  }

  bool has_site(const std::string& file, int64_t line) const {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(crashes_, [&](const CrashReport& crash) {
      return crash.site()->file == file && crash.site()->line == line;
    });
  }

 private:
  mutable std::mutex mutex_;
  std::vector<CrashReport> crashes_;
};

bool is_library_fault(const CrashReport& crash) {
  return !crash.is_exhaustion() && crash.site() && crash.site()->code == Code::library;
}

void learn_from_povs(const Task& task, const Build& build, KnownCrashes& known) {
  std::vector<Artifact> povs = task.inputs("pov/1");
  for (const Artifact& list : task.inputs("crash-list/1"))
    for (const std::string& id : texts_at(parse_json(list), "povs")) povs.push_back(task.find(id));
  for (const Harness& harness : build.harnesses()) {
    std::vector<std::string_view> inputs;
    for (const Artifact& pov : povs)
      if (pov.label("harness") == harness.name) inputs.push_back(pov.read());
    if (inputs.empty()) continue;
    for (const Replay& replay : Replayer(build, harness.name).run_all(inputs))
      if (replay.crashed() && is_library_fault(replay.report)) known.add(replay.report);
  }
}

/// Findings in other formats than VULN-FINDINGS.json are for triage to read.
json::array findings_in(const Artifact& artifact) {
  if (artifact.is_folder()) return {};
  boost::system::error_code ignored;
  return array_at(json::parse(without_bom(artifact.read()), ignored), "findings");
}

/// The findings that no crash explains yet, the likeliest first; without any, the focus areas.
std::vector<AgentArea> candidates(const Task& task, const KnownCrashes& known) {
  std::multimap<double, AgentArea, std::greater<>> ranked;
  std::set<std::string> places;
  for (const Artifact& artifact : task.inputs("finding/1"))
    for (const json::value& finding : findings_in(artifact)) {
      const std::string file = text_at(finding, "file");
      const int64_t line = integer_at(finding, "line");
      const std::string place = fmt::format("{}:{}", file, line);
      if (file.empty() || known.has_site(file, line) || !places.insert(place).second) continue;
      const std::string text = fmt::format(
          "{} at {}\n{}\n{}\n{}", text_at(finding, "category"), place, text_at(finding, "title"),
          text_at(finding, "description"), text_at(finding, "exploit_scenario"));
      ranked.emplace(number_at(finding, "confidence"),
                     AgentArea{place, fence("suspect", head(text, kCandidateBytes)), {}});
    }
  if (ranked.empty()) return agent_areas(task);
  std::vector<AgentArea> list;
  list.reserve(ranked.size());
  for (auto& entry : ranked) list.push_back(std::move(entry.second));
  return list;
}

void find(const Task& task) {
  const AgentSource source(task);
  const Build build(task, task.input("build/1"));
  if (build.harnesses().empty()) return;
  KnownCrashes known;
  learn_from_povs(task, build, known);
  std::vector<AgentArea> suspects = candidates(task, known);
  limit_subjects(task, "find", "finders", "candidates", suspects);
  const std::string common =
      harnesses_in_words(build) + "Bugs that are already known:\n" +
      fence("known", known.in_words() + "\n" + join(build.known_bugs(), "\n"));
  const auto on_crash = [&](const std::string& harness, const std::string& input,
                            const CrashReport& crash) -> std::string {
    if (!is_library_fault(crash)) return "That is no fault in the library, and does not count.";
    if (!known.add(crash))
      return "That bug is already known. So far there are:\n" + known.in_words();
    task.emit("pov/1", input, {{"harness", harness}, {"finder", "model"}});
    return "That bug is new, and the input is kept.";
  };
  for_each_agent(suspects.size(), [&](size_t i) {
    run_agent(task, {.name = "find",
                     .subject = "a crashing input for " + suspects[i].name,
                     .request = common + "Your suspect:\n" + suspects[i].text,
                     .scope = source.digest(),
                     .tools = source.tools({shell_tool(build), try_input_tool(build, on_crash)}),
                     .answer_schema = kFindAnswer});
  });
}

}  // namespace

Step find_step() {
  return agent_step({"find"},
                    {.name = "find",
                     .description = "Models try to turn candidates into crashing inputs.",
                     .consumes = AgentSource::inputs(
                         {all("build/1"), all("finding/1").optional(), all("focus/1").optional(),
                          all("crash-list/1").optional(), earlier("pov/1").optional()}),
                     .produces = {"pov/1"},
                     .run = find});
}

}  // namespace crs
