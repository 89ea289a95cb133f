// The steps of a run, wired by the types that they consume and produce.
#pragma once

#include <set>

#include "graph/selection.hpp"

namespace crs::host {

struct Node {
  std::string name;  ///< "plugin.step"
  const SelectedPlugin* plugin = nullptr;
  const StepInfo* step = nullptr;
  /// The step's inputs, with a wildcard spelled out as the types that it stands for.
  std::vector<InputInfo> inputs = {};
  /// The places, in Graph::nodes, of the steps whose output it takes in the same round.
  std::set<size_t> upstream = {};

  json::object to_json() const;
};

struct DroppedStep {
  std::string name;
  std::string reason;
};

struct Graph {
  std::string pipeline;
  std::vector<Node> nodes;  ///< Producers come before their consumers.
  std::vector<DroppedStep> dropped;

  bool consumes(const std::string& type) const;
  json::array dropped_json() const;
};

/// `given` are the types that the user supplies. The graph points into `selection`. Throws Error,
/// naming the plugins, for a missing producer, a cycle or a version mismatch.
Graph wire(const Registry& registry, const Pipeline& pipeline, const Selection& selection,
           std::set<std::string> given);

}  // namespace crs::host
