// What is read has been written.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/bounds/accesses.hpp"
#include "propose/fixes/fixes.hpp"
#include "propose/write/conditions.hpp"

namespace crs::propose {
namespace {

constexpr size_t kMostFrames = 3;
/// AddressSanitizer fills new blocks with it.
constexpr uint32_t kFill = 0xbebebebe;

void zero_variable(const Variable& variable, int cost, Proposals& proposals) {
  const Node* definition = variable.definition;
  if (!definition || !definition->children.empty() || variable.is_static || !definition->is_written)
    return;
  const SourceFile& file = definition->file();
  const std::string zero = variable.type.of == Type::pointer ? null_in(file)
                           : variable.type.of == Type::integer && !variable.type.is_enum ? "0"
                           : definition->function->is_cxx                                ? "{}"
                                                                                         : "{0}";
  proposals.add({"initialisation",
                 cost,
                 definition,
                 replace(file, {definition->span.end, definition->span.end}, " = " + zero),
                 {"Initialise " + variable.name,
                  fmt::format("{} in {} can be read before anything is written to it.",
                              as_code(variable.name), definition->function->name),
                  "It now starts as zero."}});
}

void zero_block(const Node& call, int cost, Proposals& proposals) {
  const Explanation why{
      "Zero a new block",
      fmt::format("Part of the block from {} in {} can be read before it is written.",
                  as_code(call.text), call.function->name),
      "It now starts as zero."};
  if (call.kind != Kind::call || !call.is_written) return;
  if (call.op == "new" && !call.text.ends_with(')'))
    proposals.add({"initialisation", cost, &call, replace(call, call.text + "()"), why});
  if (call.op == "malloc" && !call.is_macro) {
    const Node& size = *call.arguments.at(0);
    const bool is_product =
        size.is(Kind::binary, "*") && size.child(0).is_written && size.child(1).is_written;
    const size_t unit = is_product && size.child(0).op == "sizeof" ? 0 : 1;
    proposals.add(
        {"initialisation", cost, &call,
         replace(call, is_product ? fmt::format("calloc({}, {})", size.child(1 - unit).text,
                                                size.child(unit).text)
                                  : fmt::format("calloc(1, {})", size.text)),
         why});
    return;
  }
  const Node& statement = call.statement();
  const Node* check = statement.neighbour(1);
  const std::vector<Write> writes = writes_in(statement);
  if (call.arguments.empty() || writes.empty() || !check || check->kind != Kind::branch ||
      contains(call.op, "realloc"))
    return;
  const auto size = std::ranges::find(call.arguments, Type::integer,
                                      [](const Node* one) { return one->type.of; });
  if (size != call.arguments.end())
    proposals.add(
        {"initialisation", cost + 1, &call,
         insert_after(*check, fmt::format("memset({}, 0, {});", writes[0].path, (*size)->text)) +
             include(call.file(), "string.h"),
         why});
}

/// Allocations, in the crashing run, of the struct that a member which was never set is in.
void zero_owner(const Fault& fault, const Term& member, Proposals& proposals) {
  for (const Visit* visit : fault.evidence.latest_visits())
    for (const Node* node : nodes_of(*visit->site->node))
      if (const std::optional<Write> write = write_of(*node);
          write && write->value && node->type.target == member.record &&
          allocates(fault.program, *write->value))
        zero_block(write->value->bare(), 1, proposals);
}

bool was_written(const Fault& fault, const Variable& variable, const Function& function) {
  return std::ranges::any_of(
      function.body->all([&](const Node& node) {
        return node.variable == &variable && node.kind == Kind::variable;
      }),
      [&](const Node* use) {
        const std::optional<Write> write = write_of(*use->parent);
        return ((write && write->target == use) || use->parent->is(Kind::unary, "&")) &&
               fault.evidence.crash_count(*use) > 0;
      });
}

}  // namespace

void initialise(const Fault& fault, Proposals& proposals) {
  const bool is_reported = fault.crash.tool == "memory";
  for (size_t i = 0; is_reported && i < std::min(fault.allocated.size(), kMostFrames); ++i) {
    zero_block(*fault.allocated[i], 2, proposals);
    for (const Variable& variable : fault.allocated[i]->function->variables)
      if (contains(fault.crash.text, "allocation of '" + variable.name + "'"))
        zero_variable(variable, 2, proposals);
  }
  for (size_t i = 0; i < std::min(fault.path.size(), kMostFrames); ++i) {
    const Node& step = step_of(*fault.path[i]);
    const Visit* last = fault.evidence.last_visit(step);
    for (const Node* node : nodes_of(step)) {
      if (node->kind == Kind::variable && node->variable &&
          (is_reported || (last && node->type.is_scalar())) &&
          !was_written(fault, *node->variable, *node->function))
        zero_variable(*node->variable, is_reported ? 4 : 0, proposals);
      const Value* value = last && node->kind == Kind::member ? last->find(node->path) : nullptr;
      if (value && static_cast<uint32_t>(value->number) == kFill)
        zero_owner(fault, last->site->terms[*last->site->index_of(node->path)], proposals);
    }
  }
}

}  // namespace crs::propose
