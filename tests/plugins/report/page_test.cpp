#include <fmt/format.h>

#include "scripted_run.hpp"
#include "support/catch.hpp"

using namespace crs;
using namespace crs::test;

namespace {

using Texts = std::vector<std::string>;

std::string between(const std::string& text, const std::string& start, const std::string& end) {
  const size_t at = text.find(start);
  REQUIRE(at != std::string::npos);
  return text.substr(at + start.size(), text.find(end, at + start.size()) - at - start.size());
}

/// What probe.js saw.
json::value browse(const ScriptedRun& run) {
  const std::string page = run.read("results/report.html");
  run.write("probed.html",
            fmt::format("{}<script nonce='{}'>{}</script>", page, between(page, "'nonce-", "'"),
                        read_file(source_dir() / "tests/plugins/report/fixtures/probe.js")));
  // No name resolves, so that the browser's own services stay off the network.
  const Result browser = run.shell(
      "HOME=$PWD chromium --headless --no-sandbox --disable-gpu --user-data-dir=profile "
      "--disable-background-networking --no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND' "
      "--virtual-time-budget=10000 --dump-dom \"file://$PWD/probed.html\"");
  INFO(browser.err);
  return parse_json(between(browser.out, "id=\"seen\">", "</script>"));
}

}  // namespace

TEST_CASE("the page works by keyboard in Chromium, and markup stays text") {
  const ScriptedRun run(typical_script());
  SKIP_UNLESS(run.shell("command -v chromium").status == 0, "needs chromium");
  REQUIRE(run.run().status == 0);
  const json::value seen = browse(run);
  const auto text = [&](const char* name) { return text_at(member(seen, "texts"), name); };
  CHECK(texts_at(seen, "errors") == Texts{});

  CHECK_CONTAINS(text("overview"), "3 bugs, 1 with a verified patch");
  CHECK_CONTAINS(text("overview"), "No coverage was measured");
  CHECK_CONTAINS(text("overview"), "review did not examine lib.c: refused");
  CHECK_CONTAINS(text("overview"), "mine.diff");
  CHECK_CONTAINS(text("threats"), "T1Overflow");
  CHECK_CONTAINS(text("pipeline"), "scripted.play");
  CHECK_CONTAINS(text("artifacts"), "The licences in use.");
  CHECK_CONTAINS(text("artifacts"), "\\u202eMIT");
  CHECK_CONTAINS(text("artifacts"), "Remember the table.");

  CHECK(text_at(seen, "focus") == "filter");
  CHECK(texts_at(seen, "rows") == Texts{"bug_00", "bug_01", "bug_02", "f001"});
  for (const char* part :
       {"</script><b>bold</b>", "+  if (index >= 8) return 0;", "Behaviour not checked",
        "It reads past the table.", "#1getlib.c:5", "69 6e 64 65 78 20 38"})
    CHECK_CONTAINS(text("first"), part);
  CHECK_CONTAINS(text("second"), "Scope failed</script><img");
  CHECK_CONTAINS(text("third"), "No edit bounds the recursion.");
  CHECK_CONTAINS(text("fourth"), "neither confirmed nor refuted");
  CHECK(text("back") == text("third"));
  CHECK(texts_at(seen, "by_kind") == Texts{"f001", "bug_00", "bug_01", "bug_02"});
  CHECK(texts_at(seen, "verified") == Texts{"bug_00"});
  CHECK(texts_at(seen, "filtered") == Texts{"bug_01"});
  CHECK(texts_at(seen, "backgrounds").at(0) != texts_at(seen, "backgrounds").at(1));

  CHECK_CONTAINS(text("fourth"), "``` \\x1b[2J\\u202e");
  CHECK(integer_at(seen, "foreign") == 0);
  CHECK(text_at(seen, "title") == "target: crs report");
}

TEST_CASE("the page lists a patch's doubts and its counterexample") {
  const ScriptedRun run(script_with_second_result(
      {{"doubts", json::array{kHostile}},
       {"counterexample", json::object{{"artifact", "@deep@"}, {"harness", "get_fuzzer"}}}}));
  SKIP_UNLESS(run.shell("command -v chromium").status == 0, "needs chromium");
  REQUIRE(run.run().status == 0);
  const json::value seen = browse(run);
  const auto text = [&](const char* name) { return text_at(member(seen, "texts"), name); };
  CHECK(texts_at(seen, "errors") == Texts{});
  CHECK_CONTAINS(text("overview"), "none with a verified patch, 1 with a patch that needs review");
  CHECK_CONTAINS(text("first"), "Doubts about the patch</script><img");
  CHECK_CONTAINS(text("first"), "PATCHES/bug_00/counterexample.sh");
  CHECK(integer_at(seen, "foreign") == 0);
}
