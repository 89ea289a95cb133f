#include <crs/toolkit/diff.hpp>

#include "scripted_run.hpp"
#include "support/catch.hpp"

using namespace crs;
using namespace crs::test;

namespace {

constexpr const char* kHarness = R"(#include <stddef.h>
int get(int index);
int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  if (size > 0) get(data[0] & 15);
  return 0;
}
)";

constexpr const char* kBuild = R"(#!/bin/bash
$CC $CFLAGS -c lib.c fuzz.c
$CXX $CXXFLAGS $LIB_FUZZING_ENGINE lib.o fuzz.o -o "$OUT/get_fuzzer"
)";

}  // namespace

TEST_CASE("the least that a triage may say still gives a full folder and a working reproduce.sh") {
  const ScriptedRun run(
      {artifact("pov/1", "8", "pov"),
       artifact(
           "triage/1",
           R"({"findings": [{"id": "a", "verdict": "true_positive", "inputs": ["@pov@"]}]})")});
  run.write("target/fuzz.c", kHarness);
  run.write("target/build.sh", kBuild, true);
  run.write(
      "pipeline.json",
      R"({"plugins": ["recon", "report"], "given": ["pov", "finding", "threat-model", "harness"]})");
  const Result result = run.run("--with scripted --jobs 1");
  INFO(result.out << result.err);
  REQUIRE(result.status == 0);
  CHECK_CONTAINS(run.read("results/bugs/bug_00/sanitizer.txt"), "global-buffer-overflow");
  CHECK_CONTAINS(result.out, "lib.c:5");

  fs::rename(run / "results", run / "moved results");
  const std::string script = "'moved results/bugs/bug_00/reproduce.sh' ";
  const std::vector<std::string> files = files_below(run / "target");
  const Result crashed = run.shell(script);
  CHECK(crashed.status == 1);
  CHECK_CONTAINS(crashed.err, "lib.c:5");
  CHECK(files_below(run / "target") == files);

  run.write("harmless", "1");
  CHECK(run.shell(script + "harmless").status == 0);
  CHECK(run.shell(script + "absent").status == 2);
  CHECK(run.shell(script + "--source absent").status == 2);
  CHECK(run.shell(script + "--sauce").status == 2);

  fs::rename(run / "target", run / "fixed tree");
  run.write("fixed tree/lib.c", replace_all(kSource, "> 8", ">= 8"));
  CHECK(run.shell(script + "--source 'fixed tree'").status == 0);

  run.write("fixed tree/lib.c", "#include <missing.h>\n");
  const Result broken = run.shell(script + "--source 'fixed tree'");
  CHECK(broken.status == 2);
  CHECK_CONTAINS(broken.err, "missing.h");

  // Dying at start-up exits as a crash does, and says nothing about the input.
  run.write("fixed tree/lib.c",
            kSource + "__attribute__((constructor)) void start(void) { __builtin_trap(); }\n");
  CHECK(run.shell(script + "--source 'fixed tree'").status == 2);
}

TEST_CASE("counterexample.sh builds with the patch, the flags and the environment that show it") {
  const bool is_applied = GENERATE(false, true);
  const std::string wrong = replace_all(kSource, "  if (index > 8) return 0;\n",
                                        "#ifdef STRICT\n  char* getenv(const char*);\n  if "
                                        "(getenv(\"MODE\")) __builtin_trap();\n#endif\n");
  json::object verdict = artifact("patch-result/1", parse_json(R"({"verified": "ladder_failed",
      "patch_source": "mine.diff",
      "counterexample": {"artifact": "@input@", "harness": "get_fuzzer", "size": 1,
      "flags": ["-DSTRICT"], "environment": {"MODE": "a 'b", "ASAN_OPTIONS": "exitcode=9"}}})"));
  verdict["content"].as_object()["already_applied"] = is_applied;
  verdict["references"] = json::object{{"patch", "@patch@"}};
  json::object patch =
      artifact("patch/1", json::string(make_diff("lib.c", kSource, wrong)), "patch");
  patch["labels"] = json::object{{"source", "mine.diff"}};
  const ScriptedRun run({artifact("memo/1", "1", "input"),
                         artifact("triage/1", R"({"findings": []})"), patch, verdict});
  if (is_applied) run.write("target/lib.c", wrong);
  run.write("target/fuzz.c", kHarness);
  run.write("target/build.sh", kBuild, true);
  run.write(
      "pipeline.json",
      R"({"plugins": ["recon", "report"], "given": ["pov", "finding", "threat-model", "harness"]})");
  const Result result = run.run("--with scripted --jobs 1");
  INFO(result.out << result.err);
  REQUIRE(result.status == 0);
  CHECK(contains(result.out + result.err, "mine.diff is already applied") == is_applied);
  CHECK(run.read("results/PATCHES/bug_00/counterexample") == "1");
  CHECK_CONTAINS(run.read("results/PATCHES.md"), "`PATCHES/bug_00/counterexample.sh`");

  const Result patched = run.shell("results/PATCHES/bug_00/counterexample.sh");
  CHECK(patched.status == 1);
  CHECK_CONTAINS(patched.err, "lib.c:6");
  CHECK(run.shell("results/PATCHES/bug_00/counterexample.sh --unpatched").status == 0);
  CHECK(run.read("target/lib.c") == (is_applied ? wrong : kSource));
}
