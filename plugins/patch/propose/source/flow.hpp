// What is known at a place in a function, from the code that must have run before it.
#pragma once

#include "propose/source/effects.hpp"

namespace crs::propose {

/// A condition, without &&, || or ! on top, and what it came to.
struct Fact {
  const Node* test = nullptr;
  bool outcome = true;
};

/// The facts that follow from a condition's outcome.
std::vector<Fact> facts_of(const Node& condition, bool outcome);

/// The outcomes that were needed to get to `node`, the nearest first. Their variables may have
/// changed since.
std::vector<Fact> facts_at(const Program& program, const Node& node);

/// The statements that come before `node` in its block and in those around it, the nearest first.
std::vector<const Node*> statements_before(const Node& node);

/// Whether an expression has the same value at `to` as after `from`, which comes before it.
bool is_unchanged(const Program& program, std::string_view expression, const Node& from,
                  const Node& to);
/// The same, from the start of the function.
bool is_unchanged(const Program& program, std::string_view expression, const Node& to);

/// The assignment that gives a path its value whenever `node` is reached.
std::optional<Write> definition_at(const Program& program, const std::string& path,
                                   const Node& node);

/// Whether every local variable in `expression` can be named just before `node`.
bool is_in_scope(std::string_view expression, const Node& node);

/// A step is a statement, a loop's test or increment, or the test after && or ||, that no macro
/// hides. The steps inside it run later, if at all.
bool is_step(const Node& node);
const Node& step_of(const Node& node);
/// Those that are in no other step, the outermost first.
std::vector<const Node*> nodes_of(const Node& step);

const Node* loop_around(const Node& node);

/// The operand of a condition that holds `node` and has no && or || in it. Null outside conditions.
const Node* test_around(const Node& node);

/// Without the casts, hints and comparisons with zero that leave its truth as it is.
Fact plain_test(const Node& condition, bool outcome);

}  // namespace crs::propose
