// Runs a bug's input on the project's earlier commits, with today's harness.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/accepted.hpp>
#include <crs/toolkit/git.hpp>
#include <crs/toolkit/replay.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>

#include "bugs/bug_folder.hpp"
#include "history/bisection.hpp"
#include "steps.hpp"

namespace crs::report {
namespace {

constexpr size_t kMostCommits = 40;
constexpr size_t kMostTags = 20;
constexpr size_t kMostNamed = 5;

/// What turns the target into an old checkout: its library, and perhaps its build files.
Variant variant_for(const Build& build, const fs::path& old, bool with_build_files) {
  const fs::path target = build.task().input("target/1").path();
  Variant variant;
  for (const std::string& file : files_below(old)) {
    const FileRole role = build.role_of(file);
    if (role != FileRole::library && !(with_build_files && role == FileRole::build)) continue;
    const std::optional<std::string> text = read_inside(old, file);
    if (text && text != read_inside(target, file)) variant.changes[file] = *text;
  }
  for (const std::string& file : files_below(target))
    if (with_build_files && build.role_of(file) == FileRole::library && !fs::exists(old / file))
      variant.removed.insert(file);
  return variant;
}

/// Lines move, and one overflow is reported under several names. The function stays.
bool is_same_crash(const CrashReport& now, const CrashReport& then) {
  if (!now.site() || !then.site() || now.kind == "stack-overflow") return now.kind == then.kind;
  return short_function(now.site()->function) == short_function(then.site()->function) ||
         (now.kind == then.kind && now.access == then.access &&
          now.site()->file == then.site()->file);
}

std::string some_of(const std::vector<std::string>& names) {
  if (names.size() <= kMostNamed) return join(names, ", ");
  return fmt::format("{} and {} more", join({names.begin(), names.begin() + kMostNamed}, ", "),
                     names.size() - kMostNamed);
}

json::object commit_json(const Commit& commit) {
  return {{"commit", commit.hash}, {"date", commit.date}, {"subject", commit.subject}};
}

std::string name_of(const Commit& commit) {
  return fmt::format("{} ({}, \"{}\")", commit.hash.substr(0, 12), commit.date,
                     head(commit.subject, 80));
}

class Search {
 public:
  Search(const Build& build, const Bug& bug, std::string input)
      : build_(build),
        harness_(bug.harness),
        input_(std::move(input)),
        options_{.leaks = contains(bug.category, "leak")},
        today_(Replayer(build, harness_, options_).run(input_).report) {}

  json::object run(const std::vector<Commit>& commits) {
    const Boundary boundary = bisect(commits.size(), kMostCommits, [&](size_t position) {
      const Tested tested = attempt(commits[position].hash);
      if (tested == Tested::crashes) newest_ = std::min(newest_, position);
      return tested;
    });
    json::object history;
    std::string summary = boundary.newest_clean == 0
                              ? "No commit has it: it comes from changes that are not committed."
                              : "No commit could be shown to have it.";
    if (boundary.oldest_crashing) {
      const Commit& first = commits[*boundary.oldest_crashing];
      history["first_seen"] = commit_json(first);
      history["last_seen"] = commits[newest_].hash;
      summary = say_where(boundary, commits, history);
      summary += try_tags(first.hash, history);
    }
    if (!skipped_names_.empty())
      summary +=
          " Skipped, as they do not build or fail otherwise: " + some_of(skipped_names_) + ".";
    history["skipped"] = skipped_;
    history["summary"] = summary;
    return history;
  }

 private:
  static std::string say_where(const Boundary& boundary, const std::vector<Commit>& commits,
                               json::object& history) {
    const size_t oldest = *boundary.oldest_crashing;
    const Commit& first = commits[oldest];
    if (boundary.newest_clean.value_or(commits.size()) == oldest + 1) {
      history["introduced"] = commit_json(first);
      return fmt::format(
          "Its input crashes from {} on, {}.", name_of(first),
          boundary.newest_clean ? "and not before" : "which is the first commit here");
    }
    if (!boundary.newest_clean)
      return fmt::format("Its input crashes from {} on, and maybe earlier.", name_of(first));
    history["last_clean"] = commit_json(commits[*boundary.newest_clean]);
    return fmt::format("Its input runs cleanly at {}, and crashes from {} on.",
                       name_of(commits[*boundary.newest_clean]), name_of(first));
  }

  std::string try_tags(const std::string& commit, json::object& history) {
    const std::vector<std::string> tags = git_tags_containing(build_.task(), commit);
    std::map<Tested, std::vector<std::string>> by_outcome;
    for (size_t i = 0; i < tags.size(); ++i) {
      const bool is_tried = i == 0 || tags.size() - i < kMostTags;
      by_outcome[is_tried ? attempt("refs/tags/" + tags[i]) : Tested::unknown].push_back(tags[i]);
    }
    history["affected_tags"] = json_array(by_outcome[Tested::crashes]);
    history["clean_tags"] = json_array(by_outcome[Tested::clean]);
    history["untested_tags"] = json_array(by_outcome[Tested::unknown]);
    std::string text = tags.empty() ? " No tag has that commit." : "";
    if (!by_outcome[Tested::crashes].empty())
      text += " Affected tags: " + join(by_outcome[Tested::crashes], ", ") + ".";
    if (!by_outcome[Tested::unknown].empty())
      text +=
          " Tags that have it, and were not tried: " + some_of(by_outcome[Tested::unknown]) + ".";
    return text;
  }

  /// The old build files may not know the harness, and today's may not know the old sources.
  Build built_at(const std::string& revision) const {
    const TemporaryFolder old(build_.task().scratch());
    git_check_out(build_.task(), revision, old.path());
    for (const bool with_build_files : {false, true}) {
      try {
        Variant variant = variant_for(build_, old.path(), with_build_files);
        // A file that is newer than the commit must not bring its bug along.
        if (const Frame* site = today_.site(); site && site->code == Code::library &&
                                               build_.read(site->file) &&
                                               !fs::exists(old / site->file))
          variant.removed.insert(site->file);
        variant.harnesses = {harness_};
        Build built = build_.rebuild(variant);
        built.harness(harness_);
        return built;
      } catch (const Error&) {
        if (with_build_files) throw;
      }
    }
    return build_;
  }

  Tested attempt(const std::string& revision) {
    build_.task().throw_if_stopped();
    std::string reason;
    try {
      const Replay replay = Replayer(built_at(revision), harness_, options_).run(input_);
      if (replay.clean()) return Tested::clean;
      if (replay.crashed() && is_same_crash(today_, replay.report)) return Tested::crashes;
      reason =
          replay.crashed() ? "it has another crash: " + describe(replay.report) : replay.reason;
    } catch (const Error& error) {
      reason = error.what();
    }
    const bool is_tag = revision.starts_with("refs/");
    skipped_names_.push_back(is_tag ? revision.substr(10) : revision.substr(0, 12));
    skipped_.push_back(
        json::object{{"commit", revision}, {"reason", valid_utf8(head(reason, 300))}});
    return Tested::unknown;
  }

  const Build& build_;
  std::string harness_;
  std::string input_;
  ReplayOptions options_;
  CrashReport today_;
  size_t newest_ = SIZE_MAX;
  json::array skipped_;
  std::vector<std::string> skipped_names_;
};

void find_histories(const Task& task) {
  BugFolders folders(task);
  if (!folders.build()) throw Error("report.bisect needs a build of the target");
  const std::vector<Commit> commits = git_first_parents(task);
  if (commits.empty()) throw Error("report.bisect needs a target that is in a git repository");
  std::vector<Bug> bugs = bugs_in(parse_json(task.input("triage/1")));
  std::erase_if(bugs, [](const Bug& bug) { return !bug.is_reproduced(); });
  std::set<std::string> done;
  const std::string choice = task.option("bisect");
  for (const std::string_view part : split(choice, ',')) {
    const std::string name(trim(part));
    bool is_known = name == "all" || name == "true";
    for (Bug& bug : bugs) {
      if (name != "all" && name != "true" && !names_bug(name, bug)) continue;
      is_known = true;
      folders.complete(bug);
      if (bug.harness.empty() || !done.insert(bug.identity).second) continue;
      Search search(*folders.build(), bug, folders.smallest_input_of(bug));
      task.emit("bug-history/1", pretty_json(search.run(commits)), {{"identity", bug.identity}});
    }
    if (!is_known) task.warn("report.bisect: no reproduced bug is named " + name);
  }
}

}  // namespace

Step history_step() {
  return {.name = "history",
          .description = "Bisects each chosen bug to the commit that brought it in.",
          .consumes = {all("triage/1"), all("build/1").optional(), all("target/1"),
                       all("pov/1").optional()},
          .produces = {"bug-history/1"},
          .max_cores = 16,
          .timeout_seconds = 24 * 3600,
          .prepare =
              [](const Task& task) {
                if (task.option("bisect").empty()) throw Skipped{"needs --set report.bisect=all"};
                declare_toolchain(task);
                task.declare_fact("git", git_head(task));
              },
          .run = find_histories};
}

}  // namespace crs::report
