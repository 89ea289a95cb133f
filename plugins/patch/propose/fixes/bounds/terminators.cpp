#include "propose/fixes/bounds/terminators.hpp"

#include <algorithm>

namespace crs::propose {
namespace {

constexpr int kMostStatementsAfter = 3;

/// The functions that are told how much to touch.
bool takes_length(const Node& call) {
  const std::string name = library_name(call);
  return name.starts_with("mem") || name == "fread" || name == "read" || name == "strncpy";
}

bool is_zeroed(const Variable& array, const Node& before) {
  return !array.definition->children.empty() ||
         std::ranges::any_of(statements_before(before), [&](const Node* statement) {
           return library_name(*statement) == "memset" && statement->arguments.size() == 3 &&
                  statement->arguments[0]->variable == &array &&
                  statement->arguments[1]->value == 0;
         });
}

/// A zeroed array of characters that is filled in part, and then handed on with no length, relies
/// on its last zero.
bool keeps_last_zero(const Access& access) {
  const Variable* array = access.base.node ? access.base.node->variable : nullptr;
  if (!array || array->type.of != Type::array || array->type.target != "char" ||
      !takes_length(*access.node) || !is_zeroed(*array, *access.node))
    return false;
  return access.node->function->body->any([&](const Node& use) {
    if (use.variable != array || use.kind != Kind::variable) return false;
    const std::optional<Write> copy = write_of(*use.parent);
    return (use.parent->kind == Kind::call && !takes_length(*use.parent)) ||
           (copy && copy->value == &use);
  });
}

/// A loop fills it, and a zero is then stored where the loop stopped.
bool is_ended_after_loop(const Access& access) {
  const Node* next = loop_around(*access.node);
  for (int count = 0; next && count < kMostStatementsAfter; ++count) {
    next = next->neighbour(1);
    for (const Access& other : next ? accesses_in(*next) : std::vector<Access>()) {
      const std::optional<Write> write = write_of(*other.node->parent);
      if (other.writes && write && write->value && write->value->value == 0 &&
          other.base.text == access.base.text && (other.offset - access.offset).value() == 0)
        return true;
    }
  }
  return false;
}

}  // namespace

bool needs_terminator(const Access& access) {
  return access.writes && (keeps_last_zero(access) || is_ended_after_loop(access));
}

}  // namespace crs::propose
