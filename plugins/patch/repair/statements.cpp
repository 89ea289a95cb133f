// Edits of whole statements, which is what most faults of ownership need.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "repair/edits.hpp"

namespace crs::repair {
namespace {

bool is_plain_step(const Node* node) {
  return node && node->is_simple() && node->has_effects && !node->has_jump && !node->text.empty() &&
         node->kind != Kind::declaration && node->parent->kind == Kind::block;
}

bool mentions(const Node* node, const std::string& expression) {
  bool found = false;
  if (node && node->is_simple())
    node->walk([&](const Node& part) { found |= part.text == expression; });
  return found;
}

bool looks_like_a_free(const Node* node) {
  if (!node || !node->is_simple()) return false;
  const std::string text = lower(node->text);
  return contains(text, "free") || contains(text, "delete") || contains(text, "dealloc") ||
         contains(text, "destroy") || contains(text, "release") || contains(text, "realloc");
}

void add_borrowed(const Site& site, const Ingredients& ingredients, Candidates& candidates) {
  for (const Borrowed& statement : ingredients.statements(site, site.cost < 2 ? 14 : 5))
    candidates.push_back({"statement",
                          fmt::format("Adds `{}`, as the project does in {}.",
                                      flatten(statement.text), statement.origin_note),
                          site.cost + 2.4 + statement.cost,
                          {{Edit::insert, site, nullptr, "", {statement.text}}}});
}

void add_resets(const Site& site, const std::vector<Term>& values, const Ingredients& ingredients,
                Candidates& candidates) {
  const bool is_by_free = looks_like_a_free(site.previous) || site.frees;
  int count = 0;
  for (const Term& term : values) {
    if (!term.is_assignable || !term.type.is_scalar()) continue;
    const bool was_used = mentions(site.previous, term.text);
    const bool is_pointer = term.type.of == ValueType::pointer;
    if (!was_used && (!(is_pointer || is_by_free) || ++count > (site.cost < 3 ? 10 : 4))) continue;
    const bool was_freed = was_used && is_pointer && looks_like_a_free(site.previous);
    const std::string reset = term.text + " = " + (is_pointer ? ingredients.null() : "0") + ";";
    candidates.push_back({"reset",
                          fmt::format("Adds `{}`, so that its {} is not used later.", reset,
                                      was_freed ? "freed block" : "stale value"),
                          site.cost +
                              (was_freed    ? 0.3
                               : is_by_free ? 1.8
                                            : 3) +
                              (is_pointer ? 0 : 1) + std::max(term.cost, 0.0),
                          {{Edit::insert, site, nullptr, "", {reset}}}});
  }
}

/// The previous statement again for another member, as when a node is on two lists.
void add_repeats(const Site& site, Candidates& candidates) {
  if (!is_plain_step(site.previous)) return;
  const std::string& text = site.previous->text;
  for (const Variable* variable : site.previous->locals)
    for (const Field& field : variable->fields) {
      const std::string used = variable->name + field.access;
      if (!mentions(site.previous, used)) continue;
      for (const Field& other : variable->fields) {
        if (&other == &field || other.type.spelling != field.type.spelling) continue;
        const std::string again = replace_all(text, used, variable->name + other.access);
        candidates.push_back({"statement",
                              fmt::format("Adds `{}`, as for `{}` just before.", again, used),
                              site.cost + 2.2,
                              {{Edit::insert, site, nullptr, "", {again}}}});
      }
    }
}

/// A count of elements or of references that was not kept up.
void add_counts(const Site& site, const std::vector<Term>& values, Candidates& candidates) {
  int count = 0;
  for (const Term& term : values) {
    const bool is_member = contains(term.text, "->") || contains(term.text, ".") ||
                           !site.function->find(term.text, site.offset());
    if (term.type.of != ValueType::integer || !term.is_assignable || !is_member || ++count > 3)
      continue;
    for (const char* step : {"--;", "++;"})
      candidates.push_back({"statement",
                            fmt::format("Adds `{}{}` to keep that count right.", term.text, step),
                            site.cost + 3.4 + std::max(term.cost, 0.0),
                            {{Edit::insert, site, nullptr, "", {term.text + step}}}});
  }
}

void add_terminator(const Site& site, Candidates& candidates) {
  const auto add = [&](const std::string& end, double cost) {
    candidates.push_back({"terminator",
                          fmt::format("Adds `{} = '\\0';` to end the text.", end),
                          site.cost + cost,
                          {{Edit::insert, site, nullptr, "", {end + " = '\\0';"}}}});
  };
  const Node* copy = site.previous;
  if (!copy) return;
  if (copy->kind == Kind::call && copy->children.size() == 4 &&
      contains(copy->children[0]->text, "cpy")) {
    const std::string target = operand(copy->children[1]->text, "!");
    add(fmt::format("{}[{}]", target, copy->children[3]->text), 1);
    add(fmt::format("{}[{} - 1]", target, operand(copy->children[3]->text, "+")), 1.5);
  }
  if (copy->kind == Kind::loop)
    for (const Variable* cursor : copy->locals)
      if (cursor->type.of == ValueType::pointer && cursor->type.target_size == 1 &&
          !contains(cursor->type.spelling, "const") && cursor->scope.holds(site.offset()))
        add("*" + cursor->name, 2);
}

/// The next statement, further down its block.
void add_moves(const Site& site, Candidates& candidates) {
  const Node& moved = *site.next;
  const Edit removal{Edit::replace_statement, site, &moved};
  for (int distance = 1; distance <= (site.frees ? 8 : 1); ++distance) {
    const Node* passed = moved.neighbour(distance);
    if (!passed || passed->kind == Kind::jump || passed->kind == Kind::label) return;
    const Site after{site.function, passed, nullptr};
    candidates.push_back(
        {"order",
         fmt::format("`{}` now comes after line {}{}.", moved.expression(), after.line(),
                     site.frees ? ", which still uses the block" : ""),
         site.cost + (site.frees ? 0.8 : 3.2) + 0.1 * distance,
         {removal, {Edit::insert, after, nullptr, "", {site.file().written(moved)}}}});
  }
}

/// For `free(node); node = node->next;`, which no other order mends.
void add_early_read(const Site& site, Candidates& candidates) {
  const Node* reader = site.next->neighbour(1);
  if (!reader || !reader->is_simple() || reader->text.empty() || reader->children.empty()) return;
  const Node& value = *reader->children.back();
  if (value.kind != Kind::member || !value.type.is_scalar() || value.has_effects) return;
  const std::string name = "saved_" + std::string(tokens_of(value.text).back());
  const std::string type = value.type.spelling + (value.type.spelling.ends_with('*') ? "" : " ");
  const size_t at = reader->text.rfind(value.text);
  if (at == std::string::npos || reader->kind == Kind::declaration) return;
  candidates.push_back({"order",
                        fmt::format("`{}` is now read before the block is freed.", value.text),
                        site.cost + 1.2,
                        {{Edit::replace_statement,
                          site,
                          site.next,
                          "",
                          {type + name + " = " + value.text + ";", site.file().written(*site.next),
                           std::string(reader->text).replace(at, value.text.size(), name)}},
                         {Edit::replace_statement, site, reader}}});
}

}  // namespace

void add_statement_edits(const Site& site, const Ingredients& ingredients, Candidates& candidates) {
  if (site.condition) return;
  if (!site.needs_braces()) {
    add_borrowed(site, ingredients, candidates);
    const std::vector<Term> values = ingredients.values(site);
    add_resets(site, values, ingredients, candidates);
    add_counts(site, values, candidates);
    add_repeats(site, candidates);
    add_terminator(site, candidates);
  }
  if (!is_plain_step(site.next)) return;
  add_moves(site, candidates);
  if (!site.frees) return;
  add_early_read(site, candidates);
  // Right only when something else frees the block: otherwise it leaks, and is refused.
  candidates.push_back(
      {"removal",
       fmt::format("Removes `{}`: the block is still in use, and is freed elsewhere.",
                   site.next->expression()),
       site.cost + 2,
       {{Edit::replace_statement, site, site.next}}});
}

}  // namespace crs::repair
