// A size does not wrap, and a divisor is not zero.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/establish.hpp"
#include "propose/source/ordering.hpp"
#include "propose/write/conditions.hpp"

namespace crs::propose {
namespace {

constexpr size_t kMostWraps = 3;

/// The macro for a type's greatest value, and its header.
std::pair<std::string, std::string> maximum_of(const Type& type, const SourceFile& file) {
  const std::string sign = type.is_unsigned ? "U" : "";
  if (type.size == 8 && type.is_unsigned && !contains(type.spelling, "64"))
    return {"SIZE_MAX", "stdint.h"};
  if (contains(file.text, fmt::format("int{}_t", 8 * type.size)) &&
      (type.is_unsigned || type.size != 4))
    return {fmt::format("{}INT{}_MAX", sign, 8 * type.size), ""};
  static const std::map<long long, std::string> kNames = {
      {1, "CHAR"}, {2, "SHRT"}, {4, "INT"}, {8, "LONG"}};
  return {sign + kNames.at(std::min(type.size, 8LL)) + "_MAX", "limits.h"};
}

/// A value that did not fit the type that it was computed in, or stored in.
struct Wrap {
  const Node* value = nullptr;
  Type type;
  bool is_below = false;
  const Node* object = nullptr;  ///< The variable or member that was too narrow.
};

std::optional<Wrap> wrap_at(const Node& node, const Visit& visit) {
  const std::optional<Write> write = write_of(node);
  const bool computes =
      node.kind == Kind::binary && (node.op == "+" || node.op == "-" || node.op == "*" ||
                                    node.op == "<<" || node.op == "+=" || node.op == "-=");
  if (node.type.of != Type::integer || node.type.name == "bool" || node.value ||
      (!computes && !(write && write->value)))
    return std::nullopt;
  const Node& value = computes ? node : write->value->bare();
  // A byte that is stored as another kind of byte is the same byte.
  if (!computes && value.type.size == 1) return std::nullopt;
  const std::optional<Number> number = visit.value_of(sum_of(value));
  const auto [least, greatest] = range_of(node.type);
  if (!number || (*number >= least && *number <= greatest) || value.value) return std::nullopt;
  const Node* stored = write && write->target ? write->target : &node;
  return Wrap{&value, node.type, *number < least,
              !computes && value.type.size > node.type.size ? stored : nullptr};
}

/// Hashes and the like wrap on purpose, and so on valid input or on nearly all.
bool is_meant(const Evidence& evidence, const Node& node) {
  size_t runs = 0, wrapping = 0;
  for (const Run& run : evidence.runs) {
    const auto seen = run.sites.find(evidence.site_of(node));
    if (run.outcome != Run::clean || seen == run.sites.end()) continue;
    const bool wraps = std::ranges::any_of(
        seen->second.kept, [&](const Visit& one) { return wrap_at(node, one).has_value(); });
    if (wraps && run.is_seed) return true;
    ++runs;
    wrapping += wraps;
  }
  return runs > 10 && wrapping * 10 > runs * 9;
}

/// A value that is cut down by a cast, into an object which the faulting code does not read.
bool is_aside(const Fault& fault, const Wrap& wrap) {
  const Node* cast = wrap.value->parent;
  if (!wrap.object || cast->kind != Kind::cast) return false;
  const auto reads_it = [&](const Path& path) {
    return std::ranges::any_of(path, [&](const Node* node) {
      return node->function->body->any([&](const Node& use) {
        const std::optional<Write> write = use.parent ? write_of(*use.parent) : std::nullopt;
        return use.op == wrap.object->op && use.kind == wrap.object->kind &&
               use.span.begin <= node->span.end && !(write && write->target == &use);
      });
    });
  };
  const bool is_on_heap = fault.crash.object && fault.crash.object->region == "heap";
  return wrap.object->kind == Kind::member && !reads_it(fault.path) &&
         !(is_on_heap && reads_it(fault.allocated));
}

/// The comparison that the wrapped value is a side of.
const Node* comparison_of(const Node& value) {
  const Node* node = value.parent;
  while (node->kind == Kind::cast || node->is(Kind::binary, "+") || node->is(Kind::binary, "-"))
    node = node->parent;
  return node->is_comparison() && node->is_written && !node->is_macro && node->op != "==" &&
                 node->op != "!="
             ? node
             : nullptr;
}

void rewrite_test(const Fault& fault, const Wrap& wrap, const std::string& cause, int cost,
                  Proposals& proposals) {
  const Node* test = comparison_of(*wrap.value);
  if (!test) return;
  // Written either way round, the side that wrapped is the one that must be the smaller.
  const bool is_left = test->child(0).holds(*wrap.value) != wrap.is_below;
  const bool outcome = test->op.starts_with('<') == is_left;
  const Claims claims = {claim_of({test, outcome})};
  if (!can_be_tested(fault.program, claims)) return;
  const std::string text = (outcome ? success_test : failure_test)(fault, claims, *test);
  proposals.add(
      {"wrap",
       cost,
       test,
       with_test(*test, text),
       {"Write a size check so that it cannot wrap", cause + " The test that it is in then passes.",
        "The test now stops such input."}});
}

void widen(const Program& program, const Wrap& wrap, const std::string& cause, int cost,
           Proposals& proposals) {
  if (!wrap.object) return;
  const Type& needed = wrap.value->type;
  const std::string& name = wrap.object->op;
  proposals.add(
      {"wider-type",
       cost,
       wrap.object,
       with_type(program, *wrap.object,
                 needed.size == 8 && needed.is_unsigned ? "size_t" : needed.name),
       {"Widen " + name, cause, fmt::format("{} now holds the whole value.", as_code(name))}});
}

/// A test by division holds only for factors that are not negative.
Claims signs_of_factors(const Evidence& evidence, const Node& product) {
  Claims claims;
  for (const Node* factor : product.children)
    if (std::ranges::any_of(evidence.visits(product), [&](const Visit* visit) {
          return visit->value_of(sum_of(*factor)).value_or(0) < 0;
        }))
      claims.push_back({.sum = sum_of(*factor)});
  return claims;
}

void prevent(const Fault& fault, const Wrap& wrap, int cost, Proposals& proposals) {
  const Node& value = *wrap.value;
  const std::string cause =
      fmt::format("{} in {} can be too {} for {}.", as_code(value.text), value.function->name,
                  wrap.is_below ? "small" : "large", as_code(wrap.type.spelling));
  rewrite_test(fault, wrap, cause, cost, proposals);
  widen(fault.program, wrap, cause, cost + 1, proposals);
  Need need{
      .at = &value,
      .claims = {{.sum = sum_of(value)}},
      .refusal = {wrap.type.is_unsigned ? Trouble::truncated : Trouble::invalid, "invalid size"},
      .kind = "wrap",
      .subject = fmt::format("Keep {} from wrapping", value.text),
      .cause = cause,
      .cost = cost,
      .can_break_silently = true};
  const bool is_product = value.op == "*" && !wrap.type.is_unsigned;
  if (!wrap.is_below || is_product) {
    const auto [name, header] = maximum_of(wrap.type, value.file());
    need.claims = is_product ? signs_of_factors(fault.evidence, value) : Claims();
    need.claims.push_back(at_least(
        Atom{.text = name, .type = wrap.type, .value = range_of(wrap.type).second}, sum_of(value)));
    need.refusal = {Trouble::too_large, "value too large"};
    if (!header.empty()) need.more = include(value.file(), header);
  }
  if (value.op != "<<") return establish(fault, need, proposals);
  if (const Node& left = value.child(); left.is_written && !wrap.type.is_unsigned)
    proposals.add({"cast",
                   cost,
                   &value,
                   replace(left, cast_to("unsigned " + wrap.type.name, left.text, left)),
                   {"Shift an unsigned value", cause,
                    "The bits are the same, and the shift is now defined."}});
}

std::optional<Wrap> wrap_in_step(const Evidence& evidence, const Visit& visit) {
  for (const Node* node : nodes_of(*visit.site->node))
    if (const std::optional<Wrap> wrap = wrap_at(*node, visit); wrap && !is_meant(evidence, *node))
      return wrap;
  return std::nullopt;
}

/// Those that size a block first, since all later sums rely on it. Then the latest first.
std::vector<Wrap> wraps_in(const Fault& fault) {
  std::vector<Wrap> wraps;
  for (const Visit* visit : fault.evidence.latest_visits()) {
    const Function& function = *visit->site->node->function;
    const bool is_near = fault.is_on_path(function) ||
                         std::ranges::count(fault.allocated, &function, &Node::function) > 0;
    if (const auto wrap = is_near ? wrap_in_step(fault.evidence, *visit) : std::nullopt)
      wraps.push_back(*wrap);
  }
  order_by(wraps, [&](const Wrap& wrap) {
    return !wrap.value->statement().any([&](const Node& call) {
      return call.holds(*wrap.value) && allocates(fault.program, call);
    });
  });
  if (wraps.size() > kMostWraps) wraps.resize(kMostWraps);
  return wraps;
}

void bound_shift(const Fault& fault, Proposals& proposals) {
  for (const Node* shift : nodes_of(step_of(*fault.path[0]))) {
    if (shift->kind != Kind::binary ||
        !(shift->op.starts_with("<<") || shift->op.starts_with(">>")) || shift->child(1).value)
      continue;
    establish(
        fault,
        {.at = shift,
         .claims = {at_least(8 * std::max(shift->type.size, 4LL) - 1, sum_of(shift->child(1)))},
         .refusal = {Trouble::too_large, "value too large"},
         .kind = "shift",
         .subject = "Keep a shift within its type",
         .cause = fmt::format("{} in {} can shift by the width of its type or more.",
                              as_code(shift->text), shift->function->name)},
        proposals);
  }
}

}  // namespace

void keep_from_wrapping(const Fault& fault, Proposals& proposals) {
  if (contains(fault.crash.kind, "shift")) bound_shift(fault, proposals);
  int cost = -1;
  for (const Wrap& wrap : wraps_in(fault))
    prevent(fault, wrap, cost++ + (is_aside(fault, wrap) ? 8 : 0), proposals);
}

void keep_divisor_from_zero(const Fault& fault, Proposals& proposals) {
  for (const Node* node : nodes_of(step_of(*fault.path[0]))) {
    if (node->kind != Kind::binary || !(node->op.starts_with('/') || node->op.starts_with('%')) ||
        node->child(1).value)
      continue;
    const Node& divisor = node->child(1);
    establish(fault,
              {.at = node,
               .claims = {not_zero(sum_of(divisor))},
               .refusal = {Trouble::invalid, "invalid value of zero"},
               .kind = "divisor",
               .subject = "Do not divide by zero",
               .cause = fmt::format("{} divides by {}, which the input can make zero.",
                                    node->function->name, as_code(divisor.text))},
              proposals);
  }
}

}  // namespace crs::propose
