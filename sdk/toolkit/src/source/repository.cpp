#include "source/repository.hpp"

#include <re2/re2.h>

#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

std::string first_line(const fs::path& folder, const fs::path& name) {
  const std::string text = read_inside(folder, name, 4096).value_or("");
  return std::string(trim(std::string_view(text).substr(0, text.find('\n'))));
}

bool is_real_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(fs::symlink_status(path, ignored));
}

/// A .git file may name any folder. It is believed when that folder names it back, as a work
/// tree's does, or belongs to a repository around it, as a submodule's does.
std::optional<Repository> linked_repository(const fs::path& top) {
  const std::string line = first_line(top, ".git");
  if (!line.starts_with("gitdir: ")) return std::nullopt;
  std::error_code ignored;
  const fs::path own = fs::weakly_canonical(top / line.substr(8), ignored);
  if (own.parent_path().filename() == "worktrees" &&
      fs::weakly_canonical(own / first_line(own, "gitdir"), ignored) == top / ".git")
    return Repository{own, own.parent_path().parent_path()};
  for (fs::path above = top; above.has_relative_path();) {
    above = above.parent_path();
    if (own.string().starts_with((above / ".git/modules/").string())) return Repository{own, own};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Repository> repository_of(const Task& task) {
  if (task.origin().empty()) return std::nullopt;
  std::error_code ignored;
  const fs::path origin = fs::canonical(task.origin(), ignored);
  for (fs::path top = origin; top.has_relative_path(); top = top.parent_path()) {
    const fs::path git = top / ".git";
    if (!fs::exists(git, ignored)) continue;
    auto found = is_real_folder(git) ? Repository{git, git} : linked_repository(top);
    if (!found || !is_real_folder(found->common / "objects")) return std::nullopt;
    if (top != origin) found->prefix = origin.lexically_relative(top).string() + "/";
    return found;
  }
  return std::nullopt;
}

std::string head_of(const Repository& repository) {
  std::string head = first_line(repository.own, "HEAD");
  if (head.starts_with("ref: ")) {
    const std::string ref = head.substr(5);
    head = first_line(repository.common, ref);
    const std::string packed =
        head.empty() ? read_inside(repository.common, "packed-refs").value_or("") : "";
    for (std::string_view line : lines_of(packed))
      if (line.ends_with(" " + ref)) head = line.substr(0, line.find(' '));
  }
  static const RE2 hash("[0-9a-f]{40}|[0-9a-f]{64}");
  return RE2::FullMatch(head, hash) ? head : "";
}

Outcome run_in_repository(const Task& task, const Repository& repository, Command command) {
  const std::string head = head_of(repository);
  const TemporaryFolder folder(task.scratch());
  write_file(folder / "HEAD", head + "\n");
  write_file(folder / "refs/empty/.keep", "");
  if (head.size() == 64)
    write_file(folder / "config",
               "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n");
  std::vector<std::string> copied = {"shallow", "packed-refs"};
  for (const std::string& tag : files_below(repository.common / "refs/tags"))
    copied.push_back("refs/tags/" + tag);
  for (const std::string& name : copied)
    if (const auto text = read_inside(repository.common, name)) write_file(folder / name, *text);

  const Mount own{folder.path(), "/git", true};
  const Mount objects{repository.common / "objects", "/git-objects"};
  command.mounts.insert(command.mounts.end(), {own, objects});
  command.environment.insert({{"GIT_DIR", path_of(task, own)},
                              {"GIT_OBJECT_DIRECTORY", path_of(task, objects)},
                              {"GIT_NO_REPLACE_OBJECTS", "1"},
                              {"GIT_CONFIG_NOSYSTEM", "1"},
                              {"GIT_CONFIG_GLOBAL", "/dev/null"}});
  return run(task, command);
}

}  // namespace crs
