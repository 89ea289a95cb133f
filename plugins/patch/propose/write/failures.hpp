// How a function says that it failed: its guards, what each is for, and the code that each gives.
#pragma once

#include "propose/fault/fault.hpp"

namespace crs::propose {

/// What is wrong with an input. A project tends to have an error code for each.
enum class Trouble { truncated, too_large, invalid, missing, no_memory };

/// Statements that leave a function with an error.
struct Failure {
  std::vector<const Node*> statements;
  const Node* condition = nullptr;  ///< Null for a switch's default and the like.
  std::set<Trouble> troubles;       ///< Judged by what the condition tests.
  Names tested;                     ///< The objects in the condition.
  const Node* code = nullptr;       ///< The named or negative constant that it reports.
  bool reports = false;             ///< With a code or a message.
  /// Valid input takes it too, or it says nothing of an error.
  bool is_doubtful = false;
};

/// What it says of an input that this fact leads to a failure.
Trouble trouble_of(const Program& program, const Fact& fact);

std::vector<Failure> failures_in(const Fault& fault, const Function& function);
const std::vector<Failure>& all_failures(const Fault& fault);

/// Whether one code could stand in the place of the other.
bool are_alike(const Program& program, const Node& code, const Node& other);

/// The condition under which a call of `function` has failed, if its failures agree on one.
std::optional<std::string> failed_call(const Fault& fault, const Function& function,
                                       const std::string& result);

}  // namespace crs::propose
