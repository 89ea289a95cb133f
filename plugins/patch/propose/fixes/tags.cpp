// A member is used only when the tag beside it says so, as the project's other users make sure.
#include <fmt/format.h>

#include <algorithm>

#include "propose/fixes/establish.hpp"
#include "propose/source/printing.hpp"

namespace crs::propose {
namespace {

constexpr size_t kMostTagFrames = 2;

/// `tag == constant`, as some other use of the member has it.
struct Demand {
  std::string tag;
  std::string constant;
  long long value = 0;

  auto operator<=>(const Demand&) const = default;
};

/// The object that holds a member, through any union: `a` of `a->as.list`.
const Node* holder_of(const Node& member) {
  const Node* holder = &member;
  while (holder->kind == Kind::member && !holder->children.empty()) {
    holder = &holder->child();
    if (holder->type.of == Type::pointer) break;
  }
  return holder != &member && !holder->path.empty() ? holder : nullptr;
}

std::optional<Demand> demand_of(const Fact& fact, const Node& holder) {
  const Node& test = *fact.test;
  if (!test.is(Kind::binary, fact.outcome ? "==" : "!=")) return std::nullopt;
  const Node &tag = test.child(0).bare(), &constant = test.child(1);
  if (tag.kind != Kind::member || tag.children.empty() || tag.child().path != holder.path ||
      !constant.value || names_in(constant.text).empty())
    return std::nullopt;
  return Demand{tag.op, constant.text, *constant.value};
}

std::optional<Demand> usual_demand(const Program& program, const Node& member) {
  std::map<Demand, size_t> counts;
  for (const auto& [symbol, function] : program.functions)
    for (const Node* use : function->body->all(Kind::member)) {
      const Node* holder = use->op == member.op && use->symbol == member.symbol && use != &member
                               ? holder_of(*use)
                               : nullptr;
      for (const Fact& fact : holder ? facts_at(program, *use) : std::vector<Fact>())
        if (const std::optional<Demand> demand = demand_of(fact, *holder)) ++counts[*demand];
    }
  const auto most =
      std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; });
  return most == counts.end() ? std::nullopt : std::optional(most->first);
}

/// The members that a step reads, and those that its variables were last given.
std::vector<const Node*> members_behind(const Program& program, const Node& step) {
  std::vector<const Node*> members;
  for (const Node* node : nodes_of(step)) {
    if (node->kind == Kind::member) members.push_back(node);
    if (const auto write = node->variable ? definition_at(program, node->op, step) : std::nullopt)
      std::ranges::copy(write->value->all(Kind::member), std::back_inserter(members));
  }
  return members;
}

}  // namespace

void heed_tags(const Fault& fault, Proposals& proposals) {
  for (size_t frame = 0; frame < std::min(fault.path.size(), kMostTagFrames); ++frame) {
    const Node& step = step_of(*fault.path[frame]);
    const Visit* last = fault.evidence.last_visit(step);
    for (const Node* member : members_behind(fault.program, step)) {
      const Node* holder = holder_of(*member);
      // A plain number beside a tag is of use whatever the tag says.
      const bool is_variant =
          holder && (member->type.of == Type::pointer || holder != &member->child());
      const auto demand = is_variant && last ? usual_demand(fault.program, *member) : std::nullopt;
      if (!demand) continue;
      const std::string tag = member_of(holder->path, holder->type, demand->tag);
      const Value* seen = last->find(tag);
      if (!seen || seen->number == demand->value) continue;
      establish(
          fault,
          {.at = &step,
           .claims = {{.form = Claim::as_written, .condition = tag + " == " + demand->constant}},
           .refusal = {Trouble::invalid, "wrong type"},
           .kind = "tag",
           .subject = fmt::format("Check {} before using {}", demand->tag, member->op),
           .cause = fmt::format("{} uses {} whatever {} says that it holds.", step.function->name,
                                as_code(member->path), as_code(tag))},
          proposals);
      return;
    }
  }
}

}  // namespace crs::propose
