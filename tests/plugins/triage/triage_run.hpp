// Runs crs on a target and looks things up in its TRIAGE.json.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::test {

class TriageRun {
 public:
  /// Triages the workspace's folder `target` into `out`.
  TriageRun(const Workspace& work, const std::string& out, std::vector<std::string> arguments,
            const std::string& pipeline = "triage", int status = 0) {
    arguments.insert(arguments.begin(), {"run", "target", "--pipeline", pipeline, "--out", out});
    result = work.crs(arguments);
    INFO(result.out << result.err);
    REQUIRE(result.status == status);
    triage = work.read_json(out + "/TRIAGE.json");
  }

  const json::array& findings() const { return array_at(triage, "findings"); }

  /// The one record whose source ends so.
  const json::value& input(const std::string& ending) const {
    const auto ends_so = [&](const json::value& one) {
      return text_at(one, "source").ends_with(ending);
    };
    INFO("source: " << ending);
    REQUIRE(std::ranges::count_if(findings(), ends_so) == 1);
    return *std::ranges::find_if(findings(), ends_so);
  }

  /// That record, or the one that it is a duplicate of.
  const json::value& bug(const std::string& ending) const {
    const std::string id = text_at(input(ending), "duplicate_of", text_at(input(ending), "id"));
    return *std::ranges::find(findings(), id, [](const auto& one) { return text_at(one, "id"); });
  }

  std::string of(const std::string& ending, const char* field) const {
    return text_at(bug(ending), field);
  }

  Result result;
  json::value triage;
};

/// The number of the line that holds `mark`.
inline int line_with(const std::string& text, const std::string& mark) {
  REQUIRE(contains(text, mark));
  return 1 + static_cast<int>(std::ranges::count(text.substr(0, text.find(mark)), '\n'));
}

}  // namespace crs::test
