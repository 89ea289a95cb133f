// crs run
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <csignal>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/installation.hpp"
#include "base/words.hpp"
#include "cli/commands.hpp"
#include "cli/run_setup.hpp"
#include "results/index_page.hpp"
#include "results/inputs.hpp"
#include "results/upkeep.hpp"
#include "ui/display.hpp"
#include "worker/environment.hpp"

namespace crs::host {
namespace {

Display::Mode mode_from(const Arguments& arguments) {
  if (arguments.has("json")) return Display::kJson;
  if (arguments.has("quiet")) return Display::kQuiet;
  return arguments.has("verbose") ? Display::kVerbose : Display::kNormal;
}

/// The types that this run can hold.
Types types_in(const Assembly& assembly) {
  Types types = assembly.registry.types();
  std::erase_if(types, [&](const auto& entry) {
    return !assembly.given_types.contains(entry.first) && !assembly.graph.consumes(entry.first) &&
           std::ranges::none_of(assembly.graph.nodes,
                                [&](const Node& node) { return node.step->makes(entry.first); });
  });
  return types;
}

std::vector<std::string> step_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const Node& node : graph.nodes) names.push_back(node.name);
  for (const DroppedStep& step : graph.dropped) names.push_back(step.name);
  return names;
}

/// A run, from the moment that it has its results folder.
class Run : Display {
 public:
  Run(const Arguments& arguments, const Assembly& assembly, const EngineSettings& settings,
      Store& store, LastRun record, fs::path results)
      : Display(mode_from(arguments), store.folder() / "logs/events.jsonl",
                record.targets.size() > 1),
        arguments_(arguments),
        assembly_(assembly),
        store_(store),
        results_(std::move(results)),
        record_(std::move(record)),
        model_(model_settings_from(arguments), store.folder() / "model"),
        engine_(assembly.graph, assembly.registry.types(), store, settings, model_, *this) {
    json::object kept = assembly.settings();
    kept.insert({{"time", settings.time},
                 {"rounds", settings.rounds},
                 {"jobs", settings.jobs},
                 {"sandbox", settings.isolated},
                 {"mounts", json_array(settings.mounts)}});
    record_.run = {{"version", version()},
                   {"started", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
                   {"settings", kept}};
  }

  ~Run() override { clear(); }

  int perform(const json::value& inherited) {
    event({{"event", "started"}, {"results", store_.results().string()}, {"run", record_.run}});
    tell_of_refused_plugins();
    model_.check_steps(step_names(assembly_.graph));
    for (TargetResults& target : record_.targets) {
      take_inputs(target, inherited);
      engine_.add({target.name, target.origin, target.given});
    }
    Engine::stop_on_signals();
    engine_.prepare();
    check_refusals();
    store_.set_note(notes::kTypes, to_json(record_.types));
    record_.save_targets(store_);
    under_way_ = true;
    engine_.run();
    return finish();
  }

 private:
  void progress(const json::array& targets) override {
    Display::progress(targets);
    if (!under_way_ || now() < next_note_) return;
    note_state("running", targets);
    write_interim_results();
    next_note_ = now() + 1;
  }

  /// A later round starts with nothing, and so has nothing better to show until it ends.
  void write_interim_results() {
    std::optional<ResultFiles> files;
    auto target = record_.targets.begin();
    for (const Plan& plan : engine_.plans()) {
      const Standing& standing = plan.standing();
      const bool has_interim = std::ranges::any_of(standing.live, [&](const auto& entry) {
        return record_.types.contains(entry.first) && record_.types.at(entry.first).is_interim;
      });
      for (const auto& [id, type] : record_.types) {
        if (!has_interim || plan.round() > 1 || type.path.empty() || !standing.live.contains(id))
          continue;
        for (const Row row : standing.live.at(id)) {
          if (!shown_.insert(row).second) continue;
          if (!files) files.emplace(store_);
          files->want(target->folder, type, row, standing.makers.at(row));
        }
      }
      ++target;
    }
    if (files) files->write_more();
  }

  void note_state(const char* state, const json::array& targets) {
    json::object& run = record_.run.get_object();
    run["state"] = state;
    run["seconds"] = now() - started_;
    run["targets"] = targets;
    store_.set_note(notes::kRun, record_.run);
  }

  void tell_of_refused_plugins() {
    for (const Probe& probe : assembly_.registry.refused()) {
      if (probe.crashed && !assembly_.selection.lost.empty())
        event({{"event", "task"},
               {"step", join(assembly_.selection.lost, ", ")},
               {"state", "failed"},
               {"reason", refusal_text(probe)}});
      else
        warn(refusal_text(probe));
    }
  }

  void take_inputs(TargetResults& target, const json::value& inherited) {
    RowsByType& given = target.given;
    for (const GivenInput& input : assembly_.inputs) {
      if (!input.target.empty() && input.target != target.name) continue;
      const std::vector<Row> rows =
          import_input(store_, target.name, record_.types.at(input.type), input.path);
      if (rows.empty()) warn(fmt::format("the --input {} holds no files.", input.path.string()));
      given[input.type].insert(given[input.type].end(), rows.begin(), rows.end());
      for (const auto& [type, row] :
           import_companions(store_, target.name, record_.types, input.type, input.path))
        given[type].push_back(row);
    }
    take_edited_files(target);
    given.merge(rows_by_type_from(member(member(inherited, "given"), target.name)));
    given[kTargetType] = {import_target(store_, target.name, target.origin)};
  }

  void take_edited_files(TargetResults& target) {
    const ResultFiles files(store_);
    for (const auto& [id, type] : record_.types) {
      const std::string path = fs::path(target.folder) / type.path;
      if (!type.editable || type.path.empty() || target.given.contains(id) || !files.is_users(path))
        continue;
      warn(fmt::format("using your version of {}.", (results_ / path).string()));
      target.given[id] = import_input(store_, target.name, type, results_ / path);
    }
  }

  void check_refusals() const {
    for (const Plan& plan : engine_.plans())
      for (const StepRun& step : plan.steps())
        if (!step.refusal.empty())
          throw Error(fmt::format("{} cannot run: {}", step.node->name, step.refusal));
  }

  bool has_failure() const {
    return !assembly_.selection.lost.empty() ||
           std::ranges::any_of(engine_.plans(), [](const Plan& plan) {
             return std::ranges::any_of(plan.steps(),
                                        [](const StepRun& step) { return step.failed > 0; });
           });
  }

  const char* final_state() const {
    return engine_.stopped()                      ? "stopped"
           : has_failure() || closing_.is_partial ? "partial"
                                                  : "done";
  }
  bool is_partial() const { return final_state() != std::string_view("done"); }

  std::vector<Summary> write_results() {
    ResultFiles files(store_);
    auto target = record_.targets.begin();
    for (const Plan& plan : engine_.plans()) {
      target->live = plan.standing().live;
      target->tasks.assign(plan.tasks().begin(), plan.tasks().end());
      for (const auto& [id, type] : record_.types)
        if (!type.path.empty() && !type.is_interim && target->live.contains(id))
          for (const Row row : target->live.at(id))
            files.want(target->folder, type, row, plan.standing().makers.at(row));
      ++target;
    }
    record_.save_targets(store_);
    note_state("running", engine_.status());
    closing_ = closing_of(store_, record_);
    std::vector<Summary> tables = summaries(store_, record_, results_, is_partial());
    if (record_.targets.size() > 1)
      files.want_text("index.html", index_page(record_, tables, files));
    for (const std::string& warning : files.write()) warn(warning);
    note_state(final_state(), engine_.status());
    store_.commit();
    return tables;
  }

  int finish() {
    const std::vector<Summary> tables = write_results();
    size_t gated = 0;
    for (const std::string& level : arguments_.texts("fail-on"))
      gated += count_gated(store_, record_, level);
    const int status = is_partial() ? kExitPartial : gated > 0 ? kExitGateMet : kExitDone;
    json::array listed;
    for (const Summary& table : tables) listed.push_back(table.to_json());
    event({{"event", "finished"},
           {"state", final_state()},
           {"status", status},
           {"gated", gated},
           {"summaries", listed},
           {"closing", json_array(closing_.lines)},
           {"model", model_.usage()}});
    clear();
    if (!arguments_.has("json")) print_closing(tables, gated);
    return status;
  }

  void print_closing(const std::vector<Summary>& tables, size_t gated) const {
    const Terminal out(stdout);
    const std::string folder = shell_quote(results_.string());
    print_summaries(tables, record_.targets.size() > 1);
    out.write("\n");
    for (const std::string& line : closing_.lines)
      out.line(closing_.is_partial ? Style::kBad : Style::kPlain, line);
    if (gated > 0)
      out.line(Style::kBad,
               fmt::format("--fail-on {} is met by {}.", join(arguments_.texts("fail-on"), " or "),
                           counted(gated, "result")));
    if (engine_.stopped())
      out.line(Style::kWarning,
               "The run was stopped, so the results are partial. The same command goes on.");
    if (has_failure())
      out.line(Style::kBad,
               fmt::format("A step failed, so the results are partial. `crs status {}` says why.",
                           folder));
    out.line(Style::kPlain, fmt::format("Results are in {}, after {}.", (results_ / "").string(),
                                        duration_text(now() - started_)));
    const auto next =
        std::ranges::find_if(tables, [](const Summary& table) { return !table.next.empty(); });
    out.write("Next: " +
              out.paint(Style::kBold,
                        printable(next == tables.end() ? "crs status " + folder : next->next)) +
              "\n");
  }

  const Arguments& arguments_;
  const Assembly& assembly_;
  Store& store_;
  const fs::path results_;
  const double started_ = now();
  LastRun record_;
  Closing closing_;
  bool under_way_ = false;
  double next_note_ = 0;
  std::unordered_set<Row> shown_;  ///< Written before the end of the run.
  ModelService model_;
  Engine engine_;
};

void check_input_targets(const Assembly& assembly, const std::vector<TargetResults>& targets) {
  std::vector<std::string> names;
  for (const TargetResults& target : targets) names.push_back(target.name);
  for (const GivenInput& input : assembly.inputs)
    if (!input.target.empty() && !std::ranges::count(names, input.target))
      throw Error(fmt::format("--input names the unknown target '{}'. {}", input.target,
                              suggest(input.target, names)));
}

}  // namespace

int run_command(const Arguments& arguments) {
  hide_own_memory();
  std::signal(SIGPIPE, SIG_IGN);  // A closed pager must not cost the run.
  const std::vector<TargetResults> targets = targets_from(arguments);
  const fs::path results = results_folder_from(arguments, targets);
  const json::value inherited = inheritance(arguments, results);
  const Assembly assembly(arguments, inherited);
  assembly.check_inputs();
  check_input_targets(assembly, targets);
  const Types types = types_in(assembly);
  for (const std::string& level : arguments.texts("fail-on")) check_gate_level(types, level);
  const EngineSettings settings = engine_settings_from(arguments, assembly.pipeline, inherited);

  if (arguments.has("from") && !Store::exists(results)) {
    Store earlier(arguments.text("from"), Store::kRead);
    copy_store(earlier, results, inherited);
  }
  Store store(results, Store::kWrite);
  return Run(arguments, assembly, settings, store, {{}, types, targets}, results)
      .perform(inherited);
}

}  // namespace crs::host
