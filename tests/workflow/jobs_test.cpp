// Replacing one job with a Python plugin, as `crs plugin new --job` writes it.
#include <fmt/format.h>

#include <crs/toolkit/triage.hpp>

#include "project.hpp"

using namespace crs;
using test::Project;

namespace {

/// The options that give the job to a new plugin, which has passed its check.
std::string use(const Project& project, const std::string& job) {
  project.command(
      fmt::format("crs plugin new my-{0} --job {0} && crs plugin check my-{0}/plugin.py", job));
  return fmt::format(" --plugin-path my-{0} --use {0}=my-{0}", job);
}

constexpr const char* kPython = R"(import crs
plugin = crs.Plugin("mine", "1")
NOTE = plugin.type("note/1", "A note.", "text/plain", path="note.txt")

@plugin.step(consumes=[crs.each("target/1")], produces=[NOTE])
def write(task):
    """Writes it."""
    task.emit(NOTE, TEXT)
)";

std::string run_python(const Project& project, const std::string& script, int status = 0) {
  project.write("mine/plugin.py", script);
  project.write("mine.json", R"({"plugins": ["mine"]})");
  return project.command("crs run lib --out out --plugin-path mine --pipeline mine.json", status);
}

}  // namespace

TEST_CASE("other plugins build, survey, write harnesses and search, and coverage is measured") {
  const Project project;
  fs::remove_all(project / "lib/fuzz");
  project.write("lib/name.h", "int name_length(const char* text);\n");
  project.write("lib/name.c", R"(#include <string.h>
int name_length(const char* text) {
  char name[4];
  strcpy(name, text);
  return (int)strlen(name);
}
)");
  project.write("lib/Makefile", "all:\n\tfalse\n");
  const std::string out = project.run("out", "--pipeline scan --time 3" + use(project, "build") +
                                                 use(project, "survey") + use(project, "harness") +
                                                 use(project, "search"));
  for (const char* step :
       {"my-build.plan", "my-survey.scan", "my-harness.write", "my-search.search"})
    CHECK_CONTAINS(out, step);
  for (const char* step : {"recon.search", "recon.harnesses", "recon.analyze", "make build failed"})
    CHECK_FALSE(contains(out, step));
  CHECK(text_at(project.bug_in("out", "name_length"), "proof") == "reproduced");
  CHECK_CONTAINS(project.read("out/VULN-FINDINGS.md"), "strcpy copies without a bound");
  CHECK(project.has("out/coverage.json"));
}

TEST_CASE("another plugin's patch is verified, and another's verdict is tied to its bug") {
  const Project project;
  const std::string fix = "--pipeline fix --input pov=povs/zero" + use(project, "propose");
  project.run("ours", fix);
  CHECK_CONTAINS(project.read("ours/PATCHES/all.diff"), "+  if (parts == 0) return -1;");
  CHECK_CONTAINS(project.run("theirs", fix + use(project, "verify")), "patch needs review");
  CHECK_CONTAINS(project.read("theirs/PATCHES/bug_00/patch_result.json"), "Nothing was built");
}

TEST_CASE("a short Python triage is scored beside ours, and another plugin reports") {
  const Project project;
  const std::string triage = "--pipeline triage --input pov=povs";
  project.write("povs/fine", "L\1\1");
  project.run("ours", triage);
  project.run("theirs", triage + use(project, "triage") + use(project, "report"));
  CHECK(lines_of(trim(project.read("my-triage/plugin.py"))).size() <= 25);
  CHECK_CONTAINS(project.read("theirs/BUGS.md"), "look_up");

  project.write(
      "labels",
      GENERATE("input,group,verdict\nfar,a,\nnear,a,\nzero,a,\nfine,,false_positive\n",
               "\xEF\xBB\xBFKnown answers;;\r\n\r\nInput;Group;Verdict\r\n\"povs\\far\";A;\r\n"
               "near;a;\r\n;;\r\nzero;a;\r\nfine;;False positive\r\n",
               R"({"far": "a", "near": "a", "zero": "a", "fine": {"verdict": "false_positive"}})"));
  const json::value scores =
      parse_json(project.command("crs compare ours theirs --labels labels --json"));
  REQUIRE(array_at(scores, "runs").size() == 2);
  for (const json::value& run : array_at(scores, "runs")) {
    // Of the three pairs that the labels join, the runs join one.
    CHECK(number_at(member(run, "groups"), "precision") == 1);
    CHECK(number_at(member(run, "groups"), "f1") == 0.5);
    CHECK(run.at_pointer("/confusion/Verdict/false_positive/false_positive") == 1);
  }
}

TEST_CASE("editing a Python plugin reruns its step, and its errors can be read") {
  const Project project;
  run_python(project, kPython + std::string("TEXT = 'one'\n"));
  CHECK(project.read("out/note.txt") == "one");
  CHECK_CONTAINS(run_python(project, kPython + std::string("TEXT = 'one'\n")), "reused");
  run_python(project, kPython + std::string("TEXT = 'two'\n"));
  CHECK(project.read("out/note.txt") == "two");

  const std::string failure = run_python(project, kPython, 3);
  CHECK_CONTAINS(failure, "NameError");
  CHECK_CONTAINS(failure, "plugin.py\", line 8, in write");
  CHECK_CONTAINS(run_python(project, "import crs\ndef (", 2), "SyntaxError");
}

TEST_CASE("a Python plugin runs in the virtual environment that it names") {
  const Project project;
  const std::string script = "# crs: venv ../env\nfrom extra import TEXT\n" + std::string(kPython);
  CHECK_CONTAINS(run_python(project, script, 2), "virtual environment");
  project.command(
      "python3 -m venv --without-pip env && for d in env/lib/python*/site-packages; do "
      "echo 'TEXT = \"inside\"' >$d/extra.py; done");
  run_python(project, script);
  CHECK(project.read("out/note.txt") == "inside");
}

TEST_CASE("a step is reused unless its own options or its sandbox change") {
  const Project project;
  const std::string triage = "--pipeline triage --input pov=povs";
  const auto compiles = [&](const std::string& more) {
    const std::string out = project.run("out", triage + more);
    return !contains(out.substr(out.find("done    recon.compile"), 50), "reused");
  };
  CHECK(compiles(""));
  CHECK_FALSE(compiles(" --set recon.seed=2"));
  CHECK(compiles(" --mount povs"));
}

TEST_CASE("a plugin that carries an older text of a standard type still runs") {
  const Project project;
  project.write("old/plugin.py", R"(import crs
plugin = crs.Plugin("old", "1")
plugin.type("pov/1", "As it once was described.", "application/octet-stream")
)");
  project.run("out", "--pipeline triage --input pov=povs --plugin-path old --with old");
  CHECK(project.bugs("out").size() == 2);
}

TEST_CASE("build.json fits its schema") {
  const Project project;
  project.write(
      "check/plugin.py",
      fmt::format(
          R"(import crs, json
plugin = crs.Plugin("check", "1")
SEEN = plugin.type("seen/1", "The harnesses.", path="seen.json")

@plugin.step(consumes=[crs.all("build/1")], produces=[SEEN])
def check(task):
    schema = json.load(open({}))
    manifest = crs.Build(task.input("build/1")).manifest
    for document in [manifest, *schema["examples"]]:
        task.validate(schema, document)
    task.emit(SEEN, [one["name"] for one in manifest["harnesses"]])
)",
          compact_json(json::string(
              (test::source_dir() / "artifact-types/build/manifest.schema.json").native()))));
  project.run("out", "--pipeline triage --input pov=povs --plugin-path check --with check");
  CHECK(project.read_json("out/seen.json") == json::array{"table_fuzzer"});
}

TEST_CASE("bugs that another triage names only by their kind get identities of their own") {
  const std::vector<Bug> bugs = bugs_in(parse_json(R"({"findings": [
    {"id": "a", "verdict": "true_positive", "file": "a.c", "line": 1, "category": "k", "title": "k"},
    {"id": "b", "verdict": "true_positive", "file": "a.c", "line": 9, "category": "k", "title": "k"}]})"));
  CHECK(bugs.at(0).identity != bugs.at(1).identity);
}
