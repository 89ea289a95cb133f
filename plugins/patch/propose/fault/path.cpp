// From a report's frames to nodes.
#include <algorithm>

#include "propose/fault/fault.hpp"

namespace crs::propose {
namespace {

constexpr size_t kLongestPath = 24;

const Node& innermost_at(const Node& node, size_t offset) {
  for (const Node* child : node.children)
    if (child->is_written && !node.is_macro && child->span.holds(offset))
      return innermost_at(*child, offset);
  return node;
}

const Node* node_at(const Program& program, const Frame& frame) {
  const Function* function = program.function_at(frame.file, frame.line);
  if (!function) return nullptr;
  const SourceFile& file = *function->file;
  const size_t start = file.line(frame.line).begin;
  const size_t offset =
      start + (frame.column > 0 ? frame.column - 1 : file.indent_at(start).size());
  return &innermost_at(*function->body, offset);
}

/// A frame gives a call's place, but a macro or an operator may have several there.
const Node* call_at(const Node& place, const std::string& callee) {
  const Node* best = &place;
  int best_score = 0;
  for (const Node* node : nodes_of(step_of(place))) {
    if (node->kind != Kind::call) continue;
    const bool is_named =
        callee == node->op || callee.ends_with(":" + node->op) || callee.ends_with("_" + node->op);
    const int score = 1 + 2 * is_named + (node->holds(place) || place.holds(*node));
    if (score >= best_score) best = node;
    best_score = std::max(best_score, score);
  }
  return best;
}

}  // namespace

Path path_of(const Program& program, const Stack& stack) {
  Path path;
  for (size_t i = 0; i < stack.size() && path.size() < kLongestPath; ++i) {
    const Node* node = stack[i].code == Code::library ? node_at(program, stack[i]) : nullptr;
    if (node && i > 0) node = call_at(*node, short_function(stack[i - 1].function));
    if (node) path.push_back(node);
  }
  return path;
}

const Node* Fault::call_into(const Function& function) const {
  for (size_t i = 1; i < path.size(); ++i)
    if (path[i - 1]->function == &function && path[i]->kind == Kind::call &&
        (path[i]->op == function.name || path[i]->symbol.empty()) &&
        path[i]->arguments.size() <= function.parameter_count)
      return path[i];
  return nullptr;
}

bool Fault::is_on_path(const Function& function) const {
  return std::ranges::count(path, &function, &Node::function) > 0;
}

}  // namespace crs::propose
