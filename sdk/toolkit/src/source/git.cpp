#include <re2/re2.h>

#include <algorithm>
#include <crs/sandbox.hpp>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/git.hpp>
#include <crs/toolkit/text.hpp>
#include <optional>

namespace crs {
namespace {

struct Repository {
  fs::path own;        ///< Holds HEAD.
  fs::path common;     ///< Holds the objects and refs. It differs from `own` in a work tree.
  std::string prefix;  ///< The target's folder in the repository: empty, or ending in a slash.
};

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

/// Runs `git log` in a repository of our own making that borrows the target's objects.
std::string run_log(const Task& task, const Repository& repository,
                    const std::vector<std::string>& arguments) {
  const std::string head = head_of(repository);
  if (head.empty()) return {};
  const TemporaryFolder folder(task.scratch());
  write_file(folder / "HEAD", head + "\n");
  write_file(folder / "refs/empty/.keep", "");
  if (head.size() == 64)
    write_file(folder / "config",
               "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n");
  if (const auto shallow = read_inside(repository.common, "shallow"))
    write_file(folder / "shallow", *shallow);

  const Mount own{folder.path(), "/git"}, objects{repository.common / "objects", "/git-objects"};
  Command command{.argv = {"git", "--bare", "--literal-pathspecs", "log", "--no-merges",
                           "--no-renames", "--name-only", "-z"},
                  .environment = {{"GIT_DIR", path_of(task, own)},
                                  {"GIT_OBJECT_DIRECTORY", path_of(task, objects)},
                                  {"GIT_CONFIG_NOSYSTEM", "1"},
                                  {"GIT_CONFIG_GLOBAL", "/dev/null"}},
                  .mounts = {own, objects},
                  .seconds = 30,
                  .output_mb = 64};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  const Outcome outcome = run(task, command);
  if (!outcome.ok())
    task.log("the git history may be incomplete: " + outcome.reason + " " + tail(outcome.err, 300));
  return outcome.out;
}

/// No field can hold a NUL, and no file name is empty, so an empty field starts each commit.
constexpr const char* kFormat = "--format=%x00%H%x00%an%x00%as%x00%s%x00%b";

std::vector<Commit> parse_log(std::string_view log, const std::string& prefix) {
  const std::vector<std::string_view> fields = split(log, '\0');
  std::vector<Commit> commits;
  for (size_t at = 0; at + 5 < fields.size();) {
    const auto text = [&](size_t offset) { return valid_utf8(trim(fields[at + offset])); };
    Commit commit{text(1), text(2), text(3), text(4), text(5)};
    for (at += 6; at < fields.size() && !fields[at].empty(); ++at) {
      const std::string_view file = trim(fields[at]);
      if (file.starts_with(prefix)) commit.files.emplace_back(file.substr(prefix.size()));
    }
    commits.push_back(std::move(commit));
  }
  return commits;
}

}  // namespace

std::string git_head(const Task& task) {
  const auto repository = repository_of(task);
  return repository ? head_of(*repository) : "";
}

std::vector<Commit> git_log(const Task& task, size_t limit, const std::string& pattern) {
  const auto repository = repository_of(task);
  if (!repository) return {};
  std::vector<std::string> arguments{kFormat, "--max-count=" + std::to_string(limit)};
  if (!pattern.empty()) arguments.insert(arguments.end(), {"-E", "-i", "--grep=" + pattern});
  if (!repository->prefix.empty()) arguments.insert(arguments.end(), {"--", repository->prefix});
  return parse_log(run_log(task, *repository, arguments), repository->prefix);
}

std::map<std::string, std::string> usual_authors(const Task& task,
                                                 const std::vector<std::string>& files) {
  const auto repository = repository_of(task);
  if (!repository) return {};
  std::map<std::string, std::vector<std::string>> authors;
  std::vector<std::string> arguments{kFormat, "--max-count=20000", "--"};
  for (const std::string& file : files) {
    // git refuses the whole command for one path outside the repository.
    if (file.empty() || file.starts_with('/') || contains("/" + file, "/../")) continue;
    if (authors.try_emplace(file).second) arguments.push_back(repository->prefix + file);
  }
  if (authors.empty()) return {};
  for (const Commit& commit : parse_log(run_log(task, *repository, arguments), repository->prefix))
    for (const std::string& file : commit.files)
      if (auto found = authors.find(file); found != authors.end() && found->second.size() < 50)
        found->second.push_back(commit.author);

  std::map<std::string, std::string> usual;
  for (const auto& entry : authors) {
    const std::vector<std::string>& names = entry.second;
    const auto commits = [&](const std::string& name) { return std::ranges::count(names, name); };
    if (!names.empty()) usual[entry.first] = *std::ranges::max_element(names, {}, commits);
  }
  return usual;
}

}  // namespace crs
