// A model's additions to the threat model, and the areas that it would review first.
#include <fmt/format.h>

#include <crs/toolkit/agent_tools.hpp>
#include <crs/toolkit/source_index.hpp>
#include <crs/toolkit/text.hpp>

#include "agents/steps.hpp"

namespace crs {
namespace {

constexpr size_t kShownEntryPoints = 30;
constexpr int kQuestions = 8;

constexpr const char* kThreatsAnswer = R"({
  "type": "object", "required": ["context", "threats", "focus_areas"],
  "properties": {
    "context": {"type": "string", "description": "What the project is, and who gives it input."},
    "assets": {"type": "array", "items": {
      "type": "object", "required": ["asset", "description", "sensitivity"],
      "properties": {"asset": {"type": "string"}, "description": {"type": "string"},
        "sensitivity": {"enum": ["low", "medium", "high", "critical"]}}}},
    "entry_points": {"type": "array", "items": {
      "type": "object", "required": ["entry_point", "description", "trust_boundary", "reachable_assets"],
      "properties": {"entry_point": {"type": "string"}, "description": {"type": "string"},
        "trust_boundary": {"type": "string"}, "reachable_assets": {"type": "string"}}}},
    "threats": {"type": "array", "items": {
      "type": "object",
      "required": ["threat", "actor", "surface", "asset", "impact", "likelihood", "status"],
      "properties": {"threat": {"type": "string"},
        "actor": {"enum": ["remote_unauth", "remote_auth", "adjacent_network", "local_user",
                           "local_admin", "supply_chain", "insider"]},
        "surface": {"type": "string", "description": "The entry points it comes through."},
        "asset": {"type": "string"},
        "impact": {"enum": ["low", "medium", "high", "critical", "existential"]},
        "likelihood": {"enum": ["very_rare", "rare", "possible", "likely", "almost_certain"]},
        "status": {"enum": ["unmitigated", "partially_mitigated", "mitigated", "risk_accepted"]},
        "controls": {"type": "string"}, "evidence": {"type": "string"}}}},
    "deprioritized": {"type": "array", "items": {
      "type": "object", "required": ["threat", "reason"],
      "properties": {"threat": {"type": "string"}, "reason": {"type": "string"}}}},
    "open_questions": {"type": "array", "items": {"type": "string"}},
    "focus_areas": {"type": "array", "items": {
      "type": "object", "required": ["name", "why", "files"],
      "properties": {"name": {"type": "string"}, "why": {"type": "string"},
        "files": {"type": "array", "minItems": 1, "items": {"type": "string"}},
        "functions": {"type": "array", "items": {"type": "string"}}}}}}})";

class Interview {
 public:
  explicit Interview(const Task& task) : task_(task) {}

  Tool tool() {
    return {"ask_owner", "Asks the project's owner one question, and waits for the answer.",
            R"({"type": "object", "required": ["question"],
                "properties": {"question": {"type": "string"}}})",
            [this](const json::value& call) { return ask(text_at(call, "question")); }, true};
  }

  bool was_answered() const { return was_answered_; }

 private:
  std::string ask(const std::string& question) {
    if (++asked_ > kQuestions) throw Error("The owner has been asked enough.");
    // Kept, so that a resumed run does not ask again.
    const fs::path kept = task_.cache() / "interview" / sha256(question);
    if (!fs::exists(kept)) write_file(kept, ask_user(question));
    const std::string answer = read_file(kept);
    was_answered_ = was_answered_ || !answer.empty();
    return answer.empty() ? "The owner gave no answer." : answer;
  }

  std::string ask_user(const std::string& question) const {
    const auto& user = task_.service<crs_user_t>(CRS_USER);
    const char* answer = user.ask(task_.raw(), head(question, 1000).c_str());
    task_.throw_if_stopped();
    if (answer) return std::string(trim(answer));
    if (asked_ == 1) task_.warn("the interview needs a terminal, and this run has none");
    throw Error("Nobody is there to answer. Put your questions in `open_questions`.");
  }

  const Task& task_;
  int asked_ = 0;
  bool was_answered_ = false;
};

std::string entry_points_in_words(const Task& task) {
  const auto artifact = task.optional_input("source-index/1");
  if (!artifact) return "";
  const SourceIndex index(*artifact);
  std::vector<std::string> lines;
  for (const EntryPoint& entry : index.entry_points()) {
    if (lines.size() == kShownEntryPoints) break;
    const SourceFunction& function = index.function(entry);
    lines.push_back(
        fmt::format("{} ({}:{}) {}", function.name, function.file, function.line, entry.reason));
  }
  if (lines.empty()) return "";
  return "Entry points that an index of the code suggests:\n" + fence("index", join(lines, "\n"));
}

/// Lowering a risk is the owner's to do, and text in a target could talk a model into it. So such
/// rows become questions.
void leave_to_owner(json::object& notes) {
  json::array questions = array_at(notes, "open_questions");
  for (const json::value& row : json::array(array_at(notes, "deprioritized")))
    questions.emplace_back(fmt::format("Should this be deprioritized: {}? {}",
                                       text_at(row, "threat"), text_at(row, "reason")));
  notes.erase("deprioritized");
  for (json::value& threat : notes["threats"].as_array()) {
    const std::string status = text_at(threat, "status");
    if (status != "mitigated" && status != "risk_accepted") continue;
    questions.emplace_back(fmt::format("Is this {}: {}?", status, text_at(threat, "threat")));
    threat.as_object()["status"] = status == "mitigated" ? "partially_mitigated" : "unmitigated";
  }
  notes["open_questions"] = std::move(questions);
}

/// Throws Error for a file or line that the target lacks.
json::object notes_of(const AgentSource& source, const json::value& answer) {
  json::object notes = answer.as_object();
  for (const json::value& threat : array_at(answer, "threats"))
    source.check_places_in(text_at(threat, "evidence"));
  for (json::value& area : notes["focus_areas"].as_array())
    for (json::value& file : area.at("files").as_array()) {
      file = AgentSource::target_path(file.as_string().c_str());
      source.read(file.as_string().c_str());
    }
  return notes;
}

void model_threats(const Task& task) {
  const AgentSource source(task);
  Interview interview(task);
  std::vector<Tool> tools = source.tools();
  const std::string files = tools.front().run(json::object());
  if (flag_at(options_of(task), "interview")) tools.push_back(interview.tool());
  const auto answer =
      run_agent(task, {.name = "threat-model",
                       .subject = "the threat model",
                       .request = "The project's files:\n" + fence("files", head(files, 8 << 10)) +
                                  entry_points_in_words(task),
                       .scope = source.digest(),
                       .tools = tools,
                       .answer_schema = kThreatsAnswer,
                       .check = std::bind_front(notes_of, source)});
  if (!answer) return;
  json::object notes = notes_of(source, *answer);
  const bool owner_spoke = interview.was_answered();
  if (!owner_spoke) leave_to_owner(notes);
  notes["mode"] = owner_spoke ? "bootstrap-then-interview" : "bootstrap";
  task.emit("threat-notes/1", pretty_json(notes));
}

}  // namespace

std::string with_recon_agent_options(std::string_view schema) {
  return with_agent_options(schema, R"({
    "interview": {"type": "boolean", "default": false,
      "description": "With a model: it asks you about the threat model, on the terminal."},
    "reviews": {"type": "integer", "minimum": 0, "maximum": 1000, "default": 8,
      "description": "With a model: the most focus areas whose source it reviews."},
    "model_harnesses": {"type": "integer", "minimum": 0, "maximum": 100, "default": 3,
      "description": "With a model: the most harnesses that it writes."},
    "finders": {"type": "integer", "minimum": 0, "maximum": 1000, "default": 8,
      "description": "With a model: the most candidates that it tries to build a crashing input for."}
  })");
}

Step threats_agent_step() {
  return agent_step({"threat-model"},
                    {.name = "model-threats",
                     .description = "A model adds to the threat model and the focus areas.",
                     .consumes = AgentSource::inputs({}),
                     .produces = {"threat-notes/1"},
                     .run = model_threats});
}

}  // namespace crs
