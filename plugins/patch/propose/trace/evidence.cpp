#include "propose/trace/evidence.hpp"

#include <algorithm>

namespace crs::propose {
namespace {

std::optional<Number> applied(const std::string& op, Number a, Number b) {
  constexpr Number kHuge = Number{1} << 90;
  Number product = 0;
  if (op == "*")
    return __builtin_mul_overflow(a, b, &product) ? kHuge : std::clamp(product, -kHuge, kHuge);
  if (op == "+") return a + b;
  if (op == "-") return a - b;
  if (op == "/" && b != 0) return a / b;
  if (op == "%" && b != 0) return a % b;
  if (op == "&") return a & b;
  if (op == "|") return a | b;
  if (op == "^") return a ^ b;
  if (op == ">>" && b >= 0 && b < 64) return a >> b;
  if (op == "<<" && b >= 0 && b < 64) return applied("*", a, Number{1} << b);
  return std::nullopt;
}

std::optional<Number> atom_value(const Visit& visit, const Atom& atom) {
  if (atom.value) return atom.value;
  if (const Value* value = visit.find(atom.text))
    return atom.type.is_address() ? value->number / atom.type.target_size : value->number;
  if (atom.operands.size() != 2) return std::nullopt;
  const auto a = visit.value_of(atom.operands[0]), b = visit.value_of(atom.operands[1]);
  return a && b ? applied(atom.op, *a, *b) : std::nullopt;
}

const Run::Visits& visits_in(const Run& run, const Site* site) {
  static const Run::Visits kNone;
  const auto found = run.sites.find(site);
  return found == run.sites.end() ? kNone : found->second;
}

}  // namespace

std::optional<size_t> Site::index_of(const std::string& term) const {
  const auto found = std::ranges::find(terms, term, &Term::text);
  return found == terms.end() ? std::nullopt : std::optional<size_t>(found - terms.begin());
}

const Value* Visit::find(const std::string& term) const {
  const std::optional<size_t> index = site->index_of(term);
  return index && values[*index].is_known ? &values[*index] : nullptr;
}

std::optional<Number> Visit::value_of(const Sum& sum) const {
  Number total = sum.constant;
  for (const Part& part : sum.parts) {
    const std::optional<Number> value = atom_value(*this, part.atom);
    if (!value) return std::nullopt;
    total += *value * part.times;
  }
  return total;
}

std::optional<bool> Visit::holds(const Claims& claims) const {
  bool is_sure = true;
  for (const Claim& claim : claims) {
    const auto value = claim.form == Claim::as_written ? std::nullopt : value_of(claim.sum);
    if (value && (claim.form == Claim::not_zero ? *value == 0 : *value < 0)) return false;
    is_sure &= value.has_value();
  }
  return is_sure ? std::optional(true) : std::nullopt;
}

Site& Evidence::add_site(const Node& node, std::vector<Term> terms) {
  Site& site = sites.emplace_back(Site{&node, std::move(terms)});
  by_node_[&node] = &site;
  return site;
}

const Site* Evidence::site_at(const Node& node) const {
  const auto found = by_node_.find(&node);
  return found == by_node_.end() ? nullptr : found->second;
}

const Site* Evidence::site_of(const Node& node) const {
  const Node* at = &node;
  while (!site_at(*at) && at->parent && !(at->is_statement && at->is_written)) at = at->parent;
  // A block or a label starts with its first statement.
  while (!site_at(*at) && !at->children.empty() &&
         (at->kind == Kind::label || at->kind == Kind::block))
    at = at->kind == Kind::label ? at->children.back() : at->children.front();
  return site_at(*at);
}

const std::vector<Visit>& Evidence::crash_visits(const Node& node) const {
  static const Run kNone;
  return visits_in(runs.empty() ? kNone : runs[0], site_of(node)).kept;
}

const Visit* Evidence::last_visit(const Node& node) const {
  const std::vector<Visit>& kept = crash_visits(node);
  return kept.empty() ? nullptr : &kept.back();
}

uint64_t Evidence::crash_count(const Node& node) const {
  return runs.empty() ? 0 : visits_in(runs[0], site_of(node)).count;
}

std::vector<const Visit*> Evidence::latest_visits() const {
  std::vector<const Visit*> found;
  if (runs.empty()) return found;
  for (const auto& [site, seen] : runs[0].sites) found.push_back(&seen.kept.back());
  std::ranges::sort(found, std::greater(), &Visit::tick);
  return found;
}

std::vector<const Visit*> Evidence::history() const {
  std::vector<const Visit*> found;
  if (runs.empty()) return found;
  for (const auto& [site, seen] : runs[0].sites)
    for (const Visit& visit : seen.kept) found.push_back(&visit);
  std::ranges::sort(found, std::greater(), &Visit::tick);
  return found;
}

std::vector<const Visit*> Evidence::visits(const Node& node, Run::Outcome outcome) const {
  const Site* site = site_of(node);
  std::vector<const Visit*> found;
  for (const Run& run : runs)
    if (run.outcome == outcome)
      for (const Visit& visit : visits_in(run, site).kept) found.push_back(&visit);
  return found;
}

std::vector<const Visit*> Evidence::visits(const Node& node) const {
  std::vector<const Visit*> found = visits(node, Run::faulty);
  for (const Visit* visit : visits(node, Run::clean)) found.push_back(visit);
  return found;
}

std::vector<const Visit*> Evidence::fatal_visits(const Node& node) const {
  const Site* site = site_of(node);
  std::vector<const Visit*> found;
  for (const Run& run : runs)
    if (const auto& kept = visits_in(run, site).kept; run.outcome == Run::faulty && !kept.empty())
      found.push_back(&kept.back());
  return found;
}

bool Evidence::is_visited_by_seed(const Node& node) const {
  const Site* site = site_of(node);
  return std::ranges::any_of(runs, [&](const Run& run) {
    return run.is_seed && run.outcome == Run::clean && run.sites.contains(site);
  });
}

std::set<const Run*> Evidence::contradictions(const Claims& claims, const Node& node) const {
  const Site* site = site_of(node);
  std::set<const Run*> found;
  for (const Run& run : runs)
    if (run.outcome == Run::clean &&
        std::ranges::any_of(visits_in(run, site).kept,
                            [&](const Visit& visit) { return visit.holds(claims) == false; }))
      found.insert(&run);
  return found;
}

}  // namespace crs::propose
