// The agent loop: a model, a prompt file, some tools, and an answer that must fit a schema.
// docs/models.md describes the options and the limits. agent_tools.hpp has the standard tools.
#pragma once

#include <crs/plugin.hpp>
#include <crs/toolkit/json.hpp>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crs {

struct Tool {
  std::string name;
  std::string description;
  std::string schema;  ///< A JSON Schema of an object. `run` gets only arguments that satisfy it.
  /// The result, or the text of an Error that it throws, goes to the model, bounded and fenced.
  std::function<std::string(const json::value& arguments)> run;
  /// The caller learns something from it, so it runs even when the conversation is a replay.
  bool has_effects = false;
};

struct Agent {
  std::string name;     ///< Its prompt is NAME.md, after common.md.
  std::string subject;  ///< What it examines, for the user.
  std::string request;  ///< The first message. Put every text that is not yours through fence().
  /// Not sent. Conversations that open alike share a recording unless this differs, so it names
  /// what the tools look at, such as the target's digest.
  std::string scope;
  std::vector<Tool> tools;
  std::string answer_schema;
  /// Further checks of an answer that satisfies the schema. Throw Error to have it mended.
  std::function<void(const json::value& answer)> check = {};
};

/// Runs a conversation to its end and emits an examination/1 about it. There is no answer after a
/// refusal, a spent budget, a provider's error, too many turns or a second wrong answer: the
/// subject then counts as not examined. Several may run at once. Throws Stopped.
std::optional<json::value> run_agent(const Task& task, const Agent& agent);

/// Emits an examination/1 for a subject that no agent was given.
void not_examined(const Task& task, const std::string& agent, const std::string& subject,
                  const std::string& reason);

/// Shortens a ranked list to the length that an integer option allows, and records the rest, which
/// `what` names in the plural, as not examined.
template <class T>
void limit_subjects(const Task& task, const std::string& agent, const std::string& option,
                    const std::string& what, std::vector<T>& list) {
  const int64_t limit = integer_at(options_of(task), option);
  if (std::ssize(list) <= limit) return;
  not_examined(task, agent,
               "the last " + std::to_string(std::ssize(list) - limit) + " of " +
                   std::to_string(list.size()) + " " + what,
               "raise the option " + option + " to include them");
  list.erase(list.begin() + limit, list.end());
}

/// Calls `work` with each index below `count`, on enough threads to keep the model busy.
void for_each_agent(size_t count, const std::function<void(size_t)>& work);

/// Marks text as data. The marks hold a hash of the text, so it cannot close them itself.
std::string fence(std::string_view label, std::string_view text);

/// "provider:name", or empty when the step has no model.
std::string model_name(const Task& task);

/// Completes a step that runs the named agents. It is left out when it has no model, its prompts
/// become facts, and it produces examination/1. Its own `prepare`, if any, is called last.
Step agent_step(const std::vector<std::string>& agents, Step step);

/// A plugin's schema of options, with those of the loop and the `properties` of its agents added.
std::string with_agent_options(std::string_view schema, std::string_view properties = "{}");

}  // namespace crs
