#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/git.hpp>
#include <crs/toolkit/text.hpp>
#include <optional>

#include "source/repository.hpp"

namespace crs {
namespace {

std::string run_log(const Task& task, const Repository& repository,
                    const std::vector<std::string>& arguments) {
  if (head_of(repository).empty()) return {};
  Command command{.argv = {"git", "--bare", "--literal-pathspecs", "log", "--no-renames", "-z"},
                  .seconds = 30,
                  .output_mb = 64};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  const Outcome outcome = run_in_repository(task, repository, command);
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
  std::vector<std::string> arguments{kFormat, "--no-merges", "--name-only",
                                     "--max-count=" + std::to_string(limit)};
  if (!pattern.empty()) arguments.insert(arguments.end(), {"-E", "-i", "--grep=" + pattern});
  if (!repository->prefix.empty()) arguments.insert(arguments.end(), {"--", repository->prefix});
  return parse_log(run_log(task, *repository, arguments), repository->prefix);
}

std::string git_prefix(const Task& task) {
  const auto repository = repository_of(task);
  return repository ? repository->prefix : "";
}

std::string git_remote(const Task& task) {
  // Without what comes before an @, which may be a token.
  static const RE2 url(
      R"(\[remote "origin"\][^[]*?\burl\s*=\s*(?:\w+://)?(?:\S*@)?(\w[\w.-]+\.\w+)[:/](\S+))");
  const auto repository = repository_of(task);
  std::string host, path;
  if (!repository ||
      !RE2::PartialMatch(read_inside(repository->common, "config").value_or(""), url, &host, &path))
    return {};
  return "https://" + host + "/" + path;
}

std::vector<Commit> git_first_parents(const Task& task) {
  const auto repository = repository_of(task);
  if (!repository) return {};
  std::vector<std::string> arguments{"--format=%x00%H%x00%an%x00%as%x00%s%x00", "--first-parent"};
  if (!repository->prefix.empty()) arguments.insert(arguments.end(), {"--", repository->prefix});
  return parse_log(run_log(task, *repository, arguments), repository->prefix);
}

std::vector<std::string> git_tags_containing(const Task& task, const std::string& commit) {
  const auto repository = repository_of(task);
  if (!repository) return {};
  const Outcome outcome = run_in_repository(
      task, *repository,
      {.argv = {"git", "for-each-ref", "--contains=" + commit, "--sort=version:refname",
                "--sort=creatordate", "--format=%(refname:strip=2)", "refs/tags"}});
  std::vector<std::string> tags;
  for (const std::string_view line : lines_of(outcome.out))
    if (!line.empty()) tags.push_back(valid_utf8(line));
  return tags;
}

void git_check_out(const Task& task, const std::string& revision, const fs::path& folder) {
  const auto repository = repository_of(task);
  if (!repository) throw Error("the target is in no git repository");
  // A partial clone may lack its large files, which a build seldom needs.
  constexpr const char* kScript = R"sh(git read-tree "$0" || exit
    git checkout-index --all && exit
    git ls-files --deleted | grep -Eq '\.(c|cc|cpp|cxx|h|hh|hpp)$' && exit 1 || exit 0)sh";
  const Mount tree{folder, "/tree", true};
  const Outcome outcome =
      run_in_repository(task, *repository,
                        {.argv = {"sh", "-c", kScript, revision + ":" + repository->prefix},
                         .environment = {{"GIT_WORK_TREE", path_of(task, tree)}},
                         .mounts = {tree},
                         .folder = path_of(task, tree)});
  if (!outcome.ok()) throw Error("git cannot check it out: " + tail(trim(outcome.err), 200));
}

std::map<std::string, std::string> usual_authors(const Task& task,
                                                 const std::vector<std::string>& files) {
  const auto repository = repository_of(task);
  if (!repository) return {};
  std::map<std::string, std::vector<std::string>> authors;
  std::vector<std::string> arguments{kFormat, "--no-merges", "--name-only", "--max-count=20000",
                                     "--"};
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
