// A model writes a harness for each of the top focus areas, and mends it until a trial accepts it.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/agent_tools.hpp>
#include <crs/toolkit/fuzz.hpp>
#include <crs/toolkit/text.hpp>
#include <mutex>

#include "agents/areas.hpp"
#include "agents/steps.hpp"

namespace crs {
namespace {

constexpr uint64_t kTrialExecutions = 5000;
constexpr double kTrialSeconds = 60;

constexpr const char* kTry = R"({
  "type": "object", "required": ["language", "source"],
  "properties": {"language": {"enum": ["c", "c++"]}, "source": {"type": "string"}}})";

constexpr const char* kHarnessAnswer = R"({
  "type": "object", "required": ["summary"],
  "properties": {"summary": {"type": "string", "description": "What it covers, or why there is none."}}})";

int harness_line(const Stack& stack) {
  const auto frame = std::ranges::find(stack, Code::harness, &Frame::code);
  return frame == stack.end() ? 0 : frame->line;
}

/// A fault in the harness's own code, or its use of what an earlier call of its own freed.
bool is_misuse(const CrashReport& crash) {
  if (!crash.site() || crash.site()->code != Code::library) return !crash.is_exhaustion();
  return !crash.freed.empty() && harness_line(crash.freed) != harness_line(crash.stack);
}

/// Throws Error for a harness that is not fit to keep. Says how much it reaches.
std::string trial(const Build& build, const std::string& name) {
  Replayer replayer(build, name);
  for (const std::string_view input : {"", "a", "1234567890"})
    if (const Replay replay = replayer.run(input); !replay.clean())
      throw Error(
          fmt::format("It fails on an ordinary input, so it is likely to misuse the "
                      "library.\n{}\n{}",
                      input_in_words(input), replay_in_words(replay)));
  const TemporaryFolder corpus(build.task().scratch());
  Fuzzer fuzzer(build, name);
  const FuzzResult result = fuzzer.run(
      {.corpus = corpus.path(), .seconds = kTrialSeconds, .executions = kTrialExecutions});
  if (!result.problem.empty()) throw Error("It cannot be fuzzed: " + result.problem);
  for (const FuzzCrash& crash : result.kept)
    if (const Replay replay = replayer.run(crash.input);
        replay.crashed() && is_misuse(replay.report))
      throw Error(fmt::format("This crash is the harness's own fault.\n{}\n{}",
                              input_in_words(crash.input), replay_in_words(replay)));
  const auto reached =
      std::ranges::count_if(fuzzer.coverage({corpus.path()}), [&](const Edge& edge) {
        return edge.reached && !edge.places.empty() &&
               build.role_of(edge.places.front().file) == FileRole::library;
      });
  if (reached == 0) throw Error("It reaches none of the library's code.");
  return fmt::format("Accepted. It reaches {} edges of the library.", reached);
}

/// `cores` lets one trial run at a time, while the other agents talk.
void write_harness(const AgentSource& source, const Build& build, const AgentArea& area,
                   const std::string& name, std::mutex& cores) {
  std::string kept_file;
  std::string kept_text;
  const auto attempt = [&](const json::value& call) {
    const std::string file = name + (text_at(call, "language") == "c" ? ".c" : ".cpp");
    const std::string text = text_at(call, "source");
    const std::lock_guard lock(cores);
    try {
      std::string verdict = trial(build.with_harness(file, text), name);
      kept_file = file;
      kept_text = text;
      return verdict;
    } catch (const BuildError& error) {
      throw Error(fmt::format("{}\n{}", error.what(), head(error.log, 6 << 10)));
    }
  };
  const Tool tool = {"try_harness", "Builds a harness with the library, and fuzzes it briefly.",
                     kTry, attempt, true};
  const Task& task = build.task();
  run_agent(task, {.name = "harness",
                   .subject = "a harness for " + area.name,
                   .request = "Your area:\n" + area.text,
                   .scope = source.digest(),
                   .tools = source.tools({tool}),
                   .answer_schema = kHarnessAnswer});
  if (kept_file.empty()) return task.log("the model wrote no working harness for " + area.name);
  task.emit("harness/1", kept_text,
            {{"name", name}, {"file", kept_file}, {"entry_points", join(area.entry_points, ",")}});
}

void write_harnesses(const Task& task) {
  const Build build(task, task.input("compilation/1"));
  const std::string wanted = task.option("generate");
  if (wanted == "never" || (wanted != "always" && !build.harnesses().empty())) return;
  const AgentSource source(task);
  std::vector<AgentArea> areas = agent_areas(task);
  limit_subjects(task, "harness", "model_harnesses", "focus areas", areas);
  std::mutex cores;
  for_each_agent(areas.size(), [&](size_t i) {
    write_harness(source, build, areas[i], fmt::format("model_{}_fuzzer", i + 1), cores);
  });
}

}  // namespace

Step harness_agent_step() {
  return agent_step({"harness"},
                    {.name = "write-harnesses",
                     .description = "A model writes harnesses, and mends them until they work.",
                     .consumes = AgentSource::inputs({all("compilation/1"), all("focus/1")}),
                     .produces = {"harness/1"},
                     .run = write_harnesses});
}

}  // namespace crs
