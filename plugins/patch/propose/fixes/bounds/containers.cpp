#include "propose/fixes/bounds/containers.hpp"

namespace crs::propose {
namespace {

/// It may be what an accessor returns, and then has no path.
std::optional<Access> start_of_container(const Node* container, const Node& use) {
  if (!container || !container->type.is_sequence() || container->text.empty()) return std::nullopt;
  const std::string& name = container->path.empty() ? container->text : container->path;
  return Access{&use, {.text = name, .type = container->type, .node = container}};
}

bool moves_position(const Node& node) {
  return node.children.size() == 2 && node.child(1).type.of == Type::integer &&
         (node.is(Kind::binary, "+") || node.is(Kind::call, "operator+"));
}

std::optional<Access> moved_by(std::optional<Access> place, const Node& distance) {
  if (place) place->offset = place->offset + sum_of(distance);
  return place;
}

}  // namespace

std::optional<Access> place_in_container(const Node& position) {
  static const Names kStarts = {"begin", "cbegin", "data", "c_str"};
  const Node& node = position.bare();
  if (moves_position(node)) return moved_by(place_in_container(node.child(0)), node.child(1));
  if (node.is(Kind::unary, "&") && node.child().kind == Kind::index)
    return moved_by(start_of_container(&node.child().child(0), position), node.child().child(1));
  if (node.kind == Kind::call && kStarts.contains(node.op))
    return start_of_container(node.receiver, position);
  return start_of_container(&node, position);
}

std::optional<Access> container_access(const Node& node) {
  static const Names kEnds = {"front", "back", "pop_front", "pop_back"};
  std::optional<Access> access;
  if (node.kind == Kind::index)
    access = moved_by(start_of_container(&node.child(0), node), node.child(1));
  else if (node.kind == Kind::call && kEnds.contains(node.op))
    access = start_of_container(node.receiver, node);
  if (access) {
    access->length = 1;
    return access;
  }
  const bool is_iterator = node.kind == Kind::call && moves_position(node) &&
                           !node.type.is_sequence() && !moves_position(*node.parent);
  if (is_iterator) access = place_in_container(node);
  if (access) std::swap(access->offset, access->length);
  return access;
}

}  // namespace crs::propose
