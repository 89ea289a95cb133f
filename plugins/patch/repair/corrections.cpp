// Edits within an expression: an operator, an amount or a size that is slightly wrong.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "repair/edits.hpp"

namespace crs::repair {
namespace {

bool is_assignment(const Node& node) {
  return node.kind == Kind::binary && node.op.ends_with('=') && !node.is_comparison();
}

/// Whether `node` is a whole amount: an argument, an index, one side of a comparison or what is
/// assigned or returned.
bool is_amount(const Node& node) {
  const Node& parent = *node.parent;
  if (!node.type.is_scalar() || node.is_statement || node.text.starts_with('\'') ||
      node.type.is_code)
    return false;
  // A zero is mostly a null pointer or a status.
  if (node.text == "0" &&
      !(parent.is_comparison() && parent.children[0]->type.of == ValueType::integer))
    return false;
  if (node.kind == Kind::macro && (node.text == "NULL" || node.text == "nullptr")) return false;
  const bool is_number_or_sum =
      node.type.of == ValueType::integer || node.bare().kind == Kind::binary;
  if (!is_number_or_sum || node.bare().is_comparison() || node.bare().is_logical()) return false;
  if (parent.kind == Kind::index || is_assignment(parent)) return parent.children[0] != &node;
  return parent.kind == Kind::call || parent.kind == Kind::macro || parent.kind == Kind::jump ||
         parent.kind == Kind::declaration || parent.is_comparison();
}

class Corrector {
 public:
  Corrector(const Site& site, const Ingredients& ingredients, Candidates& candidates)
      : site_(site), ingredients_(ingredients), candidates_(candidates) {}

  void visit(const Node& node) {
    if (node.text.empty() || (node.kind == Kind::declaration && is_fixed(node))) return;
    if (node.is_comparison() || node.is_logical()) change_operator(node);
    if (node.kind == Kind::binary && (node.op == "+" || node.op == "-")) change_sum(node);
    if (is_amount(node)) change_amount(node);
    if (node.kind == Kind::constant) return change_sizeof(node);
    for (const Node* child : node.children)
      if (node.kind != Kind::declaration || is_initialiser(*child)) visit(*child);
  }

 private:
  /// Its value may be needed at compile time, where there is no switch.
  static bool is_fixed(const Node& declaration) {
    return declaration.text.starts_with("static") || declaration.text.starts_with("constexpr") ||
           (declaration.text.starts_with("const") && declaration.locals.empty() &&
            !declaration.uses_this);
  }

  /// A parameter that has no other use than to be tested and handed to the function's result.
  static bool is_passed_through(const Node& node) {
    return node.kind == Kind::variable && node.locals.size() == 1 && node.locals[0]->is_parameter &&
           node.locals[0]->uses <= 2 && node.statement().kind == Kind::jump;
  }

  bool is_initialiser(const Node& node) const {
    return site_.file().text[site_.file().text.find_last_not_of(" \t\r\n", node.span.begin - 1)] ==
           '=';
  }

  void add(const std::string& kind, const Node& node, const std::string& text, double cost,
           const std::string& note = {}) {
    // Another amount avoids a freed block only by not doing what was asked.
    if (node.is_statement || (kind == "amount" && site_.check_cost > 0)) return;
    const bool is_condition = node.is_comparison() || node.is_logical();
    candidates_.push_back(
        {kind,
         fmt::format("`{}` becomes `{}`.{}", node.text, flatten(text), note),
         site_.cost + cost,
         {{is_condition ? Edit::replace_condition : Edit::replace_value, site_, &node, text}}});
  }

  /// `node` as written, with another operator between its operands.
  std::string with_operator(const Node& node, const std::string& op) const {
    std::string text(site_.file().at(node.span));
    const size_t at = text.find(node.op, node.children[0]->span.end - node.span.begin);
    text.replace(at, node.op.size(), op);
    return text.find('\n') == std::string::npos ? text : flatten(text);
  }

  void change_operator(const Node& node) {
    static const std::multimap<std::string, std::pair<std::string, double>> kChanges = {
        {"<=", {"<", -0.4}}, {">=", {">", -0.4}}, {"<", {"<=", -0.3}}, {">", {">=", -0.3}},
        {"!=", {"<", 1.2}},  {"!=", {">", 1.4}},  {"==", {">=", 1.2}}, {"==", {"<=", 1.4}},
        {"==", {"!=", 3}},   {"!=", {"==", 3}},   {"<", {">", 3}},     {">", {"<", 3}},
        {"||", {"&&", 1.8}}, {"&&", {"||", 1.8}}};
    const bool is_equality = node.op == "==" || node.op == "!=";
    if (is_equality && (node.children[0]->type.is_code || node.children[1]->text == "NULL")) return;
    const auto [first, last] = kChanges.equal_range(node.op);
    for (auto change = first; change != last; ++change) {
      const std::string text = with_operator(node, change->second.first);
      add("comparison", node,
          node.is_logical() && node.parent->is_logical() ? "(" + text + ")" : text,
          change->second.second);
    }
  }

  void change_sum(const Node& sum) {
    if (sum.children[1]->type.of != ValueType::integer) return;
    add("amount", sum, with_operator(sum, sum.op == "+" ? "-" : "+"), 3.2);
    if (sum.children[1]->locals.empty()) add("amount", sum, sum.children[0]->text, 2);
  }

  void change_sizeof(const Node& node) {
    if (!node.text.starts_with("sizeof") || node.children.size() != 1) return;
    const Node& measured = node.children[0]->bare();
    if (measured.type.of == ValueType::pointer)
      add("size", node, "sizeof(*" + measured.text + ")", 0.6);
  }

  /// `node` plus one or minus one, folded into a number that it ends in.
  static std::string shifted(const Node& node, int by) {
    const Node& last = node.op == "+" || node.op == "-" ? *node.children.back() : node;
    const bool is_small =
        last.text.size() < 6 && last.text.find_first_not_of("0123456789") == std::string::npos;
    if (!is_small || node.kind == Kind::unary)
      return fmt::format("{} {} {}", node.op == "-" ? node.text : operand(node.text, "+"),
                         by > 0 ? '+' : '-', std::abs(by));
    const int value = std::stoi(last.text) * (node.op == "-" ? -1 : 1) + by;
    if (&last == &node) return std::to_string(value);
    const std::string& rest = node.children[0]->text;
    return value == 0 ? rest
                      : fmt::format("{} {} {}", rest, value > 0 ? '+' : '-', std::abs(value));
  }

  void change_amount(const Node& node) {
    // Padding in an allocator's wrapper would hide every short block, and mend none.
    if (site_.allocates && is_passed_through(node)) return;
    const bool is_size = site_.allocates && node.type.of == ValueType::integer && !site_.condition;
    const std::string kind = is_size ? "size" : "amount";
    const std::string why = is_size ? " The block was too small for what is put in it." : "";
    const double side = node.parent->is_comparison() && node.parent->children[0] == &node ? 0.1 : 0;
    add(kind, node, shifted(node, 1), (is_size ? 0.7 : 2.2) + side, why);
    add(kind, node, shifted(node, -1), 2.2 + side);
    add(kind, node, shifted(node, 2), is_size ? 1.8 : 3.6, why);
    if (node.has_effects) return;
    for (const Borrowed& longer : ingredients_.extensions(site_, node))
      add(kind, node, longer.text, (is_size ? 0.2 : 1.5) + longer.cost,
          fmt::format(" The project writes that in {}.", longer.origin_note));
    if (is_size) enlarge(node, why);
    if (site_.cost < 2.5 && node.type.of == ValueType::integer) substitute(node, is_size);
  }

  void enlarge(const Node& size, const std::string& why) {
    const std::string factor = operand(size.text, "*");
    const Node& statement = size.statement();
    std::optional<std::string> block;
    statement.walk([&](const Node& node) {
      if (node.op == "=" && node.children[0]->type.target_size > 1) block = node.children[0]->text;
    });
    for (const Variable& variable : site_.function->variables)
      if (statement.span.holds(variable.scope.begin) && variable.type.target_size > 1)
        block = variable.name;
    if (block) {
      add("size", size, fmt::format("{} * sizeof(*{})", factor, *block), 1, why);
      add("size", size, fmt::format("{} + sizeof(*{})", operand(size.text, "+"), *block), 1.6, why);
      add("size", size, fmt::format("sizeof(*{})", *block), 1.4, why);
    }
    // A count that is then multiplied by the size of an element.
    if (size.op == "*")
      for (const Node* count : size.children)
        if (!count->text.starts_with("sizeof"))
          add("size", *count, "(" + shifted(count->bare(), 1) + ")", 0.7, why);
    add("size", size, factor + " * 2", 3.5, why);
  }

  /// Another quantity instead of this one, or as well.
  void substitute(const Node& node, bool is_size) {
    if (!values_) values_ = ingredients_.values(site_);
    int count = 0;
    for (const Term& term : *values_) {
      if (term.type.of == ValueType::array && term.is_focus && node.parent->kind == Kind::call)
        add("bound", node, "sizeof(" + term.text + ")", 2.6);
      if (term.type.of != ValueType::integer || term.type.size == 1 || term.text == node.text ||
          ++count > 8)
        continue;
      const double cost = std::max(term.cost, 0.0) - (term.is_unused ? 1.5 : 0);
      if (!is_number(node.text)) add("amount", node, term.text, 3.4 + cost);
      add(is_size ? "size" : "amount", node,
          operand(node.text, "+") + " + " + operand(term.text, "+"), (is_size ? 2.4 : 4) + cost);
      add("amount", node, operand(node.text, "+") + " - " + operand(term.text, "-"), 4 + cost);
    }
  }

  const Site& site_;
  const Ingredients& ingredients_;
  Candidates& candidates_;
  std::optional<std::vector<Term>> values_;
};

}  // namespace

void add_corrections(const Site& site, const Ingredients& ingredients, Candidates& candidates) {
  Corrector corrector(site, ingredients, candidates);
  if (site.condition) return corrector.visit(*site.condition);
  if (!site.next) return;
  if (site.next->is_simple()) return corrector.visit(*site.next);
  // The start and the step of a for loop.
  if (site.next->kind == Kind::loop)
    for (const Node* part : site.next->children)
      if (!part->is_statement && part != site.next->condition) corrector.visit(*part);
}

}  // namespace crs::repair
