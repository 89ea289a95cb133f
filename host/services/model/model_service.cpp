#include "services/model/model_service.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <crs/toolkit/text.hpp>
#include <map>
#include <mutex>
#include <random>

#include "services/model/attempt.hpp"
#include "services/model/endpoints.hpp"
#include "services/model/gate.hpp"
#include "services/model/transcript.hpp"

namespace crs::host {

using namespace model;

namespace {

constexpr size_t kRequestBytes = size_t{8} << 20;
constexpr int kRetries = 5;
/// Each may have been paid for in full, and what lost one reply is likely to lose the next.
constexpr int kLostReplies = 2;
constexpr double kLongestWait = 120;
/// After this many calls in a row have used up their retries, the server is taken to be down.
constexpr int kFailuresInARow = 3;
/// For what a server adds to a prompt: its chat template, and its instructions on calling tools.
constexpr uint64_t kHiddenTokens = 1024;

double backoff(int retry) {
  std::random_device random;
  return std::min(std::ldexp(0.5, retry), 8.0) * std::uniform_real_distribution(0.75, 1.0)(random);
}

/// Models that always think refuse a forced call. Only the server knows which those are, as a
/// proxy may give them any name.
json::value unforced(json::value request) {
  request.as_object().erase("require_call");
  return request;
}

/// Whether an endpoint is still worth calling.
class Health {
 public:
  /// Empty while it is.
  std::string why_down(const Endpoint& endpoint) {
    const std::lock_guard lock(mutex_);
    const Record& record = records_[endpoint.name];
    return record.failures >= kFailuresInARow ? record.reason : "";
  }

  void note(const Endpoint& endpoint, const Attempt& last) {
    const std::lock_guard lock(mutex_);
    Record& record = records_[endpoint.name];
    // A call that was already under way does not bring it back.
    if (record.failures >= kFailuresInARow) return;
    record.failures = last.is_fatal ? kFailuresInARow : last.may_retry ? record.failures + 1 : 0;
    record.reason = text_at(last.reply, "reason");
  }

 private:
  struct Record {
    int failures = 0;
    std::string reason;
  };
  std::mutex mutex_;
  std::map<std::string, Record> records_;
};

}  // namespace

struct ModelService::State {
  State(const ModelSettings& settings, fs::path recordings)
      : endpoints(endpoints_of(settings)),
        folder(std::move(recordings)),
        replay(settings.replay),
        gate(settings.budget, settings.calls) {}

  void count(const std::string& step, const char* figure, uint64_t amount = 1) {
    const std::lock_guard lock(mutex);
    if (amount > 0) figures[step][figure] += amount;
  }

  /// What may have been billed and was not reported counts as all that was reserved.
  uint64_t charge(const std::string& step, const Attempt& result, uint64_t reserved) {
    const json::object& reply = result.reply;
    const json::value usage = reply.contains("usage") ? reply.at("usage") : nullptr;
    const auto tokens = [&](const char* name) {
      return static_cast<uint64_t>(integer_at(usage, name));
    };
    const uint64_t input = tokens("input") + tokens("cache_read") + tokens("cache_write");
    const uint64_t assumed = input == 0 && result.may_be_billed ? reserved : 0;
    const uint64_t used = std::max(assumed, input + tokens("output"));
    count(step, "tokens", used);
    count(step, "input", input);
    count(step, "output", tokens("output"));
    count(step, "cached", tokens("cache_read"));
    count(step, "assumed", assumed);
    return used;
  }

  json::object call(const std::string& step, const Endpoint& endpoint, const json::value& request) {
    const std::string body = compact_json(endpoint.provider->encode(endpoint.model, request));
    if (body.size() > kRequestBytes)
      return {{"stop", "context_full"}, {"reason", "the request is larger than 8 MiB"}};
    // No tokenizer makes more than one token of a byte.
    const uint64_t most = body.size() + kHiddenTokens + static_cast<uint64_t>(output_cap(request));
    for (int retry = 0, lost = 0;; ++retry) {
      if (const std::string why = health.why_down(endpoint); !why.empty())
        return unanswered("error", why);
      if (!gate.enter(most))
        return unanswered("budget", fmt::format("the call could cost {} tokens and {} are left; "
                                                "run again, or raise --model-budget",
                                                most, gate.left()));
      const Attempt result = attempt(endpoint, body, gate.stopped());
      gate.leave(most, charge(step, result, most));
      if (result.rejects_tool_choice && flag_at(request, "require_call"))
        return call(step, endpoint, unforced(request));
      lost += result.is_lost;
      if (!result.may_retry || retry == kRetries || lost == kLostReplies ||
          result.wait.value_or(0) > kLongestWait) {
        health.note(endpoint, result);
        return result.reply;
      }
      count(step, "retries");
      gate.sleep(result.wait.value_or(backoff(retry)));
    }
  }

  json::object answer(const std::string& step, const Endpoint& endpoint,
                      const json::value& request) {
    const Transcript transcript(folder / step, endpoint.name, request);
    if (auto recorded = transcript.recall()) {
      count(step, "replayed");
      return *recorded;
    }
    if (replay)
      return unanswered("error", "this call was not recorded; run without --model-replay");
    json::object reply = call(step, endpoint, request);
    if (reply.contains("message")) {
      count(step, "calls");
      transcript.record(reply);
    }
    return reply;
  }

  const Endpoints endpoints;
  const fs::path folder;
  const bool replay;
  Gate gate;
  Health health;
  std::mutex mutex;
  std::map<std::string, std::map<std::string, uint64_t>> figures;
};

ModelService::ModelService(const ModelSettings& settings, const fs::path& folder)
    : state_(std::make_unique<State>(settings, folder)) {}

ModelService::~ModelService() = default;

std::string ModelService::name_for(const std::string& step) const {
  const Endpoint* endpoint = endpoint_for(state_->endpoints, step);
  return endpoint ? endpoint->name : "";
}

void ModelService::check_steps(const std::vector<std::string>& steps) const {
  for (const auto& choice : state_->endpoints) {
    const std::string& scope = choice.first;
    const auto is_meant = [&](const std::string& step) {
      return step == scope || step.starts_with(scope + ".");
    };
    if (!scope.empty() && std::ranges::none_of(steps, is_meant))
      throw Error(fmt::format("--model {}=... names no plugin or step; there are {}", scope,
                              join(steps, ", ")));
  }
}

json::value ModelService::complete(const std::string& step, const json::value& request) {
  state_->gate.throw_if_stopped();
  const Endpoint* endpoint = endpoint_for(state_->endpoints, step);
  if (!endpoint) throw Error(step + " has no model; give one with --model");
  check_request(request);
  json::object reply = state_->answer(step, *endpoint, request);
  if (reply["stop"] == "refused") state_->count(step, "refused");
  if (!reply.contains("message")) state_->count(step, "unanswered");
  return reply;
}

json::object ModelService::usage() const {
  const std::lock_guard lock(state_->mutex);
  json::object steps;
  for (const auto& [step, figures] : state_->figures) steps[step] = json::value_from(figures);
  return steps;
}

void ModelService::stop() { state_->gate.stop(); }

}  // namespace crs::host
