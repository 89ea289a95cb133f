#include "repair/sites.hpp"

#include <algorithm>
#include <cmath>
#include <crs/toolkit/text.hpp>
#include <limits>
#include <set>

#include "repair/cheapest.hpp"

namespace crs::repair {
namespace {

void add_conditions(const Site& at, const Node& condition, std::vector<Site>& sites) {
  // A constant one is the syntax of an endless loop.
  if (condition.text.empty() || condition.bare().kind == Kind::constant) return;
  sites.push_back(at);
  sites.back().condition = &condition;
  if (condition.bare().is_logical())
    for (const Node* part : condition.bare().children) add_conditions(at, *part, sites);
}

bool is_else_if(const Node& node) {
  return node.kind == Kind::branch && node.parent->kind == Kind::branch &&
         node.parent->children.size() > 2 && node.parent->children.back() == &node;
}

void add_sites(const Function& function, const Node& node, std::vector<Site>& sites) {
  if (node.condition && node.statement().kind != Kind::label &&
      !node.statement().text.starts_with("static"))
    add_conditions({&function, node.statement().neighbour(-1), &node.statement()}, *node.condition,
                   sites);
  if (!node.is_statement || node.kind == Kind::label) return;
  if (node.kind != Kind::block && !is_else_if(node))
    sites.push_back({&function, node.neighbour(-1), &node});
  const Node* holder = node.parent;
  while (holder->kind == Kind::label) holder = holder->parent;
  const Node* following = node.neighbour(1);
  const bool has_gap_after =
      following && following->kind != Kind::label && following->kind != Kind::block;
  if (holder->kind == Kind::block && !has_gap_after && node.kind != Kind::jump)
    sites.push_back({&function, &node, nullptr});
}

/// The innermost statement on a line. For a branch or a loop, its condition.
const Node* code_at(const Function& function, int line) {
  const Span span = function.file->line(line);
  const Node* found = nullptr;
  function.body->walk([&](const Node& node) {
    const Span own = node.head().span;
    if (node.is_statement && (node.condition || node.is_simple()) && own.begin < span.end &&
        span.begin < own.end && !(found && found->has_effects && node.kind == Kind::jump))
      found = &node.head();
  });
  return found;
}

/// The names in `code`, and those in what the function assigns to its variables before it.
Names slice(const Function& function, const Node& code) {
  Names names = names_in(code.text);
  const Names direct = names;
  function.body->walk([&](const Node& node) {
    if (node.span.begin < code.span.begin && node.op.ends_with('=') && !node.is_comparison() &&
        node.children[0]->kind == Kind::variable && direct.contains(node.children[0]->text))
      for (const Variable* source : node.locals) names.insert(source->name);
  });
  for (const Variable* variable : code.locals)
    if (!variable->is_parameter)
      if (const Node* declaration =
              code_at(function, function.file->line_of(variable->scope.begin)))
        for (const Variable* source : declaration->locals) names.insert(source->name);
  return names;
}

/// A reason to suspect a function, and the line in it that matters.
struct Lead {
  enum Role { access, allocation, release, recent };
  Role role = recent;
  double cost = 0;
  int line = 0;
  std::string reason;
};

class Ranking {
 public:
  Ranking(const std::vector<Site>& sites, const Run& run) {
    std::vector<Site> visited;
    for (const Site& site : sites)
      if (run.visits.contains(site.number)) visited.push_back(site);
    keep_cheapest(visited, visited.size(), [&](const Site& site) {
      return -static_cast<double>(run.visits.at(site.number));
    });
    for (Site& site : visited) {
      if (!sites_.contains(site.function)) functions_.push_back(site.function);
      site.cost = std::numeric_limits<double>::infinity();
      sites_[site.function].push_back(site);
    }
  }

  void follow_stack(const std::vector<Place>& stack, Lead::Role role, double cost,
                    const std::string& what) {
    constexpr size_t kFrames = 8;
    // Blocks are allocated and freed through wrappers, which are seldom at fault.
    const double step = role == Lead::access ? 0.8 : 0.3;
    std::set<const Function*> seen;
    for (const Place& place : stack) {
      const auto function = std::find_if(functions_.begin(), functions_.end(), [&](auto* known) {
        return known->file->path == place.file && known->file->function_at(place.line) == known;
      });
      if (function == functions_.end() || seen.size() >= kFrames || !seen.insert(*function).second)
        continue;
      follow(**function, {role, cost + step * static_cast<double>(seen.size() - 1), place.line,
                          (seen.size() == 1 ? "near the " : "in a caller of the ") + what});
      if (role == Lead::release) follow_callees(**function, place.line, cost + 2);
    }
  }

  void follow_recent_functions() {
    for (size_t i = 0; i < functions_.size(); ++i)
      follow(*functions_[i], {Lead::recent, 2 + 0.6 * std::log2(1.0 + static_cast<double>(i)), 0,
                              "ran before the crash"});
  }

  std::vector<Site> result() {
    std::vector<Site> all;
    for (const Function* function : functions_)
      all.insert(all.end(), sites_[function].begin(), sites_[function].end());
    keep_cheapest(all, all.size());
    return all;
  }

 private:
  /// What is called just before a free is where the block should have been let go of.
  void follow_callees(const Function& caller, int line, double cost) {
    const Span lines{caller.file->line(std::max(caller.first_line, line - 6)).begin,
                     caller.file->line(line).end};
    const Names names = names_in(caller.file->at(lines));
    for (const Function* function : functions_)
      if (function != &caller && names.contains(function->name))
        follow(*function, {Lead::recent, cost, 0, "ran before the free"});
  }

  void follow(const Function& function, const Lead& lead) {
    const Node* code = lead.line ? code_at(function, lead.line) : nullptr;
    const Names focus = code ? slice(function, *code) : Names();
    std::vector<Site*> order;
    for (Site& site : sites_[&function]) order.push_back(&site);
    if (lead.role == Lead::allocation || lead.role == Lead::release)
      keep_cheapest(order, order.size(),
                    [&](const Site* site) { return std::abs(site->line() - lead.line); });
    std::map<const Node*, size_t> ranks;
    for (Site* site : order) {
      const Node& statement = site->next ? *site->next : *site->previous;
      const size_t rank = ranks.emplace(&statement, ranks.size()).first->second;
      Names own = names_in(statement.head().text);
      if (site->previous && site->previous->is_simple()) own.merge(names_in(site->previous->text));
      const bool is_related = !code || overlap(own, focus);
      const bool is_the_line = code && site->next && &site->next->head() == code;
      site->frees |= lead.role == Lead::release && is_the_line && !site->condition;
      site->allocates |= lead.role == Lead::allocation && is_related && site->line() <= lead.line;
      const double cost =
          lead.cost + 0.45 * std::log2(1.0 + static_cast<double>(rank)) + (is_related ? 0 : 0.6);
      if (cost >= site->cost) continue;
      site->cost = cost;
      site->reason = lead.reason;
      site->focus = code ? focus : own;
      // The access may depend on what this statement passes on under another name.
      if (site->next && is_related) site->focus.merge(names_in(statement.head().text));
    }
  }

  /// The one visited last comes first, in both.
  std::vector<const Function*> functions_;
  std::map<const Function*, std::vector<Site>> sites_;
};

std::vector<Place> places_of(const Stack& stack) {
  std::vector<Place> places;
  for (const Frame& frame : stack)
    if (frame.code == Code::library) places.push_back({frame.file, frame.line});
  return places;
}

}  // namespace

size_t Site::offset() const {
  if (condition) return condition->span.begin;
  return next ? next->span.begin : previous->span.end;
}

bool Site::needs_braces() const {
  if (condition || !next) return false;
  const Node* holder = next->parent;
  while (holder->kind == Kind::label) holder = holder->parent;
  return holder->kind != Kind::block;
}

Wrap Site::wrap(std::vector<Piece> pieces) const {
  if (condition) return {&file(), condition->span, 0, "(({ ", std::move(pieces), "}), ", ")"};
  if (needs_braces()) return {&file(), next->span, 0, "{ ", std::move(pieces), "", " }"};
  return {&file(), next ? next->span : Span{offset(), offset()}, -1, "", std::move(pieces)};
}

std::vector<Site> sites_in(const Function& function) {
  std::vector<Site> sites;
  function.body->walk([&](const Node& node) { add_sites(function, node, sites); });
  return sites;
}

std::vector<Site> rank_sites(const std::vector<Site>& sites, const Run& run,
                             const CrashReport& crash) {
  Ranking ranking(sites, run);
  const bool was_freed = !crash.freed.empty();
  ranking.follow_stack(run.stack.empty() ? places_of(crash.stack) : run.stack, Lead::access,
                       was_freed ? 1.5 : 0, "crash");
  ranking.follow_stack(places_of(crash.freed), Lead::release, 0, "free");
  // A read past the end is seldom the block's fault, and more room would only hide it.
  const bool may_be_short = crash.access == "WRITE" && contains(crash.kind, "overflow");
  ranking.follow_stack(places_of(crash.allocated), Lead::allocation, may_be_short ? 0.3 : 2.5,
                       "allocation");
  ranking.follow_recent_functions();
  std::vector<Site> ranked = ranking.result();
  for (Site& site : ranked) site.check_cost = was_freed ? 2 : 0;
  return ranked;
}

}  // namespace crs::repair
