// A replacement for the triage plugin: crashes with the same top three frames are one bug.
#include <crs/plugin.hpp>
#include <crs/toolkit/replay.hpp>

static void group(const crs::Task& task) {
  const crs::Build build(task, task.input("build/1"));
  std::vector<crs::Replayer> replayers;
  for (const crs::Harness& each : build.harnesses()) replayers.emplace_back(build, each.name);
  std::map<std::string, size_t> bugs;  // The first finding with each top of the stack.
  crs::json::array findings;
  for (const crs::Artifact& pov : task.inputs("pov/1")) {
    crs::Replay replay;
    for (crs::Replayer& replayer : replayers)
      if (!replay.crashed()) replay = replayer.run(pov.read());
    auto& finding = findings.emplace_back(nullptr).emplace_object();
    finding["id"] = "f" + std::to_string(findings.size());
    finding["source"] = pov.label("source").empty() ? pov.id() : pov.label("source");
    finding["verdict"] = "false_positive";
    if (!replay.crashed()) continue;
    const crs::Stack stack = crs::folded(replay.report.stack);
    std::string top;
    for (size_t i = 0; i < 3 && i < stack.size(); ++i) top += stack[i].function + "\n";
    auto& bug = findings[bugs.emplace(top, findings.size() - 1).first->second].as_object();
    finding["verdict"] = &bug == &finding ? "true_positive" : "duplicate";
    finding["title"] = crs::describe(replay.report);
    finding["inputs"] = crs::json::array();
    if (&bug != &finding) finding["duplicate_of"] = bug["id"];
    bug["inputs"].as_array().emplace_back(pov.id());
  }
  task.emit("triage/1", crs::pretty_json(crs::json::object{{"findings", findings}}));
}

static const crs::Step kGroup{.name = "group",
                              .consumes = {crs::all("build/1"), crs::all("pov/1").optional()},
                              .produces = {"triage/1"},
                              .run = group};

CRS_PLUGIN({.name = "top-frames", .version = "1.0", .role = "triage", .steps = {kGroup}})
