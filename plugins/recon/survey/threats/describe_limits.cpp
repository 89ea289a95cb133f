// The parts of a threat model that say what the code is, and what reading it cannot settle.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <map>

#include "survey/source/rank.hpp"
#include "survey/source/sources.hpp"
#include "survey/threats/describe_input.hpp"
#include "survey/threats/draft_model.hpp"

namespace crs::recon {
namespace {

constexpr const char* kAfterTheSearch =
    "Searched. After a search, `THREAT_COVERAGE.md` says what it reached of each entry point and "
    "threat below, and what it did not.";

std::string summary_of(const std::string& name, const SourceIndex& index) {
  std::set<std::string> files;
  size_t functions = 0, exported = 0, lines = 0;
  for (const SourceFunction& function : index.functions()) {
    if (!function.is_library) continue;
    files.insert(function.file);
    ++functions;
    exported += function.is_public;
  }
  if (files.empty()) return "No C or C++ function was found in " + name + ", outside its tests.";
  for (const IndexedFile& file : index.files()) lines += files.contains(file.path) ? file.lines : 0;
  return fmt::format("{} has {} of {} in {}. They define {}, of which {} public.", name,
                     counted(lines, "line"), std::ranges::any_of(files, is_cxx_file) ? "C++" : "C",
                     counted(files.size(), "file"), counted(functions, "function"),
                     fmt::format("{} {}", exported, exported == 1 ? "is" : "are"));
}

std::string exposure_of(const SourceIndex& index, const std::vector<Surface>& surfaces) {
  if (surfaces.empty()) return "No function was found that takes untrusted bytes.";
  size_t reached = 0;
  for (const Surface& surface : surfaces) reached += surface.own.size();
  const SourceFunction& top = index.function(*surfaces[0].entries[0]);
  return fmt::format(
      "Untrusted data can reach {} through the entry points below. The most exposed is `{}` ({}).",
      counted(reached, "function"), top.name, place_of(top));
}

std::string describe_history(const History& history) {
  std::map<std::string, int> counts;
  for (const Commit& fix : history.fixes)
    for (const std::string& file : fix.files) ++counts[file];
  std::vector<std::string> files;
  for (const auto& entry : counts) files.push_back(entry.first);
  rank_by(files, [&](const std::string& file) { return counts[file]; });
  const Commit& last = history.fixes.front();
  return fmt::format(
      "Going by its messages, the history has {} with a security fix, most often in {}. The latest "
      "is {} of {}: \"{}\".",
      counted(history.fixes.size(), "commit"), code_list(files, 3), last.hash.substr(0, 10),
      last.date, head(last.subject, 120));
}

void ask_about_use(ThreatModel& model, const SourceIndex& index,
                   const std::vector<Surface>& surfaces) {
  if (surfaces.empty()) {
    model.open_questions.emplace_back(
        "Where does outside data enter? Name the function in the surface of a threat, and the "
        "search will start there.");
    return;
  }
  const std::string& top = index.function(*surfaces[0].entries[0]).name;
  const bool is_networked = !suppliers_of(index, surfaces[0]).sockets.empty();
  model.open_questions.push_back(
      is_networked ? "Must a peer authenticate before its data reaches `" + top +
                         "`? The threats assume not. If so, change `actor` to `remote_auth`."
                   : "Who writes the data that reaches `" + top +
                         "`? The threats assume a stranger, as with a download or an attachment. "
                         "Lower `actor` if it comes only from trusted users or local files.");
  model.open_questions.emplace_back(
      "Do callers limit the size of an input, or run this code in a sandbox or a process of its "
      "own?");
  for (const Threat& threat : model.threats) {
    if (!threat.threat.starts_with("Stack exhaustion")) continue;
    model.open_questions.push_back("Is the depth of the recursion in " + threat.id +
                                   " limited on every path? Limits were not looked for.");
    break;
  }
}

void ask_about_gaps(ThreatModel& model, const SourceIndex& index, const History& history) {
  std::vector<const IndexedFile*> broken;
  for (const IndexedFile& file : index.files())
    if (!file.problem.empty()) broken.push_back(&file);
  if (!broken.empty())
    model.open_questions.push_back(fmt::format(
        "What is hidden in the {} that did not parse cleanly? The first is {}: {}.",
        counted(broken.size(), "file"), broken[0]->path, head(broken[0]->problem, 160)));
  model.open_questions.emplace_back(
      "Is other code compiled on other platforms, or with other options? One configuration was "
      "read, and a call through a pointer was followed only where its targets are plain to see.");
  if (history.head.empty())
    model.open_questions.emplace_back(
        "Which security faults has it had? The folder has no git history to learn that from.");
}

void set_aside(ThreatModel& model, const SourceIndex& index) {
  std::set<std::string> folders;
  for (const SourceFunction& function : index.functions())
    if (!function.is_library && contains(function.file, "/"))
      folders.insert(function.file.substr(0, function.file.find('/') + 1));
  std::erase_if(folders, [&](const std::string& folder) {
    return std::ranges::any_of(index.functions(), [&](const SourceFunction& function) {
      return function.is_library && mentions(folder, function.file);
    });
  });
  if (!folders.empty())
    model.deprioritized.push_back({"Faults in " + code_list({folders.begin(), folders.end()}, 8),
                                   "Tests, examples and harnesses are not shipped"});
  model.deprioritized.push_back({"A caller that breaks the contract of the API",
                                 "The calling program is inside the trust boundary"});
}

}  // namespace

void describe_limits(ThreatModel& model, const Tree& tree, const SourceIndex& index,
                     const History& history) {
  const std::vector<Surface> surfaces = surfaces_of(index);
  std::vector<std::string> paragraphs{
      purpose_of(tree),
      summary_of(model.name, index) + " " + exposure_of(index, surfaces),
      formats_of(tree, index, surfaces),
      supply_of(index, surfaces),
      describe_costs(index),
      history.fixes.empty() ? "" : describe_history(history),
      kAfterTheSearch};
  std::erase(paragraphs, "");
  model.context = join(paragraphs, "\n\n");
  set_aside(model, index);
  ask_about_use(model, index, surfaces);
  ask_about_gaps(model, index, history);
}

}  // namespace crs::recon
