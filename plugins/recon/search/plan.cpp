// Divides harnesses and focus areas among the cores.
#include <algorithm>
#include <crs/toolkit/fuzz.hpp>
#include <crs/toolkit/json.hpp>

#include "search/steps.hpp"

namespace crs {
namespace {

/// With few harnesses every shard gets all, each starting at another, so that its time can move
/// to the one that gains. With many, a shard would spend its time on loading corpora.
json::array harnesses_for(const std::vector<Harness>& harnesses, size_t shard, size_t shards) {
  json::array names;
  const bool are_many = harnesses.size() > 3 * shards;
  for (size_t index = 0; index < harnesses.size(); ++index) {
    if (!are_many)
      names.emplace_back(harnesses[(index + shard) % harnesses.size()].name);
    else if (index % shards == shard)
      names.emplace_back(harnesses[index].name);
  }
  return names;
}

/// Each area goes to the shard with the least weight so far. A diff is everybody's business.
std::vector<json::array> divide_areas(const json::array& areas, size_t shards) {
  std::vector<json::array> shares(shards);
  std::vector<double> weights(shards);
  for (const json::value& area : areas) {
    if (text_at(area, "origin") == "diff") {
      for (json::array& share : shares) share.push_back(area);
      continue;
    }
    const auto lightest = std::ranges::min_element(weights);
    *lightest += number_at(area, "weight");
    shares[lightest - weights.begin()].push_back(area);
  }
  return shares;
}

json::array candidates_of(const Task& task) {
  json::array places;
  for (const Artifact& artifact : task.inputs("static-finding/1")) {
    const json::value document = parse_json(artifact);
    for (const json::value& one : array_at(document, "findings"))
      if (text_at(one, "severity") != "LOW")
        places.push_back({{"file", text_at(one, "file")}, {"line", integer_at(one, "line")}});
  }
  return places;
}

void plan(const Task& task) {
  const Build build(task, task.input("build/1"));
  // This compiles the fuzzer's runtime into the cache, once instead of in every shard.
  const Fuzzer first(build, build.harnesses().at(0).name);
  const auto given = task.optional_input("focus/1");
  const json::value focus = given ? parse_json(*given) : json::value();
  const size_t shards = std::max(1U, task.jobs());
  const std::vector<json::array> areas = divide_areas(array_at(focus, "areas"), shards);
  for (size_t shard = 0; shard < shards; ++shard)
    task.emit("search-shard/1", pretty_json(json::object{
                                    {"index", shard},
                                    {"count", shards},
                                    {"harnesses", harnesses_for(build.harnesses(), shard, shards)},
                                    {"areas", areas[shard]},
                                    {"candidates", candidates_of(task)},
                                    {"dictionary", text_at(focus, "dictionary")}}));
}

}  // namespace

Step plan_step() {
  return {
      .name = "plan",
      .description = "Divides the harnesses and focus areas among the cores.",
      .consumes = {all("build/1"), all("focus/1").optional(), all("static-finding/1").optional()},
      .produces = {"search-shard/1"},
      .flags = CRS_STEP_ATOMIC,
      .prepare = [](const Task& task) { task.declare_fact("jobs", std::to_string(task.jobs())); },
      .run = plan};
}

}  // namespace crs
