#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/agent.hpp>
#include <crs/toolkit/text.hpp>

#include "agent/prompts.hpp"

namespace crs {
namespace {

constexpr size_t kResultBytes = 16 << 10;
constexpr size_t kCallsInATurn = 12;
constexpr int kCutReplies = 2;
constexpr const char* kAnswer = "answer";

json::object user_says(std::string_view text) { return {{"role", "user"}, {"text", text}}; }

json::object describe(const std::string& name, const std::string& text, const std::string& schema) {
  return {{"name", name}, {"description", text}, {"schema", parse_json(schema, name)}};
}

class Conversation {
 public:
  Conversation(const Task& task, const Agent& agent) : task_(task), agent_(agent) {
    const json::value options = options_of(task);
    most_turns_ = integer_at(options, "turns", 30);
    const int64_t reply_tokens = integer_at(options, "reply_tokens", 8192);
    json::array tools;
    for (const Tool& tool : agent.tools)
      tools.push_back(describe(tool.name, tool.description, tool.schema));
    tools.push_back(
        describe(kAnswer, "Gives your final answer and ends the work.", agent.answer_schema));
    request_ = {{"scope", agent.scope},
                {"system", system_prompt(task, agent.name)},
                {"tools", std::move(tools)},
                {"max_tokens", reply_tokens},
                {"messages", json::array()}};
    if (text_at(options, "thinking") == "adaptive") request_["thinking"] = "adaptive";
    if (text_at(options, "thinking") == "budget") request_["thinking"] = reply_tokens / 2;
    add(user_says(fmt::format("{}\nYou have at most {} replies.", agent.request, most_turns_)));
  }

  void run() {
    while (!answer && failure.empty()) {
      if (turns == most_turns_) return fail(fmt::format("no answer in {} turns", turns));
      const json::value reply = complete();
      const std::string stop = text_at(reply, "stop");
      if (stop == "calls")
        take_calls(reply);
      else if (stop == "done")
        remind(reply);
      else if (stop == "truncated")
        start_again(reply);
      else if (stop == "paused")
        add(member(reply, "message"));
      else
        fail(stop_in_words(stop) + text_at(reply, "reason"));
    }
  }

  std::optional<json::value> answer;
  std::string failure;
  int64_t turns = 0;

 private:
  static std::string stop_in_words(const std::string& stop) {
    if (stop == "budget") return "the budget is spent: ";
    if (stop == "context_full") return "the conversation outgrew the model's context. ";
    return "";
  }

  void add(json::value message) { request_["messages"].as_array().push_back(std::move(message)); }

  void fail(std::string_view reason) {
    failure = trim(reason).empty() ? "the model gave no reply" : trim(reason);
  }

  json::value complete() {
    task_.throw_if_stopped();
    const auto& model = task_.service<crs_model_t>(CRS_MODEL);
    const char* text = model.complete(task_.raw(), compact_json(request_).c_str());
    if (!text) task_.throw_if_stopped();
    json::value reply = parse_json(task_.checked(text), "the model's reply");
    request_.erase("require_call");
    if (member(reply, "message").is_object()) ++turns;
    return reply;
  }

  void remind(const json::value& reply) {
    if (was_reminded_) return fail("the model replied twice without calling a tool");
    was_reminded_ = true;
    add(member(reply, "message"));
    add(user_says("Only tool calls are read. Go on with a tool, or finish by calling `answer`."));
    request_["require_call"] = true;
  }

  /// Nothing in a reply that was cut can be trusted to be whole, so only its words are kept.
  void start_again(const json::value& reply) {
    if (++cut_replies_ > kCutReplies)
      return fail("the model's replies kept being cut off; raise the option reply_tokens");
    const std::string words = head(text_at(member(reply, "message"), "text"), 1000);
    add({{"role", "assistant"}, {"text", words + "[cut off]"}});
    add(user_says("That reply was too long and was cut off, so no tool ran. Send a shorter one."));
  }

  /// Tools may not give the same text twice. A replay goes on with the text that was recorded, as
  /// every later reply answers that and would otherwise be paid for again.
  void take_calls(const json::value& reply) {
    const json::value& recorded = member(reply, "followed_by");
    const bool is_replay = !array_at(recorded, "results").empty();
    json::array results;
    for (const json::value& call : array_at(member(reply, "message"), "calls")) {
      results.push_back(result_of(call, results.size(), is_replay));
      if (answer || !failure.empty()) return;
    }
    json::object next = {{"role", "user"}, {"results", std::move(results)}};
    if (turns + 2 == most_turns_) next["text"] = "Two replies are left. Call `answer` now.";
    add(member(reply, "message"));
    add(is_replay ? recorded : json::value(std::move(next)));
    was_reminded_ = false;
  }

  json::object result_of(const json::value& call, size_t position, bool is_replay) {
    std::string text;
    bool is_error = false;
    try {
      if (position >= kCallsInATurn)
        throw Error(fmt::format("Not run: a reply may make {} calls.", kCallsInATurn));
      if (text_at(call, "name") == kAnswer)
        take_answer(member(call, "arguments"));
      else
        text = run_tool(text_at(call, "name"), member(call, "arguments"), is_replay);
    } catch (const Error& error) {
      text = error.what();
      is_error = true;
    }
    return {{"id", text_at(call, "id")},
            {"text", fence("result", head(text, kResultBytes))},
            {"error", is_error}};
  }

  std::string run_tool(const std::string& name, const json::value& arguments, bool is_replay) {
    const auto tool = std::ranges::find(agent_.tools, name, &Tool::name);
    if (tool == agent_.tools.end()) throw Error("There is no tool of that name.");
    validate(tool->schema, arguments);
    if (is_replay && !tool->has_effects) return {};
    task_.debug(
        fmt::format("{} calls {} {}", agent_.name, name, head(compact_json(arguments), 200)));
    return tool->run(arguments);
  }

  void take_answer(const json::value& candidate) {
    try {
      validate(agent_.answer_schema, candidate);
      if (agent_.check) agent_.check(candidate);
      answer = candidate;
    } catch (const Error& error) {
      if (was_mended_) fail("the answer was wrong twice: " + head(error.what(), 400));
      was_mended_ = true;
      throw Error(
          fmt::format("{}\nThe answer was not taken. You may send it once more.", error.what()));
    }
  }

  void validate(const std::string& schema, const json::value& arguments) const {
    if (!arguments.is_object()) throw Error("The arguments are not a well-formed JSON object.");
    const auto& schemas = task_.service<crs_schema_t>(CRS_SCHEMA);
    task_.checked(schemas.validate(task_.raw(), schema.c_str(), compact_json(arguments).c_str()));
  }

  const Task& task_;
  const Agent& agent_;
  json::object request_;
  int64_t most_turns_ = 0;
  int cut_replies_ = 0;
  bool was_reminded_ = false;
  bool was_mended_ = false;
};

void emit_examination(const Task& task, const std::string& agent, const std::string& subject,
                      const std::string& failure, int64_t turns) {
  json::object examination = {{"agent", agent},
                              {"subject", subject},
                              {"model", model_name(task)},
                              {"examined", failure.empty()},
                              {"turns", turns}};
  if (!failure.empty()) {
    examination["reason"] = failure;
    task.warn(fmt::format("not examined: {}: {}", subject, failure));
  }
  task.emit("examination/1", pretty_json(examination));
}

}  // namespace

std::optional<json::value> run_agent(const Task& task, const Agent& agent) {
  Conversation conversation(task, agent);
  conversation.run();
  emit_examination(task, agent.name, agent.subject, conversation.failure, conversation.turns);
  return std::move(conversation.answer);
}

void not_examined(const Task& task, const std::string& agent, const std::string& subject,
                  const std::string& reason) {
  emit_examination(task, agent, subject, reason, 0);
}

}  // namespace crs
