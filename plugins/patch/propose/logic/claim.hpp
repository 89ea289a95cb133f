// What must hold at a place, in the program's own variables.
#pragma once

#include "propose/logic/sum.hpp"
#include "propose/source/flow.hpp"

namespace crs::propose {

struct Claim {
  enum Form { at_least_zero, not_zero, as_written };
  Form form = at_least_zero;
  Sum sum = {};
  std::string condition = {};  ///< For `as_written`.

  /// Enough to tell which objects it reads.
  std::string text() const { return form == as_written ? condition : sum.text(); }
};

/// All of them must hold. A later one may rely on those before it.
using Claims = std::vector<Claim>;

inline Claim at_least(const Sum& larger, const Sum& smaller) { return {.sum = larger - smaller}; }
inline Claim not_zero(const Sum& sum) { return {.form = Claim::not_zero, .sum = sum}; }

Claim claim_of(const Fact& fact);
/// In the order in which the condition tests them.
Claims claims_of(const Node& condition, bool outcome);

std::string text_of(const Claims& claims);
Claims renamed(const Claims& claims, const Renaming& names);

/// Whether `known` is enough for `wanted`, by their constants alone.
bool implies(const Claim& known, const Claim& wanted);

/// Whether the tests that lead to `node` show it, and nothing has changed since.
bool is_known_at(const Program& program, const Claim& claim, const Node& node);

/// A function's sum as the caller would write it. Nothing when it needs a local variable.
std::optional<Sum> seen_from_call(const Sum& sum, const Function& callee, const Node& call);
std::optional<Claims> seen_from_call(const Claims& claims, const Function& callee,
                                     const Node& call);

/// With each local variable that is not a parameter replaced by what it was last given, where that
/// has no effect and still has its value at `node`.
Sum expanded(const Program& program, const Sum& sum, const Node& node);

/// Whether each atom can be written, and evaluated once more without harm.
bool can_be_tested(const Program& program, const Claims& claims);

}  // namespace crs::propose
