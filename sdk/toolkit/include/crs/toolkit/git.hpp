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

/// The target's folder in its repository: empty, or ending in a slash. It starts no process.
std::string git_prefix(const Task& task);

/// The address of the remote `origin`, as https and without credentials. It starts no process.
std::string git_remote(const Task& task);

/// HEAD and its first parents, where they touch the target. They have no `body` or `files`.
std::vector<Commit> git_first_parents(const Task& task);

/// The oldest first.
std::vector<std::string> git_tags_containing(const Task& task, const std::string& commit);

/// Writes the target as it was at a commit or a ref into an empty folder. Throws Error.
void git_check_out(const Task& task, const std::string& revision,
                   const std::filesystem::path& folder);

/// For each file that has a history, the commonest author of its last 50 commits.
std::map<std::string, std::string> usual_authors(const Task& task,
                                                 const std::vector<std::string>& files);

}  // namespace crs
