// Crashing inputs, from a pile to TRIAGE.json.
#include <fmt/format.h>

#include <map>

#include "triage_run.hpp"

namespace crs::test {
namespace {

void copy_zoo(const Workspace& work) {
  copy_folder(source_dir() / "tests/plugins/triage/fixtures/zoo", work / "target");
}

const std::map<std::string, std::string> pile = {
    {"crash-tag", "T........ a long tail that plays no part"},
    {"crash-length", "L."},
    {"afl/crashes/id:000000,sig:06,src:000001,op:havoc", "(!"},
    {"afl/crashes/id:000001,sig:06,src:000002,op:havoc", "(([([(!"},
    {"afl/crashes/README.txt", "command line used to find this crash"},
    {"afl/queue/id:000000,orig:seed", "calm"},
    {"SIGABRT.PC.7f.STACK.1b.CODE.-6.ADDR.0.INSTR.mov.fuzz", "W too long"},
    {"crash-stale-1", "U1"},
    {"crash-stale-2", "U2"},
    {"crash-recursion", "R."},
    {"crash-null", "N."},
    {"crash-assert", "AA"},
    {"crash-flaky", "F."},
    {"crash-harness", "X"},
    {"crash-silent-1", "S1"},
    {"crash-silent-2", "S2"},
    {"crash-locked", "B"},
    {"leak-1", "K."},
    {"oom-1", "M."},
    {"timeout-1", "H."}};

void check_every_input_appears_once(const TriageRun& run, size_t claims) {
  CHECK(run.findings().size() == pile.size() + claims);
  for (const auto& entry : pile) CHECK(!text_at(run.input(entry.first), "rationale").empty());
  const json::value& summary = member(run.triage, "summary");
  CHECK(integer_at(summary, "true_positives") + integer_at(summary, "duplicates") +
            integer_at(summary, "false_positives") ==
        integer_at(summary, "input_count"));
}

void check_groups(const TriageRun& run, const std::string& source) {
  const auto is_at = [&](const std::string& input, const std::string& mark, const char* category) {
    INFO(pretty_json(run.bug(input)));
    CHECK(integer_at(run.bug(input), "line") == line_with(source, "/* " + mark + " */"));
    CHECK(run.of(input, "category") == category);
    CHECK(run.of(input, "proof") == "reproduced");
  };
  // Both fail in one helper, which has no bound to check.
  is_at("crash-tag", "tag", "heap-buffer-overflow");
  is_at("crash-length", "length", "heap-buffer-overflow");
  is_at("000001,op:havoc", "nested", "heap-buffer-overflow");
  CHECK(run.of("000001,op:havoc", "id") == run.of("000002,op:havoc", "id"));
  is_at("mov.fuzz", "copy", "heap-buffer-overflow");
  is_at("crash-stale-1", "stale", "heap-use-after-free");
  CHECK(array_at(run.bug("crash-stale-2"), "inputs").size() == 2);
  is_at("crash-null", "null", "null-dereference");
  is_at("crash-assert", "assert", "assertion-failure");
  is_at("leak-1", "leak", "memory-leak");
  CHECK(run.of("crash-recursion", "category") == "stack-overflow");
  CHECK(run.of("crash-recursion", "function") == "descend");
  // With no stack, nothing says that these two are one.
  CHECK(run.of("crash-silent-1", "id") != run.of("crash-silent-2", "id"));
  CHECK(run.of("crash-silent-1", "verify_verdict") == "needs_manual_test");
  // The right harness is found, and its state does not make other inputs seem to crash.
  is_at("crash-locked", "locked", "heap-buffer-overflow");
  CHECK(run.of("crash-locked", "harness") == "locked_fuzzer");
  CHECK(run.of("crash-tag", "harness") == "parse_fuzzer");
}

void check_grades(const TriageRun& run) {
  for (const char* input : {"README.txt", "orig:seed", "crash-harness"})
    CHECK(text_at(run.input(input), "verdict") == "false_positive");
  CHECK_CONTAINS(run.of("README.txt", "rationale"), "fuzzer's own file");
  CHECK_CONTAINS(run.of("crash-harness", "rationale"), "in the harness");
  for (const char* input : {"oom-1", "timeout-1"}) CHECK(run.of(input, "proof") == "reproduced");
  CHECK(run.of("oom-1", "category") == "out-of-memory");
  CHECK(run.of("timeout-1", "category") == "timeout");
  CHECK(flag_at(member(run.bug("crash-tag"), "grade"), "passed"));
  CHECK(integer_at(member(run.bug("crash-tag"), "reproduction"), "same_fault") == 3);
  CHECK_CONTAINS(run.of("mov.fuzz", "sanitizer_output"), "in copy_name zoo.c:");
  // A fair coin gives three crashes in a row one time in eight, and then looks steady.
  const json::value& flaky = member(run.bug("crash-flaky"), "reproduction");
  CHECK(integer_at(flaky, "runs") ==
        (integer_at(flaky, "crashed") < integer_at(flaky, "runs") ? 20 : 3));
  CHECK(integer_at(flaky, "same_fault") == integer_at(flaky, "crashed"));
}

void check_ranks(const TriageRun& run) {
  CHECK(run.of("mov.fuzz", "severity") == "HIGH");
  CHECK(run.of("mov.fuzz", "cwe") == "CWE-787");
  CHECK(run.of("crash-tag", "cwe") == "CWE-125");
  CHECK(run.of("crash-stale-1", "cwe") == "CWE-416");
  CHECK(run.of("leak-1", "severity") == "LOW");
  CHECK(run.of("mov.fuzz", "entry_point") == "zoo_parse");
  CHECK(run.of("mov.fuzz", "owner_hint") == "@keepers");
  CHECK_CONTAINS(run.of("mov.fuzz", "rationale"), "heap block of 4 bytes, allocated at zoo.c:");
  CHECK(text_at(run.findings().front(), "severity") == "HIGH");
}

std::string smallest_input(const Workspace& work, const std::string& out,
                           const std::string& identity) {
  for (const auto& folder : fs::directory_iterator(work / out / "bugs"))
    if (text_at(parse_json(read_file(folder.path() / "report.json")), "identity") == identity)
      return read_file(folder.path() / "pov");
  return "no such bug";
}

}  // namespace

TEST_CASE("a pile of every kind of crash becomes a ranked list of root causes") {
  const Workspace work;
  copy_zoo(work);
  work.write("target/CODEOWNERS", "* @everyone\n*.c @keepers\n");
  for (const auto& [name, bytes] : pile) work.write("pile/" + name, bytes);
  const std::string source = work.read("target/zoo.c");
  const int copy = line_with(source, "/* copy */");
  work.write("claims.json",
             fmt::format(R"([{{"file": "/ci/zoo.c", "line": {}, "category": "buffer overflow"}},
                             {{"file": "zoo.c", "line": {}, "category": "command injection"}}])",
                         copy - 1, copy));

  const TriageRun run(work, "out",
                      {"--input", "pov=pile", "--input", "finding=claims.json", "--set",
                       "triage.timeout=0.5", "--set", "triage.attempts=25"});
  check_every_input_appears_once(run, 2);
  check_groups(run, source);
  check_grades(run);
  check_ranks(run);
  CHECK(smallest_input(work, "out", run.of("crash-tag", "identity")).size() == 2);
  CHECK(run.of("claims.json#0", "id") == run.of("mov.fuzz", "id"));
  CHECK(text_at(run.input("claims.json#0"), "proof") == "reproduced");
  CHECK(run.of("claims.json#1", "proof") == "none");
  CHECK(run.of("claims.json#1", "verify_verdict") == "needs_manual_test");
}

TEST_CASE("earlier results are a baseline, and an input, after the code has moved") {
  const Workspace work;
  copy_zoo(work);
  for (const char* input : {"T.", "L.", "W too long", "U1"})
    work.write(std::string("old/") + input, input);
  for (const char* input : {"T.", "W too long", "AA"})
    work.write(std::string("new/") + input, input);
  const TriageRun before(work, "before", {"--input", "pov=old", "--set", "triage.minimise=0"});

  std::string source = "\n\n\n" + work.read("target/zoo.c");
  source = replace_all(source, "data + size + 1", "data + size - 1");
  source = replace_all(source, "memcpy(kept, data, size)", "memmove(kept, data, size)");
  work.write("target/zoo.c", source);
  // The bytes are "AA" and "L.", in the reference harness's own layout.
  work.write("runs/run_000/result.json",
             R"({"status": "crash_found", "crash": {"poc_bytes": "QUE="}})");
  work.write("runs/run_001/result.json",
             R"({"status": "crash_found", "crash": {"poc_bytes": "TC4="}})");
  work.write("runs/run_001/poc.bin", "L.");
  const TriageRun after(work, "after",
                        {"--input", "pov=new", "--input", "baseline=before", "--input",
                         "finding=runs", "--set", "triage.minimise=0"});

  CHECK(after.of("T.", "identity") == before.of("T.", "identity"));
  CHECK(integer_at(after.bug("T."), "line") == integer_at(before.bug("T."), "line") + 3);
  CHECK(after.of("T.", "baseline") == "known");
  CHECK(after.of("long", "identity") != before.of("long", "identity"));
  CHECK(after.of("long", "baseline") == "known");
  CHECK(after.of("AA", "baseline") == "new");
  CHECK(after.of("run_000/result.json#0", "id") == after.of("AA", "id"));
  CHECK(after.of("run_001/result.json#0", "verdict") == "false_positive");
  const json::value& baseline = member(after.triage, "baseline");
  REQUIRE(array_at(baseline, "fixed").size() == 1);
  CHECK(text_at(array_at(baseline, "fixed")[0], "identity") == before.of("L.", "identity"));
  REQUIRE(array_at(baseline, "open").size() == 1);
  CHECK(text_at(array_at(baseline, "open")[0], "identity") == before.of("U1", "identity"));

  const TriageRun again(
      work, "again",
      {"--from", "after", "--input", "finding=before", "--set", "triage.minimise=0"});
  CHECK(again.of("before/bugs/bug_00/inputs/" + files_below(work / "before/bugs/bug_00/inputs")[0],
                 "proof") == "reproduced");
}

TEST_CASE("a program that takes a file is replayed, and its own source counts as the project's") {
  const Workspace work;
  work.write("target/tool.c",
             "#include <stdio.h>\n#include <stdlib.h>\nint main(int argc, char** argv) {\n"
             "  char name[4];\n  FILE* file = fopen(argv[1], \"rb\");\n"
             "  size_t size = fread(name, 1, 64, file);\n  fclose(file);\n"
             "  if (size < 2) exit(1);\n  return name[0];\n}\n");
  work.write("target/build.sh", "#!/bin/sh\n$CC $CFLAGS tool.c -o $OUT/tool\n", true);
  work.write("target/config.yaml", "binary_path: tool\n");
  work.write("pile/long", "more than four");
  work.write("pile/longer", "still more than four");
  work.write("pile/refused", "x");
  const TriageRun run(work, "out", {"--input", "pov=pile"});
  CHECK(run.of("long", "title") == "stack-buffer-overflow WRITE in main at tool.c:6");
  CHECK(run.of("long", "verdict") == "true_positive");
  CHECK(run.of("longer", "id") == run.of("long", "id"));
  CHECK(run.of("refused", "verdict") == "false_positive");
}

TEST_CASE("inputs that cannot be replayed are kept as not checked") {
  const Workspace work;
  work.write("target/a.c", "int a;\n");
  work.write("target/build.sh", "#!/bin/sh\nexit 1\n", true);
  work.write("crash-1", "bytes");
  const TriageRun run(work, "out", {"--input", "pov=crash-1"}, "triage", 3);
  CHECK(run.of("crash-1", "proof") == "none");
  CHECK_CONTAINS(run.of("crash-1", "rationale"), "Not checked");
}

TEST_CASE("the other sanitizers are replayed and read") {
  const auto [sanitizer, body, category] = GENERATE(table<std::string, std::string, std::string>(
      {{"undefined", "shared = 2147483647; shared += (int)size;", "signed-integer-overflow"},
       {"memory", "int* volatile p = malloc(4); if (*p) shared = 1; free(p);",
        "use-of-uninitialized-value"},
       {"thread",
        "pthread_t t; pthread_create(&t, 0, bump, 0); usleep(20000); ++shared; pthread_join(t, 0);",
        "data-race"}}));
  const Workspace work;
  work.write(
      "target/lib.c",
      "#include <pthread.h>\n#include <stdlib.h>\n#include <unistd.h>\nvolatile int shared;\n"
      "void* bump(void* p) { ++shared; return p; } void work(size_t size) { " +
          body + " }\n");
  work.write("target/fuzzer.c",
             "#include <stddef.h>\nvoid work(size_t size);\n"
             "int LLVMFuzzerTestOneInput(const char* data, size_t size) {\n"
             "  if (size > 0 && *data == '!') work(size);\n  return 0;\n}\n");
  work.write("pile/bad", "!");
  work.write("pile/good", "fine");
  const TriageRun run(work, "out",
                      {"--input", "pov=pile", "--set", "recon.sanitizer=" + sanitizer});
  INFO(pretty_json(run.triage));
  CHECK(run.of("bad", "category") == category);
  CHECK(run.of("bad", "file") == "lib.c");
  CHECK(integer_at(run.bug("bad"), "line") == 5);
  CHECK(run.of("bad", "proof") == "reproduced");
  CHECK(run.of("good", "verdict") == "false_positive");
}

}  // namespace crs::test
