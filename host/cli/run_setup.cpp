#include "cli/run_setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "base/machine.hpp"
#include "services/sandbox/sandbox.hpp"

namespace crs::host {
namespace {

constexpr double kYear = 366 * 24 * 3600;

bool is_within(const fs::path& path, const fs::path& folder) {
  return (path / "").native().starts_with((folder / "").native());
}

std::string existing_folder(const std::string& path, const char* what) {
  if (!fs::is_directory(path))
    throw Error(fmt::format("{} {} {}. Name a folder.", what, path,
                            fs::exists(path) ? "is a file" : "does not exist"));
  return fs::canonical(path);
}

}  // namespace

std::vector<TargetResults> targets_from(const Arguments& arguments) {
  std::vector<TargetResults> targets;
  for (const std::string& operand : arguments.operands) {
    const fs::path origin = existing_folder(operand, "the target");
    if (Store::exists(origin) || origin == origin.root_path())
      throw Error(fmt::format(
          "{} is not a folder of source code. Name the code, and a results folder with --out.",
          operand));
    if (std::ranges::count(targets, origin.native(), &TargetResults::origin))
      throw Error(fmt::format("the target {} is named twice.", operand));
    const std::string stem = valid_utf8(origin.filename().native());
    std::string name = stem;
    for (int count = 2; std::ranges::count(targets, name, &TargetResults::name); ++count)
      name = fmt::format("{}-{}", stem, count);
    targets.push_back({name, origin, arguments.operands.size() > 1 ? name : ""});
  }
  return targets;
}

fs::path results_folder_from(const Arguments& arguments,
                             const std::vector<TargetResults>& targets) {
  fs::path results = arguments.text("out", "crs-results");
  if (results.empty()) throw Error("--out is empty. Name a folder.");
  for (const TargetResults& target : targets) {
    const fs::path real = fs::weakly_canonical(fs::absolute(results));
    if (is_within(target.origin, real / ".crs") || real == target.origin)
      throw Error(fmt::format("the results folder {} is also the target. Choose another --out.",
                              results.string()));
    if (!arguments.has("out") && is_within(real, target.origin))
      results = fs::relative(target.origin + "-crs-results");
  }
  return results;
}

json::value inheritance(const Arguments& arguments, const fs::path& results) {
  if (!arguments.has("from")) return {};
  const fs::path from = fs::weakly_canonical(fs::absolute(arguments.text("from")));
  if (from == fs::weakly_canonical(fs::absolute(results)))
    throw Error("--from and --out name the same folder. To go on in it, leave --from out.");
  if (Store::exists(results)) {
    json::value inherited = Store(results, Store::kRead).note(notes::kInherited);
    if (text_at(inherited, "from") == from.native()) return inherited;
    throw Error(fmt::format("{} holds a run that did not start from {}. Choose a new --out.",
                            results.string(), arguments.text("from")));
  }
  Store earlier(arguments.text("from"), Store::kRead);
  const LastRun last = LastRun::load(earlier);
  json::object inherited = object_at(last.run, "settings");
  json::object given;
  for (TargetResults target : last.targets) {
    target.given.erase(kTargetType);
    given[target.name] = to_json(target.given);
  }
  inherited["given"] = given;
  inherited["from"] = from.native();
  return inherited;
}

EngineSettings engine_settings_from(const Arguments& arguments, const Pipeline& pipeline,
                                    const json::value& inherited) {
  EngineSettings settings;
  settings.cluster = arguments.choice("executor", {"local", "slurm"}) == "slurm";
  settings.cluster_arguments = arguments.texts("slurm-arg");
  settings.jobs = static_cast<unsigned>(arguments.count(
      "jobs", static_cast<uint64_t>(integer_at(inherited, "jobs", available_cores())), 1, 16384));
  settings.time = arguments.number("time", number_at(inherited, "time", pipeline.time), 0, kYear);
  settings.rounds = static_cast<unsigned>(arguments.count(
      "rounds", static_cast<uint64_t>(integer_at(inherited, "rounds", pipeline.rounds)), 1, 1000));
  settings.task_timeout = arguments.number("task-timeout", 0, 0, kYear);
  settings.isolated = !arguments.has("no-sandbox");
  for (const std::string& folder : arguments.texts("mount"))
    settings.mounts.push_back(existing_folder(folder, "the --mount"));
  if (settings.cluster) check_cluster();
  if (const std::string problem = settings.isolated ? sandbox_problem() : ""; !problem.empty())
    throw Error(
        fmt::format("there is no sandbox for the target's code: {}\nTo run that code unconfined, "
                    "with your rights, add --no-sandbox.",
                    problem));
  return settings;
}

ModelSettings model_settings_from(const Arguments& arguments) {
  ModelSettings settings;
  settings.models = arguments.texts("model");
  settings.url = arguments.text("model-url");
  settings.key_file = arguments.text("model-key-file");
  settings.budget = arguments.count("model-budget", 0, 1, uint64_t{1} << 40);
  settings.calls = static_cast<unsigned>(arguments.count("model-calls", settings.calls, 1, 256));
  settings.silence =
      static_cast<unsigned>(arguments.count("model-silence", settings.silence, 1, 14400));
  settings.replay = arguments.has("model-replay");
  return settings;
}

}  // namespace crs::host
