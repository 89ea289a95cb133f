#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <crs/toolkit/replay.hpp>
#include <crs/toolkit/text.hpp>
#include <csignal>
#include <span>

#include "build/own_limit.hpp"
#include "triage/debugger.hpp"
#include "triage/fork_server.hpp"
#include "triage/symbolizer.hpp"

namespace crs {
namespace {

constexpr uint32_t usual_memory_mb = 2560;
constexpr size_t max_input = size_t{256} << 20;
constexpr size_t max_output = size_t{1} << 20;
/// Requests sent ahead of their replies.
constexpr size_t window = 16;
/// Inputs that share a screening process. Nothing that they allocate is freed.
constexpr size_t screen_batch = 128;

using Inputs = std::span<const std::string_view>;

std::string sanitizer_options(const ReplayOptions& options) {
  return fmt::format(
      "handle_abort=1:handle_sigill=1:handle_sigtrap=1:print_stacktrace=1:halt_on_error=1:"
      "print_summary=1:print_legend=0:verify_asan_link_order=0:detect_leaks={:d}",
      options.leaks);
}

Replay could_not_run(std::string reason, std::string output = {}) {
  return {ReplayState::could_not_run, {}, std::move(reason), std::move(output)};
}

Replay crash_without_report(std::string kind, std::string message, std::string output) {
  Replay replay{ReplayState::crashed, {}, {}, std::move(output)};
  replay.report.kind = std::move(kind);
  replay.report.message = std::move(message);
  replay.report.text = valid_utf8(tail(replay.output, 4000));
  return replay;
}

/// The report that ended the process. Of leaks, which come together, the largest is first.
CrashReport fatal_report(std::vector<CrashReport> reports) {
  const auto leak = std::ranges::find(reports, "memory-leak", &CrashReport::kind);
  return std::move(leak != reports.end() ? *leak : reports.back());
}

}  // namespace

struct Replayer::State {
  State(const Build& build_to_run, const std::string& name, ReplayOptions replay_options)
      : build(build_to_run),
        harness(build.harness(name)),
        options(std::move(replay_options)),
        symbolizer(build, harness),
        is_program(harness.arguments && harness.units.empty()),
        is_static(is_program && is_statically_linked(build.outside(harness.program))) {}

  uint32_t memory_limit_mb() const {
    const uint32_t own = own_limit(harness, "rss_limit_mb");
    return own ? own : usual_memory_mb;
  }

  Command command(const std::vector<std::string>& arguments) const {
    Command result = build.command(harness, arguments, sanitizer_options(options));
    for (const auto& [name, value] : options.environment) result.environment[name] = value;
    result.mounts.insert(result.mounts.end(), options.mounts.begin(), options.mounts.end());
    result.memory_mb = 2 * std::max(usual_memory_mb, memory_limit_mb());
    return result;
  }

  /// False for a harness that cannot be served, whose inputs then get a process each.
  bool start_server() {
    if (is_static) return false;
    if (!server) server.emplace(build.task(), server_command(), options.seconds);
    return server->is_ready();
  }

  Command server_command() const {
    if (!is_program) return command({"-runs=0"});
    Command result = command(*harness.arguments);
    result.environment["CRS_PROGRAM"] = "1";
    return result;
  }

  Replay run_fresh_program(std::string_view input, const Pairs& environment) {
    if (is_static) return run_static_program(input);
    ForkServer alone(build.task(), server_command(), options.seconds);
    if (!alone.is_ready()) return could_not_run("the program does not start: " + alone.problem());
    alone.send({0, memory_limit_mb(), environment}, input);
    std::optional<ForkServer::Reply> reply = alone.receive();
    return reply ? judge(reply->status, std::move(reply->output))
                 : could_not_run("the program ended its own server");
  }

  Replay run_static_program(std::string_view input) {
    const TemporaryFolder folder(build.task().scratch());
    write_file(folder / "input", input);
    const Mount mount{folder.path(), "/input"};
    Command fresh = command(*harness.arguments);
    fresh.mounts.push_back(mount);
    fresh.seconds = 2 * options.seconds + 5;
    const Outcome outcome =
        run_debugged(build.task(), fresh, path_of(build.task(), mount) + "/input");
    std::string output = tail(outcome.out + outcome.err, max_output);
    if (outcome.state == CRS_PROCESS_TIME_LIMIT)
      return crash_without_report("timeout", outcome.reason, output);
    return outcome.exited() ? judge(outcome.code, std::move(output))
                            : could_not_run("the program " + outcome.reason, output);
  }

  Replay judge(int status, std::string output) {
    if (status == 0) return {ReplayState::clean, {}, {}, std::move(output)};
    // LeakSanitizer needs ptrace, which some containers forbid. The input itself ran to its end.
    if (contains(output, "LeakSanitizer has encountered a fatal error"))
      return {ReplayState::clean, {}, {}, std::move(output)};
    auto reports = options.symbolize ? symbolizer.reports_in(output) : parse_crash_reports(output);
    if (!reports.empty())
      return {ReplayState::crashed, fatal_report(std::move(reports)), {}, std::move(output)};
    // That is how a program turns input down.
    if (is_program && (status <= 128 || status > 128 + SIGSYS))
      return {ReplayState::clean, {}, {}, std::move(output)};
    return crash_without_report("unknown",
                                status > 128 ? fmt::format("killed by signal {}", status - 128)
                                             : fmt::format("exited with status {}", status),
                                std::move(output));
  }

  Replay judge_fresh(const Outcome& outcome) {
    std::string output = tail(outcome.out + outcome.err, max_output);
    if (outcome.state == CRS_PROCESS_NOT_STARTED) return could_not_run(outcome.reason, output);
    // libFuzzer says so just before it calls the harness.
    if (!contains(outcome.err, "Running: ")) {
      return could_not_run(
          "the harness ended before it read the input: " + valid_utf8(trim(tail(outcome.err, 300))),
          output);
    }
    if (outcome.state == CRS_PROCESS_TIME_LIMIT)
      return crash_without_report("timeout", outcome.reason, output);
    if (outcome.state == CRS_PROCESS_MEMORY_LIMIT)
      return crash_without_report("out-of-memory", outcome.reason, output);
    if (!outcome.exited()) return could_not_run("the harness " + outcome.reason, output);
    return judge(outcome.code, std::move(output));
  }

  Replay run_fresh(std::string_view input, const Pairs& environment) {
    if (is_program) return run_fresh_program(input, environment);
    const TemporaryFolder folder(build.task().scratch());
    write_file(folder / "input", input);
    const Mount mount{folder.path(), "/input"};
    // libFuzzer's limit is on wall time, which a busy machine stretches.
    const double seconds = std::ceil(2 * options.seconds);
    Command fresh = command({fmt::format("-timeout={}", seconds),
                             fmt::format("-rss_limit_mb={}", memory_limit_mb()),
                             fmt::format("-detect_leaks={:d}", options.leaks),
                             path_of(build.task(), mount) + "/input"});
    fresh.mounts.push_back(mount);
    fresh.seconds = 2 * seconds + 30;
    for (const auto& [name, value] : environment) fresh.environment[name] = value;
    return judge_fresh(crs::run(build.task(), fresh));
  }

  /// Appends results until the server dies, and at least one.
  void fork_each(Inputs inputs, const Pairs& environment, std::vector<Replay>& results) {
    const ForkServer::Request request{options.leaks ? ForkServer::check_leaks : 0u,
                                      memory_limit_mb(), environment};
    for (size_t done = 0, sent = 0; done < inputs.size(); ++done) {
      if (inputs[done].size() > max_input) {
        results.push_back(could_not_run("the input is larger than the limit of 256 MiB"));
        return;
      }
      std::optional<ForkServer::Reply> reply;
      if (start_server()) {
        while (sent < std::min(inputs.size(), done + window) && inputs[sent].size() <= max_input)
          server->send(request, inputs[sent++]);
        reply = server->receive();
        if (!reply) server.reset();
      }
      if (!reply) return results.push_back(run_fresh(inputs[done], environment));
      results.push_back(judge(reply->status, std::move(reply->output)));
    }
  }

  /// Appends a result for each leading input that one process could screen.
  void screen_batch_of(Inputs inputs, std::vector<Replay>& results) {
    std::string packed;
    size_t count = 0;
    for (const std::string_view input : inputs.first(std::min(inputs.size(), screen_batch))) {
      if (packed.size() + input.size() > max_input) break;
      const auto size = static_cast<uint32_t>(input.size());
      packed.append(reinterpret_cast<const char*>(&size), sizeof size).append(input);
      ++count;
    }
    if (!start_server()) return;
    server->send({ForkServer::screen, memory_limit_mb(), {}}, packed);
    const auto reply = server->receive();
    if (!reply) return server.reset();
    size_t index = 0;
    for (const std::string_view record : split(reply->output, '\f')) {
      const std::string heading = fmt::format("{}\n", index);
      if (index == count || !record.starts_with(heading)) continue;
      results.push_back(judge(record != heading, std::string(record.substr(heading.size()))));
      ++index;
    }
  }

  Build build;
  const Harness& harness;
  ReplayOptions options;
  Symbolizer symbolizer;
  bool is_program;  ///< Prebuilt, and with a main of its own.
  bool is_static;
  std::optional<ForkServer> server;
};

Replayer::Replayer(const Build& build, const std::string& harness, const ReplayOptions& options)
    : state_(std::make_unique<State>(build, harness, options)) {}
Replayer::Replayer(Replayer&&) noexcept = default;
Replayer::~Replayer() = default;

Replay Replayer::run(std::string_view input, const Pairs& environment) {
  return std::move(run_all({input}, environment).front());
}

std::vector<Replay> Replayer::run_all(const std::vector<std::string_view>& inputs,
                                      const Pairs& environment) {
  std::vector<Replay> results;
  while (results.size() < inputs.size())
    state_->fork_each(Inputs(inputs).subspan(results.size()), environment, results);
  return results;
}

std::vector<Replay> Replayer::screen(const std::vector<std::string_view>& inputs) {
  if (state_->is_program) return run_all(inputs);
  std::vector<Replay> results;
  // A process that screens nothing is a wasted fork, so each such miss doubles the pause.
  size_t forks_after_miss = 1;
  while (results.size() < inputs.size()) {
    const size_t before = results.size();
    state_->screen_batch_of(Inputs(inputs).subspan(before), results);
    const size_t screened = results.size() - before;
    if (screened > 0) forks_after_miss = 1;
    if (screened == screen_batch) continue;
    const Inputs rest = Inputs(inputs).subspan(results.size());
    state_->fork_each(rest.first(std::min(rest.size(), forks_after_miss)), {}, results);
    if (screened == 0) forks_after_miss = std::min(2 * forks_after_miss, screen_batch);
  }
  return results;
}

Replay Replayer::run_fresh(std::string_view input, const Pairs& environment) {
  return state_->run_fresh(input, environment);
}

std::optional<std::string> harness_crashed_by(const Build& build, std::string_view input,
                                              const std::string& likely) {
  std::vector<std::string> names;
  for (const Harness& harness : build.harnesses())
    names.insert(harness.name == likely ? names.begin() : names.end(), harness.name);
  for (const std::string& name : names)
    if (Replayer(build, name, {.leaks = true, .symbolize = false}).run_fresh(input).crashed())
      return name;
  return std::nullopt;
}

}  // namespace crs
