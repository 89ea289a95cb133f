#include "propose/source/flow.hpp"

#include <algorithm>

namespace crs::propose {
namespace {

void append(std::vector<Fact>& facts, const std::vector<Fact>& more) {
  facts.insert(facts.end(), more.begin(), more.end());
}

/// What it takes to get from `parent` into its part `child`.
std::vector<Fact> facts_into(const Node& parent, const Node& child) {
  if (parent.is_logical() && &child == &parent.child(1))
    return facts_of(parent.child(0), parent.op == "&&");
  if (!parent.condition || &child == parent.condition || parent.op == "do") return {};
  if (parent.kind == Kind::choice) return facts_of(*parent.condition, &child == &parent.child(1));
  if (&child == parent.body) return facts_of(*parent.condition, true);
  if (&child == parent.otherwise) return facts_of(*parent.condition, parent.kind == Kind::loop);
  return {};
}

/// What it takes to get past a statement.
std::vector<Fact> facts_past(const Program& program, const Node& statement) {
  if (statement.is_macro && statement.is(Kind::loop, "do") && statement.body->children.size() == 1)
    return facts_past(program, statement.body->child());
  if (statement.kind != Kind::branch || !statement.body) return {};
  if (leaves(program, *statement.body, true)) return facts_of(*statement.condition, false);
  if (statement.otherwise && leaves(program, *statement.otherwise, true))
    return facts_of(*statement.condition, true);
  return {};
}

/// What is changed on the way out of a function never gets to the code behind.
bool may_change_and_go_on(const Program& program, const Node& code, std::string_view expression) {
  if (code.kind == Kind::branch && code.body && !code.otherwise && leaves(program, *code.body))
    return may_change(program, *code.condition, expression);
  return may_change(program, code, expression);
}

bool is_unchanged(const Program& program, std::string_view expression, const Node* from,
                  const Node& to) {
  for (const Node* node = &to; node->parent; node = node->parent) {
    const Node& parent = *node->parent;
    const bool holds_start = from && parent.holds(*from);
    if (parent.kind == Kind::loop && !holds_start && !parent.is_macro &&
        may_change(program, parent, expression))
      return false;
    if (parent.kind == Kind::binary && !parent.is_logical() && parent.op != ",") continue;
    auto earlier = std::ranges::find(parent.children, node);
    while (earlier != parent.children.begin()) {
      const Node& code = **--earlier;
      if (from && code.holds(*from)) return true;
      const bool is_skipped =
          &code == parent.body || (parent.kind == Kind::loop && &code == parent.otherwise);
      if (!is_skipped && may_change_and_go_on(program, code, expression)) return false;
    }
    if (holds_start) return true;
  }
  return true;
}

}  // namespace

Fact plain_test(const Node& condition, bool outcome) {
  const Node& test = condition.bare();
  if (test.is(Kind::unary, "!")) return plain_test(test.child(), !outcome);
  if (test.is(Kind::call, "__builtin_expect")) return plain_test(test.child(), outcome);
  if (test.is(Kind::binary, "==") || test.is(Kind::binary, "!="))
    for (const size_t side : {0, 1})
      if (test.child(side).value == 0)
        return plain_test(test.child(1 - side), outcome == (test.op == "!="));
  return {&test, outcome};
}

std::vector<Fact> facts_of(const Node& condition, bool outcome) {
  const Fact fact = plain_test(condition, outcome);
  const Node& test = *fact.test;
  const bool joins_comparisons =
      test.is(Kind::binary, fact.outcome ? "&" : "|") && test.child(0).is_comparison();
  if (test.is(Kind::binary, fact.outcome ? "&&" : "||") || joins_comparisons) {
    std::vector<Fact> facts = facts_of(test.child(1), fact.outcome);
    append(facts, facts_of(test.child(0), fact.outcome));
    return facts;
  }
  return test.is_logical() ? std::vector<Fact>() : std::vector{fact};
}

std::vector<Fact> facts_at(const Program& program, const Node& at) {
  std::vector<Fact> facts;
  for (const Node* node = &at; node->parent; node = node->parent) {
    for (const Node* before = node->neighbour(-1); before && node->kind != Kind::label;
         before = before->kind == Kind::label ? nullptr : before->neighbour(-1))
      append(facts, facts_past(program, *before));
    append(facts, facts_into(*node->parent, *node));
  }
  return facts;
}

std::vector<const Node*> statements_before(const Node& at) {
  std::vector<const Node*> before;
  for (const Node* node = &at; node->parent; node = node->parent)
    for (const Node* one = node->neighbour(-1); one; one = one->neighbour(-1))
      before.push_back(one);
  return before;
}

bool is_unchanged(const Program& program, std::string_view expression, const Node& from,
                  const Node& to) {
  return is_unchanged(program, expression, &from, to);
}

bool is_unchanged(const Program& program, std::string_view expression, const Node& to) {
  return is_unchanged(program, expression, nullptr, to);
}

std::optional<Write> definition_at(const Program& program, const std::string& path,
                                   const Node& at) {
  for (const Node* statement : statements_before(at)) {
    while (statement->kind == Kind::label) statement = statement->children.back();
    const Node& always = statement->kind == Kind::branch ? *statement->condition : *statement;
    if (!always.is_expression && always.kind != Kind::declaration) continue;
    for (const Write& write : writes_in(always))
      if (write.path == path)
        return write.value && is_unchanged(program, path, *statement, at) ? std::optional(write)
                                                                          : std::nullopt;
  }
  return std::nullopt;
}

bool is_in_scope(std::string_view expression, const Node& node) {
  const Function& function = *node.function;
  return std::ranges::all_of(roots_in(expression), [&](const std::string& name) {
    return function.find(name, node.span.begin) ||
           std::ranges::count(function.variables, name, &Variable::name) == 0;
  });
}

bool is_step(const Node& node) {
  if (!node.is_written || !node.parent || !node.parent->is_written || node.parent->is_macro)
    return false;
  const Node& parent = *node.parent;
  if (node.is_statement)
    return parent.kind != Kind::selection &&
           (node.is_macro || (node.kind != Kind::block && node.kind != Kind::label));
  if (!node.is_expression || node.value) return false;
  // A macro may write a loop's head, and leave the body to its user.
  if (parent.kind == Kind::loop && !node.file().at(parent.span).starts_with(parent.op))
    return false;
  if (parent.kind == Kind::loop) return &node == parent.condition || &node == parent.otherwise;
  return parent.is_logical() && &node == &parent.child(1);
}

const Node& step_of(const Node& node) {
  return is_step(node) || !node.parent ? node : step_of(*node.parent);
}

std::vector<const Node*> nodes_of(const Node& step) {
  std::vector<const Node*> nodes = {&step};
  for (size_t i = 0; i < nodes.size(); ++i)
    for (const Node* child : nodes[i]->children)
      if (!is_step(*child) && !(child->is_statement && child->is_written)) nodes.push_back(child);
  return nodes;
}

const Node* loop_around(const Node& at) {
  for (const Node* node = at.parent; node; node = node->parent)
    if (node->repeats()) return node;
  return nullptr;
}

const Node* test_around(const Node& at) {
  for (const Node* node = &at; node->parent && !node->is_statement; node = node->parent) {
    const Node& parent = *node->parent;
    if ((parent.is_logical() || parent.condition == node) && parent.is_written &&
        !parent.is_macro && node->is_written)
      return node;
  }
  return nullptr;
}

}  // namespace crs::propose
