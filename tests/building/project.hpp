// A tiny library, and ways to run recon's building and searching on it.
#pragma once

#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::test {

inline constexpr const char* kHeader = R"(#include <stddef.h>
#define SLOTS 4
int pick(const unsigned char* data, size_t size);
)";

/// Reads past the table when the input starts with K and a digit above 3.
inline constexpr const char* kLibrary = R"(#include "pick.h"
static const int table[SLOTS] = {1, 2, 3, 4};
int pick(const unsigned char* data, size_t size) {
  if (size < 2 || data[0] != 'K' || data[1] < '0' || data[1] > '7') return 0;
  return table[data[1] - '0'];
}
)";

inline constexpr const char* kHarness = R"(#include "pick.h"
int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  pick(data, size);
  return 0;
}
)";

class Project : public Workspace {
 public:
  void add(const std::string& path, std::string_view text) const { write("target/" + path, text); }

  void add_library(const std::string& folder = "") const {
    add(folder + "pick.h", kHeader);
    add(folder + "pick.c", kLibrary);
  }

  /// Runs recon without its source analysis, and without the search unless `searches`.
  Result recon(std::vector<std::string> arguments = {}, bool searches = false) const {
    json::array without = {"source-index", "threat-model", "finding"};
    if (!searches) without.emplace_back("pov");
    write("pipeline.json",
          pretty_json(json::object{{"plugins", json::array{"recon"}}, {"without", without}}));
    arguments.insert(arguments.begin(), {"run", "target", "--pipeline", "./pipeline.json", "--out",
                                         out, "--jobs", "1"});
    return crs(arguments);
  }

  /// Runs the steps that build, and one of the rebuilder plugin's scenarios, and gives its notes.
  json::value notes(const std::string& scenario, std::vector<std::string> arguments = {}) const {
    arguments.insert(arguments.end(), {"--plugin-path", plugin_dir("rebuilder"), "--with",
                                       "rebuilder", "--set", "rebuilder.scenario=" + scenario});
    const Result result = recon(arguments);
    INFO(result.err);
    REQUIRE(result.status == 0);
    return read_json(out + "/notes.json");
  }

  json::array artifacts(const std::string& type) const {
    return parse_json(crs({"artifacts", out, "--type", type, "--json"}).out).as_array();
  }

  std::string content(const json::value& artifact) const {
    return crs({"show", out, text_at(artifact, "id"), "--content"}).out;
  }

  /// Builds a copy of the target from the noted script, with no crs, and runs a harness on `input`.
  Result run_alone(const json::value& noted, const std::string& harness,
                   std::string_view input) const {
    write("input", input);
    write("alone.sh", text_at(noted, "script"));
    return shell(
        "export SRC=$PWD/alone/src OUT=$PWD/alone/out WORK=$PWD/alone/work; mkdir -p $SRC $OUT "
        "$WORK; "
        "cp -r target $SRC/project; (cd $SRC/project && bash -eu ../../../alone.sh) && "
        "ASAN_OPTIONS=symbolize=0 $OUT/" +
        harness + " input");
  }

  std::string out = "out";
};

}  // namespace crs::test
