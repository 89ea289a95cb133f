// From the command line to a checked graph: the part that `run`, `graph` and `doctor` share.
#pragma once

#include "cli/command.hpp"
#include "graph/graph.hpp"

namespace crs::host {

struct GivenInput {
  std::string target;  ///< Empty for every target.
  std::string type;
  fs::path path;
};

/// Its members point into each other, so it stays where it is made.
struct Assembly {
  /// `inherited` holds the settings of the run that this one starts from, or is null.
  explicit Assembly(const Arguments& arguments, const json::value& inherited = {});
  Assembly(const Assembly&) = delete;
  Assembly& operator=(const Assembly&) = delete;

  /// Throws Error when the pipeline needs an input that nobody supplies, or one is of no use.
  void check_inputs() const;
  /// What a later --from takes over.
  json::object settings() const;

  std::string pipeline_name;
  Choices choices;
  Pipeline pipeline;
  Registry registry;
  Selection selection;
  std::vector<GivenInput> inputs;
  std::set<std::string> given_types;
  Graph graph;
};

}  // namespace crs::host
