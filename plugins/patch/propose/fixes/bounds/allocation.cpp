// A block is as large as what is put in it, and no larger than the input can fill.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/fixes/bounds/limits.hpp"
#include "propose/fixes/establish.hpp"
#include "propose/write/conditions.hpp"

namespace crs::propose {
namespace {

/// The call that says how large a block is to be. Wrappers that pass a size on do not.
struct Allocation {
  const Node* call = nullptr;
  const Node* size = nullptr;
  long long unit = 1;  ///< The bytes for each of `size`.
  std::optional<Write> kept = {};
};

std::optional<Allocation> allocation_on(const Path& path) {
  for (const Node* call : path) {
    std::vector<const Node*> numbers = call->children;
    std::erase_if(numbers, [](const Node* one) { return one->type.of != Type::integer; });
    if (call->kind != Kind::call || numbers.empty()) return std::nullopt;
    Allocation allocation{call, numbers.back(), call->op == "new" ? call->type.target_size : 1};
    if (numbers.size() == 2 && (numbers[0]->value || numbers[1]->value)) {
      const size_t fixed = numbers[1]->value ? 1 : 0;
      allocation = {call, numbers[1 - fixed], std::max(1LL, *numbers[fixed]->value)};
    }
    const Node* holder = call->parent;
    while (holder->kind == Kind::cast) holder = holder->parent;
    allocation.kept = write_of(*holder);
    const bool is_wrapper = call->function->parameter_index(allocation.size->bare().path) &&
                            call->function->result.target == "void";
    if (!is_wrapper && allocation.size->is_written) return allocation;
  }
  return std::nullopt;
}

const Type& kept_type(const Allocation& allocation) {
  return allocation.kept->target ? allocation.kept->target->type : allocation.kept->node->type;
}

void offer_size(const Allocation& allocation, const std::string& size, int cost,
                const std::string& why, Proposals& proposals) {
  proposals.add({"size",
                 cost,
                 allocation.call,
                 replace(*allocation.size, size),
                 {"Allocate enough",
                  fmt::format("{} in {} {}.", as_code(allocation.call->text),
                              allocation.call->function->name, why),
                  "Such input now fits."}});
}

/// The size with `more` elements, inside any multiplication by the size of one.
std::string enlarged(const Node& size, Number more, long long bytes) {
  for (const size_t side : {0, 1})
    if (size.is(Kind::binary, "*") && size.child(side).value == bytes) {
      const std::string count =
          "(" + (sum_of(size.child(1 - side)) + static_cast<long long>(more)).text() + ")";
      return side == 0 ? size.child(0).text + " * " + count : count + " * " + size.child(1).text;
    }
  return fmt::format("{} + {}", operand(size.text, "+"), more * bytes);
}

bool writes_terminator(const Access& access) {
  const std::optional<Write> write = write_of(*access.node->parent);
  return library_name(*access.node).starts_with("str") ||
         (write && write->value && write->value->value == 0);
}

void add_what_is_missing(const Fault& fault, const Allocation& allocation, const Access& access,
                         Proposals& proposals) {
  const Program& program = fault.program;
  const long long bytes = std::max(1LL, access.unit / allocation.unit);
  const std::optional<Sum> count =
      expanded(program, sum_of(*allocation.size), *allocation.call).divided(bytes);
  const Access whole = over_loop(program, access).value_or(access);
  const Sum used = expanded(program, whole.offset + whole.length, *whole.node);
  const auto missing = count && allocation.call->function == access.node->function
                           ? (used - *count).value()
                           : std::nullopt;
  const MemoryObject& block = *fault.crash.object;
  const bool misses_one = block.offset + static_cast<int64_t>(fault.crash.size) <=
                              static_cast<int64_t>(block.size) + access.unit ||
                          library_name(*access.node).starts_with("str");
  if (writes_terminator(access) &&
      (missing ? missing == 1 : misses_one && sum_of(*allocation.size).constant == 0))
    offer_size(allocation, enlarged(*allocation.size, 1, bytes), missing ? 0 : 5,
               "leaves no room for the terminator", proposals);
  else if (missing && *missing > 0)
    offer_size(allocation, enlarged(*allocation.size, *missing, bytes), 2,
               fmt::format("is {} short of what {} needs", *missing, as_code(access.node->text)),
               proposals);
}

void count_in_elements(const Allocation& allocation, Proposals& proposals) {
  if (!allocation.kept || allocation.call->op == "new") return;
  const long long element = kept_type(allocation).target_size;
  if (element == 1 || sum_of(*allocation.size).scaled(allocation.unit).divided(element)) return;
  const auto counts_bytes = [&](const Write& write) {
    return write.value && write.path == allocation.size->bare().path &&
           contains(write.value->text, "sizeof");
  };
  if (std::ranges::any_of(writes_in(*allocation.call->function->body), counts_bytes)) return;
  const std::string right = size_of("*" + allocation.kept->path, allocation.call->file());
  const std::vector<const Node*> sizes =
      allocation.call->all([](const Node& node) { return node.op == "sizeof" && node.is_written; });
  const std::string why =
      fmt::format("does not count in elements of {}", as_code(allocation.kept->path));
  if (sizes.empty())
    offer_size(allocation, operand(allocation.size->text, "*") + " * " + right, 1, why, proposals);
  else
    offer_size({allocation.call, sizes[0]}, right, 1, why, proposals);
}

/// The block is made for a capacity that starts as a constant and is kept beside it, so it is meant
/// to grow.
void grow(const Fault& fault, const Allocation& allocation, const Access& access,
          Proposals& proposals) {
  const Node& statement = access.node->statement();
  if (!allocation.kept || !access.base.node ||
      last_name(*access.base.node) != allocation.kept->name ||
      !library_name(*allocation.call).ends_with("alloc") ||
      fault.program.callee(*allocation.call) || access.length.value() != 1)
    return;
  for (const Limit& limit : limits_of(fault, access)) {
    const Atom* capacity = limit.room.only_atom();
    if (!capacity || capacity->value || !capacity->node || capacity->type.is_const) continue;
    const bool starts_fixed =
        std::ranges::any_of(writes_in(*allocation.call->function->body), [&](const Write& write) {
          return write.name == last_name(*capacity->node) && write.value && write.value->value > 0;
        });
    if (!starts_fixed) continue;
    const std::string grown = fresh_name(*statement.function, "grown"), &block = access.base.text;
    const std::string type =
        access.base.type.spelling + (access.base.type.spelling.ends_with('*') ? "" : " ");
    std::string call = fmt::format("realloc({}, 2 * {} * {})", block, capacity->text,
                                   size_of("*" + grown, statement.file()));
    if (statement.function->is_cxx) call = cast_to(access.base.type.spelling, call, statement);
    const Claims room = {at_least(limit.room, access.offset + 1)};
    const Claims got = {not_zero(Atom{.text = grown, .type = access.base.type})};
    for (const Exit& exit : exits_at(fault, statement, {Trouble::no_memory, "out of memory"}))
      proposals.add(
          {"growth",
           limit.cost + exit.cost - 1,
           &statement,
           insert_before(
               statement,
               conditional(
                   statement, failure_test(fault, room, statement),
                   {fmt::format("{}{} = {};", type, grown, call),
                    conditional(statement, failure_test(fault, got, statement), exit.statements),
                    fmt::format("{} = {};", block, grown), capacity->text + " *= 2;"})),
           {fmt::format("Grow {} when it is full", block),
            fmt::format("{} in {} stores past the end of {} once it holds {} elements.",
                        as_code(statement.text), statement.function->name, as_code(block),
                        as_code(capacity->text)),
            "The block now doubles, so such input is kept whole."}});
  }
}

/// Each element that a count promises takes at least a byte of what is left of the input.
void bound_by_input(const Fault& fault, Need need, const Part& count, Proposals& proposals) {
  const Visit* last = fault.evidence.last_visit(*need.at);
  for (const Term& term : last ? last->site->terms : std::vector<Term>()) {
    if (!term.type.is_address() || !term.type.is_const || term.type.target_size != 1) continue;
    const Access input{need.at, {.text = term.text, .type = term.type}};
    for (const Limit& limit : limits_of(fault, input)) {
      need.claims = {at_least(limit.room, count.atom)};
      need.cost = limit.cost + 2;
      establish(fault, need, proposals);
    }
  }
}

}  // namespace

void allocate_enough(const Fault& fault, Proposals& proposals) {
  const std::optional<Allocation> allocation = allocation_on(fault.allocated);
  if (!allocation || !fault.crash.object || fault.crash.object->region != "heap" ||
      fault.crash.object->offset < 0)
    return;
  count_in_elements(*allocation, proposals);
  for (const Access& access : accesses_in(step_of(*fault.path[0]))) {
    if (!access.writes || fault.crash.access != "WRITE") continue;
    add_what_is_missing(fault, *allocation, access, proposals);
    grow(fault, *allocation, access, proposals);
  }
}

void allocate_within_reason(const Fault& fault, Proposals& proposals) {
  const std::optional<Allocation> allocation = allocation_on(fault.path);
  if (!allocation) return;
  Need need{.at = allocation->call,
            .refusal = {Trouble::truncated, "size exceeds the input"},
            .kind = "allocation",
            .subject = "Check a size before allocating",
            .cause = fmt::format("{} in {} asks for as much memory as the input says.",
                                 as_code(allocation->call->text), allocation->call->function->name),
            .can_break_silently = true};
  proposals.note(*need.at, need.cause);
  for (const Part& count : sum_of(*allocation->size).variables()) {
    if (count.times < 0 || count.atom.type.is_address()) continue;
    bound_by_input(fault, need, count, proposals);
    if (count.atom.type.is_unsigned) continue;
    Need positive = need;
    positive.claims = {{.sum = count.atom}};
    positive.refusal = {Trouble::invalid, "invalid size"};
    establish(fault, positive, proposals);
  }
}

}  // namespace crs::propose
