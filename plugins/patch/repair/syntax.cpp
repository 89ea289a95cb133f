#include "repair/syntax.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>

namespace crs::repair {

bool Node::is_comparison() const {
  return kind == Kind::binary &&
         (op == "<" || op == "<=" || op == ">" || op == ">=" || op == "==" || op == "!=");
}

const Node& Node::bare() const {
  return kind == Kind::parentheses && children.size() == 1 ? children[0]->bare() : *this;
}

std::string Node::expression() const { return text.substr(0, text.find_last_not_of("; ") + 1); }

const Node& Node::statement() const {
  return is_statement || !parent ? *this : parent->statement();
}

const Node* Node::neighbour(int distance) const {
  if (parent && parent->kind == Kind::label)
    return distance > 0 ? parent->neighbour(distance) : nullptr;
  if (!parent || parent->kind != Kind::block) return nullptr;
  const std::vector<const Node*>& all = parent->children;
  const auto index = std::find(all.begin(), all.end(), this) - all.begin() + distance;
  return index >= 0 && index < std::ssize(all) ? all[index] : nullptr;
}

bool Node::is_simple() const {
  return kind != Kind::block && std::none_of(children.begin(), children.end(),
                                             [](const Node* child) { return child->is_statement; });
}

void Node::walk(const std::function<void(const Node&)>& visit) const {
  visit(*this);
  for (const Node* child : children) child->walk(visit);
}

const Variable* Function::find(std::string_view variable, size_t offset) const {
  const Variable* innermost = nullptr;
  for (const Variable& candidate : variables)
    if (candidate.scope.holds(offset) && candidate.name == variable) innermost = &candidate;
  return innermost && innermost->set_at <= offset ? innermost : nullptr;
}

std::string_view SourceFile::at(const Span& span) const {
  return std::string_view(text).substr(span.begin, span.end - span.begin);
}

int SourceFile::line_of(size_t offset) const {
  return static_cast<int>(std::upper_bound(line_starts.begin(), line_starts.end(), offset) -
                          line_starts.begin());
}

Span SourceFile::line(int number) const {
  const auto start = [&](size_t index) {
    return index < line_starts.size() ? line_starts[index] : text.size();
  };
  return {start(number - 1), start(number)};
}

std::string SourceFile::indent_at(size_t offset) const {
  const std::string_view whole = at(line(line_of(offset)));
  return std::string(whole.substr(0, whole.find_first_not_of(" \t")));
}

std::string SourceFile::written(const Node& node) const {
  return replace_all(replace_all(std::string(at(node.span)), "\r\n", "\n"),
                     "\n" + indent_at(node.span.begin), "\n");
}

const Function* SourceFile::function_at(int line_number) const {
  for (const Function& function : functions)
    if (function.first_line <= line_number && line_number <= line_of(function.body->span.end - 1))
      return &function;
  return nullptr;
}

}  // namespace crs::repair
