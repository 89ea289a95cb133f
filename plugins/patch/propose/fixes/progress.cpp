// Each round of a loop brings it nearer to its end.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/bounds/accesses.hpp"
#include "propose/fixes/establish.hpp"
#include "propose/write/conditions.hpp"

namespace crs::propose {
namespace {

/// Fewer rounds than this are no endless loop.
constexpr uint64_t kManyRounds = 200;

/// The site that each round passes first.
const Node& head_of(const Node& loop) {
  return loop.condition && is_step(*loop.condition) ? *loop.condition : *loop.body;
}

/// The loop that the run was still in when it was cut off, and had not entered anew for long.
const Node* endless_loop(const Fault& fault) {
  const Evidence& evidence = fault.evidence;
  const Node* found = nullptr;
  uint64_t entered = 0;
  for (const Site& site : evidence.sites) {
    const Node& loop = *site.node;
    if (loop.kind != Kind::loop || !loop.body) continue;
    const Visit *entry = evidence.last_visit(loop), *round = evidence.last_visit(head_of(loop));
    const uint64_t end = evidence.runs.empty() ? 0 : evidence.runs[0].ticks;
    if (!entry || !round || evidence.crash_count(head_of(loop)) < kManyRounds ||
        (end - round->tick) * 20 > end - entry->tick || (end - entry->tick) * 4 < end ||
        entry->tick < entered)
      continue;
    found = &loop;
    entered = entry->tick;
  }
  return found;
}

class Progress {
 public:
  Progress(const Fault& fault, const Node& loop, Proposals& proposals)
      : fault_(fault), evidence_(fault.evidence), loop_(loop), proposals_(proposals) {
    const std::vector<Visit>& rounds = evidence_.crash_visits(head_of(loop));
    since_ = rounds[rounds.size() - 3].tick;
    cause_ = fmt::format("The loop at {}:{} in {} can go round without end", loop.file().path,
                         loop.line(), loop.function->name);
    proposals.note(loop, cause_ + ".");
    for (const Node* test :
         loop.all([](const Node& one) { return one.parent && one.parent->condition == &one; }))
      if (test == loop.condition || !test->parent->all(Kind::jump).empty())
        tested_.merge(names_in(test->text));
    for (const Write& write : writes_in(loop))
      if (const auto advance = advance_of(write); advance && tested_.contains(write.name))
        advances_.push_back(write);
  }

  void run() {
    for (const Write& advance : advances_)
      if (is_running(*advance.node)) forbid_standing_still(advance);
    for (const Node* branch : loop_.all(Kind::branch))
      if (is_running(*branch) && branch->is_written && !branch->is_macro && !branch->otherwise)
        step_in_else(*branch);
    for (const Node* jump :
         loop_.all([](const Node& one) { return one.is(Kind::jump, "continue"); }))
      if (is_running(*jump) && !any_advance_runs()) step_before(*jump);
    for (const Write& write : writes_in(loop_))
      if (write.value && is_running(*write.node)) stop_at_end_of_input(write);
    widen_counter();
    compare_cursor();
  }

 private:
  /// It is part of the rounds that repeat.
  bool is_running(const Node& node) const {
    const Visit* last = evidence_.last_visit(node);
    return last && last->tick >= since_;
  }

  bool any_advance_runs() const {
    return std::ranges::any_of(advances_, [&](const Write& one) { return is_running(*one.node); });
  }

  Refusal refusal() const { return {Trouble::invalid, "invalid input"}; }

  /// A step that has a header taken off it is at least that header.
  Sum least_step(const Sum& step) const {
    for (const Node* node : loop_.all([](const Node& one) { return one.is(Kind::binary, "-"); }))
      if (node->child(1).value > 0 && (sum_of(node->child(0)) - step).value() == 0)
        return sum_of(node->child(1));
    return 1;
  }

  void forbid_standing_still(const Write& write) {
    Sum step = *advance_of(write);
    if (write.node->op == "-=") step = Sum() - step;
    if (step.value()) return;
    const Sum least = least_step(step);
    for (const Sum& floor : least.value() == 1 ? std::vector{least} : std::vector<Sum>{least, 1})
      establish(fault_,
                {.at = write.node,
                 .claims = {at_least(step, floor)},
                 .refusal = {Trouble::invalid, "invalid size"},
                 .kind = "progress",
                 .subject = fmt::format("Refuse a {} that makes no progress", step.text()),
                 .cause = fmt::format("{}, since {} need not move it on.", cause_,
                                      as_code(write.node->text)),
                 .cost = floor.value() == least.value() ? 0 : 4,
                 .can_break_silently = true},
                proposals_);
  }

  /// The loop's own statement for one step.
  std::optional<std::string> single_step() const {
    for (const Write& write : advances_)
      if (advance_of(write)->value() == 1)
        return write.node->is_statement ? write.node->text + ";" : write.path + "++;";
    return advances_.empty() ? std::nullopt : std::optional(advances_[0].path + "++;");
  }

  void step_in_else(const Node& branch) {
    const bool holds_step = std::ranges::any_of(
        advances_, [&](const Write& one) { return branch.body->holds(*one.node); });
    if (!holds_step || any_advance_runs() || is_running(*branch.body)) return;
    const Explanation why{"Make progress on any input",
                          fmt::format("{}, since nothing moves it on when {} is false.", cause_,
                                      as_code(branch.condition->text)),
                          "Such input is now stepped over."};
    const std::vector<Exit> exits = exits_at(fault_, branch, refusal());
    // A function that can refuse input should; one that cannot has to get past it.
    if (const auto step = single_step())
      proposals_.add({"progress", 4, &branch, add_else(branch, {*step}), why});
    for (const Exit& exit : exits)
      proposals_.add({"progress",
                      1 + exit.cost,
                      &branch,
                      add_else(branch, exit.statements),
                      {why.subject, why.cause, effect_of(exit, *branch.function)}});
  }

  void step_before(const Node& jump) {
    if (const auto step = single_step(); step && jump.is_written)
      proposals_.add(
          {"progress",
           2,
           &jump,
           insert_before(jump, *step),
           {"Make progress on any input", cause_ + ", since a `continue` skips the step.",
            "Such input is now stepped over."}});
  }

  /// A call keeps giving what it gives at the end of the input, and nothing tests for that.
  void stop_at_end_of_input(const Write& write) {
    if (write.value->bare().kind != Kind::call || write.path.empty() ||
        is_pure(fault_.program, *write.value))
      return;
    const Node& statement = write.node->statement();
    const Node* after = &statement == &loop_     ? loop_.body
                        : statement.neighbour(1) ? statement.neighbour(1)
                                                 : &head_of(loop_);
    const Visit* visit = evidence_.last_visit(*after);
    const Value* value = visit ? visit->find(write.path) : nullptr;
    if (!value || (value->number != 0 && value->number != -1)) return;
    const Atom result{.text = write.path,
                      .type = write.target ? write.target->type : write.node->type,
                      .node = write.target};
    const bool says_eof = value->number == -1 && contains(loop_.file().text, "EOF");
    const Need need{.at = after,
                    .claims = {says_eof ? not_zero(Sum(result) - constant_atom("EOF", -1))
                               : value->number == 0 ? not_zero(result)
                                                    : at_least(result, 0)},
                    .refusal = {Trouble::truncated, "unexpected end of input"},
                    .kind = "progress",
                    .subject = "Stop at the end of the input",
                    .cause = fmt::format("{}, since {} then gives {} each time.", cause_,
                                         as_code(write.value->text), value->number),
                    .cost = 1,
                    .can_break_silently = true};
    if (&statement != &loop_) return establish_after(fault_, need, statement, proposals_);
    if (loop_.condition && loop_.condition->holds(*write.node))
      proposals_.add({"progress",
                      3,
                      &loop_,
                      replace(*loop_.condition, operand(loop_.condition->text, "&&") + " && " +
                                                    success_test(fault_, need.claims, *after)),
                      {need.subject, need.cause, "The loop now ends there."}});
  }

  /// The counter wraps before it gets to its bound.
  void widen_counter() {
    const Visit* last = evidence_.last_visit(head_of(loop_));
    for (const Fact& fact :
         loop_.condition ? facts_of(*loop_.condition, true) : std::vector<Fact>()) {
      if (!fact.test->is_comparison()) continue;
      const Node &counter = fact.test->child(0).bare(), &bound = fact.test->child(1);
      if (counter.type.of != Type::integer ||
          last->value_of(sum_of(bound)).value_or(0) < range_of(counter.type).second)
        continue;
      const std::string wider = bound.type.size > counter.type.size
                                    ? replace_all(bound.type.spelling, "const ", "")
                                : counter.type.size < 4 ? "int"
                                                        : "size_t";
      proposals_.add({"wider-type",
                      0,
                      &counter,
                      with_type(fault_.program, counter, wider),
                      {"Widen " + counter.op,
                       fmt::format("{}, since {} wraps before it gets past {}.", cause_,
                                   as_code(counter.op), as_code(bound.text)),
                       "The loop now gets to its end."}});
    }
  }

  /// When no statement is to blame, a round that leaves the cursor where it was is an error.
  void compare_cursor() {
    if (!loop_.condition || loop_.body->kind != Kind::block || loop_.body->children.empty() ||
        loop_.otherwise)
      return;
    const Node &first = loop_.body->child(), &last = *loop_.body->children.back();
    for (const Node* cursor : loop_.condition->all([](const Node& one) {
           return !one.path.empty() && one.type.is_scalar() && one.type.size >= 4;
         })) {
      if (!may_change(fault_.program, *loop_.body, cursor->path) ||
          cursor->parent->kind == Kind::member)
        continue;
      const std::string before = fresh_name(*loop_.function, "before");
      for (const Exit& exit : exits_at(fault_, last, refusal()))
        proposals_.add({"progress",
                        7 + exit.cost,
                        &loop_,
                        define_before(first, cursor->type.spelling, before, cursor->path) +
                            insert_after(last, conditional(last, cursor->path + " == " + before,
                                                           exit.statements)),
                        {"Stop when no progress is made",
                         fmt::format("{}, since a round can leave {} as it was.", cause_,
                                     as_code(cursor->path)),
                         effect_of(exit, *loop_.function)}});
      return;
    }
  }

  const Fault& fault_;
  const Evidence& evidence_;
  const Node& loop_;
  Proposals& proposals_;
  uint64_t since_ = 0;
  std::string cause_;
  Names tested_;                 ///< The names in the tests that can end it.
  std::vector<Write> advances_;  ///< The moves of those.
};

}  // namespace

void make_progress(const Fault& fault, Proposals& proposals) {
  if (const Node* loop = endless_loop(fault)) Progress(fault, *loop, proposals).run();
}

}  // namespace crs::propose
