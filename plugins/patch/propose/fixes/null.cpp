// A pointer that is followed is not null.
#include <fmt/format.h>

#include <algorithm>

#include "propose/fixes/establish.hpp"
#include "propose/write/conditions.hpp"

namespace crs::propose {
namespace {

constexpr size_t kMostPointerFrames = 4;

/// The pointers that a step follows, or hands to code that is taken to.
std::vector<const Node*> followed_in(const Program& program, const Node& step) {
  std::vector<const Node*> pointers;
  const auto add = [&](const Node& given) {
    const Node* pointer = &given.bare();
    while (pointer->kind == Kind::unary ? pointer->op.ends_with("++")
                                        : pointer->is(Kind::binary, "+"))
      pointer = &pointer->child().bare();
    if (pointer->type.of == Type::pointer && pointer->path != "this" && !pointer->value &&
        !pointer->is(Kind::unary, "&") && !pointer->text.empty())
      pointers.push_back(pointer);
  };
  for (const Node* node : nodes_of(step)) {
    const bool follows =
        node->kind == Kind::member || node->kind == Kind::index || node->is(Kind::unary, "*");
    if (follows && !node->children.empty()) add(node->child());
    if (node->receiver) add(*node->receiver);
    if (node->kind == Kind::call && !program.callee(*node))
      for (const Node* argument : node->arguments) add(*argument);
  }
  return pointers;
}

Need need_for(const Fault& fault, const Node& pointer) {
  const Trouble trouble = trouble_of(fault.program, {&pointer, false});
  const std::optional<Write> write = definition_at(fault.program, pointer.path, pointer);
  return {.at = &pointer,
          .claims = {not_zero(sum_of(pointer))},
          .refusal = {trouble, trouble == Trouble::no_memory ? "out of memory" : "invalid input"},
          .kind = "null",
          .subject = fmt::format("Check {} for NULL", pointer.text),
          .cause = fmt::format(
              "{} follows {}, which can be null{}.", pointer.function->name, as_code(pointer.text),
              write && !write->value->value ? " when it comes from " + as_code(write->value->text)
                                            : "")};
}

bool is_near_null(const Value& value) {
  constexpr int64_t kPage = 4096;
  const auto address = static_cast<int64_t>(value.number);
  return address > -kPage && address < kPage;
}

/// It was moved a little before it was followed.
void where_it_was_null(const Fault& fault, const Node& pointer, Proposals& proposals) {
  for (const Visit* visit : fault.evidence.history()) {
    const Node& step = *visit->site->node;
    const Value* value = step.function == pointer.function ? visit->find(pointer.path) : nullptr;
    if (!value || value->number != 0) continue;
    Need need = need_for(fault, pointer);
    need.at = &step;
    return establish(fault, need, proposals);
  }
}

/// A call's result is followed at once, so it needs a name before it can be tested.
void name_and_test(const Fault& fault, const Node& call, Proposals& proposals) {
  const Node& statement = call.statement();
  if (!call.is_written || &step_of(call) != &statement || statement.repeats()) return;
  const Need need = need_for(fault, call);
  const std::string name = fresh_name(*call.function, "found");
  const Claims claims = {not_zero(Atom{.text = name, .type = call.type})};
  for (const Exit& exit : exits_at(fault, statement, need.refusal))
    proposals.add(
        {need.kind,
         3 + exit.cost,
         &call,
         define_before(statement, call.type.spelling, name, call.text) +
             insert_before(statement, conditional(statement, failure_test(fault, claims, statement),
                                                  exit.statements)) +
             replace(call, name),
         {need.subject, need.cause, effect_of(exit, *call.function)}});
}

}  // namespace

void keep_pointer_from_null(const Fault& fault, Proposals& proposals) {
  // A null `this` shows only in a caller.
  for (size_t frame = 0; frame < std::min(fault.path.size(), kMostPointerFrames); ++frame) {
    const Node& step = step_of(*fault.path[frame]);
    const Visit* last = fault.evidence.last_visit(step);
    const std::vector<const Node*> pointers = followed_in(fault.program, step);
    const auto value_of = [&](const Node* pointer) {
      return last ? last->find(pointer->path) : nullptr;
    };
    const auto null = std::ranges::find_if(
        pointers, [&](const Node* one) { return value_of(one) && value_of(one)->number == 0; });
    if (null != pointers.end()) return establish(fault, need_for(fault, **null), proposals);
    for (const Node* pointer : pointers) {
      if (value_of(pointer) && is_near_null(*value_of(pointer)))
        return where_it_was_null(fault, *pointer, proposals);
      if (value_of(pointer) || fault.crash.kind != "null-dereference") continue;
      Need need = need_for(fault, *pointer);
      need.cost = 2 + static_cast<int>(frame);
      if (pointer->kind == Kind::call) name_and_test(fault, *pointer, proposals);
      establish(fault, need, proposals);
    }
  }
}

}  // namespace crs::propose
