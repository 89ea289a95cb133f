// Adds the claims to a condition that the place is in or under.
#include <fmt/format.h>

#include <algorithm>

#include "propose/fixes/establish/establisher.hpp"

namespace crs::propose {
namespace {

/// What a condition decides, and whether `test` counts the other way round there.
struct Decision {
  const Node* owner = nullptr;
  bool is_inverted = false;
};

Decision decision_of(const Node& test) {
  Decision decision;
  for (const Node* node = &test; node->parent && !node->is_statement; node = node->parent) {
    decision.is_inverted ^= node->parent->is(Kind::unary, "!");
    if (node->parent->condition == node) return {node->parent, decision.is_inverted};
  }
  return decision;
}

/// Puts `condition` and && or || before or after a test.
Edit joined_with(const Node& test, const std::string& op, const std::string& condition,
                 bool before) {
  if (test.value && op == "&&") return replace(test, condition);  // As in `while (1)`.
  const SourceFile& file = test.file();
  const std::string old = flatten(file.at(test.outer));
  const bool encloses_old = operand(old, op) != old;
  const bool encloses_all = test.parent->is_logical() && test.parent->op != op;
  const std::string added = operand(condition, op);
  const std::string open =
      fmt::format("{}{}{}", encloses_all ? "(" : "", before ? added + " " + op + " " : "",
                  encloses_old ? "(" : "");
  const std::string close =
      fmt::format("{}{}{}", encloses_old ? ")" : "", before ? "" : " " + op + " " + added,
                  encloses_all ? ")" : "");
  return {{&file, {test.outer.begin, test.outer.begin}, open},
          {&file, {test.outer.end, test.outer.end}, close}};
}

}  // namespace

bool Establisher::is_failure(const Node* body) const {
  return body && std::ranges::any_of(all_failures(fault_), [&](const Failure& one) {
           return body->statements() == one.statements && !one.is_doubtful;
         });
}

/// Whether the code after `statement` tests the claims itself, and so expects them to fail.
bool Establisher::is_handled_after(const Need& need, const Node& statement) const {
  const Node* next = statement.neighbour(1);
  return next && next->kind == Kind::branch &&
         std::ranges::any_of(claims_of(*next->condition, false), [&](const Claim& known) {
           return implies(known, need.claims.back());
         });
}

/// What it costs to send such input into a failure that is there for another reason.
int Establisher::cost_of_sharing(const Need& need, const Node& body) const {
  const std::vector<Exit> exits = exits_at(fault_, body, refusal_for(need));
  const bool is_best =
      exits.empty() || std::ranges::all_of(body.statements(), [&](const Node* one) {
        return std::ranges::count(exits[0].statements, one->flat()) > 0;
      });
  return is_best ? 1 : 3 + exits[0].cost;
}

void Establisher::add_to_test(const Need& need) {
  const Node* test = test_around(*need.at);
  if (!test) return;
  const Decision decision = decision_of(*test);
  const auto add = [&](bool outcome, int cost, const std::string& effect) {
    const bool value = outcome != decision.is_inverted;
    const std::string condition = (value ? failure_test : success_test)(fault_, need.claims, *test);
    offer(need, *test, joined_with(*test, value ? "||" : "&&", condition, true),
          cost + *doubt_at(need, *need.at), effect);
  };
  const Node* owner = decision.owner;
  for (const bool outcome : {true, false}) {
    const Node* taken = !owner || owner->kind != Kind::branch ? nullptr
                        : outcome                             ? owner->body
                                                              : owner->otherwise;
    if (is_failure(taken))
      return add(outcome, cost_of_sharing(need, *taken),
                 "Such input now takes that test's error path.");
  }
  // What is missing is not the same as what does not match, unless the code goes on to say so.
  const bool hides =
      need.claims.back().form == Claim::not_zero && !is_handled_after(need, test->statement());
  const int cost = hides ? 7 : 1;
  if (owner && owner->kind == Kind::loop) return add(false, cost, "The loop now ends there.");
  const Fact plain = plain_test(*test, true);
  const bool when_absent =
      plain.test->is(Kind::binary, "!=") == plain.outcome && plain.test->is_comparison();
  add(when_absent != decision.is_inverted, cost, "Such input now counts as not matching there.");
}

/// Adds the claims to a condition that the place is under.
void Establisher::narrow(const Need& need) {
  const std::string text = text_of(need.claims);
  int further = 0;
  for (const Node* node = need.at; node->parent && further < 2; node = node->parent) {
    const Node& owner = *node->parent;
    const bool is_under = owner.kind == Kind::choice ? node == &owner.child(1) : node == owner.body;
    if (!is_under || !owner.condition || !owner.is_written || owner.is_macro ||
        !owner.condition->is_written || !owner.condition->is_expression || owner.op == "do")
      continue;
    if (!is_unchanged(program_, text, *owner.condition, *need.at) || !is_in_scope(text, *node))
      return;
    // A loop that stops early because there is too much would cut the data short.
    if (owner.kind == Kind::loop && need.refusal.trouble == Trouble::too_large) return;
    const bool fails = owner.kind == Kind::branch && is_failure(owner.otherwise);
    const int cost = fails ? 1 + cost_of_sharing(need, *owner.otherwise)
                     : need.is_short_cut || is_handled_after(need, owner) ? 1
                     : owner.kind == Kind::branch                         ? 8
                                                                          : 5;
    if (const std::optional<int> doubt = doubt_at(need, owner.kind == Kind::choice ? owner : *node))
      offer(need, *owner.condition,
            joined_with(*owner.condition, "&&", success_test(fault_, need.claims, *need.at), false),
            cost + *doubt + further,
            owner.kind == Kind::loop
                ? "The loop now ends there."
                : fmt::format("Such input now goes the way it does when {} is false.",
                              as_code(owner.condition->text)));
    ++further;
  }
}

}  // namespace crs::propose
