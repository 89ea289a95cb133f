// What oss-crs/images/run-crs asks of crs, which a script stands in for.
#include "fixtures/campaign.hpp"
#include "support/catch.hpp"

using namespace crs;
using namespace crs::test;

namespace {

/// Records each run. With BROKEN set, only the prebuilt project builds.
constexpr const char* kCrs = R"sh(#!/bin/bash
[ "$1" = run ] || { echo '[]'; exit; }
echo "$*" >>calls
[[ -z $BROKEN || $* == *prebuilt* ]] || exit 3
)sh";

Result enter(const Campaign& campaign, const std::string& variables, const std::string& then = "") {
  campaign.write("bin/crs", kCrs, true);
  campaign.write("outputs/build/get_fuzzer", "program");
  campaign.write("outputs/build/other_fuzzer", "program");
  return campaign.inside(
      "OSS_CRS_SHARED_DIR=shared OSS_CRS_TARGET=lib OSS_CRS_TARGET_SOURCE=target "
      "OSS_CRS_BUILD_OUT_DIR=outputs CRS_PASSES=2 CRS_WHEN_DONE=exit " +
      variables + " " + shell_quote((source_dir() / "oss-crs/images/run-crs").string()) + then);
}

}  // namespace

TEST_CASE(
    "the entry script passes on the harness and the model, and searches for longer each pass") {
  const Campaign campaign;
  REQUIRE(enter(campaign,
                "CRS_ROLE=finder CRS_MODEL=m OSS_CRS_LLM_API_URL=http://127.0.0.1:1 "
                "OSS_CRS_LLM_API_KEY_FILE=key")
              .status == 0);
  for (const char* part : {"recon.harnesses=get_fuzzer", "--time 120", "--time 240",
                           "--model litellm:m --model-url http://127.0.0.1:1 --model-key-file key"})
    CHECK_CONTAINS(campaign.read("calls"), part);
  CHECK(campaign.read("shared/crs/source/lib/lib.c") == kSource);
}

TEST_CASE("when the target does not build, triage takes the campaign's build and the fixer stops") {
  const Campaign campaign;
  CHECK(enter(campaign, "BROKEN=1 CRS_ROLE=fixer").status == 3);
  CHECK_FALSE(campaign.has("shared/crs/prebuilt"));
  CHECK(enter(campaign, "BROKEN=1 CRS_ROLE=triage").status == 0);
  CHECK(files_below(campaign / "shared/crs/prebuilt/out") ==
        std::vector<std::string>{"get_fuzzer"});
  CHECK(enter(campaign, "CRS_ROLE=other").status == 2);
}

TEST_CASE("a CRS that has finished or failed leaves the campaign running") {
  const Campaign campaign;
  const std::string variables = GENERATE("CRS_ROLE=finder", "BROKEN=1 CRS_ROLE=fixer");
  const Result result = enter(campaign, "CRS_WHEN_DONE= " + variables, R"( 2>log &
    until grep -q waiting log; do kill -0 $! || exit 9; sleep 0.1; done
    kill $! && wait $!)");
  CHECK(result.status == 0);
  CHECK_CONTAINS(campaign.read("log"), contains(variables, "BROKEN") ? "status 3" : "status 0");
}

TEST_CASE("a source that is all of the image's /src is built by its own build.sh") {
  const Campaign campaign;
  campaign.write("target/build.sh", "");
  campaign.write("target/aflplusplus/afl.c", "");
  REQUIRE(enter(campaign, "CRS_ROLE=finder OSS_CRS_REPO_PATH=/src").status == 0);
  CHECK_FALSE(contains(campaign.read("calls"), "fuzz-project"));
  CHECK_FALSE(campaign.has("shared/crs/source/lib/aflplusplus"));
}
