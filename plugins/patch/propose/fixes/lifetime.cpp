// A block is not used, or freed, after it has been freed.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/bounds/accesses.hpp"
#include "propose/fixes/establish.hpp"
#include "propose/write/conditions.hpp"

namespace crs::propose {
namespace {

constexpr size_t kMostFreeingFrames = 3;

bool mentions(const Node& code, const std::string& path) {
  return code.any([&](const Node& node) { return node.path == path; });
}

class Lifetime {
 public:
  Lifetime(const Fault& fault, Proposals& proposals) : fault_(fault), proposals_(proposals) {
    cause_ = fmt::format("{} {} a block that {} has freed.", fault.path[0]->function->name,
                         fault.crash.kind == "double-free" ? "frees" : "uses",
                         place_of(*fault.freed[0]));
    proposals.note(*fault.path[0], cause_);
  }

  /// `release` is a frame of the stack that freed the block.
  void at(const Node& release, int cost) {
    const Node& statement = release.statement();
    const auto use = std::ranges::find(fault_.path, release.function, &Node::function);
    if (use != fault_.path.end()) refresh_pointer(statement, **use, cost);
    const Node* pointer = released_by(fault_.program, release);
    if (!pointer || pointer->path.empty() || !statement.parent) return;
    if (use != fault_.path.end()) {
      release_later(statement, *pointer, **use, cost);
      read_first(statement, *pointer, **use, cost);
      leave_after(statement, cost);
    }
    clear_pointers(statement, *pointer, cost);
    if (&statement == &release)
      remove(statement, cost + (fault_.crash.kind == "double-free" ? 3 : 6));
  }

  void remove(const Node& release, int cost) {
    offer(release, replace(release, ""), cost, "Leave a block to its owner",
          fmt::format("{} is gone, since the block is released elsewhere.", as_code(release.text)));
  }

 private:
  void offer(const Node& place, const Edit& edit, int cost, const std::string& subject,
             const std::string& effect) {
    proposals_.add({"lifetime", cost, &place, edit, {subject, cause_, effect}});
  }

  /// After the last statement that needs the block, and on each way out before that.
  void release_later(const Node& release, const Node& pointer, const Node& use, int cost) {
    std::vector<const Node*> between;
    size_t needed = 0;
    for (const Node* next = release.neighbour(1); next && next->kind != Kind::label;
         next = next->neighbour(1)) {
      if (may_change(fault_.program, *next, pointer.path) && !next->holds(use)) break;
      between.push_back(next);
      if (next->holds(use) || mentions(*next, pointer.path)) needed = between.size();
    }
    between.resize(needed);
    if (std::ranges::none_of(between, [&](const Node* one) { return one->holds(use); }) ||
        may_change(fault_.program, *between.back(), pointer.path) ||
        between.back()->kind == Kind::jump)
      return;
    const std::string code = release.file().written(release.span);
    Edit edit = replace(release, "") + insert_after(*between.back(), code);
    for (const Node* statement : between)
      for (const Node* jump : statement->all(Kind::jump)) {
        const Node* loop = loop_around(*jump);
        const bool stays =
            (jump->op == "break" || jump->op == "continue") && loop && statement->holds(*loop);
        if (!stays) edit = edit + insert_before(jump->statement(), code);
      }
    offer(release, edit, cost, fmt::format("Free {} after its last use", pointer.path),
          "It is now freed once nothing needs it.");
  }

  void read_first(const Node& release, const Node& pointer, const Node& use, int cost) {
    const std::vector<const Node*> reads = nodes_of(step_of(use));
    const auto read = std::ranges::find_if(reads, [&](const Node* node) {
      return node->kind == Kind::member && node->is_written && !node->children.empty() &&
             node->child().path == pointer.path && node->type.is_scalar();
    });
    if (read == reads.end() || fault_.crash.access == "WRITE") return;
    const Node& member = **read;
    const std::string name = fresh_name(*release.function, member.op);
    const Node* loop = loop_around(member);
    Edit edit = define_before(release, member.type.spelling, name, member.text);
    if (loop && loop->otherwise && loop->otherwise->holds(member)) {
      const std::string type =
          member.type.spelling + (member.type.spelling.ends_with('*') ? "" : " ");
      const Node& first = declares_first(*loop->function) ? loop->function->body->child() : *loop;
      edit = insert_before(first, type + name + ";") +
             insert_before(*loop->body->statements()[0], name + " = " + member.text + ";");
    }
    offer(release, edit + replace(member, name), cost,
          fmt::format("Read {} before freeing {}", member.text, pointer.path),
          "The value is now taken first.");
  }

  /// It cleans up for an error, and then goes on.
  void leave_after(const Node& release, int cost) {
    const Node* body = release.parent->kind == Kind::block ? release.parent : &release;
    if (!body->parent || body->parent->kind != Kind::branch || leaves(fault_.program, *body, true))
      return;
    const Node& last = *body->statements().back();
    for (Exit exit : exits_at(fault_, last, {Trouble::invalid, "invalid input"})) {
      std::erase(exit.statements, release.flat());
      offer(last, insert_after(last, join(exit.statements, "\n")), cost + 4 + exit.cost,
            "Return after cleaning up", effect_of(exit, *release.function));
    }
  }

  /// The freed pointer itself, and whatever else held the block then.
  void clear_pointers(const Node& release, const Node& pointer, int cost) {
    const std::string null = null_in(release.file());
    const auto clear = [&](const std::string& path) { return fmt::format("{} = {};", path, null); };
    const std::string effect = "The pointer is now null from then on.";
    if (!pointer.variable || fault_.is_on_path(*release.function))
      offer(release, insert_after(release, clear(pointer.path)), cost + 1,
            fmt::format("Clear {} when it is freed", pointer.path), effect);
    for (const Visit& visit : fault_.evidence.crash_visits(release)) {
      const Value* block = visit.find(pointer.path);
      for (size_t i = 0; block && i < visit.values.size(); ++i) {
        const Term& alias = visit.site->terms[i];
        if (alias.record.empty() || alias.text == pointer.path || alias.type.of != Type::pointer ||
            visit.values[i].number != block->number ||
            roots_in(alias.text) == roots_in(pointer.path))
          continue;
        const bool is_always =
            std::ranges::all_of(fault_.evidence.visits(release), [&](const Visit* one) {
              return one->values[i].number ==
                     one->values[*one->site->index_of(pointer.path)].number;
            });
        offer(release,
              insert_before(release, is_always
                                         ? clear(alias.text)
                                         : conditional(release, alias.text + " == " + pointer.path,
                                                       {clear(alias.text)})),
              cost + 2, fmt::format("Clear {} when its block is freed", alias.text), effect);
      }
    }
  }

  /// A pointer into a block that a call has moved is worked out again.
  void refresh_pointer(const Node& move, const Node& use, int cost) {
    const Visit* last = fault_.evidence.last_visit(use);
    for (const Node* stale : nodes_of(step_of(use))) {
      const Value* value = last && stale->variable ? last->find(stale->path) : nullptr;
      const auto write =
          value && value->is_freed ? definition_at(fault_.program, stale->path, use) : std::nullopt;
      if (!write || !is_pure(fault_.program, *write->value) ||
          write->node->span.begin > move.span.begin || move.span.begin > use.span.begin ||
          move.repeats() || !is_in_scope(write->value->text, move))
        continue;
      const Node* after = &move;
      // The block's new address may be stored a statement or two later.
      for (const Node* next = move.neighbour(1);
           next && !next->holds(use) && !mentions(*next, stale->path); next = next->neighbour(1))
        if (may_change(fault_.program, *next, write->value->text)) after = next;
      offer(move, insert_after(*after, fmt::format("{} = {};", stale->path, write->value->text)),
            cost + 1, fmt::format("Refresh {} after its block has moved", stale->path),
            "The pointer now follows the block.");
    }
  }

  const Fault& fault_;
  Proposals& proposals_;
  std::string cause_;
};

}  // namespace

void keep_block_alive(const Fault& fault, Proposals& proposals) {
  if (fault.freed.empty()) return;
  Lifetime lifetime(fault, proposals);
  for (size_t i = 0; i < std::min(fault.freed.size(), kMostFreeingFrames + 2); ++i)
    lifetime.at(*fault.freed[i], fault.is_on_path(*fault.freed[i]->function) ? 0 : 1);
  for (size_t i = 0; i < std::min(fault.path.size(), kMostFreeingFrames); ++i)
    if (const Node& again = *fault.path[i]; again.is_statement && released_by(fault.program, again))
      lifetime.remove(again, 5);
}

}  // namespace crs::propose
