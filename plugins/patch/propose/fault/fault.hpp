// One crash, placed in the source, with what traced runs saw on the way to it.
#pragma once

#include <crs/toolkit/replay.hpp>

#include "propose/trace/evidence.hpp"

namespace crs::propose {

/// A node for each frame of a stack that is in code that was read, the innermost first. For a
/// caller it is the call.
using Path = std::vector<const Node*>;

struct Failure;

struct Fault {
  Program program;
  CrashReport crash;
  Path path;
  Path freed;
  Path allocated;
  Evidence evidence;
  /// Of all functions, worked out when first needed.
  mutable std::shared_ptr<std::vector<Failure>> failures;

  /// The call that the crashing run was in, when it was in `function`.
  const Node* call_into(const Function& function) const;
  bool is_on_path(const Function& function) const;
};

Path path_of(const Program& program, const Stack& stack);

/// Inputs of one harness.
struct Examples {
  std::string harness;
  std::vector<std::string> crashing;  ///< The first is the one to explain.
  std::vector<std::string> seeds;     ///< Taken to be valid.
  std::vector<std::string> others;
};

enum class Reach {
  stacks,  ///< The units that the report's stacks go through.
  writers  ///< Also those that set the members which the faulting code reads.
};

/// `crash` is what the first input does on `build`. A fault that cannot be traced has no runs.
/// Null when `Reach::writers` adds nothing.
std::unique_ptr<Fault> study(const Build& build, const CrashReport& crash, const Examples& examples,
                             Reach reach);

}  // namespace crs::propose
