#include "propose/fixes/establish.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/origin.hpp"
#include "propose/write/conditions.hpp"

namespace crs::propose {
namespace {

constexpr int kFurthest = 3;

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

Names objects_in(const Claims& claims) {
  Names objects;
  for (const Claim& claim : claims)
    for (const Part& part : claim.sum.variables()) objects.insert(part.atom.text);
  return objects;
}

class Establisher {
 public:
  Establisher(const Fault& fault, const Need& need, Proposals& proposals)
      : fault_(fault), program_(fault.program), proposals_(proposals) {
    if (need.can_break_silently) excused_ = fault.evidence.contradictions(need.claims, *need.at);
  }

  void everywhere(const Need& need, int distance) {
    if (can_be_tested(program_, need.claims) && doubt_at(need, *need.at)) {
      mend_tests(need);
      add_to_test(need);
      guard(need);
      narrow(need);
    }
    if (distance == kFurthest) return;
    in_caller(need, 4, distance);
    at_origin(need, distance);
  }

  void in_caller(Need need, int cost, int distance) {
    const Node* call = fault_.call_into(*need.at->function);
    for (Claim& claim : need.claims) claim.sum = expanded(program_, claim.sum, *need.at);
    if (!call || !is_unchanged(program_, text_of(need.claims), *need.at)) return;
    const std::optional<Claims> claims = seen_from_call(need.claims, *need.at->function, *call);
    if (!claims) return;
    need.at = call;
    need.claims = *claims;
    // A test that repeats the callee's work is in the wrong place.
    need.cost += cost + 2 * static_cast<int>(std::ranges::count(text_of(*claims), '('));
    everywhere(need, distance + 1);
  }

  void guard_after(const Need& need, const Node& statement) {
    const Node* next = statement.neighbour(1);
    while (next && next->kind == Kind::declaration && declares_first(*statement.function))
      next = next->neighbour(1);
    // Input that the guards further on refuse keeps the error that it has.
    for (const Node* later = next; later && later->kind != Kind::label;
         later = later->neighbour(1)) {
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

 private:
  /// What it costs that clean runs break the claims at `place`. Nothing when a test of them there
  /// would miss the crash or refuse a seed.
  std::optional<int> doubt_at(const Need& need, const Node& place) const {
    const std::vector<Visit>& visits = fault_.evidence.crash_visits(place);
    if (!visits.empty() && std::ranges::all_of(visits, [&](const Visit& visit) {
          return visit.holds(need.claims) == true;
        }))
      return std::nullopt;
    int doubt = 0;
    for (const Run* run : fault_.evidence.contradictions(need.claims, place)) {
      if (run->is_seed) return std::nullopt;
      if (!excused_.contains(run)) doubt = 3;
    }
    return doubt;
  }

  static Refusal refusal_for(const Need& need) {
    Refusal refusal = need.refusal;
    refusal.tested = objects_in(need.claims);
    return refusal;
  }

  void offer(const Need& need, const Node& place, const Edit& edit, int cost, std::string effect) {
    const bool is_obvious = need.claims.size() == 1 && need.claims[0].form == Claim::not_zero &&
                            fault_.path[0]->function == place.function;
    const std::string cause =
        is_obvious
            ? need.cause
            : fmt::format(
                  "{} That needs {}{}.", need.cause,
                  as_code(success_test(fault_, need.claims, place)),
                  fault_.path[0]->function == place.function ? "" : " in " + place.function->name);
    proposals_.add({need.kind,
                    need.cost + cost,
                    &place,
                    edit + need.more,
                    {need.subject, cause, std::move(effect)}});
  }

  /// A test of the same distance that is too lax, or that can wrap.
  void mend_tests(const Need& need) {
    const Claim& wanted = need.claims.back();
    if (wanted.form != Claim::at_least_zero) return;
    for (const Fact& fact : facts_at(program_, *need.at)) {
      const Node& test = *fact.test;
      const Claim known = claim_of(fact);
      if (test.is_comparison() && (!test.is_written || test.is_macro)) mend_macro_use(need, fact);
      if (!test.is_comparison() || !test.is_written || test.is_macro ||
          known.form == Claim::as_written || !is_unchanged(program_, wanted.text(), test, *need.at))
        continue;
      std::optional<Number> gap = (known.sum - wanted.sum).value();
      if (known.form == Claim::not_zero && gap != 1) gap = (Sum() - known.sum - wanted.sum).value();
      if (!gap || *gap < 0 || (known.form == Claim::not_zero && gap != 1)) continue;
      const bool is_off_by_one = gap == 1 && known.form == Claim::at_least_zero &&
                                 test.op.ends_with('=') == fact.outcome && need.claims.size() == 1;
      std::string text = (fact.outcome ? success_test : failure_test)(fault_, need.claims, test);
      if (key_of(text) == key_of(test.text)) continue;
      if (test.parent->is_expression && test.outer == test.span)
        text = operand(text, test.parent->is_logical() ? test.parent->op : "!");
      offer(
          need, test, is_off_by_one ? with_other_strictness(program_, test) : replace(test, text),
          0,
          fmt::format("The test {} let such input through, and now stops it.", as_code(test.text)));
    }
  }

  /// The project's macro for such tests was given too small a number.
  void mend_macro_use(const Need& need, const Fact& fact) {
    const Node* use = fact.test;
    while (use && !use->is_macro) use = use->parent;
    const Claim known = claim_of(fact);
    if (!use || !use->is_expression ||
        (known.sum - need.claims.back().sum).value().value_or(0) <= 0 ||
        !is_unchanged(program_, known.text(), *use, *need.at))
      return;
    const bool passes = implies(claims_of(*use, true).back(), known);
    const std::string text = (passes ? success_test : failure_test)(fault_, need.claims, *use);
    if (tokens_of(text).at(0) == tokens_of(use->text).at(0))
      offer(
          need, *use, replace(*use, text), 1,
          fmt::format("The test {} let such input through, and now stops it.", as_code(use->text)));
  }

  bool is_failure(const Node* body) const {
    return body &&
           std::ranges::any_of(failures_in(fault_, *body->function), [&](const Failure& one) {
             return body->statements() == one.statements && !one.is_doubtful;
           });
  }

  /// Whether the code after `statement` tests the claims itself, and so expects them to fail.
  bool is_handled_after(const Need& need, const Node& statement) const {
    const Node* next = statement.neighbour(1);
    return next && next->kind == Kind::branch &&
           std::ranges::any_of(claims_of(*next->condition, false), [&](const Claim& known) {
             return implies(known, need.claims.back());
           });
  }

  /// What it costs to send such input into a failure that is there for another reason.
  int cost_of_sharing(const Need& need, const Node& body) const {
    const std::vector<Exit> exits = exits_at(fault_, body, refusal_for(need));
    const bool is_best =
        exits.empty() || std::ranges::all_of(body.statements(), [&](const Node* one) {
          return std::ranges::count(exits[0].statements, flatten(one->file().at(one->span))) > 0;
        });
    return is_best ? 1 : 3 + exits[0].cost;
  }

  void add_to_test(const Need& need) {
    const Node* test = test_around(*need.at);
    if (!test) return;
    const Decision decision = decision_of(*test);
    const auto add = [&](bool outcome, int cost, const std::string& effect) {
      const bool value = outcome != decision.is_inverted;
      const std::string condition =
          (value ? failure_test : success_test)(fault_, need.claims, *test);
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

  /// Whether a guard should stay below this statement, to keep the order of errors.
  bool stops_hoisting(const Node& statement, const std::string& text) const {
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
  const Node& hoisted(const Node& statement, const std::string& text) const {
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
  static bool ends_loop(const Need& need, const Node& place) {
    const Node* loop = loop_around(place);
    for (const Node* node = &place; loop && node != loop; node = node->parent)
      if (node->kind == Kind::selection) return false;
    if (!loop || !loop->condition) return false;
    const Claims tested = claims_of(*loop->condition, true);
    return std::ranges::all_of(need.claims, [&](const Claim& claim) {
      return std::ranges::any_of(tested, [&](const Claim& known) { return implies(known, claim); });
    });
  }

  void guard(const Need& need) {
    const Node& statement = need.at->statement();
    const std::string text = text_of(need.claims);
    if (!statement.parent || !is_in_scope(text, statement) ||
        (statement.kind == Kind::loop && need.at != &statement &&
         may_change(program_, statement, text)))
      return;
    const bool is_else_if =
        statement.parent->kind == Kind::branch && statement.parent->otherwise == &statement;
    const Node& highest = hoisted(statement, text);
    for (const Node* place : std::set{&highest, &statement}) {
      const std::optional<int> doubt = doubt_at(need, *place);
      if (!doubt) continue;
      guard_at(need, *place, *doubt + (place != &highest) + 2 * is_else_if, insert_before);
    }
  }

  void guard_at(const Need& need, const Node& place, int cost,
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

  /// Adds the claims to a condition that the place is under.
  void narrow(const Need& need) {
    const std::string text = text_of(need.claims);
    int further = 0;
    for (const Node* node = need.at; node->parent && further < 2; node = node->parent) {
      const Node& owner = *node->parent;
      const bool is_under =
          owner.kind == Kind::choice ? node == &owner.child(1) : node == owner.body;
      if (!is_under || !owner.condition || !owner.is_written || owner.is_macro ||
          !owner.condition->is_written || !owner.condition->is_expression || owner.op == "do")
        continue;
      if (!is_unchanged(program_, text, *owner.condition, *need.at) || !is_in_scope(text, *node))
        return;
      const bool fails = owner.kind == Kind::branch && is_failure(owner.otherwise);
      const int cost = fails ? 1 + cost_of_sharing(need, *owner.otherwise)
                       : need.is_short_cut || is_handled_after(need, owner) ? 1
                       : owner.kind == Kind::branch                         ? 8
                                                                            : 5;
      if (const std::optional<int> doubt =
              doubt_at(need, owner.kind == Kind::choice ? owner : *node))
        offer(
            need, *owner.condition,
            joined_with(*owner.condition, "&&", success_test(fault_, need.claims, *need.at), false),
            cost + *doubt + further,
            owner.kind == Kind::loop
                ? "The loop now ends there."
                : fmt::format("Such input now goes the way it does when {} is false.",
                              as_code(owner.condition->text)));
      ++further;
    }
  }

  void at_origin(const Need& need, int distance) {
    for (const Origin& origin : origins_of(fault_, need.claims, *need.at)) {
      Need moved = need;
      moved.claims = origin.claims;
      moved.at = origin.write;
      const bool is_local = origin.write->function == need.at->function;
      if (origin.is_before) {
        moved.cost += is_local ? 0 : 2;
        everywhere(moved, distance + 1);
        continue;
      }
      // A pointer is tested where it is got.
      moved.cost += !is_local ? 3 : need.claims[0].form == Claim::not_zero ? -1 : 1;
      guard_after(moved, origin.write->statement());
      clamp_at_origin(fault_, moved, proposals_);
    }
  }

  const Fault& fault_;
  const Program& program_;
  Proposals& proposals_;
  std::set<const Run*> excused_;
};

}  // namespace

void establish(const Fault& fault, const Need& need, Proposals& proposals) {
  Establisher(fault, need, proposals).everywhere(need, 0);
  proposals.note(*need.at, need.cause);
}

void establish_in_caller(const Fault& fault, const Need& need, Proposals& proposals) {
  Establisher(fault, need, proposals).in_caller(need, 0, 0);
}

void establish_after(const Fault& fault, const Need& need, const Node& statement,
                     Proposals& proposals) {
  Establisher(fault, need, proposals).guard_after(need, statement);
}

std::string effect_of(const Exit& exit, const Function& function) {
  if (exit.statements.back() == "break;") return "The loop now ends there.";
  return fmt::format("Such input now leaves {} by {}", function.name, as_code(exit.statements)) +
         ".";
}

}  // namespace crs::propose
