// crs graph
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "base/errors.hpp"
#include "cli/assembly.hpp"
#include "cli/commands.hpp"
#include "ui/terminal.hpp"

namespace crs::host {
namespace {

constexpr const char* kUser = "user";

struct Edge {
  std::string from;
  std::string to;
  const InputInfo* input;
};

/// Wildcards are left out: they would join a step to nearly every other.
std::vector<Edge> edges_of(const Assembly& assembly) {
  std::vector<Edge> edges;
  for (const Node& consumer : assembly.graph.nodes) {
    for (const InputInfo& input : consumer.step->consumes) {
      if (input.type == kTargetType || assembly.given_types.contains(input.type))
        edges.push_back({kUser, consumer.name, &input});
      for (const Node& producer : assembly.graph.nodes)
        if (producer.step->makes(input.type))
          edges.push_back({producer.name, consumer.name, &input});
    }
  }
  return edges;
}

std::string as_text(const Graph& graph) {
  std::string text = fmt::format("Pipeline {}. A ? marks an optional input.\n", graph.pipeline);
  for (const Node& node : graph.nodes) {
    text += fmt::format("\n{}: {}\n", node.name, node.step->description);
    std::map<uint32_t, std::vector<std::string>> by_mode;
    for (const InputInfo& input : node.step->consumes)
      by_mode[input.mode].push_back(input.type + (input.optional ? "?" : ""));
    for (const auto& [mode, types] : by_mode)
      text += fmt::format("  {:<8} {}\n", InputInfo{"", mode}.mode_name(), join(types, " "));
    if (!node.step->produces.empty())
      text += fmt::format("  {:<8} {}\n", "makes", join(node.step->produces, " "));
  }
  if (!graph.dropped.empty()) text += "\nLeft out:\n";
  for (const DroppedStep& step : graph.dropped)
    text += fmt::format("  {}: {}\n", step.name, step.reason);
  return text;
}

// Names and type ids are lower-case words, so neither notation needs anything escaped.
std::string as_dot(const Assembly& assembly) {
  std::string text = "digraph pipeline {\n  node [shape=box, style=rounded];\n";
  for (const Node& node : assembly.graph.nodes) text += fmt::format("  \"{}\";\n", node.name);
  for (const Edge& edge : edges_of(assembly))
    text +=
        fmt::format("  \"{}\" -> \"{}\" [label=\"{}\"{}];\n", edge.from, edge.to, edge.input->type,
                    edge.input->mode == CRS_EARLIER ? ", style=dashed, constraint=false" : "");
  return text + "}\n";
}

std::string as_mermaid(const Assembly& assembly) {
  const auto id = [](const std::string& name) {
    return replace_all(replace_all(name, "-", "_"), ".", "__");
  };
  std::string text = "flowchart TD\n";
  for (const Node& node : assembly.graph.nodes)
    text += fmt::format("  {}[\"{}\"]\n", id(node.name), node.name);
  for (const Edge& edge : edges_of(assembly))
    text += fmt::format("  {} {}|\"{}\"| {}\n", id(edge.from),
                        edge.input->mode == CRS_EARLIER ? "-.->" : "-->", edge.input->type,
                        id(edge.to));
  return text;
}

json::object as_json(const Assembly& assembly) {
  json::array steps;
  for (const Node& node : assembly.graph.nodes) steps.push_back(node.to_json());
  json::array edges;
  for (const Edge& edge : edges_of(assembly))
    edges.push_back({{"from", edge.from},
                     {"to", edge.to},
                     {"type", edge.input->type},
                     {"mode", edge.input->mode_name()}});
  return {{"pipeline", assembly.graph.pipeline},
          {"steps", steps},
          {"edges", edges},
          {"dropped", assembly.graph.dropped_json()}};
}

}  // namespace

int graph_command(const Arguments& arguments) {
  const std::string format = arguments.choice("format", {"text", "dot", "mermaid"});
  // Show the pipeline as it is once the user has given what it needs.
  json::object needed;
  for (const auto& choice : load_pipeline(arguments.text("pipeline")).needs)
    for (const std::string& name : choice)
      needed[contains(name, "/") ? name : name + "/1"] = json::array();
  json::object inherited;
  inherited["given"].emplace_object()["any"] = needed;
  const Assembly assembly(arguments, inherited);
  if (arguments.has("json")) return print_json(as_json(assembly));
  const Terminal out(stdout);
  out.write(out.paint(Style::kPlain, format == "dot"       ? as_dot(assembly)
                                     : format == "mermaid" ? as_mermaid(assembly)
                                                           : as_text(assembly.graph)));
  return kExitDone;
}

}  // namespace crs::host
