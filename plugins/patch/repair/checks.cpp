// Edits that act on an inferred condition.
#include <fmt/format.h>

#include <crs/toolkit/text.hpp>

#include "repair/edits.hpp"
#include "repair/exits.hpp"

namespace crs::repair {
namespace {

std::string source_of(const Condition& condition) {
  if (!condition.borrowed) return " That condition sets the crashing runs apart from clean ones.";
  return fmt::format(" The project makes such a check in {}.", condition.borrowed->origin_note);
}

bool can_be_skipped(const Site& site) {
  return site.next && !site.needs_braces() && !site.next->text.empty() &&
         site.next->kind != Kind::declaration && site.next->kind != Kind::jump;
}

/// The opposite of each alternative, which reads better than the opposite of them all.
std::string opposite(const Condition& condition) {
  std::string joined;
  if (condition.alternatives.empty()) return negated(condition.text);
  for (const std::string& part : condition.alternatives)
    joined += (joined.empty() ? "" : " && ") + operand(negated(part), "&&");
  return joined;
}

}  // namespace

void add_checks(const Site& site, const std::vector<Condition>& conditions,
                Candidates& candidates) {
  if (conditions.empty()) return;
  const std::vector<Exit> exits = exits_at(site);
  for (const Condition& condition : conditions) {
    const double cost =
        site.cost + site.check_cost + 1.3 + condition.cost + (site.needs_braces() ? 0.4 : 0);
    // A borrowed test most likely does here what it does at home.
    const bool wraps_at_home = condition.borrowed && condition.borrowed->cost < 0.3 &&
                               !condition.borrowed->origin->statement().has_jump;
    for (const Exit& exit : exits)
      candidates.push_back({"check",
                            fmt::format("When `{}`, it now leaves by `{}`.{}", condition.text,
                                        join(exit.statements, " "), source_of(condition)),
                            cost + exit.cost + (wraps_at_home ? 0.5 : 0),
                            {{Edit::insert, site, nullptr, condition.text, exit.statements}},
                            condition.doubt});
    if (!condition.clamp.empty())
      candidates.push_back({"bound",
                            fmt::format("When `{}`, the amount is now cut to what fits: `{}`",
                                        condition.text, condition.clamp),
                            cost + 1.7,
                            {{Edit::insert, site, nullptr, condition.text, {condition.clamp}}},
                            condition.doubt});
    if (can_be_skipped(site))
      candidates.push_back({"check",
                            fmt::format("The statement now runs only when `{}`.{}",
                                        opposite(condition), source_of(condition)),
                            cost + (wraps_at_home ? 0.2 : 1.6) + (site.next->is_simple() ? 0 : 0.5),
                            {{Edit::replace_statement,
                              site,
                              site.next,
                              opposite(condition),
                              {site.file().written(*site.next)}}},
                            condition.doubt});
  }
}

void add_stricter_conditions(const Site& site, const std::vector<Condition>& conditions,
                             bool outcome, bool goes_first, Candidates& candidates) {
  const Node& old = *site.condition;
  const std::string op = outcome ? "&&" : "||";
  const bool is_operand = old.parent->is_logical() || old.parent->kind == Kind::choice;
  for (const Condition& condition : conditions) {
    const std::string added = outcome ? opposite(condition) : condition.text;
    const std::string kept = operand(site.file().written(old), op);
    std::string text = goes_first ? fmt::format("{} {} {}", operand(added, op), op, kept)
                                  : fmt::format("{} {} {}", kept, op, operand(added, op));
    if (is_operand && old.parent->op != op) text = "(" + text + ")";
    // Going into a body that does not leave is seldom how a fault is avoided.
    const bool enters_body = !outcome && !is_guard(*site.next);
    candidates.push_back(
        {"condition",
         fmt::format("The condition `{}` now {} `{}`.{}", old.text,
                     outcome ? "also requires" : "also holds when", added, source_of(condition)),
         site.cost + site.check_cost + 1.1 + condition.cost + (is_operand ? 0.1 : 0) +
             (enters_body ? 4 : 0),
         {{Edit::replace_condition, site, &old, text}},
         condition.doubt});
  }
}

}  // namespace crs::repair
