// Against OSS-CRS's own code. CRS_TEST_OSS_CRS names a checkout of it, and the python3 in PATH
// needs requests, watchdog, pydantic 2 and PyYAML.
#include <fmt/format.h>

#include <cstdlib>

#include "fixtures/campaign.hpp"
#include "support/catch.hpp"

using namespace crs;
using namespace crs::test;

namespace {

constexpr const char* kReason = "CRS_TEST_OSS_CRS does not name a checkout of OSS-CRS";

const char* checkout() { return std::getenv("CRS_TEST_OSS_CRS"); }

std::string python() {
  return fmt::format("env PYTHONPATH={0}:{0}/libCRS python3 -B", shell_quote(checkout()));
}

void install_libcrs(const Campaign& campaign) {
  campaign.write("bin/libCRS", "#!/bin/sh\nexec " + python() + " -m libCRS.cli.main \"$@\"\n",
                 true);
}

}  // namespace

TEST_CASE("OSS-CRS's validator accepts each crs.yaml") {
  SKIP_UNLESS(checkout(), kReason);
  const Workspace workspace;
  const auto validate = [&](const fs::path& file) {
    return workspace.shell(python() + " -m oss_crs.src.config.crs " + shell_quote(file.string()))
        .status;
  };
  for (const char* role : {"harness-gen", "finder", "triage", "fixer"})
    CHECK(validate(source_dir() / "oss-crs" / role / "oss-crs/crs.yaml") == 0);
  workspace.write("wrong.yaml",
                  replace_all(read_file(source_dir() / "oss-crs/fixer/oss-crs/crs.yaml"),
                              "bug-fixing", "bug-making"));
  CHECK(validate("wrong.yaml") == 1);
}

TEST_CASE("libCRS and the plugin read what the other writes") {
  SKIP_UNLESS(checkout(), kReason);
  const Campaign campaign;
  install_libcrs(campaign);
  campaign.write("theirs", "their input");
  REQUIRE(campaign
              .inside("for type in pov seed patch bug-candidate; do "
                      "OSS_CRS_SUBMIT_DIR=$PWD/in libCRS submit $type theirs || exit; done")
              .status == 0);
  REQUIRE(campaign.inside(campaign.joined()).status == 0);
  const std::string artifacts = campaign.crs({"artifacts", "results", "--json"}).out;
  const std::string name = files_below(campaign / "in/povs").at(0);
  for (const char* folder : {"povs/", "seeds/", "patches/", "bug-candidates/"})
    CHECK_CONTAINS(artifacts, folder + name);

  // Submitting what it fetched from us must give the very same names.
  const Result round_trip = campaign.inside(R"(set -e
      export OSS_CRS_FETCH_DIR=$PWD/out OSS_CRS_SUBMIT_DIR=$PWD/again
      for type in pov patch bug-candidate report; do libCRS fetch $type got/$type; done
      for type in pov patch bug-candidate; do for file in got/$type/*; do libCRS submit $type $file; done; done
      diff -r -x reports out again
      tar -tzf got/report/*.tar.gz manifest.json)");
  INFO(round_trip.out << round_trip.err);
  CHECK(round_trip.status == 0);

  const Result parsed =
      campaign.shell(python() +
                     " -c 'import pathlib, libCRS.sarif as sarif; "
                     "print(sarif.parse_sarif_dir(pathlib.Path(\"got/bug-candidate\"))[0])'");
  CHECK_CONTAINS(parsed.out, "rule_id='global-buffer-overflow/high'");
  CHECK_CONTAINS(parsed.out, "file_path='lib.c', start_line=5");
}

TEST_CASE("libCRS's builder and runner commands are driven as it expects") {
  SKIP_UNLESS(checkout(), kReason);
  const Campaign campaign;
  install_libcrs(campaign);
  const fs::path server = source_dir() / "tests/plugins/oss-crs/fixtures/sidecars.py";
  const Result result = campaign.inside(fmt::format(
      "OSS_CRS_REBUILD_OUT_DIR=$PWD/rebuilt python3 {} {}", shell_quote(server.string()),
      campaign.joined("--set oss-crs.builder=crs-build")));
  INFO(result.err);
  REQUIRE(result.status == 0);
  CHECK(campaign.sidecar_tiers() == "passed passed not_checked");
  CHECK(campaign.submitted("patches").size() == 1);
}

TEST_CASE(
    "an exported CRS names nothing outside its folder, and the builder that run-crs asks for") {
  SKIP_UNLESS(checkout(), kReason);
  const Workspace work;
  const std::string role = GENERATE("harness-gen", "finder", "triage", "fixer");
  work.write("check.py", R"py(import pathlib, re
from oss_crs.src.config.crs import CRSConfig
config = CRSConfig.from_yaml_file(pathlib.Path("oss-crs/crs.yaml"))
(build,) = config.target_build_phase.builds
paths = [config.prepare_phase.hcl, build.dockerfile]
paths += [module.dockerfile for module in config.crs_run_phase.modules.values()]
paths += re.findall(r'(?:context|dockerfile) *= "(.*)"', pathlib.Path(paths[0]).read_text())
print([pathlib.Path(p).resolve(strict=True).is_relative_to(pathlib.Path.cwd()) for p in paths])
print("builder=" + build.name + ")" in pathlib.Path("oss-crs/images/run-crs").read_text())
)py");
  const Result result = work.shell(
      fmt::format("{} {} crs && cd crs && {} ../check.py",
                  shell_quote((source_dir() / "oss-crs/export").string()), role, python()));
  INFO(result.err);
  CHECK(result.out == "[True, True, True, True, True]\nTrue\n");
}

TEST_CASE("build-target works in the build phase, and in a rebuild by the builder's own script") {
  SKIP_UNLESS(checkout(), kReason);
  const Campaign campaign;
  install_libcrs(campaign);
  campaign.write("bin/compile", "#!/bin/sh\necho \"$CFLAGS\" | cat - a.c >\"$OUT/made\"\n", true);
  campaign.write("src/lib/a.c", "old\n");
  campaign.write("src/build.sh", "");
  campaign.write("fix.diff", "--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-old\n+new\n");
  // The script changes git's settings, so it gets a home of its own.
  const Result result = campaign.inside(fmt::format(
      R"(set -e; top=$PWD; mkdir made; cd src/lib
      export HOME=$top SRC=$top/src OUT=$top/made OSS_CRS_BUILD_CMD={}
      OSS_CRS_REPO_PATH=$PWD OSS_CRS_BUILD_OUT_DIR=$top/first $OSS_CRS_BUILD_CMD
      sed "s|/tmp/|$top/|" {}/oss-crs-infra/builder-sidecar/oss_crs_handler.sh >$top/handler
      OSS_CRS_REBUILD_ID=1 OSS_CRS_BUILD_OUT_DIR=$top/second bash $top/handler $top/fix.diff $OUT)",
      shell_quote((source_dir() / "oss-crs/images/build-target").string()),
      shell_quote(checkout())));
  INFO(result.out << result.err);
  REQUIRE(result.status == 0);
  CHECK(files_below(campaign / "first/project") ==
        std::vector<std::string>{"Dockerfile", "build.sh"});
  CHECK(campaign.read("first/project/Dockerfile") == "WORKDIR $SRC/lib\n");
  CHECK_CONTAINS(campaign.read("second/build/made"), "/src/lib=/src/project\nnew\n");
}
