#include "propose/logic/claim.hpp"

#include <algorithm>

#include "propose/source/printing.hpp"

namespace crs::propose {
namespace {

constexpr int kMostExpansions = 4;

/// Nothing when `text` names what the caller cannot.
std::optional<Renaming> caller_names(const std::string& text, const Function& callee,
                                     const Node& call, const Names& members) {
  Renaming names;
  for (const std::string& name : roots_in(text)) {
    const std::optional<size_t> index = callee.parameter_index(name);
    if (index && *index < call.arguments.size() && !call.arguments[*index]->text.empty())
      names[name] = call.arguments[*index]->text;
    else if (std::ranges::count(callee.variables, name, &Variable::name) > 0)
      return std::nullopt;
    else if (members.contains(name) && call.receiver && call.receiver->text != "this")
      names[name] = member_of(call.receiver->text, call.receiver->type, name);
  }
  return names;
}

Names members_of_this(const Function& function) {
  Names names;
  for (const Node* member : function.body->all(Kind::member))
    if (member->path == member->op) names.insert(member->op);
  return names;
}

bool can_be_tested(const Program& program, const Sum& sum) {
  return std::ranges::all_of(sum.parts, [&](const Part& part) {
    return !part.atom.text.empty() && (!part.atom.node || is_pure(program, *part.atom.node));
  });
}

}  // namespace

Claim claim_of(const Fact& fact) {
  const Node& test = *fact.test;
  const Claim written{.form = Claim::as_written,
                      .condition = fact.outcome ? test.text : negated(test.text)};
  if (!test.is_comparison())
    return fact.outcome && test.type.is_scalar() && !test.is_logical() && test.type.name != "bool"
               ? not_zero(sum_of(test))
               : written;
  if (!test.child(0).type.is_scalar() && !test.child(0).type.is_address()) return written;
  const Sum left = sum_of(test.child(0)), right = sum_of(test.child(1));
  if (test.op == "==" || test.op == "!=")
    return fact.outcome == (test.op == "!=") ? not_zero(left - right) : written;
  const bool is_left_larger = test.op.starts_with('>') == fact.outcome;
  const long long gap = test.op.ends_with('=') == fact.outcome ? 0 : 1;
  return is_left_larger ? at_least(left, right + gap) : at_least(right, left + gap);
}

Claims claims_of(const Node& condition, bool outcome) {
  std::vector<Fact> facts = facts_of(condition, outcome);
  if (facts.empty()) facts = {plain_test(condition, outcome)};
  Claims claims;
  for (auto fact = facts.rbegin(); fact != facts.rend(); ++fact) claims.push_back(claim_of(*fact));
  return claims;
}

std::string text_of(const Claims& claims) {
  std::string text;
  for (const Claim& claim : claims) text += (text.empty() ? "" : " && ") + claim.text();
  return text;
}

Claims renamed(const Claims& claims, const Renaming& names) {
  Claims result;
  for (const Claim& claim : claims)
    result.push_back({claim.form, renamed(claim.sum, names), renamed(claim.condition, names)});
  return result;
}

bool implies(const Claim& known, const Claim& wanted) {
  if (known.form == Claim::as_written || wanted.form == Claim::as_written)
    return known.form == wanted.form && key_of(known.condition) == key_of(wanted.condition);
  const std::optional<Number> more = (wanted.sum - known.sum).value();
  if (known.form == Claim::not_zero)
    return wanted.form == known.form && (more == 0 || (wanted.sum + known.sum).value() == 0);
  return more && *more >= (wanted.form == Claim::not_zero ? 1 : 0);
}

bool is_known_at(const Program& program, const Claim& claim, const Node& node) {
  if (const auto value = claim.sum.value(); value && claim.form != Claim::as_written)
    return claim.form == Claim::not_zero ? *value != 0 : *value >= 0;
  return std::ranges::any_of(facts_at(program, node), [&](const Fact& fact) {
    return implies(claim_of(fact), claim) && is_unchanged(program, claim.text(), *fact.test, node);
  });
}

std::optional<Sum> seen_from_call(const Sum& sum, const Function& callee, const Node& call) {
  const auto names = caller_names(sum.text(), callee, call, members_of_this(callee));
  if (!names) return std::nullopt;
  Sum rest = sum, given;
  for (const Part& part : sum.parts) {
    const std::optional<size_t> index = callee.parameter_index(part.atom.text);
    if (!index) continue;
    const Node& argument = *call.arguments[*index];
    if (part.atom.type.is_address() && argument.type.is_address() &&
        argument.type.target_size != part.atom.type.target_size)
      return std::nullopt;
    rest = rest.without(part.atom.text);
    given = given + sum_of(argument).scaled(part.times, part.factor);
  }
  return given + renamed(rest, *names);
}

std::optional<Claims> seen_from_call(const Claims& claims, const Function& callee,
                                     const Node& call) {
  const auto names = caller_names(text_of(claims), callee, call, members_of_this(callee));
  if (!names) return std::nullopt;
  Claims result;
  for (const Claim& claim : claims) {
    const std::optional<Sum> sum = seen_from_call(claim.sum, callee, call);
    if (!sum) return std::nullopt;
    result.push_back({claim.form, *sum, renamed(claim.condition, *names)});
  }
  return result;
}

Sum expanded(const Program& program, const Sum& sum, const Node& node) {
  Sum result = sum;
  for (int round = 0; round < kMostExpansions; ++round) {
    for (const Part& part : result.variables()) {
      const std::string& name = part.atom.text;
      const Variable* local = node.function->find(name, node.span.begin);
      const auto write = local ? definition_at(program, name, node) : std::nullopt;
      if (!write || !is_pure(program, *write->value) ||
          !is_unchanged(program, write->value->text, *write->node, node) ||
          roots_in(write->value->text).contains(name))
        continue;
      const Type& given = write->value->bare().type;
      if (!local->type.is_address() || given.target_size == local->type.target_size)
        result = result.with(name, sum_of(*write->value));
    }
  }
  return result;
}

bool can_be_tested(const Program& program, const Claims& claims) {
  return !claims.empty() && std::ranges::all_of(claims, [&](const Claim& claim) {
    return claim.form == Claim::as_written
               ? !claim.condition.empty()
               : !claim.sum.value() && can_be_tested(program, claim.sum);
  });
}

}  // namespace crs::propose
