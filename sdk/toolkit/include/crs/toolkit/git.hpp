// The history of the user's folder. git runs in the sandbox and is shown the repository's objects
// alone, so no configuration, hook or attribute of the target's takes effect. Without a repository,
// or without git, every result is empty. Paths are relative to the target.
#pragma once

#include <crs/task.hpp>
#include <map>
#include <string>
#include <vector>

namespace crs {

struct Commit {
  std::string hash;
  std::string author;
  std::string date;  ///< As in 2024-01-31.
  std::string subject;
  std::string body;
  std::vector<std::string> files;
};

/// The hash of HEAD. It starts no process, so `prepare` can declare it as a fact.
std::string git_head(const Task& task);

/// The newest commits that touch the target, without merges. With `pattern`, an extended regular
/// expression in any letter case, only those whose message matches.
std::vector<Commit> git_log(const Task& task, size_t limit, const std::string& pattern = {});

/// For each file that has a history, the commonest author of its last 50 commits.
std::map<std::string, std::string> usual_authors(const Task& task,
                                                 const std::vector<std::string>& files);

}  // namespace crs
