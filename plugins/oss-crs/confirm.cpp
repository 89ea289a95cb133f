// The ladder judges a patch on a build that crs made. This tries it on the campaign's own build.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/crash_report.hpp>
#include <crs/toolkit/outcome.hpp>
#include <crs/toolkit/text.hpp>

#include "exchange.hpp"
#include "sidecars.hpp"
#include "steps.hpp"

namespace crs::oss {
namespace {

constexpr size_t kMostPovs = 3;
constexpr size_t kLogBytes = 4000;
constexpr int kTimedOut = 124;

struct Tier {
  std::string state;
  std::string summary;
  std::string log = {};
};

Tier not_checked(std::string why, std::string log = {}) {
  return {"not_checked", std::move(why), std::move(log)};
}

Tier build_tier(const Response& built) {
  if (built.status == 0 && !built.rebuild_id.empty()) return {"passed", "The builder built it."};
  if (built.status != 0 && built.has_exit_code)
    return {"failed", "The builder could not apply or build it.", built.log};
  return not_checked("The builder gave no result.", built.log);
}

/// A runner that is unreachable, or lacks the harness, exits as a crash does. Only a report counts.
bool crashed(const Response& run) {
  return run.status != 0 && !parse_crash_reports(run.log).empty();
}

Tier replay(const Task& task, const Artifact& pov, const std::string& rebuild_id) {
  std::string harness = variable("OSS_CRS_TARGET_HARNESS");
  if (harness.empty()) harness = pov.label("harness");
  if (harness.empty()) return not_checked("OSS_CRS_TARGET_HARNESS is not set.");
  const Response before = ask_sidecar(task, "run-pov", pov.read(), {"--harness=" + harness});
  if (!crashed(before))
    return not_checked("The runner shows no crash even without the patch.", before.log);
  const Response after = ask_sidecar(task, "run-pov", pov.read(),
                                     {"--harness=" + harness, "--rebuild-id=" + rebuild_id});
  if (after.status == 0) return {"passed", ""};
  if (crashed(after) || after.status == kTimedOut)
    return {"failed", "An input still crashes or hangs the patched build.", after.log};
  return not_checked("The runner could not run the patched build.", after.log);
}

Tier reproduce_tier(const Task& task, const JudgedPatch& patch, const std::string& rebuild_id) {
  std::vector<std::string> inputs = texts_at(patch.result, "silenced");
  inputs.resize(std::min(inputs.size(), kMostPovs));
  Tier inconclusive = not_checked("The patch's result names no input.");
  size_t stopped = 0;
  for (const std::string& id : inputs) {
    Tier tier = replay(task, task.find(id), rebuild_id);
    if (tier.state == "failed") return tier;
    if (tier.state == "passed")
      ++stopped;
    else
      inconclusive = std::move(tier);
  }
  if (stopped == 0) return inconclusive;
  return {"passed", fmt::format("{} of {} inputs tried crash without the patch, and not with it.",
                                stopped, inputs.size())};
}

Tier regress_tier(const Task& task, const JudgedPatch& patch) {
  const Response tested = ask_sidecar(task, "apply-patch-test", patch.diff);
  if (!tested.has_exit_code) return not_checked("The builder gave no result.", tested.log);
  // The builder reports success for a project with no tests.
  if (contains(tested.log, "No test script found")) return not_checked("The project has no tests.");
  if (tested.status == 0) return {"passed", "The project's tests pass."};
  if (flag_at(member(patch.result, "verdict"), "t2_tests_pass"))
    return {"failed", "The project's tests fail.", tested.log};
  return not_checked("The tests fail, and the builder cannot say whether they passed before.",
                     tested.log);
}

std::vector<std::pair<std::string, Tier>> climb(const Task& task, const JudgedPatch& patch) {
  const std::string absent = why_no_sidecars();
  Tier build = not_checked("There is no builder: " + absent + ".");
  Tier reproduce = not_checked("There is no patched build.");
  Tier regress = reproduce;
  if (absent.empty()) {
    // Unnamed, a builder is found only when the whole campaign has just one.
    std::vector<std::string> builder;
    if (const std::string name = task.option("builder"); !name.empty())
      builder = {"--builder-name=" + name};
    const Response built = ask_sidecar(task, "apply-patch-build", patch.diff, builder);
    build = build_tier(built);
    if (build.state == "passed") {
      reproduce = reproduce_tier(task, patch, built.rebuild_id);
      regress = regress_tier(task, patch);
    }
  }
  const Tier ladder_only = not_checked("The builder and runner cannot do this. The ladder did.");
  return {{"scope", ladder_only}, {"build", build},           {"reproduce", reproduce},
          {"regress", regress},   {"behaviour", ladder_only}, {"re-attack", ladder_only}};
}

void confirm(const Task& task) {
  const Artifact result = task.input("oss-crs-choice/1").follow("result").value();
  const JudgedPatch patch = judged_patches({result}).at(0);
  const std::string name = exchange_name(patch.diff);
  json::array tiers;
  bool has_failed = false;
  for (const auto& [title, tier] : climb(task, patch)) {
    json::object entry{{"name", title}, {"state", tier.state}, {"summary", tier.summary}};
    if (!tier.log.empty()) entry["evidence"] = {{"log", tail(tier.log, kLogBytes)}};
    tiers.push_back(std::move(entry));
    if (tier.state != "failed") continue;
    has_failed = true;
    task.warn(fmt::format("a verified patch is not submitted. {} See PATCHES/oss-crs/{}.json",
                          tier.summary, name));
  }
  const json::object check{{"name", name + ".diff"},
                           {"title", text_at(patch.result, "title")},
                           {"submitted", !has_failed},
                           {"tiers", std::move(tiers)}};
  task.emit("oss-crs-check/1", pretty_json(check), {{"name", name}}, {{"result", result.id()}});
}

void prepare_confirming(const Task& task) {
  if (!is_open(task, "submit", "patch")) throw Skipped{"the option submit leaves out patch"};
  task.declare_fact("sidecars", why_no_sidecars());
  task.declare_fact("harness", variable("OSS_CRS_TARGET_HARNESS"));
}

}  // namespace

Step confirm_step() {
  return {.name = "confirm",
          .description = "Tries each verified patch with OSS-CRS's builder and runner.",
          .consumes = {each("oss-crs-choice/1").optional()},
          .produces = {"oss-crs-check/1"},
          .flags = CRS_STEP_LOCAL | CRS_STEP_BACKGROUND,
          .timeout_seconds = 2 * 3600,  // The builder allows half an hour, and is asked twice.
          .prepare = prepare_confirming,
          .run = confirm};
}

}  // namespace crs::oss
