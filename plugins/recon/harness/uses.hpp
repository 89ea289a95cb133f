// The optional calls on a parsed object: which are safe, and which add the most.
#pragma once

#include <functional>

#include "harness/compose.hpp"

namespace crs::recon {

using Callables = std::vector<const Callable*>;

struct UsePicker {
  /// The functions that pass `wanted` and whose call on the subject can be written.
  Callables callable(const Held& subject, const std::function<bool(const Callable&)>& wanted) const;
  /// Greedily, by the code that each adds to `reach`, which it extends.
  Callables pick(Callables waiting, size_t most);
  /// The calls that go on with the work, such as reading the content, in the project's order.
  Callables pick_steps(const Held& subject);

  /// Adds to `block` the optional call that `compose` writes. False when that cannot be written.
  bool write(Block& block, const Use& use, const std::function<void(Writer&)>& compose);
  /// With `way`, the call is on the child that it leads to.
  bool write_call(Block& block, const Callable& function, const Held& subject,
                  const Callable* way = nullptr);

  Writer& writer;
  const Catalog& catalog;
  const Habits& habits;
  const Hindsight& hindsight;
  FunctionSet& reach;
};

/// It takes no input, moves no ownership, changes no set-up and does not block.
bool only_looks(const Callable& function);
/// It only looks, and its result is no object that someone must own.
bool is_reader(const Callable& function);
bool copies(const Callable& function);

/// Adds visitors for the parts of a parsed object, and the call that starts them.
void add_walk(UsePicker& picker, const Held& root);

/// Adds optional calls on an object that holds what was parsed, and extends `reach` by them.
void add_uses(UsePicker& picker, const Held& subject);

}  // namespace crs::recon
