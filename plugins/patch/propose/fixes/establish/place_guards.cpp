// Adds a test of its own, as early as its values are known.
#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/establish/establisher.hpp"

namespace crs::propose {

/// Whether a guard should stay below this statement, to keep the order of errors.
bool Establisher::stops_hoisting(const Node& statement, const std::string& text) const {
  if (statement.kind == Kind::label || may_change(program_, statement, text)) return true;
  const bool tests_allocation =
      statement.kind == Kind::branch && !statement.otherwise &&
      trouble_of(program_, plain_test(*statement.condition, true)) == Trouble::no_memory;
  if (tests_allocation) return contains(text, plain_test(*statement.condition, true).test->path);
  return statement.any([&](const Node& node) {
    return (node.kind == Kind::jump && (node.op != "break" || statement.kind == Kind::branch)) ||
           (node.kind == Kind::call && leaves(program_, node));
  });
}

/// The earliest place that leads straight to `statement` with the same values.
const Node& Establisher::hoisted(const Node& statement, const std::string& text) const {
  const Node* place = &statement;
  for (const Node* at = place;;) {
    const Node* before = at->neighbour(-1);
    const Node* around = at->parent->kind == Kind::block ? at->parent->parent : at->parent;
    if (!before && around && around->kind == Kind::loop && !may_change(program_, *around, text))
      before = around;
    else if (!before || stops_hoisting(*before, text))
      return *place;
    if (!is_in_scope(text, *before)) return *place;
    at = before;
    // It belongs with the code that uses the values, or allocates for them.
    const bool matters = at == around || overlap(names_in(at->text), names_in(text)) ||
                         at->any([&](const Node& node) { return allocates(program_, node); });
    if (matters && !(at->kind == Kind::declaration && declares_first(*at->function))) place = at;
  }
}

/// Whether the loop around `place` would end by its own test, if that came now.
bool Establisher::ends_loop(const Need& need, const Node& place) {
  const Node* loop = loop_around(place);
  for (const Node* node = &place; loop && node != loop; node = node->parent)
    if (node->kind == Kind::selection) return false;
  if (!loop || !loop->condition) return false;
  const Claims tested = claims_of(*loop->condition, true);
  return std::ranges::all_of(need.claims, [&](const Claim& claim) {
    return std::ranges::any_of(tested, [&](const Claim& known) { return implies(known, claim); });
  });
}

void Establisher::guard(const Need& need) {
  const Node& statement = need.at->statement();
  const std::string text = text_of(need.claims);
  if (!statement.parent || !is_in_scope(text, statement) ||
      (statement.repeats() && need.at != &statement && may_change(program_, statement, text)))
    return;
  const bool is_else_if =
      statement.parent->kind == Kind::branch && statement.parent->otherwise == &statement;
  const Node& highest = hoisted(statement, text);
  const auto guard_before = [&](const Node& place, int cost) {
    if (const std::optional<int> doubt = doubt_at(need, place))
      guard_at(need, place, cost + *doubt + 2 * is_else_if, insert_before);
  };
  guard_before(highest, 0);
  if (&highest != &statement) guard_before(statement, 1);
}

void Establisher::guard_at(const Need& need, const Node& place, int cost,
                           Edit (*insert)(const Node&, const std::string&)) {
  const std::string failure = failure_test(fault_, need.claims, place);
  const Refusal refusal = refusal_for(need);
  if (const std::optional<Exit> check = checking_macro(fault_, place, failure, refusal))
    offer(need, place, insert(place, check->statements[0]), 2 + cost + check->cost,
          effect_of(*check, *place.function));
  std::vector<Exit> exits = exits_at(fault_, place, refusal);
  if (ends_loop(need, place)) exits.insert(exits.begin(), {{"break;"}, -1});
  for (const Exit& exit : exits)
    offer(need, place, insert(place, conditional(place, failure, exit.statements)),
          2 + cost + exit.cost, effect_of(exit, *place.function));
}

void Establisher::guard_after(const Need& need, const Node& statement) {
  const Node* next = statement.neighbour(1);
  while (next && next->kind == Kind::declaration && declares_first(*statement.function))
    next = next->neighbour(1);
  // Input that the guards further on refuse keeps the error that it has.
  for (const Node* later = next; later && later->kind != Kind::label; later = later->neighbour(1)) {
    if (doubt_at(need, *later) == 0 && fault_.evidence.last_visit(*later)) {
      next = later;
      break;
    }
    if (may_change(program_, *later, text_of(need.claims))) break;
  }
  const bool has_next = next && next->kind != Kind::label;
  const std::optional<int> doubt = has_next ? doubt_at(need, *next) : 0;
  if (!doubt || !can_be_tested(program_, need.claims)) return;
  guard_at(need, has_next ? *next : statement, *doubt, has_next ? insert_before : insert_after);
}

}  // namespace crs::propose
