#include "repair/ingredients.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <optional>
#include <set>

#include "repair/cheapest.hpp"

namespace crs::repair {
namespace {

using Renaming = std::map<std::string, std::string>;

bool is_constant(const Node& node) {
  if (node.type.of != ValueType::integer || node.text.starts_with('\'')) return false;
  const bool is_named = node.kind == Kind::macro || node.kind == Kind::variable;
  return node.kind == Kind::constant || (is_named && node.locals.empty() && !node.uses_this);
}

bool is_value(const Node& node) {
  const bool is_sum = node.op == "+" || node.op == "-" || node.op == "*";
  return node.type.is_scalar() && (!node.locals.empty() || node.uses_this) &&
         (node.kind == Kind::member || node.kind == Kind::index || node.kind == Kind::call ||
          node.kind == Kind::macro || is_sum);
}

bool is_in_scope(const Node& node, const Site& site) {
  return std::all_of(node.locals.begin(), node.locals.end(), [&](const Variable* local) {
    return site.function->find(local->name, site.offset()) == local;
  });
}

bool fits(const Variable& ours, const Variable& theirs) {
  return ours.type.matches(theirs.type) && ours.fields.size() == theirs.fields.size();
}

/// The ways to make `node` mean something at `site`: as it is, or with one variable renamed.
std::vector<Renaming> renamings(const Node& node, const Site& site) {
  std::vector<const Variable*> missing;
  for (const Variable* local : node.locals) {
    if (node.span.holds(local->scope.begin)) continue;
    const Variable* ours = site.function->find(local->name, site.offset());
    if (!ours || !fits(*ours, *local)) missing.push_back(local);
  }
  if (missing.size() > 1) return {};
  std::vector<Renaming> ways(missing.empty() ? 1 : 0);
  if (missing.empty() && node.locals.size() != 1) return ways;
  const Variable& theirs = missing.empty() ? *node.locals[0] : *missing[0];
  for (const Variable& ours : site.function->variables)
    if (ours.name != theirs.name && site.focus.contains(ours.name) && fits(ours, theirs) &&
        site.function->find(ours.name, site.offset()) == &ours)
      ways.push_back({{theirs.name, ours.name}});
  return ways;
}

/// Whether the returns and gotos in `node` would do at `site` what they do at home.
bool jumps_fit(const Node& node, const Function& home, const Site& site) {
  if (!node.has_jump || &home == site.function) return true;
  if (home.result.spelling != site.function->result.spelling) return false;
  Names labels;
  site.function->body->walk([&](const Node& own) {
    if (own.kind == Kind::label)
      labels.merge(names_in(site.file().at({own.span.begin, own.children.back()->span.begin})));
  });
  const auto tokens = tokens_of(node.text);
  for (size_t i = 0; i + 1 < tokens.size(); ++i)
    if (tokens[i] == "goto" && !labels.contains(std::string(tokens[i + 1]))) return false;
  return true;
}

/// Whether `test` is what leads to the site. To stop wherever it holds only switches code off.
bool decides(const Node& test, const Site& site) {
  const Node* statement = &test.statement();
  if (statement == site.next) return true;
  for (const Node* node = site.next ? site.next : site.previous; node; node = node->parent)
    if (node == statement) return statement->kind == Kind::branch || !site.previous;
  return false;
}

template <class T>
void keep_distinct(std::vector<T>& items, size_t count) {
  keep_cheapest(items, items.size());
  std::set<std::string> seen;
  std::vector<T> kept;
  for (T& item : items)
    if (kept.size() < count && seen.insert(key_of(item.text)).second)
      kept.push_back(std::move(item));
  items = std::move(kept);
}

void add_variable(const Variable& variable, const Site& site, const Names& used,
                  std::vector<Term>& terms) {
  const bool is_focus = site.focus.contains(variable.name);
  const bool is_unused = variable.uses == 0 && !variable.is_parameter;
  if (variable.type.of != ValueType::other)
    terms.push_back({Term::value, variable.name, variable.type,
                     is_unused  ? -1.2
                     : is_focus ? 0
                                : 0.3,
                     is_focus, !variable.type.is_const, is_unused});
  if (is_focus && variable.type.of == ValueType::pointer && variable.type.target_size == 1 &&
      variable.type.target != "void") {
    const ValueType number{.of = ValueType::integer, .size = 1};
    terms.push_back({Term::value, "*" + variable.name, number, 0.3, true});
    if (variable.type.target == "char")
      terms.push_back({Term::value,
                       "strlen(" + variable.name + ")",
                       {.of = ValueType::integer, .size = 8, .is_unsigned = true},
                       1,
                       true});
  }
  for (const Field& field : variable.fields) {
    if (field.type.of == ValueType::other) continue;
    const Names names = names_in(field.access);
    const double cost = (is_focus ? 0.3 : 0.9) + (overlap(names, used) ? 0 : 0.4);
    terms.push_back({Term::value, variable.name + field.access, field.type, cost,
                     is_focus && overlap(names, site.focus), !field.type.is_const});
  }
}

}  // namespace

bool gives_up(const Names& names) {
  return std::any_of(names.begin(), names.end(), [](const std::string& name) {
    const std::string word = lower(name);
    return word == "exit" || word == "_exit" || word == "abort" || word == "terminate" ||
           contains(word, "assert") || contains(word, "_trap") || contains(word, "unreachable");
  });
}

bool Ingredients::needs_its_file(const Entry& entry, const Site& site) const {
  const Names& defined = files_.at(entry.function->file).defined;
  const auto& known = files_.at(&site.file()).first_offsets;
  return std::any_of(entry.names.begin(), entry.names.end(), [&](const std::string& name) {
    return defined.contains(name) && (!known.contains(name) || known.at(name) > site.offset());
  });
}

void Ingredients::add(const SourceFile& file) {
  FileNames& names = files_[&file];
  std::string_view previous;
  for (const std::string_view token : tokens_of(file.text)) {
    if (is_identifier(token)) names.first_offsets.emplace(token, token.data() - file.text.data());
    if (previous == "define") names.defined.emplace(token);
    previous = token;
  }
  // A method is declared in its class, wherever it is defined.
  for (const Function& function : file.functions)
    if (function.owner.empty()) names.defined.insert(function.name);
  for (const Function& function : file.functions)
    function.body->walk([&](const Node& node) { add_node(function, node); });
}

void Ingredients::add_node(const Function& function, const Node& node) {
  if (node.condition) add_tests(function, *node.condition);
  if (node.text.empty()) return;
  if (node.op == "!" && node.children[0]->type.of == ValueType::pointer) ++bare_null_tests_;
  if (node.is_comparison() && node.children[0]->type.of == ValueType::pointer) {
    const std::string& word = node.children[1]->text;
    if (word == "NULL" || word == "nullptr" || word == "0") ++null_words_[word];
  }
  if (node.is_comparison())
    for (const Node* side : node.children)
      if (is_constant(*side) && side->kind != Kind::constant && !side->has_effects)
        limits_.push_back({&function, side, side->text, names_in(node.text)});
  if ((node.op == "+" || node.op == "*" || node.op == "-") && node.kind == Kind::binary &&
      !node.has_effects)
    sums_.push_back({&function, &node, node.text, names_in(node.text)});

  const bool is_step =
      node.is_simple() && node.kind != Kind::declaration && node.kind != Kind::jump;
  const bool is_check = node.kind == Kind::branch && node.children.size() == 2;
  if (!node.is_statement || !(is_step || is_check) || !(node.has_effects || node.has_jump)) return;
  Entry entry{&function, &node, function.file->written(node), names_in(node.text)};
  if (gives_up(entry.names)) return;
  if (const Node* before = node.neighbour(-1)) entry.before = fingerprint(before->head().text);
  if (const Node* after = node.neighbour(1)) entry.after = {fingerprint(after->head().text)};
  statements_.push_back(std::move(entry));
}

void Ingredients::add_tests(const Function& function, const Node& condition) {
  const Node& test = condition.bare();
  if (test.is_logical())
    for (const Node* part : test.children) add_tests(function, *part);
  if (test.has_effects || test.text.empty() || test.text.size() > 160) return;
  if (test.locals.empty() && !test.uses_this) return;
  Entry entry{&function, &test, test.text, names_in(test.text)};
  const Node& statement = test.statement();
  if (const Node* before = statement.neighbour(-1)) entry.before = fingerprint(before->head().text);
  // What it protects: its fellow operands, and the statement after it or under it.
  if (condition.parent->is_logical())
    for (const Node* part : condition.parent->children)
      if (part != &condition) entry.after.push_back(fingerprint(part->text));
  const Node* body = statement.children.back();
  if (body->kind == Kind::block && !body->children.empty()) body = body->children[0];
  if (const Node* after = body->has_jump || statement.has_jump ? statement.neighbour(1) : body)
    entry.after.push_back(fingerprint(after->head().text));
  tests_.push_back(std::move(entry));
}

std::vector<Borrowed> Ingredients::borrow(const std::vector<Entry>& entries, const Site& site,
                                          size_t count) const {
  const Node* following = site.condition ? site.condition
                          : site.next    ? &site.next->head()
                                         : nullptr;
  const Fingerprint before = fingerprint(site.previous ? site.previous->head().text : "");
  const Fingerprint after = fingerprint(following ? following->text : "");
  std::vector<Borrowed> found;
  for (const Entry& entry : entries) {
    const Node& node = *entry.node;
    const Function& home = *entry.function;
    if (node.uses_this && home.owner != site.function->owner) continue;
    const std::vector<Renaming> ways = renamings(node, site);
    if (ways.empty() || needs_its_file(entry, site) || !jumps_fit(node, home, site)) continue;
    double likeness = similarity(entry.before, before);
    for (const Fingerprint& other : entry.after)
      likeness = std::max(likeness, similarity(other, after));
    if (&node.statement() == site.next || &node.statement() == site.previous) likeness = 0;
    const double distance = &home == site.function ? 0.6 : home.file == &site.file() ? 1.0 : 1.3;
    for (const Renaming& way : ways) {
      const double fit = !way.empty() ? 0.7 : overlap(entry.names, site.focus) ? 0 : 1.2;
      found.push_back({way.empty() ? entry.text : renamed(entry.text, way),
                       distance + fit + (node.kind == Kind::branch && !node.has_jump ? 0.8 : 0) +
                           (node.is_logical() ? 0.3 : 0) - 4 * std::max(0.0, likeness - 0.55),
                       &node,
                       fmt::format("{}, line {}", home.name, home.file->line_of(node.span.begin))});
    }
  }
  keep_distinct(found, count);
  return found;
}

std::vector<Borrowed> Ingredients::statements(const Site& site, size_t count) const {
  return borrow(statements_, site, count);
}

std::vector<Borrowed> Ingredients::extensions(const Site& site, const Node& expression) const {
  std::vector<Entry> longer;
  for (const Entry& entry : sums_)
    if (entry.node != expression.parent && entry.node->type.matches(expression.type) &&
        !is_number(expression.text) &&
        (entry.node->children[0]->text == expression.text ||
         entry.node->children[1]->text == expression.text))
      longer.push_back(entry);
  return borrow(longer, site, 3);
}

std::vector<Term> Ingredients::values(const Site& site) const {
  const Function& function = *site.function;
  const Names used = names_in(site.file().at(function.body->span));
  std::vector<Term> terms;
  for (const Variable& variable : function.variables)
    if (function.find(variable.name, site.offset()) == &variable)
      add_variable(variable, site, used, terms);
  for (const Field& member : function.members) {
    if (member.type.of == ValueType::other) continue;
    const bool is_focus = site.focus.contains(member.access);
    terms.push_back({Term::value, member.access, member.type, is_focus ? 0 : 0.6, is_focus,
                     !member.type.is_const});
  }
  function.body->walk([&](const Node& node) {
    const bool is_array = node.type.of == ValueType::array && node.kind != Kind::other;
    if (node.has_effects || node.is_statement || node.text.empty() || node.text.size() > 80) return;
    if (!(is_value(node) || is_array) || !is_in_scope(node, site)) return;
    const Names names = names_in(node.text);
    const bool is_known =
        std::includes(site.focus.begin(), site.focus.end(), names.begin(), names.end());
    const bool is_focus = is_known || (node.kind == Kind::binary && overlap(names, site.focus));
    terms.push_back(
        {Term::value, node.text, node.type,
         is_known   ? 0.2
         : is_focus ? 0.5
                    : 0.8,
         is_focus, (node.kind == Kind::member || node.kind == Kind::index) && !node.type.is_const});
  });
  keep_distinct(terms, 44);
  return terms;
}

std::vector<Term> Ingredients::constants(const Site& site, const std::vector<Term>& values) const {
  const ValueType number{.of = ValueType::integer, .size = 4};
  std::vector<Term> terms;
  for (const Term& array : values) {
    if (array.type.of != ValueType::array) continue;
    const std::string size = array.type.target_size == 1
                                 ? fmt::format("sizeof({})", array.text)
                                 : fmt::format("sizeof({0}) / sizeof({0}[0])", array.text);
    terms.push_back({Term::constant, size, number, array.is_focus ? -0.3 : 0.6});
  }
  site.function->body->walk([&](const Node& node) {
    if (!is_constant(node) || node.has_effects || node.is_statement || node.text.empty() ||
        node.text == "0" || !is_in_scope(node, site))
      return;
    const bool is_here = site.next && site.next->span.holds(node.span);
    terms.push_back({Term::constant, node.text, number,
                     (is_here ? 0.2 : 0.6) + (is_number(node.text) ? 0.6 : 0)});
  });
  for (const Entry& limit : limits_)
    if (limit.node->locals.empty() && !needs_its_file(limit, site) &&
        (!limit.node->uses_this || limit.function->owner == site.function->owner))
      terms.push_back(
          {Term::constant, limit.text, number, overlap(limit.names, site.focus) ? 0.7 : 1.3});
  keep_distinct(terms, 16);
  return terms;
}

std::vector<Term> Ingredients::terms(const Site& site) const {
  std::vector<Term> terms = values(site);
  for (Term& constant : constants(site, terms)) terms.push_back(std::move(constant));
  const Names literals = [&] {
    Names numbers;
    const Node* code = site.condition ? site.condition : site.next;
    for (const std::string_view token : tokens_of(code ? std::string_view(code->head().text) : ""))
      if (is_number(token) && numbers.size() < 3) numbers.emplace(token);
    return numbers;
  }();
  std::vector<Term> tests;
  for (const Borrowed& test : borrow(tests_, site, 36)) {
    Term term{.role = Term::test,
              .text = test.text,
              .cost = test.cost,
              .origin = test.origin,
              .origin_note = test.origin_note};
    if (!decides(*test.origin, site) || test.text != test.origin->text) tests.push_back(term);
    // The same check, for the amount that is needed here.
    const auto tokens = tokens_of(test.text);
    if (std::count_if(tokens.begin(), tokens.end(), is_number) != 1) continue;
    const std::string amount(*std::find_if(tokens.begin(), tokens.end(), is_number));
    for (const std::string& literal : literals) {
      if (literal == amount) continue;
      term.text = renamed(test.text, {{amount, literal}});
      term.cost = test.cost + (literal == "0" ? 0.6 : 0.1);
      tests.push_back(term);
    }
  }
  keep_distinct(tests, 48);
  terms.insert(terms.end(), tests.begin(), tests.end());
  return terms;
}

std::string Ingredients::null() const {
  const auto commonest = std::max_element(null_words_.begin(), null_words_.end(),
                                          [](auto& a, auto& b) { return a.second < b.second; });
  return commonest == null_words_.end() ? "NULL" : commonest->first;
}

std::string Ingredients::null_test(const std::string& pointer) const {
  const auto compared = null_words_.find(null());
  if (compared != null_words_.end() && compared->second > bare_null_tests_)
    return operand(pointer, "==") + " == " + null();
  return "!" + operand(pointer, "!");
}

}  // namespace crs::repair
