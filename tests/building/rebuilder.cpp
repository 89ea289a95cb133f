// Uses the toolkit's Build and Fuzzer as another plugin would, and notes what happened.
#include <crs/plugin.hpp>
#include <crs/toolkit/fuzz.hpp>
#include <crs/toolkit/json.hpp>
#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

/// What the first harness prints for an input.
std::string output_of(const Build& build, const std::string& input,
                      const std::string& options = "") {
  const TemporaryFolder folder(build.task().scratch());
  write_file(folder / "input", input);
  const Mount mount{folder.path(), "/input"};
  Command command =
      build.command(build.harnesses().at(0), {path_of(build.task(), mount) + "/input"}, options);
  command.mounts.push_back(mount);
  const Outcome outcome = run(build.task(), command);
  return outcome.out + outcome.err;
}

bool crashes(const Build& build, const std::string& input) {
  return contains(output_of(build, input), "Sanitizer");
}

Changes edit(const Build& build, const std::string& path, const char* from, const char* to) {
  return {{path, replace_all(build.read(path).value(), from, to)}};
}

json::array recompiled(const Build& before, const Build& after) {
  json::array sources;
  for (size_t index = 0; index < before.units().size(); ++index)
    if (before.units()[index].object != after.units()[index].object)
      sources.emplace_back(*before.target_path(before.units()[index].source));
  return sources;
}

json::object describe(const Build& build) {
  const Harness& harness = build.harnesses().at(0);
  std::vector<std::string> names;
  for (const Harness& one : build.harnesses()) names.push_back(one.name);
  json::array seeds;
  for (const std::string& file : files_below(build.seeds(harness)))
    seeds.emplace_back(read_file(build.seeds(harness) / file));
  return {{"system", build.system()},
          {"harnesses", json_array(names)},
          {"source", harness.source},
          {"seeds", seeds},
          {"dictionary", build.dictionary(harness)},
          {"fuzzer_flags", json_array(harness.fuzzer_flags)},
          {"focus_areas", json_array(build.focus_areas())},
          {"crashes", crashes(build, "K5")},
          {"trace", output_of(build, "K5", "symbolize=1")},
          {"is_clean", contains(output_of(build, "K1"), "Executed")},
          {"script", build.environment_script() + build.build_script({harness.name})}};
}

/// Mends pick.c, wherever it is.
json::object mend(const Build& build) {
  json::object notes = describe(build);
  std::string path;
  for (const Unit& unit : build.units())
    if (unit.source.ends_with("/pick.c")) path = build.target_path(unit.source).value();
  const Build mended = build.rebuild({.changes = edit(build, path, "'7'", "'3'")});
  notes["path"] = path;
  notes["mended_crashes"] = crashes(mended, "K5");
  notes["recompiled"] = recompiled(build, mended);
  if (build.test_command().empty()) return notes;
  notes["mended_passes"] = mended.run_tests().passed;
  notes["broken_passes"] =
      build.rebuild({.changes = edit(build, path, "'K'", "'L'")}).run_tests().passed;
  return notes;
}

json::object vary(const Build& build) {
  json::object notes = mend(build);
  notes["report"] = output_of(build, "K5", "symbolize=1");
  const Build wider = build.rebuild({.changes = edit(build, "pick.h", "SLOTS 4", "SLOTS 8")});
  notes["header_recompiled"] = recompiled(build, wider);
  notes["wider_crashes"] = crashes(wider, "K5");
  notes["flags_recompiled"] =
      recompiled(wider, wider.rebuild({.flags = {"-O0"}, .flags_for = {"other.c"}}));
  const Build driven = wider.rebuild(
      {.sources = {{"main.c",
                    "#include <stdio.h>\nint pick(const char*, size_t), limit(void);\n"
                    "int main(void) { printf(\"%d %d\", pick(\"K2\", 2), limit()); }"}},
       .own_main = true});
  notes["driven"] = output_of(driven, "");
  notes["regenerated"] = output_of(driven.rebuild({.changes = {{"limit.txt", "12\n"}}}), "");
  try {
    build.rebuild({.changes = edit(build, "pick.c", "return 0;", "return 0")});
  } catch (const BuildError& error) {
    notes["error"] = error.what();
  }
  return notes;
}

/// Moves the table's bound into a new header and a new source, which takes the place of old.c.
json::object reshape(const Build& build) {
  Variant moved{.changes = edit(build, "pick.c", "'7'", "last_digit()"), .removed = {"old.c"}};
  moved.changes["pick.c"].insert(0, "#include \"new/last.h\"\n");
  moved.changes["new/last.h"] = "int last_digit(void);\n";
  moved.changes["last.c"] = "int last_digit(void) { return '3'; }\n";
  if (build.read("build.sh")) moved.changes.merge(edit(build, "build.sh", "old.c", "last.c"));
  const Build reshaped = build.rebuild(moved);
  const Variant loosened{.changes = edit(reshaped, "last.c", "'3'", "'7'")};
  const Build later = reshaped.rebuild(loosened).rebuild({.changes = {{"NEWS", "new\n"}}});
  json::object notes = {{"move_needs_own_build", build.needs_own_build(moved)},
                        {"edit_needs_own_build", reshaped.needs_own_build(loosened)},
                        {"reshaped_crashes", crashes(reshaped, "K5")},
                        {"later_crashes", crashes(later, "K5")},
                        {"later_has_old", later.read("old.c").has_value()}};
  try {
    build.rebuild({.removed = {"pick.c"}});
  } catch (const BuildError&) {
    notes["needs_pick"] = true;
  }
  if (build.test_command().empty()) return notes;
  notes["before"] = build.run_tests().log;
  notes["after"] = later.run_tests().log;
  notes["more"] = later
                      .run_tests({.changes = {{"tests/new.sh", "#!/bin/sh\necho new test\n"}},
                                  .removed = {"NEWS"},
                                  .executable = {"tests/new.sh"}})
                      .log;
  return notes;
}

json::object summary_of(const FuzzResult& result) {
  json::array kept;
  for (const FuzzCrash& crash : result.kept)
    kept.push_back(
        {{"kind", crash.kind}, {"site", crash.site}, {"first", crash.input.substr(0, 1)}});
  return {{"executions", result.executions},
          {"crashes", result.crashes},
          {"kept", kept},
          {"restarts", result.restarts},
          {"problem", result.problem}};
}

/// The harness's first byte selects what it does; see fuzz_test.cpp.
json::object fuzz(const Build& build) {
  const fs::path scratch = build.task().scratch();
  const auto folder_with = [&](const std::string& name, const std::vector<std::string>& inputs) {
    for (const std::string& input : inputs) write_file(scratch / name / sha256(input), input);
    return scratch / name;
  };
  Fuzzer fuzzer(build, "kinds");
  json::object notes;
  notes["recovered"] = summary_of(
      fuzzer.run({.corpus = scratch / "a",
                  .seeds = {folder_with("seeds-a", {"r", "n", "m", "a", "s", "d", "o"})},
                  .executions = 5000,
                  .dictionary = "not an entry\r\nword=\"\\x41b\"\r\n\"bad\\escape\"\n"}));
  notes["fatal"] =
      summary_of(fuzzer.run({.corpus = scratch / "b",
                             .seeds = {folder_with("seeds-b", {"write!!!", "hang!!!!"})},
                             .executions = 1,
                             .timeout_seconds = 1}));
  notes["leaks"] = summary_of(fuzzer.run({.corpus = scratch / "c",
                                          .seeds = {folder_with("seeds-c", {"r", "n", "l1", "x"})},
                                          .executions = 1,
                                          .leaks = true}));
  json::object reached;
  for (const Edge& edge : fuzzer.coverage({folder_with("seeds-d", {"f"})}))
    for (const CodePlace& place : edge.places)
      if (edge.reached || !reached.contains(place.function)) reached[place.function] = edge.reached;
  notes["reached"] = reached;

  fuzzer.run({.corpus = scratch / "e",
              .seeds = {scratch / "seeds-d"},
              .executions = 5000,
              .focus = {{"kinds.c", 1, 8}}});
  json::array firsts;
  for (const std::string& file : files_below(scratch / "e"))
    firsts.emplace_back(valid_utf8(read_file(scratch / "e" / file).substr(0, 1)));
  notes["focused"] = firsts;
  return notes;
}

/// Fuzzes the only harness from its own seeds.
json::object endure(const Build& build) {
  return summary_of(Fuzzer(build, build.harnesses().at(0).name)
                        .run({.corpus = build.task().scratch() / "corpus",
                              .executions = 5000,
                              .timeout_seconds = 1}));
}

void note(const Task& task) {
  static const std::map<std::string, json::object (*)(const Build&)> scenarios = {
      {"describe", describe}, {"mend", mend}, {"vary", vary},
      {"reshape", reshape},   {"fuzz", fuzz}, {"endure", endure}};
  const Build build(task, task.input("build/1"));
  task.emit("notes/1", pretty_json(scenarios.at(task.option("scenario"))(build)));
}

}  // namespace
}  // namespace crs

CRS_PLUGIN({
    .name = "rebuilder",
    .version = "1",
    .options = R"({"type": "object", "properties": {"scenario":
        {"type": "string", "default": "describe", "description": "What to do."}}})",
    .types = {{R"({"id": "notes/1", "description": "What happened.",
                   "media_type": "application/json", "path": "notes.json"})"}},
    .steps = {{.name = "note",
               .consumes = {crs::all("build/1")},
               .produces = {"notes/1"},
               .run = crs::note}},
})
