// The fixer: a model proposes edits, and gets the ladder's evidence back.
#include <fmt/format.h>

#include <crs/toolkit/agent_tools.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/triage.hpp>

#include "agents/steps.hpp"
#include "verify/verifier.hpp"

namespace crs {
namespace {

using verify::Sample;

constexpr size_t kFeedbackBytes = 6 << 10;
constexpr size_t kAnalysisBytes = 8 << 10;
constexpr size_t kLabelBytes = 8 << 10;

constexpr const char* kAnswer = R"({
  "type": "object", "required": ["explanation"],
  "properties": {"explanation": {"type": "string"}}})";

std::string verdict_in_words(const verify::Verdict& verdict) {
  if (verdict.is_verified()) return "The patch passed.\n";
  std::string text = (verdict.passed() ? "The patch passed, with doubts. " : "The patch failed. ") +
                     head(verdict.feedback(), kFeedbackBytes) + "\n";
  if (const auto& example = verdict.counterexample)
    text += fmt::format("An input {}: {}\n",
                        example->crashes ? "that gets past the patch" : "that shows this",
                        input_in_words(example->input.bytes));
  return text;
}

/// Gives a model a limited number of climbs, and keeps the last of its best diffs.
class Tries {
 public:
  Tries(const Task& task, const Build& build, std::vector<Sample> inputs)
      : verifier_(task, build),
        inputs_(std::move(inputs)),
        left_(integer_at(options_of(task), "tries", 5)) {}

  std::string climb(const std::string& diff) {
    if (left_ == 0) throw Error("No tries are left. Call `answer`.");
    --left_;
    const verify::Verdict verdict = verifier_.judge({.diff = diff, .bug = inputs_});
    if (verdict.is_verified() || (verdict.passed() && !is_verified_)) passed = diff;
    is_verified_ |= verdict.is_verified();
    last_ = fmt::format("{}Tries left: {}.", verdict_in_words(verdict), left_);
    return last_;
  }

  /// A model that gives up at a refusal is asked once to try again.
  void check_answer() {
    if (passed.empty() && left_ > 0 && !last_.empty() && !std::exchange(was_asked_again_, true))
      throw Error("No patch has passed yet. Use the evidence for another try. " + last_);
  }

  std::string passed;

 private:
  verify::Verifier verifier_;
  bool is_verified_ = false;
  bool was_asked_again_ = false;
  std::string last_;
  std::vector<Sample> inputs_;
  int64_t left_;
};

std::string analysis_in_words(const json::value& report) {
  const json::value& analysis = member(report, "analysis");
  std::string text = text_at(analysis, "summary");
  for (const json::value& site : array_at(analysis, "suspects"))
    text += fmt::format("\n{}:{}: {}", text_at(site, "file"), integer_at(site, "line"),
                        text_at(site, "note"));
  for (const json::value& edit : array_at(analysis, "rejected"))
    text += fmt::format("\n{}\nRefused: {}", text_at(edit, "diff"), text_at(edit, "reason"));
  return "What a traced run showed, and what was made of that without you:\n" +
         fence("analysis", head(text, kAnalysisBytes));
}

/// The last verdict uses other random inputs than a proposer's own climbs, and so can refuse what
/// those passed.
std::string refusals_in_words(const Task& task, const Bug& bug) {
  std::string text;
  for (const Artifact& earlier : task.inputs("patch-result/1")) {
    const json::value result = parse_json(earlier);
    const std::optional<Artifact> diff = earlier.follow("diff"),
                                  example = earlier.follow("counterexample");
    if (text_at(result, "verified") != "ladder_failed" || text_at(result, "title") != bug.title ||
        !diff)
      continue;
    text += diff->read();
    for (const json::value& tier : array_at(result, "tiers"))
      if (text_at(tier, "state") == "failed") text += "Refused: " + text_at(tier, "summary") + "\n";
    if (example)
      text += "An input that shows this: " + input_in_words(std::string(example->read())) + "\n";
  }
  return text.empty() ? ""
                      : "Patches that an earlier round refused:\n" +
                            fence("refused", head(text, kAnalysisBytes));
}

/// The inputs that are still crashing; all of them when none is.
std::vector<Sample> inputs_to_silence(const Task& task, const json::value& report) {
  std::vector<std::string> ids = texts_at(report, "unsolved_inputs");
  if (ids.empty()) ids = texts_at(report, "inputs");
  std::vector<Sample> samples;
  samples.reserve(ids.size());
  for (const std::string& id : ids) samples.push_back({"", std::string(task.find(id).read()), id});
  return samples;
}

std::string crash_in_words(const Build& build, const std::string& input, const Bug& bug) {
  const auto harness = harness_crashed_by(build, input, bug.harness);
  if (!harness) return input_in_words(input) + "\n" + bug.title;
  return fmt::format("{}: {}\n{}", *harness, input_in_words(input),
                     replay_in_words(Replayer(build, *harness).run(input)));
}

void fix(const Task& task) {
  const Artifact searched = task.input("repair-report/1");
  const json::value report = parse_json(searched);
  const auto job = searched.follow("job");
  if (!job || (flag_at(report, "solved") && task.option("model_fixes") != "all")) return;
  json::object finding = object_at(parse_json(*job), "finding");
  finding["verdict"] = "true_positive";
  const Bug bug = bugs_in({{"findings", json::array{finding}}}).at(0);
  const AgentSource source(task);
  const Build build(task, task.input("build/1"));
  const std::vector<Sample> inputs = inputs_to_silence(task, report);
  Tries tries(task, build, inputs);
  const json::value answer =
      run_agent(task, {.name = "fix",
                       .subject = "a fix for " + subject_of(bug),
                       .request = "A crashing input, and what it does:\n" +
                                  fence("crash", crash_in_words(build, inputs.at(0).bytes, bug)) +
                                  harnesses_in_words(build) + analysis_in_words(report) +
                                  refusals_in_words(task, bug),
                       .scope = source.digest(),
                       .tools = source.tools(
                           {shell_tool(build),
                            check_patch_tool(source, std::bind_front(&Tries::climb, &tries))}),
                       .answer_schema = kAnswer,
                       .check = [&](const json::value&) { tries.check_answer(); }})
          .value_or(nullptr);
  // A diff that passed is worth keeping even when the conversation then broke off.
  if (tries.passed.empty()) return task.log("the model found no patch for " + subject_of(bug));
  const std::string explanation = text_at(answer, "explanation", "The model gave no explanation.");
  task.emit("patch/1", tries.passed,
            {{"proposer", "model"}, {"explanation", head(explanation, kLabelBytes)}},
            {{"job", job->id()}});
}

}  // namespace

std::string with_patch_agent_options(std::string_view schema) {
  return with_agent_options(schema, R"({
    "tries": {"x-steps": ["fix"], "type": "integer", "minimum": 1, "maximum": 50, "default": 5,
      "description": "With a model: the patches that it may send up the ladder for one bug."},
    "model_fixes": {"x-steps": ["fix"], "enum": ["unsolved", "all"], "default": "unsolved",
      "description": "With a model: whether it also works on bugs that were fixed without it."},
    "examine": {"type": "integer", "minimum": 1, "maximum": 100000, "default": 20,
      "description": "With a model: the most findings with no input that it writes a diff for."}
  })");
}

Step fix_step() {
  std::vector<Input> inputs = verify::Verifier::inputs();
  inputs.push_back(each("repair-report/1"));
  inputs.push_back(all("build/1"));
  inputs.push_back(earlier("patch-result/1").optional());
  return agent_step({"fix"},
                    {.name = "fix",
                     .description = "A model fixes each bug that analysis alone could not.",
                     .consumes = AgentSource::inputs(std::move(inputs)),
                     .produces = {"patch/1"},
                     .run = fix});
}

}  // namespace crs
