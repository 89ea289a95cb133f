// Tries each way at the place itself, then in its callers and where its values came from.
#include <fmt/format.h>

#include <algorithm>

#include "propose/fixes/establish/establisher.hpp"
#include "propose/fixes/origin.hpp"

namespace crs::propose {
namespace {

constexpr int kFurthest = 3;

Names objects_in(const Claims& claims) {
  Names objects;
  for (const Claim& claim : claims)
    for (const Part& part : claim.sum.variables()) objects.insert(part.atom.text);
  return objects;
}

}  // namespace

Establisher::Establisher(const Fault& fault, const Need& need, Proposals& proposals)
    : fault_(fault), program_(fault.program), proposals_(proposals) {
  if (need.can_break_silently) excused_ = fault.evidence.contradictions(need.claims, *need.at);
}

void Establisher::everywhere(const Need& need, int distance) {
  if (can_be_tested(program_, need.claims) && doubt_at(need, *need.at)) {
    mend_tests(need);
    add_to_test(need);
    guard(need);
    narrow(need);
  }
  if (distance == kFurthest) return;
  in_caller(need, 4, distance);
  at_origin(need, distance);
}

void Establisher::in_caller(Need need, int cost, int distance) {
  const Node* call = fault_.call_into(*need.at->function);
  for (Claim& claim : need.claims) claim.sum = expanded(program_, claim.sum, *need.at);
  if (!call || !is_unchanged(program_, text_of(need.claims), *need.at)) return;
  const std::optional<Claims> claims = seen_from_call(need.claims, *need.at->function, *call);
  if (!claims) return;
  need.at = call;
  need.claims = *claims;
  // A test that repeats the callee's work is in the wrong place.
  need.cost += cost + 2 * static_cast<int>(std::ranges::count(text_of(*claims), '('));
  everywhere(need, distance + 1);
}

void Establisher::at_origin(const Need& need, int distance) {
  for (const Origin& origin : origins_of(fault_, need.claims, *need.at)) {
    Need moved = need;
    moved.claims = origin.claims;
    moved.at = origin.write;
    const bool is_local = origin.write->function == need.at->function;
    if (origin.is_before) {
      moved.cost += is_local ? 0 : 2;
      everywhere(moved, distance + 1);
      continue;
    }
    // A pointer is tested where it is got.
    moved.cost += !is_local ? 3 : need.claims[0].form == Claim::not_zero ? -1 : 1;
    guard_after(moved, origin.write->statement());
    clamp_at_origin(fault_, moved, proposals_);
  }
}

/// What it costs that clean runs break the claims at `place`. Nothing when a test of them there
/// would miss the crash or refuse a seed.
std::optional<int> Establisher::doubt_at(const Need& need, const Node& place) const {
  const std::vector<Visit>& visits = fault_.evidence.crash_visits(place);
  if (!visits.empty() && std::ranges::all_of(visits, [&](const Visit& visit) {
        return visit.holds(need.claims) == true;
      }))
    return std::nullopt;
  int doubt = 0;
  for (const Run* run : fault_.evidence.contradictions(need.claims, place)) {
    if (run->is_seed) return std::nullopt;
    if (!excused_.contains(run)) doubt = 3;
  }
  return doubt;
}

Refusal Establisher::refusal_for(const Need& need) {
  Refusal refusal = need.refusal;
  refusal.tested = objects_in(need.claims);
  return refusal;
}

void Establisher::offer(const Need& need, const Node& place, const Edit& edit, int cost,
                        std::string effect) {
  const bool is_obvious = need.claims.size() == 1 && need.claims[0].form == Claim::not_zero &&
                          fault_.path[0]->function == place.function;
  const std::string cause =
      is_obvious
          ? need.cause
          : fmt::format(
                "{} That needs {}{}.", need.cause,
                as_code(success_test(fault_, need.claims, place)),
                fault_.path[0]->function == place.function ? "" : " in " + place.function->name);
  proposals_.add({need.kind,
                  need.cost + cost,
                  &place,
                  edit + need.more,
                  {need.subject, cause, std::move(effect)}});
}

void establish(const Fault& fault, const Need& need, Proposals& proposals) {
  Establisher(fault, need, proposals).everywhere(need, 0);
  proposals.note(*need.at, need.cause);
}

void establish_in_caller(const Fault& fault, const Need& need, Proposals& proposals) {
  Establisher(fault, need, proposals).in_caller(need, 0, 0);
}

void establish_after(const Fault& fault, const Need& need, const Node& statement,
                     Proposals& proposals) {
  Establisher(fault, need, proposals).guard_after(need, statement);
}

std::string effect_of(const Exit& exit, const Function& function) {
  if (exit.statements.back() == "break;") return "The loop now ends there.";
  return fmt::format("Such input now leaves {} by {}", function.name, as_code(exit.statements)) +
         ".";
}

}  // namespace crs::propose
