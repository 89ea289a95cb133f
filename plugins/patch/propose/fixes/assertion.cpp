// What the input decides is checked, and not asserted.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/establish.hpp"

namespace crs::propose {
namespace {

/// The condition that an abort is under, and the outcome that avoids it.
std::optional<Fact> escape_from(const Node& abort) {
  for (const Node* node = &abort; node->parent; node = node->parent) {
    const Node& parent = *node->parent;
    const Node* condition = parent.is_logical() ? &parent.child() : parent.condition;
    if (!condition || condition == node || condition->bare().value || parent.kind == Kind::loop)
      continue;
    const bool leads_in = parent.is_logical()           ? parent.op == "&&"
                          : parent.kind == Kind::choice ? node == &parent.child(1)
                                                        : node == parent.body;
    return Fact{condition, !leads_in};
  }
  return std::nullopt;
}

/// In the order of the text, and without the message of `test && "message"`.
std::vector<Fact> demands_of(const Fact& escape) {
  std::vector<Fact> facts = facts_of(*escape.test, escape.outcome);
  if (facts.empty()) facts = {plain_test(*escape.test, escape.outcome)};
  std::erase_if(facts, [](const Fact& fact) { return fact.test->kind == Kind::string; });
  std::ranges::reverse(facts);
  return facts;
}

/// What the function asserts of the same parameters before it does anything else.
Claims contract_of(const Program& program, const Node& abort, const Names& parameters) {
  Claims claims;
  for (const Node* statement : abort.function->body->children) {
    const std::vector<const Node*> aborting = statement->all(aborts);
    const std::optional<Fact> escape = aborting.empty() ? std::nullopt : escape_from(*aborting[0]);
    if (!escape && statement->kind != Kind::declaration) break;
    for (const Fact& fact : escape ? demands_of(*escape) : std::vector<Fact>()) {
      const Claim claim = claim_of(fact);
      const bool is_new =
          std::ranges::none_of(claims, [&](const Claim& known) { return implies(known, claim); });
      if (is_new && overlap(roots_in(fact.test->text), parameters) && is_pure(program, *fact.test))
        claims.push_back(claim);
    }
  }
  return claims;
}

void check_in_place(const Fault& fault, const Node& abort, const Fact& escape, const Need& need,
                    Proposals& proposals) {
  const Node& statement = abort.statement();
  const bool holds_test = statement.holds(*escape.test);
  const Node* next = statement.neighbour(1);
  if (!holds_test && next && leaves(fault.program, *next)) {
    proposals.add(
        {need.kind,
         4,
         &statement,
         replace(statement, ""),
         {need.subject, need.cause, "Such input now takes the error path that follows."}});
    return;
  }
  Statements tests;
  for (const Fact& fact : demands_of(escape)) {
    const Node* whole = fact.test;
    // The test as it was written, with any comparison with zero.
    while (whole != escape.test && whole->parent->is_comparison()) whole = whole->parent;
    tests.push_back(plain_test(*whole, true).outcome == fact.outcome ? negated(whole->text)
                                                                     : whole->text);
  }
  for (std::string& test : tests) test = tests.size() > 1 ? operand(test, "||") : test;
  for (const Exit& exit : exits_at(fault, statement, need.refusal))
    proposals.add({need.kind,
                   1 + exit.cost,
                   &statement,
                   replace(statement,
                           holds_test ? conditional(statement, join(tests, " || "), exit.statements)
                                      : join(exit.statements, "\n")),
                   {need.subject, need.cause, effect_of(exit, *statement.function)}});
}

}  // namespace

void turn_assertion_into_error(const Fault& fault, Proposals& proposals) {
  // The innermost frames may be of a function that only reports and stops.
  for (const Node* abort : fault.path) {
    const std::optional<Fact> escape =
        leaves(fault.program, *abort) ? escape_from(*abort) : std::nullopt;
    const std::vector<Fact> demands = escape ? demands_of(*escape) : std::vector<Fact>();
    if (demands.empty()) continue;
    const Function& function = *abort->function;
    Need need{
        .at = &abort->statement(),
        .refusal = {trouble_of(fault.program, {demands.back().test, !demands.back().outcome}),
                    "invalid input"},
        .kind = "assertion",
        .subject = "Do not abort on bad input",
        .cause = fmt::format(
            "{} aborts unless {}, and the input decides that.", function.name,
            as_code(escape->outcome ? escape->test->bare().text : negated(escape->test->text)))};
    proposals.note(*abort, need.cause);
    need.claims = contract_of(fault.program, *abort, roots_in(escape->test->text));
    if (!need.claims.empty()) establish_in_caller(fault, need, proposals);
    const size_t in_caller = proposals.candidates.size();
    check_in_place(fault, *abort, *escape, need, proposals);
    // What a function demands of its parameters is its callers' to keep.
    for (size_t i = in_caller; in_caller > 0 && i < proposals.candidates.size(); ++i)
      proposals.candidates[i].cost += 6;
    return;
  }
}

}  // namespace crs::propose
