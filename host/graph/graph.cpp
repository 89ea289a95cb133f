#include "graph/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

namespace crs::host {
namespace {

bool any_makes(const std::vector<Node>& nodes, const std::string& type) {
  return std::ranges::any_of(nodes, [&](const Node& node) { return node.step->makes(type); });
}

bool any_takes(const std::vector<Node>& nodes, const std::string& type) {
  return std::ranges::any_of(nodes, [&](const Node& node) { return node.step->input(type); });
}

class Wiring {
 public:
  Wiring(const Registry& registry, const Pipeline& pipeline, const Selection& selection,
         std::set<std::string> given)
      : registry_(registry),
        pipeline_(pipeline),
        given_(std::move(given)),
        any_lost_(!selection.lost.empty()) {
    given_.insert(kTargetType);
    for (const SelectedPlugin& plugin : selection.plugins)
      for (const StepInfo& step : plugin.info->steps)
        declared_.push_back({plugin.info->name + "." + step.name, &plugin, &step});
    nodes_ = declared_;
  }

  Graph finish() {
    for (const Node& node : declared_) check_types(node);
    drop_where([&](const Node& node) { return ruled_out(node); });
    while (drop_where([&](const Node& node) { return starved(node); })) {
    }
    while (drop_where([&](const Node& node) { return unwanted(node); })) {
    }
    connect_named_inputs();
    connect_wildcards(CRS_ALL);
    connect_wildcards(CRS_EACH);
    return {pipeline_.name, in_order(), dropped_};
  }

 private:
  void check_types(const Node& node) const {
    for (const std::string& type : node.step->produces) {
      registry_.check_agreement(type);
      if (!registry_.types().contains(type))
        throw Error(
            fmt::format("{} produces the type {}, which no plugin registers.", node.name, type));
    }
    for (const InputInfo& input : node.step->consumes) {
      registry_.check_agreement(input.type);
      if (input.is_any() || given_.contains(input.type) || any_makes(declared_, input.type))
        continue;
      check_version(node, input);
      if (!input.optional && input.mode != CRS_EARLIER && !any_lost_ &&
          !listed(pipeline_.given, input.type) && !listed(pipeline_.without, input.type))
        throw Error(fmt::format(
            "{} needs the type {}, which no plugin in the pipeline produces. Add one with "
            "--with PLUGIN, or give --input {}=PATH.",
            node.name, input.type, name_of_type(input.type)));
    }
  }

  void check_version(const Node& consumer, const InputInfo& input) const {
    for (const Node& producer : declared_)
      for (const std::string& type : producer.step->produces)
        if (name_of_type(type) == name_of_type(input.type) && !consumer.step->input(type) &&
            &producer != &consumer)
          throw Error(fmt::format(
              "{} consumes {}, but {} produces {}. Use versions of the two plugins that agree.",
              consumer.name, input.type, producer.name, type));
  }

  bool listed(const std::vector<std::string>& names, const std::string& type) const {
    return std::ranges::any_of(
        names, [&](const std::string& name) { return name == type || name == name_of_type(type); });
  }

  /// Drops the steps for which `reason_for` gives a reason, and says whether there were any.
  bool drop_where(const auto& reason_for) {
    std::vector<Node> kept;
    for (const Node& node : nodes_) {
      if (std::string reason = reason_for(node); reason.empty())
        kept.push_back(node);
      else
        dropped_.push_back({node.name, std::move(reason)});
    }
    return std::exchange(nodes_, kept).size() != kept.size();
  }

  std::string ruled_out(const Node& node) const {
    for (const std::string& type : node.step->produces) {
      for (const Node& other : declared_)
        if (other.plugin != node.plugin && !node.plugin->added &&
            std::ranges::count(other.plugin->takes_over, type) > 0)
          return fmt::format("{} makes {} instead", other.plugin->info->name, type);
      if (listed(pipeline_.without, type))
        return fmt::format("the {} pipeline makes no {}", pipeline_.name, type);
      if (listed(pipeline_.given, type) && !node.plugin->added)
        return fmt::format("the {} pipeline takes {} from the user", pipeline_.name, type);
    }
    return {};
  }

  std::string starved(const Node& node) const {
    for (const InputInfo& input : node.step->consumes)
      if (!input.optional && !input.is_any() && !given_.contains(input.type) &&
          !any_makes(nodes_, input.type))
        return "nothing provides " + input.type;
    return {};
  }

  /// A step is unwanted when its output is no result and all who consumed it were dropped.
  std::string unwanted(const Node& node) const {
    bool had_consumer = false;
    for (const std::string& type : node.step->produces) {
      if (!registry_.types().at(type).path.empty() || any_takes(nodes_, type)) return {};
      had_consumer = had_consumer || any_takes(declared_, type);
    }
    return had_consumer ? "no step is left to use its output" : "";
  }

  void connect(Node& node, const InputInfo& input) {
    node.inputs.push_back(input);
    if (input.mode == CRS_EARLIER) return;
    for (size_t place = 0; place < nodes_.size(); ++place)
      if (nodes_[place].step->makes(input.type)) node.upstream.insert(place);
  }

  void connect_named_inputs() {
    for (Node& node : nodes_)
      for (const InputInfo& input : node.step->consumes)
        if (!input.is_any()) connect(node, input);
  }

  /// Steps that wait for everything go first, so that those that stream everything see them too.
  void connect_wildcards(uint32_t mode) {
    std::set<std::string> types = given_;
    for (const Node& node : nodes_)
      types.insert(node.step->produces.begin(), node.step->produces.end());
    for (size_t place = 0; place < nodes_.size(); ++place) {
      const InputInfo* any = nodes_[place].step->input(CRS_ANY_TYPE);
      if (!any || any->mode != mode) continue;
      const std::vector<Node> later = downstream_of(place);
      for (const std::string& type : types)
        if (!any_makes(later, type) && !nodes_[place].step->input(type))
          connect(nodes_[place], {type, mode, any->batch, true});
    }
  }

  /// Includes the step itself.
  std::vector<Node> downstream_of(size_t start) const {
    std::vector<size_t> found{start};
    for (size_t next = 0; next < found.size(); ++next)
      for (size_t place = 0; place < nodes_.size(); ++place)
        if (nodes_[place].upstream.contains(found[next]) && !std::ranges::count(found, place))
          found.push_back(place);
    std::vector<Node> nodes;
    for (const size_t place : found) nodes.push_back(nodes_[place]);
    return nodes;
  }

  std::vector<Node> in_order() const {
    std::vector<size_t> order;
    std::vector<size_t> trail;
    for (size_t place = 0; place < nodes_.size(); ++place) visit(place, trail, order);
    std::vector<Node> sorted;
    for (const size_t place : order) {
      sorted.push_back(nodes_[place]);
      sorted.back().upstream.clear();
      for (const size_t producer : nodes_[place].upstream)
        sorted.back().upstream.insert(
            static_cast<size_t>(std::ranges::find(order, producer) - order.begin()));
    }
    return sorted;
  }

  void visit(size_t place, std::vector<size_t>& trail, std::vector<size_t>& order) const {
    if (std::ranges::count(order, place)) return;
    if (const auto start = std::ranges::find(trail, place); start != trail.end())
      refuse_cycle({start, trail.end()});
    trail.push_back(place);
    for (const size_t producer : nodes_[place].upstream) visit(producer, trail, order);
    trail.pop_back();
    order.push_back(place);
  }

  /// Each step in `consumers` takes something from the next, and the last from the first.
  [[noreturn]] void refuse_cycle(const std::vector<size_t>& consumers) const {
    const Node* producer = &nodes_[consumers.front()];
    std::string cycle = producer->name;
    for (auto place = consumers.rbegin(); place != consumers.rend(); ++place) {
      const Node& consumer = nodes_[*place];
      const auto link = std::ranges::find_if(consumer.inputs, [&](const InputInfo& input) {
        return input.mode != CRS_EARLIER && producer->step->makes(input.type);
      });
      cycle += fmt::format(" -> {} -> {}", link->type, consumer.name);
      producer = &consumer;
    }
    throw Error(fmt::format(
        "the steps form a cycle: {}. One of them must consume its type as 'earlier'.", cycle));
  }

  const Registry& registry_;
  const Pipeline& pipeline_;
  std::set<std::string> given_;
  bool any_lost_;
  std::vector<Node> declared_;
  std::vector<Node> nodes_;
  std::vector<DroppedStep> dropped_;
};

}  // namespace

json::object Node::to_json() const {
  json::object description = step->to_json();
  description["name"] = name;
  description["plugin"] = plugin->info->name;
  return description;
}

bool Graph::consumes(const std::string& type) const {
  return std::ranges::any_of(nodes, [&](const Node& node) {
    return std::ranges::count(node.inputs, type, &InputInfo::type) > 0;
  });
}

json::array Graph::dropped_json() const {
  json::array list;
  for (const DroppedStep& step : dropped)
    list.push_back({{"name", step.name}, {"reason", step.reason}});
  return list;
}

Graph wire(const Registry& registry, const Pipeline& pipeline, const Selection& selection,
           std::set<std::string> given) {
  return Wiring(registry, pipeline, selection, std::move(given)).finish();
}

}  // namespace crs::host
