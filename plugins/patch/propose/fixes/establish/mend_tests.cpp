// Makes a test that is already there say what is needed.
#include <fmt/format.h>

#include "propose/fixes/establish/establisher.hpp"

namespace crs::propose {

/// A test of the same distance that is too lax, or that can wrap.
void Establisher::mend_tests(const Need& need) {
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
    const std::string text =
        (fact.outcome ? success_test : failure_test)(fault_, need.claims, test);
    if (key_of(text) == key_of(test.text)) continue;
    offer(need, test, is_off_by_one ? with_other_strictness(program_, test) : with_test(test, text),
          0,
          fmt::format("The test {} let such input through, and now stops it.", as_code(test.text)));
  }
}

/// The project's macro for such tests was given too small a number.
void Establisher::mend_macro_use(const Need& need, const Fact& fact) {
  const Node* use = fact.test->macro_use();
  const Claim known = claim_of(fact);
  if (!use || !use->is_expression ||
      (known.sum - need.claims.back().sum).value().value_or(0) <= 0 ||
      !is_unchanged(program_, known.text(), *use, *need.at))
    return;
  const bool passes = implies(claims_of(*use, true).back(), known);
  const std::string text = (passes ? success_test : failure_test)(fault_, need.claims, *use);
  if (tokens_of(text).at(0) == tokens_of(use->text).at(0))
    offer(need, *use, replace(*use, text), 1,
          fmt::format("The test {} let such input through, and now stops it.", as_code(use->text)));
}

}  // namespace crs::propose
