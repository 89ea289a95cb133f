// What code does when it runs: what it changes, allocates and releases, and whether it comes back.
#pragma once

#include "propose/source/program.hpp"

namespace crs::propose {

/// An assignment, an increment or a variable's definition.
struct Write {
  const Node* node = nullptr;
  std::string path;  ///< May be empty.
  std::string name;  ///< The variable or member; for an element or a target, the pointer's.
  const Node* target = nullptr;  ///< Null for a definition.
  const Node* value = nullptr;   ///< What `=` gives it. Null for the other operators.
};

std::optional<Write> write_of(const Node& node);
std::vector<Write> writes_in(const Node& code);

/// The last name of a path: the member, or else the variable.
std::string last_name(const Node& object);

/// Whether evaluating it once more would change nothing.
bool is_pure(const Program& program, const Node& code);

/// Whether running `code` can change the value of an expression.
bool may_change(const Program& program, const Node& code, std::string_view expression);

/// Whether control never gets past it. With `or_breaks`, break and continue count.
bool leaves(const Program& program, const Node& statement, bool or_breaks = false);

/// Whether it is a call that ends the process, as a failed assertion does.
bool aborts(const Node& call);

/// Whether it is a call that returns a new block.
bool allocates(const Program& program, const Node& expression);

/// Whether it is a call that opens a file or a folder.
bool opens_file(const Node& expression);

/// The pointer that a call frees or the file that it closes, or null.
const Node* released_by(const Program& program, const Node& call);

}  // namespace crs::propose
