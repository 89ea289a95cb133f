// What the engine says to a worker, and what it makes of the worker's messages.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/words.hpp"
#include "engine/engine.hpp"
#include "engine/lookups.hpp"

namespace crs::host {
namespace {

void note_model_reply(Job& job, const json::value& reply) {
  // The model could not be asked this time, so the task's result must not stand for good.
  if (flag_at(reply, "retry_later")) job.record.reusable = false;
  const std::string stop = text_at(reply, "stop");
  if (member(reply, "message").is_object() || stop == "refused") job.model.answered = true;
  if (stop == "error") job.model.error = text_at(reply, "reason");
  if (stop == "context_full") job.model.too_long = text_at(reply, "reason");
}

}  // namespace

void Engine::hand_over(Worker& worker) {
  Job& job = *worker.job;
  const Target& target = job.plan->target();
  Message order{json::object(12)};
  order.head["is"] = "task";
  order.head["prepare"] = job.preparing;
  order.head["step"] = job.info().name;
  order.head["target"] = target.name;
  order.head["origin"] = target.origin.native();
  order.head["round"] = job.plan->round();
  order.head["cores"] = job.cores;
  order.head["jobs"] = std::max<size_t>(1, settings_.jobs / plans_.size());
  order.head["seconds"] = job.seconds;
  order.head["spent"] = job.spent;
  order.head["model"] = model_.name_for(job.node().name);
  for (const Row row : job.record.batch) attach(order, store_.artifact(row));
  if (stopped()) worker.link.send({{{"is", "stop"}}});
  worker.link.send(order);
  job.record.node = worker.node;
  job.started = worker.last_heard = now();
}

void Engine::listen_to(Worker& worker) {
  const bool open = worker.link.receive();
  worker.last_heard = now();
  try {
    while (!worker.retired)
      if (const auto message = worker.link.next())
        handle(worker, *message);
      else
        break;
  } catch (const StoreError&) {
    throw;
  } catch (const Error& error) {
    abandon(worker, CRS_FAILED,
            fmt::format("a message from the plugin's worker was refused: {}", error.what()));
  }
  if (open || worker.retired) return;
  const auto status = worker.link.child().wait_for(0.5);
  lose(worker,
       fmt::format("the plugin's worker {}. What it printed is in {}",
                   status ? ending_text(*status) : "hung up", pool_.log_of(worker.shape).string()),
       false);
}

void Engine::handle(Worker& worker, const Message& message) {
  const std::string_view kind = message.kind();
  if (kind == "ready" && worker.node.empty()) {
    worker.node = text_field(message.head, "node");
    if (worker.job) hand_over(worker);
    return;
  }
  if (!worker.job) throw Error("it has no task");
  Job& job = *worker.job;
  if (field(message.head, "metrics").is_object()) job.metrics = field(message.head, "metrics");
  if (kind == "emit") {
    for (const StoredArtifact& artifact : attached(message)) ledger_.emit(job, artifact);
  } else if (kind == "done") {
    conclude(worker, message);
  } else if (kind == "call") {
    answer(worker, message);
  } else if (kind == "log") {
    ledger_.log(job,
                field(message.head, "level") == CRS_LOG_DEBUG  ? CRS_LOG_DEBUG
                : field(message.head, "level") == CRS_LOG_INFO ? CRS_LOG_INFO
                                                               : CRS_LOG_WARNING,
                text_field(message.head, "text"));
  } else if (kind == "pulse") {
    ledger_.checkpoint(job);
  } else {
    throw Error("its kind is unknown");
  }
}

void Engine::conclude(Worker& worker, const Message& done) {
  if (flag_field(done.head, "disk_full")) {
    ledger_.commit();
    throw StoreError(
        fmt::format("{} could not write: {}", worker.job->node().name, std::strerror(ENOSPC)));
  }
  Job& job = *worker.job;
  const json::value& returned = field(done.head, "status");
  const bool leaving = flag_field(done.head, "leaving");
  std::string reason = job.violation.empty() ? text_field(done.head, "reason") : job.violation;
  int32_t status = CRS_FAILED;
  if (returned == CRS_OK && job.violation.empty()) status = CRS_OK;
  if (returned == CRS_SKIPPED && job.preparing) status = CRS_SKIPPED;
  // A task that is cut short often fails for that very reason.
  if (status == CRS_FAILED && stopped() && (returned == CRS_STOPPED || !wound_up_))
    status = CRS_STOPPED;
  if (status == CRS_FAILED && reason.empty())
    reason =
        fmt::format("the plugin returned status {} and gave no reason", json::serialize(returned));
  // What a step makes in haste is not what it would make otherwise.
  if (stopped() && status == CRS_OK && !job.info().has(CRS_STEP_TIMED)) job.record.reusable = false;
  if (stopped() && status == CRS_OK && job.info().has(CRS_STEP_TIMED) &&
      now() - job.started < job.seconds)
    status = CRS_STOPPED;
  if (status == CRS_OK && !stopped() && !job.preparing && !job.model.failure().empty()) {
    // What the task made stays, as it says which subjects were not examined.
    ledger_.publish_held_back(job);
    job.record.reusable = false;
    status = CRS_FAILED;
    reason = job.model.failure();
  }
  if (job.preparing) {
    job.step->facts = to_json(pairs_from(field(done.head, "facts")));
    if (status == CRS_FAILED && !leaving) job.step->refusal = reason;
  }
  if (leaving) pool_.retire(worker);
  end_job(worker, status, status == CRS_OK ? "" : reason);
}

void Engine::answer(Worker& worker, const Message& request) {
  const Job& job = *worker.job;
  const std::string subject = text_field(request.head, "for");
  if (subject == "model")
    return slow_calls_.start(
        worker.serial, request, [this, step = job.node().name, body = request.body] {
          return compact_json(model_.complete(step, parse_json(body, "the request")));
        });
  if (subject == "user")
    return slow_calls_.start(worker.serial, request, [this, question = request.body] {
      return observer_.ask(question, cancelled_);
    });
  Message reply;
  try {
    if (subject != "description")
      reply = look_up(store_, job.step->inputs, request);
    else if (const std::string about = text_field(request.head, "subject");
             about == "types" || about == "run")
      reply.body =
          about == "run" ? compact_json(status_of(*job.plan)) : compact_json(to_json(types_));
    else
      throw Error(fmt::format("there is no description of '{}'", about));
  } catch (const StoreError&) {
    throw;
  } catch (const Error& error) {
    reply.head["error"] = error.what();
  }
  worker.link.send(as_reply(request, std::move(reply)));
}

void Engine::deliver(const SlowCalls::Finished& call) {
  const auto worker = std::ranges::find(pool_.workers(), call.worker, &Worker::serial);
  if (worker == pool_.workers().end() || !worker->job) return;
  boost::system::error_code not_json;
  json::parse_options options;
  options.max_depth = 160;
  note_model_reply(*worker->job, json::parse(call.reply.body, not_json, {}, options));
  worker->link.send(call.reply);
}

}  // namespace crs::host
