// The plan and propose steps, with the real compiler, sandbox and ladder.
#include <crs/toolkit/diff.hpp>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::test {
namespace {

class RepairRun : public Workspace {
 public:
  /// Puts every input in one group, so that the proposer has to tell their faults apart.
  RepairRun(const std::vector<std::string>& inputs, const std::vector<std::string>& options) {
    copy_folder(source_dir() / "tests/plugins/propose/fixtures/notes", *this / "notes");
    for (const std::string& input : inputs) write("povs/" + input, input);
    std::vector<std::string> arguments = {"run",           "notes",
                                          "--out",         "results",
                                          "--pipeline",    "fix",
                                          "--input",       "pov=povs",
                                          "--jobs",        "1",
                                          "--plugin-path", plugin_dir("one-group"),
                                          "--use",         "triage=one-group",
                                          "--set",         "patch.effort=0.1",
                                          "--set",         "recon.analyzer_seconds=0"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    const Result result = crs(arguments);
    INFO(result.err);
    REQUIRE(result.status == 0);
  }

  std::string content(const std::string& id) const {
    return crs({"show", "results", id, "--content"}).out;
  }

  std::vector<json::value> all(const std::string& type) const {
    std::vector<json::value> documents;
    const json::value listed =
        parse_json(crs({"artifacts", "results", "--type", type, "--json"}).out);
    for (const json::value& artifact : listed.as_array())
      documents.push_back(parse_json(content(text_at(artifact, "id"))));
    return documents;
  }
};

}  // namespace

TEST_CASE("each fault of a group gets its own patch, which passes the ladder") {
  const RepairRun run({"d", "pkey", "pother", "ttitle"}, {});
  const json::value report = run.all("repair-report/1").at(0);
  INFO(pretty_json(report));
  CHECK(flag_at(report, "solved"));
  const json::array& patches = array_at(report, "patches");
  REQUIRE(patches.size() == 3);
  const auto patched = [&](size_t index) {
    const auto read = [&](const std::string& path) { return read_inside(run / "notes", path); };
    return apply_diff(parse_diff(run.content(text_at(patches[index], "patch"))), read)
        .at("notes.c");
  };
  CHECK_CONTAINS(patched(0), "  free(notes->title);\n  notes->title = NULL;\n");
  CHECK_CONTAINS(patched(1),
                 "'=');\n  if (!value) {\n    free(copy);\n    return -1;\n  }\n  notes->total");
  CHECK_CONTAINS(patched(2), "malloc(length + 1);");

  CHECK(array_at(patches[1], "inputs").size() == 2);
  CHECK_CONTAINS(text_at(patches[1], "explanation"), "read_pair");
  REQUIRE(array_at(patches[1], "siblings").size() == 1);
  CHECK(text_at(array_at(patches[1], "siblings")[0], "function") == "value_length");

  const std::vector<json::value> results = run.all("patch-result/1");
  REQUIRE(results.size() == 3);
  for (const json::value& result : results) CHECK(text_at(result, "verified") == "ladder_passed");
}

TEST_CASE("when no edit passes, the analysis says what was broken and where") {
  const RepairRun run({"u"}, {});
  const json::value report = run.all("repair-report/1").at(0);
  INFO(pretty_json(report));
  CHECK(!flag_at(report, "solved"));
  CHECK(array_at(report, "patches").empty());
  CHECK(array_at(report, "unsolved_inputs") == array_at(report, "inputs"));
  CHECK_CONTAINS(text_at(member(report, "analysis"), "summary"),
                 "A fix belongs in or before unfold");
  const json::value& suspect = array_at(member(report, "analysis"), "suspects").at(0);
  CHECK(text_at(suspect, "function") == "unfold");
  CHECK_CONTAINS(text_at(suspect, "note"), "calls itself once for each level");
}

TEST_CASE("only the chosen bugs get a job, and the more severe get the time") {
  const Workspace work;
  work.write("povs/d", "d");
  work.write("povs/p", "pkey");
  const auto seconds_with = [&](const std::string& option) {
    const Result result = work.crs({"run", source_dir() / "tests/plugins/propose/fixtures/notes",
                                    "--out", "results", "--pipeline", "fix", "--input", "pov=povs",
                                    "--set", "patch.repair_edits=0", "--set", option});
    INFO(result.err);
    REQUIRE(result.status == 0);
    std::map<std::string, double> seconds;
    const json::value jobs =
        parse_json(work.crs({"artifacts", "results", "--type", "repair-job/1", "--json"}).out);
    for (const json::value& artifact : jobs.as_array()) {
      const json::value job =
          parse_json(work.crs({"show", "results", text_at(artifact, "id"), "--content"}).out);
      seconds[text_at(member(job, "finding"), "category")] = number_at(job, "seconds");
    }
    return seconds;
  };
  CHECK(seconds_with("patch.bugs=read_pair") ==
        std::map<std::string, double>{{"null-dereference", 150}});
  CHECK(seconds_with("patch.repair_seconds=50") ==
        std::map<std::string, double>{{"heap-use-after-free", 40}, {"null-dereference", 10}});
}

TEST_CASE("a second round finds the bug that the first one hid, and keeps its patch") {
  const Workspace work;
  const fs::path target = source_dir() / "tests/plugins/propose/fixtures/frame";
  const Result result =
      work.crs({"run", target, "--out", "results", "--time", "4", "--rounds", "2", "--jobs", "1",
                "--set", "patch.effort=0.1", "--set", "recon.analyzer_seconds=0"});
  INFO(result.out << result.err);
  REQUIRE(result.status == 0);
  CHECK_CONTAINS(work.read("results/PATCHES/all.diff"), "+  for (size_t i = 0; i < sizeof copy;");
  const std::string reports = work.read("results/bugs/bug_00/sanitizer.txt") +
                              work.read("results/bugs/bug_01/sanitizer.txt");
  CHECK_CONTAINS(reports, "in checksum");
  CHECK_CONTAINS(reports, "in read_name");
}

TEST_CASE("a bug that another hides gets a patch on top, and the results give the order") {
  const Workspace work;
  work.write("povs/first", "cAAAA");
  work.write("povs/both", "cAAAANAME0123456789");
  const Result result =
      work.crs({"run", source_dir() / "tests/plugins/propose/fixtures/frame", "--out", "results",
                "--pipeline", "fix", "--input", "pov=povs", "--jobs", "1", "--set",
                "patch.effort=0.1", "--set", "recon.analyzer_seconds=0"});
  INFO(result.out << result.err << work.read("results/PATCHES.md"));
  REQUIRE(result.status == 0);
  const json::value summary = parse_json(work.read("results/PATCHES.json"));
  const json::array& patches = array_at(summary, "findings");
  REQUIRE(patches.size() == 2);
  const size_t upper = text_at(patches[0], "apply_after").empty() ? 1 : 0;
  CHECK(text_at(patches[upper], "apply_after") == text_at(patches[1 - upper], "name"));
  CHECK(text_at(patches[upper], "verified") == "ladder_passed");
  CHECK_CONTAINS(work.read("results/PATCHES/" + text_at(patches[upper], "name") + "/patch.diff"),
                 "+  if (size > 12) {");
  CHECK_CONTAINS(work.read("results/PATCHES.md"), "first. Its bug hides this one.");
  CHECK_CONTAINS(work.read("results/PATCHES/all.diff"), "i < sizeof copy");
  CHECK_CONTAINS(work.read("results/PATCHES/all.diff"), "size > 12");
}

}  // namespace crs::test
