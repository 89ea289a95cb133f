#include "propose/logic/sum.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/source/ordering.hpp"

namespace crs::propose {
namespace {

/// Larger factors are not folded, so that no product of them overflows.
constexpr Number kLargestFactor = 1 << 24;

Number number_of(const Node& constant) {
  const bool is_large = constant.type.is_unsigned && *constant.value < 0;
  return Number{*constant.value} + (is_large ? range_of(constant.type).second + 1 : 0);
}

Atom atom_of(const Node& node) {
  return {.text = node.path.empty() ? node.text : node.path, .type = node.type, .node = &node};
}

Sum constant_sum(const Node& node) {
  Sum sum;
  if (node.type.of == Type::pointer ||
      (names_in(node.text).empty() && node.op != "char" && !contains(node.text, "sizeof"))) {
    sum.constant = number_of(node);
    return sum;
  }
  Atom atom = atom_of(node);
  atom.value = number_of(node);
  return atom;
}

Sum operation(const Node& node) {
  const Sum left = sum_of(node.child(0)), right = sum_of(node.child(1));
  if (node.op == "+" || node.op == "+=") return left + right;
  if (node.op == "-" || node.op == "-=") return left - right;
  if (node.op == "=" || node.op == ",") return right;
  for (const auto& [factor, other] : {std::pair(&left, &right), std::pair(&right, &left)})
    if (const auto times = factor->value();
        node.op == "*" && times && *times > 0 && *times < kLargestFactor && !other->value())
      return other->scaled(static_cast<long long>(*times),
                           factor->parts.empty() ? "" : factor->text());
  Atom atom = atom_of(node);
  atom.op = node.op;
  atom.operands = {left, right};
  return atom;
}

Sum unary_sum(const Node& node) {
  const Node& inner = node.child();
  if (node.op == "-") return Sum() - sum_of(inner);
  if (node.op == "+" || node.op.starts_with('x')) return sum_of(inner);
  if (node.op == "++") return sum_of(inner) + 1;
  if (node.op == "--") return sum_of(inner) - 1;
  if (node.op == "&" && inner.kind == Kind::index && inner.child().type.is_address())
    return sum_of(inner.child(0)) + sum_of(inner.child(1));
  return atom_of(node);
}

bool keeps_value(const Node& cast) {
  const Type& from = cast.child().type;
  if (cast.type.is_address()) return from.is_address() && from.target_size == cast.type.target_size;
  // A change of sign in a narrow type is meant; in a wide one it only quiets the compiler.
  return from.of == Type::integer &&
         (cast.type.size >= 4 ? cast.type.size >= std::min(from.size, 4LL)
                              : cast.type.name == from.name);
}

std::string part_text(const Part& part) {
  const long long times = std::abs(part.times);
  if (times == 1) return operand(part.atom.text, "-");
  const std::string factor = part.factor.empty() ? std::to_string(times) : part.factor;
  return operand(part.atom.text, "*") + " * " + operand(factor, "*");
}

}  // namespace

std::vector<Part> Sum::variables() const {
  std::vector<Part> found = parts;
  std::erase_if(found, [](const Part& part) { return part.atom.value.has_value(); });
  return found;
}

Number Sum::fixed() const {
  Number total = constant;
  for (const Part& part : parts) total += part.atom.value.value_or(0) * part.times;
  return total;
}

std::optional<Number> Sum::value() const {
  const bool is_fixed =
      std::ranges::all_of(parts, [](const Part& part) { return part.atom.value.has_value(); });
  return is_fixed ? std::optional(fixed()) : std::nullopt;
}

long long Sum::times(const std::string& atom) const {
  for (const Part& part : parts)
    if (part.atom.text == atom) return part.times;
  return 0;
}

Sum Sum::without(const std::string& atom) const {
  Sum rest = *this;
  std::erase_if(rest.parts, [&](const Part& part) { return part.atom.text == atom; });
  return rest;
}

Sum Sum::with(const std::string& atom, const Sum& value) const {
  for (const Part& part : parts)
    if (part.atom.text == atom) return without(atom) + value.scaled(part.times, part.factor);
  return *this;
}

Sum Sum::scaled(long long times, const std::string& factor) const {
  Sum sum;
  for (Part part : parts) {
    if (std::abs(times) != 1) part.factor = std::abs(part.times) == 1 ? factor : "";
    part.times *= times;
    if (times != 0) sum.parts.push_back(std::move(part));
  }
  if (factor.empty() || constant == 0 || constant > kLargestFactor || constant < -kLargestFactor)
    sum.constant = constant * times;
  else
    sum.parts.push_back({constant_atom(factor, std::abs(times)),
                         static_cast<long long>(times < 0 ? -constant : constant)});
  return sum;
}

std::optional<Sum> Sum::divided(long long divisor) const {
  if (divisor == 1) return *this;
  if (fixed() % divisor != 0) return std::nullopt;
  Sum sum;
  sum.constant = fixed() / divisor;
  for (const Part& part : variables()) {
    if (part.times % divisor != 0) return std::nullopt;
    sum.parts.push_back({part.atom, part.times / divisor});
  }
  return sum;
}

const Atom* Sum::only_atom() const {
  return constant == 0 && parts.size() == 1 && parts[0].times == 1 ? &parts[0].atom : nullptr;
}

std::string Sum::text() const {
  if (const Atom* atom = only_atom()) return atom->text;
  std::vector<Part> ordered = parts;
  order_by(ordered, [](const Part& part) {
    return std::tuple(part.times < 0, part.atom.value.has_value(), !part.atom.type.is_address());
  });
  const bool leads = ordered.empty() || (ordered[0].times < 0 && constant > 0);
  std::string text = leads ? fmt::to_string(constant) : "";
  for (const Part& part : ordered)
    text += (text.empty() ? (part.times < 0 ? "-" : "") : (part.times < 0 ? " - " : " + ")) +
            part_text(part);
  if (leads || constant == 0) return text;
  return text + (constant < 0 ? " - " : " + ") +
         fmt::to_string(constant < 0 ? -constant : constant);
}

Sum operator+(Sum a, const Sum& b) {
  a.constant += b.constant;
  for (const Part& part : b.parts) {
    const auto same = std::ranges::find_if(
        a.parts, [&](const Part& one) { return one.atom.text == part.atom.text; });
    if (same == a.parts.end())
      a.parts.push_back(part);
    else if ((same->times += part.times) == 0)
      a.parts.erase(same);
    else
      same->factor.clear();
  }
  return a;
}

Sum operator-(const Sum& a, const Sum& b) { return a + b.scaled(-1); }

Sum sum_of(const Node& node) {
  const bool adds = node.is(Kind::binary, "+") || node.is(Kind::binary, "-");
  if (node.value && (!adds || node.is_macro)) return constant_sum(node);
  if (node.kind == Kind::cast && keeps_value(node)) return sum_of(node.child());
  if (node.kind == Kind::binary && node.children.size() == 2) return operation(node);
  if (node.kind == Kind::unary && node.children.size() == 1) return unary_sum(node);
  return atom_of(node);
}

Atom product_of(const Atom& a, const Atom& b) {
  return {.text = operand(a.text, "*") + " * " + operand(b.text, "*"),
          .type = a.type.size >= b.type.size ? a.type : b.type,
          .op = "*",
          .operands = {a, b}};
}

Type size_type() {
  return {.of = Type::integer,
          .spelling = "size_t",
          .name = "unsigned long",
          .size = 8,
          .is_unsigned = true};
}

Atom constant_atom(const std::string& text, Number value) {
  Type type = size_type();
  if (!contains(text, "sizeof"))
    type = {.of = Type::integer, .spelling = "int", .name = "int", .size = 4};
  return {.text = text, .type = type, .value = value};
}

Sum renamed(const Sum& sum, const Renaming& names) {
  Sum result;
  result.constant = sum.constant;
  for (Part part : sum.parts) {
    part.atom.text = renamed(part.atom.text, names);
    part.factor = renamed(part.factor, names);
    for (Sum& inner : part.atom.operands) inner = renamed(inner, names);
    Sum one;
    one.parts = {part};
    result = result + one;
  }
  return result;
}

std::pair<Number, Number> range_of(const Type& type) {
  const Number count = Number{1} << (8 * std::clamp(type.size, 1LL, 8LL));
  return type.is_unsigned ? std::pair(Number{0}, count - 1) : std::pair(-count / 2, count / 2 - 1);
}

}  // namespace crs::propose
