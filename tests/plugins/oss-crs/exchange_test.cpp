#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "fixtures/campaign.hpp"
#include "support/catch.hpp"

using namespace crs;
using namespace crs::test;

namespace {

using Texts = std::vector<std::string>;

/// The labels `source` of the run's artifacts that came from the exchange.
Texts fetched(const Campaign& campaign, const std::string& type) {
  const json::value list =
      parse_json(campaign.crs({"artifacts", "results", "--type", type, "--json"}).out);
  Texts sources;
  for (const json::value& artifact : list.as_array())
    if (text_at(member(artifact, "labels"), "fetched") == "true")
      sources.push_back(text_at(member(artifact, "labels"), "source"));
  std::ranges::sort(sources);
  return sources;
}

std::string md5_of(const Campaign& campaign, const std::string& bytes) {
  campaign.write("hashed", bytes);
  return campaign.shell("md5sum hashed").out.substr(0, 32);
}

}  // namespace

TEST_CASE("artifacts go to their channels under libCRS's names, and patches only once verified") {
  json::array script = typical_script();
  script.push_back(artifact("seed/1", "a seed"));
  json::object harness = artifact("harness/1", "int harness;\n");
  harness["labels"] = {{"name", "new"}, {"file", "new.c"}};
  script.push_back(harness);
  const Campaign campaign(script);
  campaign.write("project/Dockerfile", "FROM base");
  const Result result = campaign.inside(campaign.joined());
  INFO(result.err);
  REQUIRE(result.status == 0);

  CHECK(campaign.submitted("povs").size() == 4);
  CHECK(campaign.read("out/povs/" + md5_of(campaign, "null")) == "null");
  CHECK(campaign.submitted("seeds") == Texts{md5_of(campaign, "a seed")});
  CHECK(campaign.submitted("patches") == Texts{md5_of(campaign, kFix) + ".diff"});
  CHECK(campaign.sidecar_tiers() == "not_checked not_checked not_checked");
  CHECK(campaign.submitted("bug-candidates") ==
        Texts{md5_of(campaign, campaign.read("results/findings.sarif")) + ".sarif"});
  CHECK(campaign.shell("cat out/harnesses/ours-*/fuzz-proj/{Dockerfile,new.c}").out ==
        "FROM base\nRUN [ -e $SRC/project ] || ln -s \"$PWD\" $SRC/project\n"
        "COPY new.c $SRC/\nint harness;\n");
  CHECK(campaign.shell("ls -A out").out ==
        "bug-candidates\nharnesses\npatches\npovs\nreports\nseeds\n");

  REQUIRE(campaign.shell("mkdir opened && tar -C opened -xzf out/reports/ours-*.tar.gz").status ==
          0);
  const json::value manifest = campaign.read_json("opened/manifest.json");
  std::map<std::string, json::value> by_type;
  for (const json::value& entry : array_at(manifest, "artifacts")) {
    CHECK(campaign.has("opened/" + text_at(entry, "path")));
    by_type[text_at(entry, "type")] = entry;
  }
  const json::value& triage = by_type["final-triage/1"];
  CHECK(text_at(triage, "path") == "TRIAGE.json");
  CHECK(text_at(triage, "media_type") == "application/json");
  CHECK(text_at(triage, "sha256") == sha256(campaign.read("results/TRIAGE.json")));
  CHECK_CONTAINS(campaign.read("opened/" + text_at(triage, "schema")), "ranking");
  CHECK(text_at(by_type["triage/1"], "path").starts_with("artifacts/triage-1/"));
  CHECK(by_type.contains("licence/1"));
  CHECK_FALSE(by_type.contains("memo/1"));
  CHECK(campaign.shell("test -x opened/bugs/bug_00/reproduce.sh").status == 0);

  // The exchange hands our own files back. They are no news, and so make no second report.
  const Texts before = campaign.submitted("");
  REQUIRE(campaign.inside("cp -r out/* in/ && " + campaign.joined()).status == 0);
  CHECK(fetched(campaign, "pov").empty());
  CHECK(campaign.submitted("") == before);
}

TEST_CASE("the others' artifacts are fetched, and not sent back") {
  const Campaign campaign(json::array{});
  for (const char* file : {"povs/one", "povs/nested/two", "povs/.half-copied", "seeds/s",
                           "patches/p.diff", "bug-candidates/c.sarif", "diffs/ref.diff"})
    campaign.write(std::string("in/") + file, file);
  REQUIRE(
      campaign.inside(campaign.joined("--set oss-crs.fetch=pov,patch,bug-candidate,diff")).status ==
      0);
  CHECK(fetched(campaign, "pov") == Texts{"povs/nested/two", "povs/one"});
  CHECK(fetched(campaign, "patch") == Texts{"patches/p.diff"});
  CHECK(fetched(campaign, "finding") == Texts{"bug-candidates/c.sarif"});
  CHECK(fetched(campaign, "diff") == Texts{"diffs/ref.diff"});
  CHECK(fetched(campaign, "seed").empty());
  for (const char* folder : {"povs", "seeds", "patches", "bug-candidates"})
    CHECK(campaign.submitted(folder).empty());
}

TEST_CASE("a pov that arrives during the run is taken") {
  const Campaign campaign(json::array{});
  campaign.write("in/povs/early", "early");
  campaign.write("late", "late");
  campaign.inside(
      fmt::format("set -m; {} & pid=$!\n"
                  "await() {{ until {} artifacts results --json | grep -q povs/$1 || ! kill -0 "
                  "$pid; do sleep 0.2; done; }}\n"
                  "await early; mv late in/povs/; await late; kill -INT $pid; wait $pid",
                  campaign.command("--with oss-crs --time 120"), shell_quote(program().string())));
  CHECK(fetched(campaign, "pov") == Texts{"povs/early", "povs/late"});
}

TEST_CASE("triage passes on one pov for each bug") {
  const Campaign campaign;
  REQUIRE(
      campaign.inside(campaign.joined("--set oss-crs.povs=bugs --set oss-crs.submit=pov")).status ==
      0);
  CHECK(campaign.submitted("").size() == 3);
  CHECK(campaign.has("out/povs/" + md5_of(campaign, "index 8")));
}

TEST_CASE("outside OSS-CRS the plugin says what is missing") {
  const Campaign campaign;
  const Result result = campaign.shell("unset OSS_CRS_SUBMIT_DIR; " + campaign.joined());
  CHECK(result.status == 2);
  CHECK_CONTAINS(result.err, "OSS_CRS_SUBMIT_DIR");
}

TEST_CASE("a patch that any verifier doubts or refuses, or that is applied, is not submitted") {
  const char* members = GENERATE(R"({"doubts": ["Unseen."]})", R"({"verified": "ladder_failed"})",
                                 R"({"already_applied": true})");
  const Campaign campaign(script_with_second_result(parse_json(members).as_object()));
  REQUIRE(campaign.inside(campaign.joined()).status == 0);
  CHECK(campaign.submitted("patches").empty());
}

TEST_CASE("a stopped run submits the patches that are verified so far") {
  const Campaign campaign;
  json::array script = typical_script();
  script.push_back(json::object{{"wait", (campaign / "waiting").string()}});
  campaign.write("target/script.json", compact_json(script));
  campaign.inside(
      fmt::format("set -m; {} & while [ ! -e waiting ] && kill -0 $!; do sleep 0.02; done; "
                  "kill -INT $!; wait $!",
                  campaign.joined()));
  CHECK(campaign.submitted("patches") == Texts{md5_of(campaign, kFix) + ".diff"});
}
