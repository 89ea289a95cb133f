#include "repair/siblings.hpp"

#include <fmt/format.h>

#include <crs/toolkit/text.hpp>
#include <set>

namespace crs::repair {
namespace {

bool is_same(const Node* a, const Node* b) {
  return a && b && !a->head().text.empty() && key_of(a->head().text) == key_of(b->head().text);
}

/// Whether a condition close by looks at the same things as the new check does.
bool is_checked(const Site& site, const Names& check) {
  const auto looks = [&](const Node* node) {
    if (!node || !node->condition) return false;
    bool found = false;
    node->condition->walk([&](const Node& part) {
      const bool is_test = &part == node->condition || part.parent->is_logical();
      found |= is_test && names_in(part.text) == check;
    });
    return found;
  };
  return looks(site.next) || looks(site.previous) ||
         (site.next && looks(site.next->parent->kind == Kind::block ? site.next->parent->parent
                                                                    : site.next->parent));
}

bool is_sibling(const Candidate& fix, const Site& other) {
  const Edit& edit = fix.edits[0];
  const Site& own = edit.site;
  if (edit.form == Edit::replace_condition || edit.form == Edit::replace_value) {
    if (!own.condition) return !other.condition && is_same(own.next, other.next);
    return other.condition && is_same(own.next, other.next) &&
           is_same(own.condition, other.condition);
  }
  if (other.condition) return false;
  // A check of what the previous statement has set belongs after every such statement.
  const Names check =
      names_in(edit.expression.empty() ? join(edit.statements, " ") : edit.expression);
  const bool follows = edit.form == Edit::insert && own.previous && own.previous->is_simple() &&
                       overlap(names_in(own.previous->text), check);
  if (!(follows ? is_same(own.previous, other.previous) : is_same(own.next, other.next)))
    return false;
  if (!edit.expression.empty()) return !is_checked(other, check);
  return edit.statements.empty() || !other.next ||
         key_of(other.next->text) != key_of(edit.statements[0]);
}

}  // namespace

json::object site_json(const Site& site, const std::string& note) {
  return {{"file", site.file().path},
          {"line", site.line()},
          {"function", site.function->name},
          {"note", note}};
}

json::array siblings_of(const Candidate& fix, const SourceFile& file) {
  constexpr size_t kMost = 20;
  json::array siblings;
  std::set<int> lines;
  if (&file == &fix.site().file()) lines.insert(fix.site().line());
  for (const Function& function : file.functions)
    for (const Site& site : sites_in(function))
      if (siblings.size() < kMost && is_sibling(fix, site) && lines.insert(site.line()).second)
        siblings.push_back(
            site_json(site, fmt::format("The same code as at {}:{}, without the change.",
                                        fix.site().file().path, fix.site().line())));
  return siblings;
}

}  // namespace crs::repair
