// What a maintainer does after the report.
#include <fmt/format.h>

#include <random>
#include <set>

#include "history/bisection.hpp"
#include "project.hpp"

using namespace crs;
using test::Project;

namespace {

std::string commit(const Project& project, const std::string& message) {
  return std::string(trim(project.command("cd lib && git add -A && git commit -qm " +
                                          shell_quote(message) + " && git rev-parse HEAD")));
}

struct History {
  std::string broken, guilty;
};

/// The bound goes between v1.0 and v1.1, after a commit that does not compile.
History write_history(const Project& project) {
  History history;
  project.command("git init -q lib");
  project.write("lib/table.c", test::kTable);
  commit(project, "Add the table");
  project.command("git -C lib tag v1.0");
  project.write("lib/table.c", std::string(test::kTable) + "// Soon.\n");
  commit(project, "Add a note");
  project.write("lib/table.c", replace_all(test::kTable, test::kCheck, ""));
  history.guilty = commit(project, "Make lookups faster");
  project.write("lib/table.c", project.read("lib/table.c") + "unfinished\n");
  history.broken = commit(project, "Begin something");
  project.write("lib/table.c", replace_all(test::kTable, test::kCheck, ""));
  commit(project, "Take it back");
  project.command("git -C lib tag v1.1");
  return history;
}

void check_advisory(const Project& project, const json::value& bug, const History& history) {
  const std::string folder = "out/bugs/" + text_at(bug, "bug");
  for (const char* part : {"CWE", "v1", "passed every check", "Nothing worse was tried"})
    CHECK_CONTAINS(project.read(folder + "/advisory.md"), part);
  const json::value osv = project.read_json(folder + "/osv.json");
  CHECK(osv.at_pointer("/affected/0/ranges/0/events/0/introduced") == history.guilty.c_str());
  CHECK(osv.at_pointer("/affected/0/versions") == json::array{"v1.1"});
}

/// What a browser makes of the page, without the data and the code that it is made from.
void check_page(const Project& project, const std::string& place,
                const std::vector<std::string>& parts) {
  if (!project.has_tool("chromium")) return;
  const std::string shown = project.command(
      "HOME=$PWD chromium --headless --no-sandbox --disable-gpu --user-data-dir=profile "
      "--disable-background-networking --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND' "
      "--dump-dom \"file://$PWD/" +
      place +
      "\" 2>/dev/null | python3 -c 'import re, sys; "
      "print(re.sub(r\"(?s)<script.*?</script>|<[^>]*>\", \"\", sys.stdin.read()))'");
  for (const std::string& part : parts) CHECK_CONTAINS(shown, part);
}

}  // namespace

TEST_CASE("from a scan to a merged fix, and a gate that sees the bug come back") {
  const Project project;
  const History history = write_history(project);
  const std::string table = project.run("scan", "--pipeline scan --time 3 --fail-on low", 1);
  const std::string read = text_at(project.bug_in("scan", "look_up"), "identity").substr(0, 8);
  const std::string division = text_at(project.bug_in("scan", "share"), "identity").substr(0, 8);
  CHECK_CONTAINS(table, read);
  CHECK_CONTAINS(project.command("crs show scan " + division), "name = bug_01");

  project.write("lib/crs.json", fmt::format(R"({{"accepted": [
    {{"identity": "{}", "reason": "Callers check it."}},
    {{"identity": "0123abcd", "reason": "Long gone."}}]}})",
                                            division));
  const std::string head = commit(project, "Accept the division");
  const std::string out =
      project.run("out", "--pipeline fix --input pov=povs --set report.bisect=" + read);
  CHECK_CONTAINS(out, "accepts 0123abcd, which matches no bug");
  CHECK_CONTAINS(project.read("out/findings.sarif"), "Callers check it.");
  const json::value bug = project.bug_in("out", "look_up");
  CHECK(bug.at_pointer("/history/introduced/commit") == history.guilty.c_str());
  CHECK(project.command("cd lib; git status --porcelain; git rev-parse HEAD") == head + "\n");
  check_advisory(project, bug, history);
  check_page(project, "out/report.html", {read, "git am PATCHES/series", "regression/run.sh"});
  check_page(project, "out/report.html#bugs/" + read, {"Since when", "Affected tags: v1.1"});
  check_page(project, "out/report.html#bugs/" + division, {"Accepted: Callers check it."});

  project.command("cp -r out/regression lib/ && chmod -R u+w lib/regression");
  CHECK_CONTAINS(project.command("lib/regression/run.sh", 1), "FAILED   " + read);
  project.command("cd lib && git am ../out/PATCHES/series/*.patch");
  const std::string log = project.command("git -C lib log " + head + "..");
  CHECK_CONTAINS(log, "Fixes crs bug " + read);
  CHECK_FALSE(contains(log, division));
  const std::string after = project.command("lib/regression/run.sh");
  CHECK_CONTAINS(after, "passed   " + read);
  CHECK_CONTAINS(after, "skipped  " + division);
  commit(project, "Add the regression tests");
  project.run("quiet", "--pipeline scan --time 2 --fail-on low");

  project.write("lib/table.c", replace_all(test::kTable, test::kCheck, ""));
  project.command("git -C lib diff >change.diff");
  CHECK_CONTAINS(
      project.run("gate", "--pipeline scan --time 3 --fail-on low --input diff=change.diff", 1),
      read);
}

TEST_CASE("a commit is tried although the clone lacks one of its large files") {
  const Project project;
  project.write("lib/film.bin", "frames");
  const History history = write_history(project);
  project.command(
      "cd lib && rm -f .git/objects/$(git hash-object film.bin | sed 's|..|&/|') film.bin");
  project.run("out", "--pipeline triage --input pov=povs/near --set report.bisect=all");
  CHECK(project.bug_in("out", "look_up").at_pointer("/history/introduced/commit") ==
        history.guilty.c_str());
}

TEST_CASE("an acceptance that has expired counts again") {
  const Project project;
  const std::string options = "--pipeline triage --input pov=povs/zero --fail-on low";
  project.run("out", options, 1);
  const std::string identity = text_at(project.bug_in("out", "share"), "identity");
  const auto accept_until = [&](const char* day) {
    project.write(
        "lib/crs.json",
        fmt::format(R"({{"accepted": [{{"identity": "{}", "reason": "r", "expires": "{}"}}]}})",
                    identity, day));
  };
  accept_until("2999-01-01");
  project.run("out", options);
  accept_until("2001-01-01");
  CHECK_CONTAINS(project.run("out", options, 1), "until 2001-01-01, so it counts again");

  project.write("lib/crs.json", "{\"accepted\": [");
  for (int run = 0; run < 2; ++run) CHECK_CONTAINS(project.run("out", options, 3), "crs.json");
}

TEST_CASE("the gate does not pass a change that never ran") {
  const Project project;
  project.write("lib/table.c", replace_all(test::kTable, "total > 200", "!parts") +
                                   "static int spare(int n) {\n  return n + 1;\n}\n");
  project.command("git init -q lib");
  commit(project, "Start");
  const std::string gate = "--pipeline scan --time 2 --fail-on low --input diff=change.diff";
  project.command("cd lib && sed -i 's/n + 1/n + 2/' table.c && git diff >../change.diff");
  CHECK_CONTAINS(project.run("blind", gate, 3), "None of the changed code ran");
  project.command("cd lib && sed -i 's/& 15/\\& 7/' table.c && git diff >../change.diff");
  const std::string out = project.run("seen", gate);
  CHECK_CONTAINS(out, "1 of 2 changed lines ran: table.c:23");
  CHECK_CONTAINS(out, "never run: table.c:28");
  check_page(project, "seen/report.html", {"1 changed line never ran: table.c:28"});
}

TEST_CASE("each of the user's diffs is listed, and a failed one can fail the run") {
  const Project project;
  project.write("right.c", test::kTable);
  project.write("wrong.c", replace_all(test::kTable, "index >= SLOTS", "index > SLOTS"));
  project.command(
      "mkdir diffs; for n in right wrong; do "
      "diff -u -L a/table.c -L b/table.c lib/table.c $n.c >diffs/$n.diff; done; rm povs/zero");
  const std::string verify = "--pipeline verify --input pov=povs --input patch=diffs";
  const std::string out = project.run("out", verify);
  CHECK_THAT(out,
             Catch::Matchers::Matches(R"([^]*right\.diff +verified[^]*wrong\.diff +failed[^]*)"));
  project.run("out", verify + " --fail-on failed", 1);
}

TEST_CASE("reproduce.sh --gdb stops at the fault, with its source") {
  const Project project;
  SKIP_UNLESS(project.has_tool("gdb"), "needs gdb");
  project.run("out", "--pipeline triage --input pov=povs/near");
  const std::string session = project.shell("echo frame | out/bugs/bug_00/reproduce.sh --gdb").out;
  CHECK_CONTAINS(session, "in look_up");
  CHECK_CONTAINS(session, "const int value = slots[index];");
}

TEST_CASE("bisection brackets the first bad commit, whichever commits cannot be tried") {
  using report::Tested;
  std::mt19937 dice(1);
  for (int round = 0; round < 500; ++round) {
    const size_t count = 1 + dice() % 60, bad = 1 + dice() % count;
    std::vector<Tested> truth;
    for (size_t at = 0; at < count; ++at)
      truth.push_back(at > 0 && dice() % 4 == 0 ? Tested::unknown
                      : at < bad                ? Tested::crashes
                                                : Tested::clean);
    std::set<size_t> tried;
    const report::Boundary found = report::bisect(count, count, [&](size_t at) {
      REQUIRE(tried.insert(at).second);
      return truth.at(at);
    });
    REQUIRE(truth.at(found.oldest_crashing.value()) == Tested::crashes);
    if (found.newest_clean) REQUIRE(truth.at(*found.newest_clean) == Tested::clean);
    for (size_t at = *found.oldest_crashing + 1; at < found.newest_clean.value_or(count); ++at)
      REQUIRE(truth[at] == Tested::unknown);
  }
}
