// A block is released before the last pointer to it is lost.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/fixes.hpp"
#include "propose/write/conditions.hpp"

namespace crs::propose {
namespace {

constexpr int kMostPlaces = 4;
constexpr const char* kAbandoned = "is abandoned";

/// Whether a function frees anything, itself or through others.
bool frees(const Program& program, const Node& call, int depth = 0) {
  const Function* callee = program.callee(call);
  return released_by(program, call) ||
         (callee && callee->result.of == Type::nothing && depth < 2 &&
          callee->body->any([&](const Node& inner) { return frees(program, inner, depth + 1); }));
}

/// Statements that would release `holder`, the likeliest first: as this function does it, as the
/// project does for the same member or type, or as the block was allocated.
Statements releases_of(const Fault& fault, const Term& holder, const Function& function) {
  const Program& program = fault.program;
  std::multimap<int, std::string> ranked;
  for (const auto& [symbol, other] : program.functions)
    for (const Node* call : other->body->all([](const Node& one) {
           return one.is_statement && one.is_written && one.is_expression;
         })) {
      const std::string text = call->flat();
      const Node* freed = released_by(program, *call);
      if (other == &function && frees(program, *call) &&
          (freed ? freed->path == holder.text : overlap(roots_in(text), roots_in(holder.text))))
        ranked.emplace(freed ? 0 : 2, text);
      if (!freed || !freed->is_written || freed->type.target != holder.type.target) continue;
      const SourceFile& file = call->file();
      const std::string adapted =
          flatten(std::string(file.at({call->span.begin, freed->span.begin})) + holder.text +
                  std::string(file.at({freed->span.end, call->span.end})));
      // A struct goes by its own destructor, and not by the plain free inside that.
      const bool is_destructor = program.callee(*call) &&
                                 !program.fields(holder.type.target).empty() &&
                                 program.callee(*call)->variables[0].type.target != "void";
      const bool is_same_member = freed->kind == Kind::member && holder.text.ends_with(freed->op);
      ranked.emplace(is_destructor || is_same_member ? 1 : 3, adapted);
    }
  for (const auto& [symbol, other] : program.functions)
    if (other->parameter_count == 1 && other->result.of == Type::nothing && other->owner.empty() &&
        other->variables[0].type.target == holder.type.target &&
        !program.fields(holder.type.target).empty() &&
        other->body->any([&](const Node& inner) { return frees(program, inner); }))
      ranked.emplace(2, fmt::format("{}({});", other->name, holder.text));
  const Node& allocation = *fault.path[0];
  if (allocation.op == "new")
    ranked.emplace(
        3, fmt::format("delete{} {};", contains(allocation.text, "[") ? "[]" : "", holder.text));
  else if (!allocation.symbol.empty())
    ranked.emplace(4, fmt::format("free({});", holder.text));
  Statements releases;
  for (const auto& [rank, text] : ranked)
    if (releases.size() < 3 && std::ranges::count(releases, text) == 0) releases.push_back(text);
  return releases;
}

bool is_allocated_by(const Program& program, const Function& function, const Term& holder) {
  return std::ranges::any_of(writes_in(*function.body), [&](const Write& write) {
    return write.path == holder.text && write.value && allocates(program, *write.value);
  });
}

/// A macro may hide a test of whether `node` runs.
bool always_runs(const Node& node, const Node& step) {
  for (const Node* part = &node; part != &step; part = part->parent)
    if (part->parent->condition && part->parent->condition != part && part->parent->op != "do")
      return false;
  return true;
}

/// How a step loses what a term holds.
std::optional<std::string> loss_at(const Program& program, const Node& step, const Term& holder) {
  const Variable* root =
      step.function->find(holder.text.substr(0, holder.text.find_first_of(".-[")), step.span.begin);
  const bool is_local = root && root->definition && !contains(holder.text, "->");
  for (const Node* node : nodes_of(step)) {
    const std::optional<Write> write = write_of(*node);
    if (write && write->target && write->value && write->path == holder.text &&
        always_runs(*node, step) &&
        !write->value->any([&](const Node& part) { return part.path == holder.text; }))
      return "is overwritten";
    const Node* freed = released_by(program, *node);
    if (freed && holder.text.starts_with(freed->path + "->")) return "goes with its owner";
    if (node->kind == Kind::jump && is_local &&
        !node->any([&](const Node& part) { return part.path == holder.text; }))
      return "is left behind";
    // The caller does not look at what a call that failed has filled in.
    if (node->kind == Kind::jump && root && !is_local &&
        is_allocated_by(program, *step.function, holder))
      return kAbandoned;
  }
  const bool ends_scope = is_local && step.is_statement && !step.neighbour(1) &&
                          step.kind != Kind::jump && root->scope.end == step.parent->span.end;
  return ends_scope ? std::optional<std::string>("goes out of scope") : std::nullopt;
}

}  // namespace

void release_block(const Fault& fault, Proposals& proposals) {
  if (fault.evidence.runs.empty()) return;
  const std::set<uint64_t>& live = fault.evidence.runs[0].live_blocks;
  std::set<std::pair<const Site*, size_t>> done;
  for (const Visit* visit : fault.evidence.history())
    for (size_t i = 0; i < visit->values.size() && std::ssize(done) < kMostPlaces; ++i) {
      const Node& step = *visit->site->node;
      const Term& holder = visit->site->terms[i];
      const Value& value = visit->values[i];
      const auto loss =
          holder.type.of == Type::pointer && live.contains(static_cast<uint64_t>(value.number))
              ? loss_at(fault.program, step, holder)
              : std::nullopt;
      if (!loss || !step.is_statement || !done.emplace(visit->site, i).second) continue;
      int cost = 2 * static_cast<int>(done.size() - 1);
      const std::string reset =
          *loss == kAbandoned ? fmt::format("\n{} = {};", holder.text, null_in(step.file())) : "";
      for (const std::string& release : releases_of(fault, holder, *step.function))
        if (is_in_scope(release, step))
          proposals.add({"leak",
                         cost++,
                         &step,
                         *loss == "goes out of scope" ? insert_after(step, release)
                                                      : insert_before(step, release + reset),
                         {fmt::format("Do not leak {}", holder.text),
                          fmt::format("{} holds the last pointer to a block from {}, and {} at {}.",
                                      as_code(holder.text), place_of(*fault.path[0]), *loss,
                                      as_code(step.text)),
                          fmt::format("It is now released there, with {}.", as_code(release))}});
    }
}

}  // namespace crs::propose
