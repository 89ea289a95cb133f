#include <fmt/format.h>

#include <crs/toolkit/source_index.hpp>
#include <crs/toolkit/threat_model.hpp>

#include "support/catch.hpp"
#include "support/program.hpp"

using namespace crs;

namespace {

constexpr const char* kHeader = R"(typedef unsigned long size_t;
int note_parse(const char *data, size_t size);
int note_decode_title(const char *text);
)";

constexpr const char* kSource = R"(#include "note.h"
#include <stdlib.h>
#include <string.h>
static int read_body(const char *data, size_t size) {
  char *copy = malloc(size + 1);
  if (!copy) return -1;
  memcpy(copy, data, size);
  if (size > 9) free(copy);
  int first = copy[0];
  if (size <= 9) free(copy);
  return first;
}
static int read_list(const char *data, size_t size) {
  return size > 1 && data[size - 1] == '[' ? read_list(data, size - 1) : 0;
}
static int (*const readers[])(const char *, size_t) = {read_body, read_list};
int note_parse(const char *data, size_t size) {
  if (size < 5 || memcmp(data, "NOTE", 4) != 0) return -1;
  return readers[data[4] & 1](data + 5, size - 5);
}
int note_decode_title(const char *text) {
  int count = 0;
  while (*text++) count++;
  return count;
}
void unused(void) {
  char *block = malloc(1);
  free(block);
  free(block);
}
)";

constexpr const char* kOwnModel = R"(# Threat Model: mine
| id | threat | surface | impact | likelihood |
|---|---|---|---|---|
| T7 | Long titles | note_decode_title | high | sometimes |
)";

class Audit : public test::Workspace {
 public:
  Audit() {
    write("notes/include/note.h", kHeader);
    write("notes/src/note.c", kSource);
    write("notes/build.sh", "echo this must not run; exit 1\n", true);
    write("audit.json", R"({"plugins": ["recon"], "without": ["compilation", "build"]})");
  }

  test::Result run(std::vector<std::string> more = {}) const {
    more.insert(more.begin(), {"run", "notes", "--out", "out", "--pipeline", "audit.json"});
    return crs(more);
  }

  json::array areas() const { return array_at(read_json("out/focus.json"), "areas"); }

  SourceIndex index() const {
    const json::value listed =
        parse_json(crs({"artifacts", "out", "--type", "source-index", "--json"}).out);
    return SourceIndex(
        parse_json(crs({"show", "out", text_at(listed.at(0), "id"), "--content"}).out));
  }
};

void check_index(const SourceIndex& index) {
  const SourceFunction* body = index.function_at("src/note.c", 9);
  REQUIRE(body);
  CHECK(body->name == "read_body");
  CHECK_FALSE(index.function_at("src/note.c", 16));
  const auto entries = index.entry_points_reaching(*body);  // Through the table.
  REQUIRE(entries.size() == 1);
  CHECK(entries[0] == index.entry_points().data());
  CHECK(entries[0]->input == "buffer");
  CHECK(index.call_path(index.function(*entries[0]), *body).size() == 2);
  CHECK(index.entry_points_reaching(*index.functions_named("unused(void)").at(0)).empty());
}

}  // namespace

TEST_CASE("an audit maps the code, its history and its candidates") {
  const Audit audit;
  const test::Result made = audit.shell(R"(set -e; cd notes; git init -q; git add .
    git -c user.name=a -c user.email=a@example.com commit -qm 'Fix a heap overflow (CVE-2000-0001)'
    git config log.showSignature true; git config core.fsmonitor 'touch ran'
    echo '[broken' >> .git/config)");
  REQUIRE(made.status == 0);
  const test::Result result = audit.run();
  INFO(result.err);
  REQUIRE(result.status == 0);
  check_index(audit.index());

  const ThreatModel model = parse_threat_model(audit.read("out/THREAT_MODEL.md"));
  CHECK(model.problems.empty());
  REQUIRE(model.threats.size() > 1);
  CHECK(model.threats[0].surface == "`note_parse`");
  CHECK_CONTAINS(model.threats[0].evidence, "src/note.c:7");
  // git refuses to start with that configuration, so it was never read.
  CHECK_CONTAINS(model.threats[0].evidence, "CVE-2000-0001");
  CHECK_CONTAINS(model.open_questions.at(0), "note_parse");
  CHECK(text_at(audit.areas().at(0), "name") == "note_parse");
  CHECK_CONTAINS(text_at(audit.read_json("out/focus.json"), "dictionary"), "\"NOTE\"");

  const json::value candidates = audit.read_json("out/VULN-FINDINGS.json");
  const json::value& first = array_at(candidates, "findings").at(0);
  CHECK(text_at(first, "id") == "F-001");
  CHECK(text_at(first, "category") == "use-after-free");
  CHECK(integer_at(first, "line") == 9);
  CHECK(integer_at(candidates, "out_of_reach") == 1);
  CHECK_CONTAINS(audit.read("out/VULN-FINDINGS.md"), "note_parse → read_body");
}

TEST_CASE("a threat model tells of the project's own formats, suppliers and costs") {
  const Audit audit;
  audit.write("notes/README.md",
              "# notes\n[![ci](a)](b)\n\nReads the notes of a [pocket](url) organiser.\n\n"
              "## Building\nType make and wait for a while.\n");
  audit.write("notes/tests/first.note", "NOTE1");
  audit.write("notes/src/serve.c", R"(#include <stdlib.h>
#include <sys/socket.h>
#include "note.h"
void serve(int peer, size_t size) {
  char *block = malloc(size), *fixed = malloc(8);
  for (size_t at = 0; at < size; at += block[at]) note_parse(block, recv(peer, block, size, 0));
  for (size_t at = 0; at < size; at++) do fixed[0] = 1; while (0);
}
)");
  REQUIRE(audit.run({"--set", "recon.analyzer_seconds=0"}).status == 0);
  const ThreatModel model = parse_threat_model(audit.read("out/THREAT_MODEL.md"));
  CHECK(model.problems.empty());
  for (const char* part :
       {"README.md says: \"Reads the notes of a pocket organiser.\"", "1 `.note` file",
        "keywords `NOTE`", "from a socket, read at src/serve.c:4",
        "1 uncounted loop: `for (size_t at = 0; at < size; at += block[at])",
        "`read_list` → `read_list` (src/note.c:13)", "2 variable-size allocations",
        "`char *copy = malloc(size + 1);` in `read_body` (src/note.c:5)"})
    CHECK_CONTAINS(model.context, part);
  CHECK_CONTAINS(model.entry_points.at(0).trust_boundary, "a network peer (src/serve.c:4)");
  CHECK_CONTAINS(model.open_questions.at(0), "authenticate");
  CHECK(std::ranges::any_of(model.threats, [](const Threat& threat) {
    return threat.threat.starts_with("Infinite loop") && contains(threat.evidence, "serve.c:6");
  }));
}

TEST_CASE("C++ units that share system headers are indexed as they would be alone") {
  const Audit audit;
  for (int i = 0; i < 6; ++i)
    audit.write(
        fmt::format("notes/src/part{}.cpp", i),
        fmt::format("#include <unistd.h>\n#include <vector>\nvoid part{0}(std::vector<int>& v, "
                    "int n) {{ v.resize(n); if (n) part{0}(v, n - 1); }}\n",
                    i));
  // It does not include unistd.h, whose name for a function it takes for a type.
  audit.write("notes/src/clash.cpp",
              "typedef int link;\nlink clash(link n) { return n ? clash(n - 1) : 0; }\n");
  REQUIRE(audit.run({"--set", "recon.analyzer_seconds=0"}).status == 0);
  const SourceIndex index = audit.index();
  for (const IndexedFile& file : index.files()) CHECK(file.problem.empty());
  CHECK(index.functions_named("clash").at(0)->risks.at(0).kind == "recursion");
  const auto& risks = index.functions_named("part3").at(0)->risks;
  REQUIRE(risks.size() == 2);
  CHECK(risks[0].kind == "sized-allocation");
  CHECK(risks[1].kind == "recursion");
}

TEST_CASE("the user's threat model is kept and steers the focus") {
  const Audit audit;
  std::vector<std::string> arguments{"--set", "recon.analyzer_seconds=0"};
  SECTION("in the target") { audit.write("notes/docs/threat-model.md", kOwnModel); }
  SECTION("given") {
    audit.write("mine.md", kOwnModel);
    arguments.insert(arguments.end(), {"--input", "threat-model=mine.md"});
  }
  SECTION("edited in the results") {
    REQUIRE(audit.run(arguments).status == 0);
    audit.write("out/THREAT_MODEL.md", kOwnModel);
  }
  const test::Result result = audit.run(arguments);
  REQUIRE(result.status == 0);
  CHECK(audit.read("out/THREAT_MODEL.md") == kOwnModel);
  CHECK_CONTAINS(result.out + result.err, "'sometimes' is not a known likelihood");
  REQUIRE(audit.areas().size() == 1);
  CHECK(texts_at(audit.areas()[0], "threats") == std::vector<std::string>{"T7"});
}

TEST_CASE("the target's settings steer the focus and the threat model, with no build") {
  const Audit audit;
  audit.write("notes/config.yaml",
              "focus_areas:\n  - note_decode_title\nknown_bugs:\n  - a stale body\n"
              "attack_surface: |\n  Notes come\n  ## by mail\n");
  REQUIRE(audit.run({"--set", "recon.analyzer_seconds=0"}).status == 0);
  CHECK(text_at(audit.areas().at(0), "origin") == "config");
  CHECK_CONTAINS(audit.read("out/THREAT_MODEL.md"), "a stale body");
  CHECK_CONTAINS(audit.read("out/THREAT_MODEL.md"), "Notes come ## by mail");
}

TEST_CASE("a diff narrows the focus and the candidates") {
  const Audit audit;
  audit.write("change.diff",
              "--- a/src/note.c\n+++ b/src/note.c\n@@ -22 +22 @@\n"
              "-  int count = 1;\n+  int count = 0;\n");
  REQUIRE(audit.run({"--input", "diff=change.diff"}).status == 0);
  REQUIRE(audit.areas().size() == 1);
  CHECK(texts_at(audit.areas()[0], "entry_points") ==
        std::vector<std::string>{"note_decode_title"});
  CHECK(array_at(audit.read_json("out/VULN-FINDINGS.json"), "findings").empty());

  audit.write("change.diff", "not a diff\n");
  const test::Result result = audit.run({"--input", "diff=change.diff"});
  CHECK(result.status == 3);
  CHECK_CONTAINS(result.err, "cannot focus on change.diff");
}
