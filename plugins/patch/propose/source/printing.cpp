#include "propose/source/printing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

namespace crs::propose {
namespace {

/// A subscript that reads variables and does no more.
std::string plain_index(const Node& node) {
  if (node.value) return std::to_string(*node.value);
  if (!node.path.empty()) return node.path;
  if (node.kind == Kind::cast && node.type.size >= 4) return plain_index(node.child());
  if (!node.is(Kind::binary, "+") && !node.is(Kind::binary, "-")) return {};
  const std::string left = plain_index(node.child(0)), right = plain_index(node.child(1));
  return left.empty() || right.empty() ? "" : left + " " + node.op + " " + operand(right, "*");
}

std::string printed_call(const Node& call) {
  if (call.op == "operator->" && call.children.size() == 1) return call.child().text;
  std::vector<std::string> arguments;
  for (const Node* argument : call.arguments) arguments.push_back(argument->text);
  std::string callee = call.op;
  if (call.receiver)
    callee = call.symbol.empty() ? primary(call.receiver->text)
                                 : member_of(call.receiver->text, call.receiver->type, call.op);
  return fmt::format("{}({})", callee, join(arguments, ", "));
}

}  // namespace

std::string member_of(const std::string& object, const Type& type, const std::string& member) {
  return primary(object) + (type.is_address() ? "->" : ".") + member;
}

std::string path_of(const Node& node) {
  if (node.kind == Kind::variable) return node.symbol.empty() ? node.op : "";
  if (node.kind == Kind::member && node.children.empty()) return node.op;
  if (node.children.empty() || node.child().path.empty()) return {};
  const Node& object = node.child();
  if (node.is(Kind::call, "operator->") && object.type.is_standard()) return object.path;
  if (node.kind == Kind::member)
    return node.op.empty()         ? object.path
           : object.path == "this" ? node.op
                                   : member_of(object.path, object.type, node.op);
  if (node.is(Kind::unary, "*")) return "*" + object.path;
  if (node.kind != Kind::index || !object.type.is_address()) return {};
  const std::string index = plain_index(node.child(1));
  return index.empty() ? "" : primary(object.path) + "[" + index + "]";
}

std::string printed(const Node& node) {
  if (!node.path.empty()) return node.path;
  if (node.kind == Kind::string || node.kind == Kind::variable) return node.op;
  if (node.kind == Kind::constant && !node.symbol.empty()) return node.op;
  if (node.value) return node.type.of == Type::pointer ? "NULL" : std::to_string(*node.value);
  if (std::ranges::any_of(node.children, [](const Node* part) { return part->text.empty(); }))
    return {};
  const auto part = [&](size_t index) { return node.child(index).text; };
  switch (node.kind) {
    case Kind::member:
      return member_of(part(0), node.child().type, node.op);
    case Kind::index:
      return primary(part(0)) + "[" + part(1) + "]";
    case Kind::call:
      return printed_call(node);
    case Kind::binary:
      return operand(part(0), node.op) + " " + node.op + " " + operand(part(1), "!");
    case Kind::unary:
      return node.op.starts_with('x') ? primary(part(0)) + node.op.substr(1)
                                      : node.op + operand(part(0), "!");
    case Kind::cast:
      return "(" + node.type.spelling + ")" + operand(part(0), "!");
    case Kind::choice:
      return fmt::format("{} ? {} : {}", operand(part(0), "?"), operand(part(1), "?"),
                         operand(part(2), "?"));
    default:
      return {};
  }
}

}  // namespace crs::propose
