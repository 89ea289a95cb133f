#include "propose/source/effects.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>

namespace crs::propose {
namespace {

/// How far calls are followed.
constexpr int kDeepestCall = 3;

bool is_increment(const Node& node) {
  return node.kind == Kind::unary && (node.op.ends_with("++") || node.op.ends_with("--"));
}

bool is_pure_library_call(const Node& call) {
  static const Names kPure = {
      "strlen",        "strnlen",          "strcmp",     "strncmp", "memcmp",  "strchr",
      "strrchr",       "memchr",           "strstr",     "strspn",  "strcspn", "strpbrk",
      "strcasecmp",    "strncasecmp",      "isalpha",    "isdigit", "isalnum", "isspace",
      "isupper",       "islower",          "isxdigit",   "tolower", "toupper", "abs",
      "__ctype_b_loc", "__builtin_expect", "operator->", "min",     "max"};
  return call.is_const_call || kPure.contains(call.op);
}

bool has_effects(const Program& program, const Node& code, int depth) {
  return code.any([&](const Node& node) {
    if (const auto write = write_of(node))
      return depth == 0 || (write->target && !(write->target->variable &&
                                               !contains(write->target->type.spelling, "&") &&
                                               !write->target->variable->is_static));
    if (node.kind != Kind::call || is_pure_library_call(node) || aborts(node)) return false;
    const Function* callee = program.callee(node);
    return !callee || depth == kDeepestCall || has_effects(program, *callee->body, depth + 1);
  });
}

bool writes_member(const Program& program, const Function& function, const Names& names,
                   std::set<const Function*>& seen) {
  return seen.insert(&function).second && function.body->any([&](const Node& node) {
    if (const auto write = write_of(node))
      return write->target && write->target->kind == Kind::member && names.contains(write->name);
    const Function* callee = program.callee(node);
    return callee && writes_member(program, *callee, names, seen);
  });
}

bool call_may_change(const Program& program, const Node& call, const Names& names,
                     bool reads_memory) {
  if (is_pure_library_call(call)) return false;
  const Function* callee = program.callee(call);
  for (const Node* given : call.children) {
    const Node& argument = given->bare();
    if (argument.is(Kind::unary, "&") && names.contains(last_name(argument.child()))) return true;
    const bool is_shared =
        argument.type.of == Type::record || (argument.type.is_address() && !argument.type.is_const);
    if (!callee && reads_memory && is_shared && names.contains(last_name(argument))) return true;
  }
  std::set<const Function*> seen;
  return callee && writes_member(program, *callee, names, seen);
}

bool never_returns(const Program& program, const Node& call, int depth) {
  static const Names kEndings = {"exit", "_exit", "longjmp", "_longjmp", "siglongjmp"};
  if (call.kind != Kind::call) return false;
  const Function* callee = program.callee(call);
  if (!callee) return kEndings.contains(call.op) || aborts(call);
  const Node& body = *callee->body;
  if (depth == kDeepestCall || body.children.empty() ||
      body.any([](const Node& node) { return node.is(Kind::jump, "return"); }))
    return false;
  const Node& last = *body.children.back();
  return last.is(Kind::jump, "throw") || never_returns(program, last, depth + 1);
}

/// A project's own allocator is often a pointer to a function, known only by its shape.
bool is_allocator_hook(const Node& call) {
  return call.symbol.empty() && call.type.target == "void" && !call.arguments.empty() &&
         std::ranges::any_of(call.arguments,
                             [](const Node* one) { return one->type.of == Type::integer; });
}

bool is_release_hook(const Node& call) {
  return call.symbol.empty() && call.receiver && call.type.of == Type::nothing &&
         contains(call.receiver->type.name, "void *)") && call.arguments.size() <= 2;
}

bool allocates(const Program& program, const Node& expression, int depth) {
  static const Names kAllocators = {"malloc", "calloc",  "realloc", "reallocarray",
                                    "strdup", "strndup", "new"};
  const Node& call = expression.bare();
  if (call.kind == Kind::choice)
    return allocates(program, call.child(1), depth) || allocates(program, call.child(2), depth);
  if (call.kind != Kind::call) return false;
  const Function* callee = program.callee(call);
  if (!callee) return kAllocators.contains(call.op) || is_allocator_hook(call);
  return call.type.of == Type::pointer && depth < kDeepestCall &&
         callee->body->any([&](const Node& node) { return allocates(program, node, depth + 1); });
}

const Node* released_by(const Program& program, const Node& call, int depth) {
  if (call.kind != Kind::call || call.arguments.empty()) return nullptr;
  const Function* callee = program.callee(call);
  if (!callee) {
    static const Names kReleases = {"free", "delete", "fclose", "close", "closedir"};
    return kReleases.contains(call.op) || is_release_hook(call) ? &call.arguments.back()->bare()
                                                                : nullptr;
  }
  for (const Node* inner :
       depth < kDeepestCall ? callee->body->all(Kind::call) : std::vector<const Node*>()) {
    const Node* freed = released_by(program, *inner, depth + 1);
    const auto index = freed && freed->variable ? callee->parameter_index(freed->op) : std::nullopt;
    if (index && *index < call.arguments.size()) return &call.arguments[*index]->bare();
  }
  return nullptr;
}

}  // namespace

std::string last_name(const Node& object) {
  if (object.kind == Kind::variable || object.kind == Kind::member) return object.op;
  return object.children.empty() ? "" : last_name(object.child());
}

std::optional<Write> write_of(const Node& node) {
  if (node.kind == Kind::definition)
    return Write{&node, node.op, node.op, nullptr, node.children.empty() ? nullptr : &node.child()};
  const bool assigns = node.kind == Kind::binary && node.op.ends_with('=') && !node.is_comparison();
  if ((!assigns && !is_increment(node)) || node.children.empty()) return std::nullopt;
  const Node& target = node.child();
  return Write{&node, target.path, last_name(target), &target,
               node.op == "=" ? &node.child(1) : nullptr};
}

std::vector<Write> writes_in(const Node& code) {
  std::vector<Write> writes;
  code.any([&](const Node& node) {
    if (auto write = write_of(node)) writes.push_back(std::move(*write));
    return false;
  });
  return writes;
}

bool is_pure(const Program& program, const Node& code) { return !has_effects(program, code, 0); }

bool may_change(const Program& program, const Node& code, std::string_view expression) {
  const Names names = names_in(expression);
  const bool reads_target = expression.find_first_of("*[(") != std::string_view::npos;
  const bool reads_memory = reads_target || contains(expression, "->");
  return code.any([&](const Node& node) {
    if (node.kind == Kind::call) return call_may_change(program, node, names, reads_memory);
    const auto write = write_of(node);
    if (!write || !names.contains(write->name)) return false;
    if (!write->target || write->target->kind == Kind::variable)
      return roots_in(expression).contains(write->name);
    // `a->size = size` leaves the variable alone.
    if (write->target->kind == Kind::member)
      return write->target->children.empty() || contains(expression, "." + write->name) ||
             contains(expression, "->" + write->name);
    return reads_target;
  });
}

bool leaves(const Program& program, const Node& statement, bool or_breaks) {
  if (statement.kind == Kind::jump)
    return or_breaks || (statement.op != "break" && statement.op != "continue");
  if (statement.is(Kind::loop, "do")) return leaves(program, *statement.body);
  if (statement.kind == Kind::block)
    return std::ranges::any_of(statement.children,
                               [&](const Node* one) { return leaves(program, *one, or_breaks); });
  return never_returns(program, statement, 0);
}

bool aborts(const Node& call) {
  return call.kind == Kind::call &&
         (call.op == "__assert_fail" || call.op == "abort" || call.op == "__builtin_trap");
}

bool allocates(const Program& program, const Node& expression) {
  return allocates(program, expression, 0);
}

bool opens_file(const Node& expression) {
  static const Names kOpeners = {"fopen", "fdopen", "tmpfile", "open", "openat", "opendir"};
  const Node& call = expression.bare();
  return call.kind == Kind::call && !call.receiver && kOpeners.contains(call.op);
}

const Node* released_by(const Program& program, const Node& call) {
  return released_by(program, call, 0);
}

}  // namespace crs::propose
