// What every step with agents has in common.
#include <fmt/format.h>

#include <crs/toolkit/agent.hpp>
#include <crs/toolkit/parallel.hpp>
#include <crs/toolkit/text.hpp>

#include "agent/prompts.hpp"

namespace crs {
namespace {

/// The coordinator, and not this number, limits the calls under way.
constexpr unsigned kAgentsAtOnce = 16;
constexpr uint32_t kStepSeconds = 24 * 3600;

constexpr const char* kLoopOptions = R"({
  "prompts": {"type": "string", "default": "",
    "description": "With a model: a folder whose files replace the agents' prompts of the same name."},
  "turns": {"type": "integer", "minimum": 2, "maximum": 500, "default": 30,
    "description": "With a model: the most replies in one agent's conversation."},
  "reply_tokens": {"type": "integer", "minimum": 64, "maximum": 128000, "default": 8192,
    "description": "With a model: the most tokens in one reply, thinking included."},
  "thinking": {"enum": ["default", "adaptive", "budget"], "default": "default",
    "description": "With a model: ask it to think as it sees fit (adaptive), or with half of reply_tokens (budget)."}
})";

}  // namespace

std::string fence(std::string_view label, std::string_view text) {
  const std::string content = valid_utf8(text);
  return fmt::format("<data-{0} is=\"{1}\">\n{2}{3}</data-{0}>\n", sha256(content).substr(0, 16),
                     label, content, content.ends_with('\n') ? "" : "\n");
}

std::string model_name(const Task& task) {
  const auto* model = static_cast<const crs_model_t*>(task.host()->service(task.raw(), CRS_MODEL));
  const char* name = model ? model->name(task.raw()) : nullptr;
  return name ? name : "";
}

void for_each_agent(size_t count, const std::function<void(size_t)>& work) {
  parallel_for(count, kAgentsAtOnce, work);
}

Step agent_step(const std::vector<std::string>& agents, Step step) {
  step.produces.emplace_back("examination/1");
  // The recordings make an interrupted task free to do again, so nothing of it need be kept.
  step.flags |= CRS_STEP_ATOMIC;
  if (step.timeout_seconds == 0) step.timeout_seconds = kStepSeconds;
  step.prepare = [agents, own = step.prepare](const Task& task) {
    if (model_name(task).empty()) throw Skipped{"needs --model"};
    if (task.option("thinking") == "budget" && integer_at(options_of(task), "reply_tokens") < 2048)
      throw Error("thinking=budget needs reply_tokens of at least 2048; raise it");
    for (const std::string& agent : agents)
      task.declare_fact("prompt " + agent, sha256(system_prompt(task, agent)));
    if (own) own(task);
  };
  return step;
}

std::string with_agent_options(std::string_view schema, std::string_view properties) {
  json::object merged = parse_json(schema, "the schema of options").as_object();
  json::object all = object_at(merged, "properties");
  for (const std::string_view more : {std::string_view(kLoopOptions), properties}) {
    const json::value parsed = parse_json(more, "the agents' options");
    for (const auto& [name, option] : parsed.as_object()) all[name] = option;
  }
  merged["properties"] = std::move(all);
  return compact_json(merged);
}

}  // namespace crs
