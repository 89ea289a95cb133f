#include "propose/source/syntax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

namespace crs::propose {
namespace {

void collect(const Node& node, const std::function<bool(const Node&)>& is_wanted,
             std::vector<const Node*>& found) {
  if (is_wanted(node)) found.push_back(&node);
  for (const Node* child : node.children) collect(*child, is_wanted, found);
}

}  // namespace

bool Type::is_sequence() const {
  static const Names kSequences = {"array", "basic_string", "basic_string_view",
                                   "deque", "span",         "vector"};
  const std::string head = name.substr(0, name.find('<'));
  return is_standard() && name.ends_with('>') &&
         kSequences.contains(head.substr(head.rfind(':') + 1));
}

const SourceFile& Node::file() const { return *function->file; }
int Node::line() const { return file().line_of(span.begin); }

std::string Node::flat() const { return flatten(file().at(span)); }

const Node* Node::macro_use() const {
  const Node* use = this;
  while (use && !use->is_macro) use = use->parent;
  return use;
}

bool Node::is_comparison() const {
  return kind == Kind::binary &&
         (op == "<" || op == "<=" || op == ">" || op == ">=" || op == "==" || op == "!=");
}

const Node& Node::bare() const { return kind == Kind::cast ? child().bare() : *this; }

bool Node::holds(const Node& other) const {
  return &other == this || (other.parent && holds(*other.parent));
}

const Node& Node::statement() const {
  return (is_statement && is_written) || !parent ? *this : parent->statement();
}

const Node* Node::neighbour(int distance) const {
  if (parent && parent->kind == Kind::label)
    return distance > 0 ? parent->neighbour(distance) : nullptr;
  if (!parent || parent->kind != Kind::block) return nullptr;
  const std::vector<const Node*>& row = parent->children;
  const auto index = std::ranges::find(row, this) - row.begin() + distance;
  return index >= 0 && index < std::ssize(row) ? row[index] : nullptr;
}

std::vector<const Node*> Node::statements() const {
  return kind == Kind::block && !is_macro ? children : std::vector<const Node*>{this};
}

std::vector<const Node*> Node::all(const std::function<bool(const Node&)>& is_wanted) const {
  std::vector<const Node*> found;
  collect(*this, is_wanted, found);
  return found;
}

std::vector<const Node*> Node::all(Kind wanted) const {
  return all([wanted](const Node& node) { return node.kind == wanted; });
}

bool Node::any(const std::function<bool(const Node&)>& is_wanted) const {
  return is_wanted(*this) ||
         std::ranges::any_of(children, [&](const Node* one) { return one->any(is_wanted); });
}

const Variable* Function::find(std::string_view variable, size_t offset) const {
  const Variable* innermost = nullptr;
  for (const Variable& candidate : variables)
    if (candidate.scope.holds(offset) && candidate.name == variable) innermost = &candidate;
  return innermost;
}

std::optional<size_t> Function::parameter_index(std::string_view variable) const {
  for (size_t index = 0; index < parameter_count; ++index)
    if (variables[index].name == variable) return index;
  return std::nullopt;
}

std::string_view SourceFile::at(const Span& span) const {
  return std::string_view(text).substr(span.begin, std::max(span.begin, span.end) - span.begin);
}

int SourceFile::line_of(size_t offset) const {
  return static_cast<int>(std::ranges::upper_bound(line_starts, offset) - line_starts.begin());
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

std::string SourceFile::written(const Span& span) const {
  return replace_all(replace_all(std::string(at(span)), "\r\n", "\n"), "\n" + indent_at(span.begin),
                     "\n");
}

const Function* SourceFile::function_at(int line_number) const {
  for (const Function& function : functions)
    if (line_of(function.signature.whole.begin) <= line_number &&
        line_number <= line_of(function.body->span.end - 1))
      return &function;
  return nullptr;
}

std::string place_of(const Node& node) {
  return fmt::format("{} ({}:{})", node.function->name, node.file().path, node.line());
}

}  // namespace crs::propose
