// A function that calls itself last needs no stack for it, and so no limit on its input.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/establish.hpp"

namespace crs::propose {
namespace {

/// The statement that does nothing but make the call and leave, or null.
const Node* last_act(const Node& call) {
  const Node& statement = call.statement();
  if (!statement.is_written || call.macro_use()) return nullptr;
  const bool returns_it = statement.is(Kind::jump, "return") && &statement.child().bare() == &call;
  const bool ends_body = &statement == &call && call.function->body->children.back() == &call;
  return returns_it || ends_body ? &statement : nullptr;
}

/// Gives the parameters their new values, unless one needs another's old value.
std::optional<Statements> passing(const Node& call) {
  const Function& function = *call.function;
  if (call.arguments.size() != function.parameter_count) return std::nullopt;
  Statements statements;
  Names changed;
  for (size_t i = 0; i < function.parameter_count; ++i) {
    const std::string& name = function.variables[i].name;
    const std::string value = call.arguments[i]->flat();
    if (std::ranges::any_of(roots_in(value),
                            [&](const auto& one) { return changed.contains(one); }))
      return std::nullopt;
    if (value == name) continue;
    changed.insert(name);
    statements.push_back(fmt::format("{} = {};", name, value));
  }
  return statements;
}

/// The next turn would share what each call had to itself, and assign to what a reference is for.
bool can_share_frame(const Function& function) {
  const auto is_plain = [](const Variable& one) {
    return one.type.is_scalar() && !contains(one.type.spelling, "&");
  };
  return !function.is_virtual && std::ranges::all_of(function.variables, is_plain) &&
         !function.body->any(
             [](const Node& node) { return node.is(Kind::unary, "&") && node.child().variable; });
}

/// Before the first statement that does anything.
Edit label_at_start(const Function& function, const std::string& label) {
  const Node* first = &function.body->child();
  const auto has_value = [](const Node& one) {
    return one.kind == Kind::definition && !one.children.empty();
  };
  while (first->kind == Kind::declaration && !first->any(has_value)) first = first->neighbour(1);
  const SourceFile& file = *function.file;
  const Node* before = first->neighbour(-1);
  const size_t end = before ? before->span.end : function.body->span.begin + 1;
  int number = file.line_of(end - 1);
  while (number < file.line_of(first->span.begin) && trim(file.at(file.line(number + 1))).empty())
    ++number;
  const Span line = file.line(number);
  const std::string text = label + (first->kind == Kind::declaration ? ":;" : ":");
  if (line.end > first->span.begin) return insert_before(*first, text);
  return {{&file, {line.end, line.end}, text + (file.at(line).ends_with("\r\n") ? "\r\n" : "\n")}};
}

}  // namespace

void loop_for_tail_calls(const Fault& fault, Proposals& proposals) {
  const auto calls_itself = [&](const Node& call) {
    return call.kind == Kind::call && fault.program.callee(call) == call.function;
  };
  const auto first = std::ranges::find_if(fault.path, [&](const Node* node) {
    return std::ranges::count(fault.path, node->function, &Node::function) > 1;
  });
  if (first == fault.path.end() || !can_share_frame(*(*first)->function)) return;
  const Function& function = *(*first)->function;
  const std::string label = fresh_name(function, "again");
  Edit edit;
  for (const Node* call : function.body->all(calls_itself)) {
    const Node* statement = call->receiver ? nullptr : last_act(*call);
    std::optional<Statements> steps = statement ? passing(*call) : std::nullopt;
    if (!steps) return;
    steps->push_back("goto " + label + ";");
    edit = edit + replace(*statement, join(*steps, "\n"));
  }
  if (edit.empty()) return;
  proposals.add(
      {"tail-call",
       -1,
       *first,
       edit + label_at_start(function, label),
       {"Loop in place of recursion",
        fmt::format("{} calls itself as its last act, once for each piece of the input, until the "
                    "stack is used up.",
                    function.name),
        "It now starts again in the same frame, so no input is refused for its length."}});
}

}  // namespace crs::propose
