#include "propose/write/conditions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/source/ordering.hpp"

namespace crs::propose {
namespace {

bool is_wide(const Atom& atom) { return atom.type.size >= 4; }

/// The type that makes a sum unsigned, if one does.
const Type* unsigned_type(const Sum& sum) {
  const Type* widest = nullptr;
  for (const Part& part : sum.parts)
    if (part.atom.type.is_unsigned && is_wide(part.atom) &&
        (!widest || part.atom.type.size > widest->size))
      widest = &part.atom.type;
  return widest;
}

bool is_signed(const Sum& sum) {
  const std::vector<Part> variables = sum.variables();
  const bool is_promoted =
      sum.only_atom() && variables.size() == 1 && variables[0].atom.type.is_unsigned;
  const Type* type = unsigned_type(sum);
  const bool has_wider = std::ranges::any_of(variables, [&](const Part& part) {
    return !type || (!part.atom.type.is_unsigned && part.atom.type.size > type->size);
  });
  return has_wider && !is_promoted;
}

Sum variable_part(const Sum& sum) {
  Sum result;
  result.parts = sum.variables();
  return result;
}

bool compares_with_null(const SourceFile& file) {
  int balance = 0;
  for (const Node& node : file.nodes) {
    if (node.type.of != Type::pointer || node.value || !node.parent || !node.parent->is_written)
      continue;
    const Node& parent = *node.parent;
    if (parent.is_comparison() && (parent.child(0).value == 0 || parent.child(1).value == 0))
      ++balance;
    if (parent.is(Kind::unary, "!") || parent.is_logical() || parent.condition == &node) --balance;
  }
  return balance > 0;
}

/// A use of a macro that tests the claim, perhaps with another number for an argument.
std::optional<std::string> as_macro(const Node& use, const Claim& claim, bool outcome) {
  for (const bool result : {true, false}) {
    const Claims claims = claims_of(use, result);
    const Claim& last = claims.back();
    const std::optional<Number> more = (last.sum - claim.sum).value();
    const bool guards_pointers =
        std::all_of(claims.begin(), claims.end() - 1, [](const Claim& one) {
          return one.form == Claim::not_zero && one.sum.only_atom() &&
                 one.sum.only_atom()->type.is_address();
        });
    if (last.form != Claim::at_least_zero || !more || !guards_pointers || result != outcome)
      continue;
    if (*more == 0) return use.text;
    for (const Node* number :
         use.all([](const Node& one) { return one.is_written && is_number(one.text); }))
      if (number->value && *number->value + *more >= 0 && number->span.begin > use.span.begin)
        return flatten(fmt::format("{}{}{}", use.file().at({use.span.begin, number->span.begin}),
                                   *number->value + *more,
                                   use.file().at({number->span.end, use.span.end})));
  }
  return std::nullopt;
}

class Writer {
 public:
  Writer(const Fault& fault, const Node& place)
      : program_(fault.program), place_(place), samples_(fault.evidence.visits(place)) {}

  std::string test(const Claim& claim, bool outcome) const {
    if (const std::optional<std::string> idiom = macro_for(claim, outcome)) return *idiom;
    if (claim.form == Claim::as_written)
      return outcome ? claim.condition : negated(claim.condition);
    const std::string fails =
        claim.form == Claim::not_zero ? is_zero(claim.sum) : is_negative(with_distance(claim.sum));
    return outcome ? negated(fails) : fails;
  }

 private:
  std::optional<std::string> macro_for(const Claim& claim, bool outcome) const {
    std::optional<std::string> best;
    if (claim.form != Claim::at_least_zero) return best;
    for (const Node& node : place_.file().nodes) {
      if (!node.is_macro || !node.is_expression || node.value || node.text.empty()) continue;
      // A macro that only hints at the outcome has the comparison for its argument.
      if (node.any([&](const Node& one) {
            return &one != &node && one.is_written && one.is_comparison();
          }))
        continue;
      const std::optional<std::string> text = as_macro(node, claim, outcome);
      if (text && is_in_scope(*text, place_) && (!best || *text == node.text)) best = text;
    }
    return best;
  }

  std::string is_zero(const Sum& sum) const {
    const Atom* atom = sum.only_atom();
    if (atom && atom->type.is_address())
      return compares_with_null(place_.file())
                 ? operand(atom->text, "==") + " == " + null_in(place_.file())
                 : "!" + operand(atom->text, "!");
    if (atom && atom->text.ends_with(".size()"))
      return atom->text.substr(0, atom->text.rfind('.')) + ".empty()";
    if (atom)
      return operand(atom->text, "==") + (atom->type.name == "char" ? " == '\\0'" : " == 0");
    Sum left;
    for (const Part& part : sum.variables())
      if (left.parts.empty() || (part.times > 0) == (left.parts[0].times > 0))
        left.parts.push_back(part);
    const long long sign = !left.parts.empty() && left.parts[0].times < 0 ? -1 : 1;
    return operand(left.scaled(sign).text(), "==") +
           " == " + operand((left - sum).scaled(sign).text(), "==");
  }

  /// Two pointers become their distance, the way round in which it is not negative.
  Sum with_distance(const Sum& sum) const {
    std::vector<Part> pointers = sum.parts;
    std::erase_if(pointers, [](const Part& part) { return !part.atom.type.is_address(); });
    if (pointers.size() != 2 || pointers[0].times * pointers[1].times != -1) return sum;
    Sum distance = Sum(pointers[0].atom) - Sum(pointers[1].atom);
    const auto count = [&](int sign) {
      return std::ranges::count_if(samples_, [&](const Visit* visit) {
        return visit->value_of(distance).value_or(0) * sign > 0;
      });
    };
    if (count(-1) > count(1) || (count(-1) == count(1) && pointers[0].times < 0))
      std::swap(pointers[0], pointers[1]);
    const Atom &high = pointers[0].atom, &low = pointers[1].atom;
    Sum result;
    result.parts = {{{.text = operand(high.text, "-") + " - " + operand(low.text, "-"),
                      .type = {.of = Type::integer, .size = 8},
                      .op = "-",
                      .operands = {high, low}},
                     pointers[0].times}};
    return result + sum.without(high.text).without(low.text);
  }

  bool is_never_negative(const Sum& sum) const {
    const bool only_adds =
        sum.fixed() >= 0 && std::ranges::all_of(sum.variables(), [](const Part& part) {
          return part.times > 0 && part.atom.type.is_unsigned;
        });
    if (only_adds || is_known_at(program_, {.sum = sum}, place_)) return true;
    bool is_seen = false;
    for (const Visit* visit : samples_) {
      const std::optional<Number> value = visit->value_of(sum);
      if (value && *value < 0) return false;
      is_seen |= value.has_value();
    }
    return is_seen;
  }

  std::string compared(const Sum& left, const std::string& op, const Sum& right) const {
    const auto side = [&](const Sum& own, const Sum& other) {
      const Type* type = unsigned_type(other);
      if (!type || !is_signed(own)) return operand(own.text(), op);
      const bool is_narrower = std::ranges::any_of(
          own.parts, [&](const Part& part) { return part.atom.type.size > type->size; });
      if (is_narrower) return operand(own.text(), op);
      return cast_to(type->size == 8 && !contains(type->spelling, "64")
                         ? "size_t"
                         : replace_all(type->spelling, "const ", ""),
                     own.text(), place_);
    };
    return side(left, right) + " " + op + " " + side(right, left);
  }

  /// `suspect` is more than `rest` has room for.
  std::string exceeds(const Part& suspect, const std::string& op, const Sum& rest) const {
    const auto over = [&](const std::string& divisor) {
      const Type* type = unsigned_type(rest);
      Atom quotient{.text = operand(rest.text(), "/") + " / " + operand(divisor, "!"),
                    .type = type ? *type : Type{.of = Type::integer, .size = 4}};
      if (contains(divisor, "sizeof")) quotient.type = size_type();
      if (rest.value() && !quotient.type.is_unsigned) quotient.value = 0;
      return quotient;
    };
    const Atom& atom = suspect.atom;
    if (suspect.times != -1 && is_wide(atom))
      return compared(
          atom, op, over(suspect.factor.empty() ? std::to_string(-suspect.times) : suspect.factor));
    if (atom.op == "*" && op == ">") {
      const Sum& factor = atom.operands[1];
      const std::string test = compared(atom.operands[0], op, over(factor.text()));
      return is_known_at(program_, not_zero(factor), place_)
                 ? test
                 : negated(is_zero(factor)) + " && " + test;
    }
    return compared(Sum(atom).scaled(-suspect.times, suspect.factor), op, rest);
  }

  std::string is_negative(const Sum& sum) const {
    const Sum variables = variable_part(sum), demand = variables - sum;
    std::vector<Part> suspects = variables.parts;
    std::erase_if(suspects, [](const Part& part) { return part.times > 0; });
    if (const Atom* atom = variables.only_atom(); atom && demand.parts.empty()) {
      if (atom->op == "-" && (demand.constant == 0 || demand.constant == 1))
        return compared(atom->operands[1], demand.constant ? ">=" : ">", atom->operands[0]);
      if (demand.constant == 1)
        return atom->type.is_unsigned ? is_zero(*atom) : compared(*atom, "<=", 0);
    }
    if (variables.parts.size() == 1 && suspects.size() == 1 && suspects[0].times == -1 &&
        suspects[0].atom.op == "-" && demand.parts.empty() &&
        (demand.constant == 0 || demand.constant == 1))
      return compared(suspects[0].atom.operands[0], demand.constant ? ">=" : ">",
                      suspects[0].atom.operands[1]);
    if (suspects.empty() || (demand.fixed() > 1 && is_never_negative(variables)))
      return demand.constant == 1 && !demand.parts.empty() ? compared(variables, "<=", demand - 1)
                                                           : compared(variables, "<", demand);
    // The last is tried first. A product must not be left in what it is compared with.
    order_by(suspects, [](const Part& part) { return part.times != -1 || part.atom.op == "*"; });
    std::string guarded;
    for (auto suspect = suspects.rbegin(); suspect != suspects.rend(); ++suspect) {
      const Sum whole = sum.without(suspect->atom.text);
      const bool spares_one = whole.constant == -2 && whole.value() && !whole.parts.empty();
      const bool is_strict =
          (whole.constant == -1 || spares_one) && suspect->times == -1 && suspect->atom.op != "*";
      const Sum rest = whole + (is_strict ? 1 : 0);
      const std::string test = exceeds(*suspect, is_strict ? ">=" : ">", rest);
      const bool can_wrap = unsigned_type(rest) || unsigned_type(suspect->atom);
      if (!can_wrap || rest.value() || is_never_negative(rest)) return test;
      if (guarded.empty()) guarded = is_negative(rest) + " || " + operand(test, "||");
    }
    return guarded;
  }

  const Program& program_;
  const Node& place_;
  std::vector<const Visit*> samples_;
};

std::string joined(const Fault& fault, const Claims& claims, const Node& place, bool outcome) {
  const Writer writer(fault, place);
  if (claims.size() == 1) return writer.test(claims[0], outcome);
  const std::string op = outcome ? "&&" : "||";
  std::vector<std::string> tests;
  for (const Claim& claim : claims) tests.push_back(operand(writer.test(claim, outcome), op));
  return join(tests, " " + op + " ");
}

}  // namespace

std::string failure_test(const Fault& fault, const Claims& claims, const Node& place) {
  return joined(fault, claims, place, false);
}

std::string success_test(const Fault& fault, const Claims& claims, const Node& place) {
  return joined(fault, claims, place, true);
}

std::string null_in(const SourceFile& file) {
  const std::vector<std::string_view> tokens = tokens_of(file.text);
  for (const char* word : {"nullptr", "NULL"})
    if (std::ranges::count(tokens, word) > 0) return word;
  return !file.functions.empty() && file.functions[0].is_cxx ? "0" : "NULL";
}

std::string size_of(const std::string& object, const SourceFile& file) {
  const bool is_bare = contains(file.text, "sizeof ") && !contains(file.text, "sizeof (") &&
                       !contains(file.text, "sizeof(");
  return is_bare ? "sizeof " + object : "sizeof(" + object + ")";
}

std::string cast_to(const std::string& type, const std::string& expression, const Node& place) {
  if (contains(place.file().text, "static_cast<"))
    return fmt::format("static_cast<{}>({})", type, expression);
  return "(" + type + ")" + operand(expression, "!");
}

}  // namespace crs::propose
