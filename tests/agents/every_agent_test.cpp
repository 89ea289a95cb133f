// One run in which every agent takes part, on a library with no harness.
#include "agents/model_run.hpp"

using namespace crs;
using namespace crs::test;

namespace {

constexpr const char* kFlags =
    "--time 1 --jobs 1 --model-key-file key --input seed=seeds --set recon.model_harnesses=1 "
    "--set recon.analyzer_seconds=0 --set recon.max_generated=1 --set patch.repair_edits=0 --set "
    "patch.effort=0.05 --set triage.minimise=50";

void check_recon(const ModelRun& run, const std::string& out) {
  CHECK_CONTAINS(run.work.read(out + "/THREAT_MODEL.md"), "A record from the air");
  CHECK_CONTAINS(run.work.read(out + "/VULN-FINDINGS.json"), "A long name overruns its buffer");
  CHECK_CONTAINS(run.sent("has to withstand"), "called by: record_read");

  const std::string harness = run.sent("write a libFuzzer harness");
  CHECK_CONTAINS(harness, "expected ';'");
  CHECK_CONTAINS(harness, "It reaches none of the library's code");
  CHECK_CONTAINS(harness, "likely to misuse");
  CHECK_CONTAINS(run.work.read(out + "/harnesses/model_1_fuzzer.c"), "record_read(data, size);");

  const std::string finder = run.sent("touch planted");
  CHECK_CONTAINS(finder, "\\n1\\nread-only\\n");
  CHECK_CONTAINS(finder, "That bug is already known");
  CHECK_CONTAINS(finder, "It ran cleanly");
  CHECK_CONTAINS(finder, "pairs of hexadecimal digits");
}

void check_triage(const ModelRun& run, const std::string& out) {
  json::array bugs;
  const json::value triage = run.work.read_json(out + "/TRIAGE.json");
  for (const json::value& finding : array_at(triage, "findings"))
    if (text_at(finding, "verdict") == "true_positive") bugs.push_back(finding);
  CHECK(bugs.size() == 3);
  CHECK(text_at(record_with(bugs, "line", 20), "proof") == "reproduced");
  // Only the finder's input gets past the hash, and its bare claim about line 8 counts for
  // nothing.
  const json::value found = record_with(bugs, "category", "stack-buffer-overflow");
  CHECK(text_at(found, "proof") == "reproduced");
  CHECK(number_at(member(found, "model_grade"), "score") == 0.8);
  CHECK(found.at_pointer("/impact/citations/0/line") == 23);
  const json::value claimed = record_with(bugs, "line", 8);
  CHECK(text_at(claimed, "proof") == "reviewed");
  CHECK(claimed.at_pointer("/vote_breakdown/true_positive") == 3);

  CHECK(!contains(run.sent("decide for yourself"), "A long name overruns"));
  CHECK_CONTAINS(run.sent("has the same cause"), "must be the id of a listed finding");
  CHECK_CONTAINS(run.sent("how much one defect matters"), "record.c:3 does not hold the text");
}

void check_patches(const ModelRun& run, const std::string& out) {
  const std::string fixer = run.sent("size > 16");
  CHECK_CONTAINS(fixer, "The patch failed");
  CHECK_CONTAINS(fixer, "The patch passed");
  CHECK_CONTAINS(run.sent("really removed a defect"), "It ran cleanly");

  const json::array patches = array_at(run.work.read_json(out + "/PATCHES.json"), "findings");
  const json::value fixed = record_with(patches, "category", "stack-buffer-overflow");
  CHECK(text_at(fixed, "verified") == "ladder_passed");
  CHECK(text_at(fixed, "review") == "REJECT");
  CHECK(integer_at(fixed, "style_score") == 4);
  CHECK(text_at(record_with(patches, "line", 8), "verified") == "static_review_only");

  const std::string proposed = run.work.crs({"artifacts", out, "--type", "patch", "--json"}).out;
  CHECK_CONTAINS(proposed, "The name is copied without a bound");
  CHECK(!contains(proposed, "I claim a fix"));
  CHECK(!contains(run.work.read(out + "/PATCHES/all.diff"), "size > i"));
}

/// The gap is too far out, and too narrow, for the ladder's own fuzzing.
void check_reattack(const Workspace& work, const json::value& script) {
  work.write("long-name", "NAMED-v1" + std::string(32, 'x'));
  work.write("gap.diff",
             "--- a/record.c\n+++ b/record.c\n@@ -13,2 +13,3 @@\n   char name[8] = {0};\n"
             "+  if (size > 8 && size * size != 424242UL * 424242) return -1;\n"
             "   memcpy(name, data, size);\n");
  const ModelRun run(work, "openai", script);
  run.run("given", kFlags + std::string(" --from openai --pipeline verify --model triage=none "
                                        "--input pov=long-name --input patch=gap.diff"));
  const json::value result = work.read_json("given/PATCHES/bug_00/patch_result.json");
  CHECK(text_at(result, "verified") == "ladder_failed");
  CHECK(result.at_pointer("/verdict/t1_poc_stops") == true);
  CHECK(result.at_pointer("/verdict/re_attack_clean") == false);
  CHECK_CONTAINS(run.sent("really removed a defect"), "The input is kept");
}

}  // namespace

TEST_CASE("every agent does its part over each API, and none is taken at its word") {
  const Workspace work;
  const fs::path here = source_dir() / "tests/agents";
  copy_folder(here / "record", work / "target");
  work.write("seeds/comment", "# no end");
  work.write("key", "dummy-key-of-the-tests\n");
  const json::value script = parse_json(read_file(here / "every_agent.json"));
  for (const std::string provider : {"anthropic", "openai"}) {
    const ModelRun run(work, provider, script);
    // The second run takes from the first what needs no model.
    run.run(provider, kFlags + std::string(provider == "openai" ? " --from anthropic" : ""));
    check_recon(run, provider);
    check_triage(run, provider);
    check_patches(run, provider);

    const json::value status = parse_json(work.crs({"status", provider, "--json"}).out);
    const json::array& steps = status.at_pointer("/targets/0/steps").as_array();
    CHECK(std::ranges::count_if(steps, [](const json::value& step) {
            return integer_at(member(step, "model"), "calls") > 0;
          }) == 12);
    CHECK(record_with(steps, "name", "recon.model-threats").at_pointer("/model/retries") == 3);
    CHECK(work.shell("grep -r dummy-key " + provider).status == 1);
  }
  check_reattack(work, script);
}
