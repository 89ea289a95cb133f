#include "propose/trace/terms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/logic/sum.hpp"
#include "propose/source/flow.hpp"
#include "propose/source/printing.hpp"
#include "propose/trace/runtime/layout.h"

namespace crs::propose {
namespace {

constexpr size_t kMostTermsAtSite = 70;
constexpr size_t kMostFields = 24;
constexpr int kRecentStatements = 4;

using Tests = std::vector<std::string>;

bool is_plain_local(const Variable* variable) {
  return variable && !contains(variable->type.spelling, "&");
}

std::string can_load(const std::string& path) {
  return fmt::format("crs_can_load((long)&({0}), sizeof({0}))", path);
}

void add_tests_to_follow(const Node& pointer, Tests& tests);

/// What must hold before the address of a path is taken.
void add_tests_to_name(const Node& path, Tests& tests) {
  if (path.children.empty()) return;
  add_tests_to_follow(path.child(), tests);
  if (path.kind != Kind::index) return;
  for (const Node* part : path.child(1).all([](const Node& one) { return !one.path.empty(); })) {
    if (is_plain_local(part->variable) || !part->type.is_scalar()) continue;
    add_tests_to_name(*part, tests);
    tests.push_back(can_load(part->path));
  }
  const Type& array = path.child().type;
  if (array.of == Type::array && array.size > 0 && !path.child(1).value) {
    const std::string index = path.path.substr(primary(path.child().path).size());
    tests.push_back(fmt::format("(unsigned long)({}) < {}", index.substr(1, index.size() - 2),
                                array.size / array.target_size));
  }
}

void add_tests_to_follow(const Node& pointer, Tests& tests) {
  add_tests_to_name(pointer, tests);
  if (pointer.type.of != Type::pointer || pointer.path == "this") return;
  if (!is_plain_local(pointer.variable)) tests.push_back(can_load(pointer.path));
  tests.push_back(pointer.path);
}

class Collector {
 public:
  Collector(const Program& program, const Node& place) : program_(program), place_(place) {}

  void add(const Node& path) {
    if (path.path.empty() || path.path == "this" || path.value || !can_name(path)) return;
    Tests tests;
    add_tests_to_name(path, tests);
    if (path.has_address || path.variable)
      add({.text = path.path,
           .type = path.type,
           .record = path.kind == Kind::member ? path.symbol : "",
           .extent = path.extent},
          tests, is_plain_local(path.variable));
  }

  void add(const Variable& local) {
    if (local.name.empty() || place_.function->find(local.name, place_.span.begin) != &local)
      return;
    add({.text = local.name, .type = local.type}, {}, is_plain_local(&local));
  }

  /// The members of what `object` is or points to.
  void add_fields(const Node& object) {
    if (object.path.empty() || object.path == "this" || !can_name(object)) return;
    Tests tests;
    add_tests_to_follow(object, tests);
    add_fields(object.type.is_address() ? object.type.target : object.type.name,
               member_of(object.path, object.type, ""), tests);
  }

  void add_fields(const std::string& record, const std::string& prefix, const Tests& tests) {
    size_t count = 0;
    for (const Field& field : program_.fields(record)) {
      const bool is_hidden = prefix.empty() && place_.function->find(field.name, place_.span.begin);
      if ((field.is_public || record == place_.function->owner) && !is_hidden &&
          count++ < kMostFields)
        add({.text = prefix + field.name, .type = field.type, .record = record}, tests, false);
    }
  }

  std::vector<Term> terms;

 private:
  bool can_name(const Node& path) const {
    return !path.any([&](const Node& part) {
      return part.kind == Kind::call || (part.kind == Kind::member && !part.has_address) ||
             (part.variable && part.variable != place_.function->find(part.op, place_.span.begin));
    });
  }

  void add(Term term, Tests tests, bool is_value) {
    const int kind = term.type.is_address()  ? CRS_POINTER
                     : term.type.is_unsigned ? CRS_UNSIGNED
                                             : CRS_SIGNED;
    if (term.type.is_sequence()) {
      tests.push_back(can_load(term.text));
      term.text = primary(term.text) + ".size()";
      term.type = size_type();
      is_value = true;
    }
    if ((!term.type.is_scalar() && term.type.of != Type::array) ||
        terms.size() == kMostTermsAtSite || std::ranges::count(terms, term.text, &Term::text) > 0)
      return;
    term.code = is_value || term.type.of == Type::array
                    ? fmt::format("crs_put({}, (long)({}))", kind, term.text)
                    : fmt::format("crs_load({0}, (long)&({1}), sizeof({1}))", kind, term.text);
    if (!tests.empty())
      term.code = fmt::format("({} ? {} : crs_skip())", join(tests, " && "), term.code);
    terms.push_back(std::move(term));
  }

  const Program& program_;
  const Node& place_;
};

}  // namespace

std::vector<Term> terms_at(const Program& program, const Node& code, bool is_thorough) {
  Collector collector(program, code);
  const Function& function = *code.function;
  const std::vector<const Node*> own = nodes_of(code);
  for (const Node* node : own) collector.add(*node);
  // What the statements before have just written.
  const Node* before = code.neighbour(-1);
  for (int count = 0; before && count < kRecentStatements;
       ++count, before = before->neighbour(-1)) {
    for (const Node* node : nodes_of(*before)) {
      const std::optional<Write> write = write_of(*node);
      if (write && write->target) collector.add(*write->target);
      if (node->kind == Kind::definition) collector.add(*node->variable);
      if (node->is(Kind::unary, "&")) collector.add(node->child());
    }
  }
  bool may_lose_block = code.kind == Kind::jump || !code.neighbour(1);
  for (const Node* node : own) {
    const Node* freed = released_by(program, *node);
    if (freed) collector.add_fields(*freed);
    may_lose_block |= freed != nullptr;
    if (is_thorough && (node->type.of == Type::record || node->type.of == Type::pointer))
      collector.add_fields(*node);
  }
  if (!is_thorough && !(may_lose_block && code.is_statement)) return collector.terms;
  for (const Variable& local : function.variables)
    if (is_thorough || local.type.of == Type::pointer) collector.add(local);
  for (const Node* node : function.body->all([](const Node& one) { return !one.path.empty(); }))
    if (is_thorough || (node->type.of == Type::pointer && collector.terms.size() < kMostFields))
      collector.add(*node);
  if (is_thorough && function.has_this) collector.add_fields(function.owner, "", {});
  return collector.terms;
}

}  // namespace crs::propose
