// Finds the repository that holds the user's folder, and runs git on its objects alone.
#pragma once

#include <crs/sandbox.hpp>
#include <crs/toolkit/files.hpp>
#include <optional>

namespace crs {

struct Repository {
  fs::path own;        ///< Holds HEAD.
  fs::path common;     ///< Holds the objects and refs. It differs from `own` in a work tree.
  std::string prefix;  ///< The target's folder in the repository: empty, or ending in a slash.
};

std::optional<Repository> repository_of(const Task& task);

/// Empty when there is no commit yet.
std::string head_of(const Repository& repository);

/// Runs a command whose git sees a repository of our own making, which borrows the target's
/// objects and has copies of its HEAD and tags.
Outcome run_in_repository(const Task& task, const Repository& repository, Command command);

}  // namespace crs
