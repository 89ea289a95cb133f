// An access stays within its object.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/bounds/limits.hpp"
#include "propose/fixes/bounds/terminators.hpp"
#include "propose/fixes/establish.hpp"
#include "propose/write/conditions.hpp"

namespace crs::propose {
namespace {

constexpr int kMostCallers = 3;
constexpr size_t kMostEarlier = 2;
/// A candidate that costs no more is near enough to the mistake.
constexpr int kFairCost = 6;

bool is_broken_at(const Visit& visit, const Access& access) {
  return slack_at(visit, access).value_or(0) < 0 || underflows_at(visit, access) ||
         visit.value_of(access.length).value_or(0) < 0;
}

/// The program computes such an index anyway, and solving for one of its factors would only hide
/// what is tested.
Access with_whole_index(Access access) {
  const std::vector<Part> parts = access.offset.variables();
  if (access.node->kind != Kind::index || parts.size() < 2 ||
      std::ranges::none_of(parts, [](const Part& part) { return part.atom.op == "*"; }))
    return access;
  const Node& index = access.node->child(1);
  if ((sum_of(index) - access.offset).value() == 0)
    access.offset = Atom{.text = index.text,
                         .type = index.type,
                         .op = "+",
                         .operands = {access.offset, 0},
                         .node = &index};
  return access;
}

/// It copies a fixed amount for speed, and then moves on by less.
bool copies_ahead(const Access& access) {
  const Node* next = access.node->statement().neighbour(1);
  for (int i = 0; next && i < 2 && access.length.value(); ++i, next = next->neighbour(1))
    for (const Write& write : writes_in(*next))
      if (const auto advance = advance_of(write); advance && write.path == access.base.text)
        return !advance->value();
  return false;
}

bool cannot_be_negative(const Sum& sum) {
  return sum.fixed() >= 0 && std::ranges::all_of(sum.variables(), [](const Part& part) {
           return part.times > 0 && part.atom.type.is_unsigned && part.atom.op.empty();
         });
}

class Bounds {
 public:
  Bounds(const Fault& fault, const Access& access, int cost, Proposals& proposals)
      : fault_(fault), first_(access), proposals_(proposals) {
    const Visit* last = fault.evidence.last_visit(*access.node);
    // Far past the end of one array is just before the next.
    const bool may_be_before =
        access.base.type.of != Type::array || !cannot_be_negative(access.offset);
    is_before_ = last ? underflows_at(*last, access)
                      : may_be_before && fault.crash.object && fault.crash.object->offset < 0;
    const Node& shown = access.node->is_written ? *access.node : step_of(*access.node);
    need_ = {
        .refusal = {Trouble::too_large, "value out of range"},
        .kind = "bounds",
        .subject = fmt::format("Do not {} {} {}", access.writes ? "write" : "read",
                               is_before_ ? "before" : "past the end of", access.base.text),
        .cause = fmt::format(
            "{} in {} can {} {} {}.", as_code(shown.is_expression ? shown.text : access.node->text),
            access.node->function->name, access.writes ? "write" : "read",
            is_before_ ? "before the start of" : "past the end of",
            access.base.type.of == Type::array ? as_code(access.base.text) : "its buffer"),
        .cost = cost,
        .is_short_cut = copies_ahead(access)};
    proposals.note(*access.node, need_.cause);
  }

  void run() {
    read_as_unsigned();
    examine(first_, 0, 0);
  }

 private:
  void examine(const Access& access, int cost, int callers) {
    const Program& program = fault_.program;
    if (!examined_.emplace(access.node, (Sum(access.base) + access.offset + access.length).text())
             .second)
      return;
    mend_boundary(access, cost);
    const std::optional<Access> wider = with_neighbours(program, access),
                                whole = over_loop(program, access);
    for (const std::optional<Access>& more : {wider, whole})
      if (more) examine(*more, cost, callers);
    // One check for all is what a maintainer would write.
    const int own_cost = cost + (wider || whole ? 2 : 0);
    const bool has_limit = state(with_whole_index(access), own_cost);
    if (const std::optional<Access> rebased = from_definition(program, access))
      examine(*rebased, cost, callers);
    const Node* call = callers < kMostCallers ? fault_.call_into(*access.node->function) : nullptr;
    // A function that is not told where the buffer ends leaves that to its caller.
    if (const std::optional<Access> outer = call ? from_call(program, access, *call) : std::nullopt)
      examine(*outer, own_cost + (has_limit || callers == 0 ? 2 : 0), callers + 1);
  }

  bool is_ever(const Access& access, const std::function<bool(const Visit&)>& is_so) const {
    return std::ranges::any_of(fault_.evidence.visits(*access.node),
                               [&](const Visit* one) { return is_so(*one); });
  }

  Claims lower_bounds(const Access& access) const {
    Claims claims;
    if (is_ever(access,
                [&](const Visit& visit) { return visit.value_of(access.length).value_or(0) < 0; }))
      claims.push_back({.sum = access.length});
    if (is_before_ || is_ever(access, [&](const Visit& visit) {
          return underflows_at(visit, access) && !access.offset.value();
        }))
      if (const std::optional<Sum> lead = lead_of(fault_, access))
        claims.push_back({.sum = *lead + access.offset});
    return claims;
  }

  /// Returns whether the end of the object can be named there.
  bool state(const Access& access, int cost) {
    Need need = need_;
    need.at = access.node;
    const Claims lower = lower_bounds(access);
    const bool overflows = is_ever(
        access, [&](const Visit& visit) { return slack_at(visit, access).value_or(0) < 0; });
    const std::vector<Limit> limits = limits_of(fault_, access);
    for (const Limit& limit : limits) {
      need.claims = lower;
      need.claims.push_back(at_least(limit.room, access.offset + access.length));
      need.cost = need_.cost + cost + limit.cost + (!lower.empty() && !overflows ? 2 : 0);
      need.can_break_silently = limit.is_declared;
      need.refusal = access.writes || limit.room.value()
                         ? need_.refusal
                         : Refusal{Trouble::truncated, "unexpected end of input"};
      if (needs_terminator(access)) {
        Need tighter = need;
        tighter.claims.back().sum.constant -= 1;
        tighter.cause += " It holds a string, so its last byte is for the terminator.";
        establish(fault_, tighter, proposals_);
        need.cost += 1;
      }
      establish(fault_, need, proposals_);
    }
    if (lower.empty()) return !limits.empty();
    need.claims = lower;
    need.cost = need_.cost + cost + (overflows ? 4 : 0);
    need.can_break_silently = true;
    need.refusal.trouble = Trouble::invalid;
    establish(fault_, need, proposals_);
    return !limits.empty();
  }

  /// A test that measures the same distance as the access does, whatever it is written with, and
  /// lets one too many through.
  void mend_boundary(const Access& access, int cost) {
    const std::vector<const Visit*> visits = fault_.evidence.visits(*access.node);
    for (const Fact& fact : facts_at(fault_.program, *access.node)) {
      const Node& test = *fact.test;
      const Claim known = claim_of(fact);
      if (known.form != Claim::at_least_zero || test.op.ends_with('=') != fact.outcome) continue;
      size_t agree = 0, differ = 0, fatal = 0;
      for (const Visit* visit : visits) {
        const auto slack = slack_at(*visit, access), margin = visit->value_of(known.sum);
        if (!slack || !margin) continue;
        ++(*margin == *slack + 1 ? agree : differ);
        fatal += *margin == 0 && *slack == -1;
      }
      if (fatal == 0 || differ * 4 > agree) continue;
      proposals_.add(
          {"boundary",
           need_.cost + cost + (differ > 0) + (test.is_written && !test.is_macro ? 0 : 2),
           &test,
           with_other_strictness(fault_.program, test),
           {"Fix an off-by-one",
            fmt::format("{} The test {} lets one too many through.", need_.cause,
                        as_code(test.text)),
            "It now stops that one too."}});
    }
  }

  /// A plain char is negative for half of all bytes.
  void read_as_unsigned() {
    const Node* index = first_.node->kind == Kind::index ? &first_.node->child(1) : nullptr;
    for (int steps = 0; index && steps < 3; ++steps) {
      const Node& value = index->bare();
      if (value.type.size == 1 && value.type.of == Type::integer && !value.type.is_unsigned &&
          value.is_written &&
          (is_before_ || !fault_.evidence.last_visit(*first_.node) ||
           !slack_at(*fault_.evidence.last_visit(*first_.node), first_))) {
        proposals_.add({"cast",
                        need_.cost,
                        index,
                        replace(index->is_written ? *index : value,
                                cast_to("unsigned char", value.text, value)),
                        {"Index with an unsigned char",
                         fmt::format("{} {} is a plain char, which is negative from 0x80 up.",
                                     need_.cause, as_code(value.text)),
                         "Such a byte now gets its own entry."}});
        return;
      }
      if (!value.variable) return;
      const std::optional<Write> write = definition_at(fault_.program, value.path, value);
      const Node* call = fault_.call_into(*value.function);
      const std::optional<size_t> parameter = value.function->parameter_index(value.path);
      index = write ? write->value
              : call && parameter && *parameter < call->arguments.size()
                  ? call->arguments[*parameter]
                  : nullptr;
    }
  }

  const Fault& fault_;
  const Access first_;
  Proposals& proposals_;
  Need need_;
  bool is_before_ = false;
  std::set<std::pair<const Node*, std::string>> examined_;
};

/// An index that left its array earlier in the run, and landed inside the same struct.
std::vector<Access> earlier_overflows(const Fault& fault) {
  std::vector<Access> found;
  for (const Visit* last : fault.evidence.latest_visits()) {
    const Node& step = *last->site->node;
    if (&step == &step_of(*fault.path[0])) continue;
    for (const Access& access : accesses_in(step)) {
      const auto is_broken = [&](const Visit& visit) { return is_broken_at(visit, access); };
      if (access.base.type.of == Type::array &&
          access.base.type.size > access.base.type.target_size && found.size() < kMostEarlier &&
          std::ranges::any_of(fault.evidence.crash_visits(step), is_broken))
        found.push_back(access);
    }
  }
  return found;
}

/// An element that is not there is first touched by whatever it is handed to.
void check_containers(const Fault& fault, size_t first_frame, Proposals& proposals) {
  for (size_t frame = first_frame; frame < std::min<size_t>(fault.path.size(), kMostCallers);
       ++frame) {
    const Node& step = step_of(*fault.path[frame]);
    const Visit* last = fault.evidence.last_visit(step);
    for (const Access& access : accesses_in(step)) {
      const bool is_known = last && slack_at(*last, access);
      if (access.base.type.is_sequence() && (!is_known || is_broken_at(*last, access)))
        Bounds(fault, access, is_known ? 0 : 2 * static_cast<int>(frame), proposals).run();
    }
  }
}

/// When the way from a length to the access cannot be followed, the length was still too large for
/// the buffer that it was handed over with.
void check_lengths_handed_on(const Fault& fault, Proposals& proposals) {
  if (std::ranges::any_of(proposals.candidates,
                          [](const Candidate& one) { return one.cost <= kFairCost; }))
    return;
  for (size_t frame = 0; frame < std::min<size_t>(fault.path.size(), kMostCallers + 1); ++frame) {
    const Visit* last = fault.evidence.last_visit(*fault.path[frame]);
    for (Access range : ranges_handed_to(*fault.path[frame])) {
      range.writes = fault.crash.access == "WRITE";
      if (last && is_broken_at(*last, range)) Bounds(fault, range, 2, proposals).run();
    }
  }
}

}  // namespace

void keep_to_elements(const Fault& fault, Proposals& proposals) {
  check_containers(fault, 0, proposals);
}

void keep_in_bounds(const Fault& fault, Proposals& proposals) {
  const Node& step = step_of(*fault.path[0]);
  const Visit* last = fault.evidence.last_visit(step);
  std::vector<Access> accesses = accesses_in(step);
  const bool is_seen = last && std::ranges::any_of(accesses, [&](const Access& one) {
                         return is_broken_at(*last, one);
                       });
  for (const Access& access : accesses) {
    const bool is_cleared = last && slack_at(*last, access) && !is_broken_at(*last, access);
    const bool fits_report =
        fault.crash.access.empty() || access.writes == (fault.crash.access == "WRITE");
    if (last && is_broken_at(*last, access))
      Bounds(fault, access, fits_report ? 0 : 1, proposals).run();
    else if (!is_seen && fits_report && access.node->kind != Kind::member)
      Bounds(fault, access, is_cleared ? 3 : 0, proposals).run();
  }
  for (const Access& access : earlier_overflows(fault)) Bounds(fault, access, 0, proposals).run();
  check_containers(fault, 1, proposals);
  check_lengths_handed_on(fault, proposals);
}

}  // namespace crs::propose
