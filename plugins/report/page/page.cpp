#include "page/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/text.hpp>
#include <map>
#include <set>
#include <span>

#include "documents/escape.hpp"
#include "page/markdown_tree.hpp"
#include "page/other_artifacts.hpp"

namespace crs::report {

const std::map<std::string_view, std::string_view>& page_files();

namespace {

constexpr size_t kMostUnproven = 2000;
constexpr size_t kMostRows = 500;
constexpr size_t kMostFrames = 40;
constexpr size_t kMostTextBytes = 16 << 10;
constexpr size_t kMostLineBytes = 300;
constexpr size_t kMostInputBytes = 256;
constexpr int64_t kContextLines = 7;  // As in code.js.

/// Gathers the lines around each place that the page can show, each line once.
class Excerpts {
 public:
  void want(const json::value& site) {
    if (const int64_t line = integer_at(site, "line");
        line > 0 && text_at(site, "code") != "runtime")
      wanted_[text_at(site, "file")].insert(line);
  }

  json::object read(const FileReader& reader) const {
    json::object files;
    for (const auto& [file, centres] : wanted_)
      if (const auto text = reader(file)) files[file] = around(lines_of(*text), centres);
    return files;
  }

 private:
  static json::object around(const std::vector<std::string_view>& lines,
                             const std::set<int64_t>& centres) {
    json::object found;
    const auto count = static_cast<int64_t>(lines.size());
    int64_t line = 1;
    for (const int64_t centre : centres) {
      if (centre > count) break;
      const int64_t last = std::min(centre + kContextLines, count);
      for (line = std::max(line, centre - kContextLines); line <= last; ++line)
        found[std::to_string(line)] = head(lines[line - 1], kMostLineBytes);
    }
    return found;
  }

  std::map<std::string, std::set<int64_t>> wanted_;
};

void shorten(json::value& document, std::string_view name, size_t most) {
  json::value* list = document.is_object() ? document.get_object().if_contains(name) : nullptr;
  if (list && list->is_array() && list->get_array().size() > most) list->get_array().resize(most);
}

/// The finding without what grows with the number of its inputs.
json::object shown_finding(const json::value& finding, Excerpts& excerpts) {
  json::object shown;
  for (const auto& [name, value] : finding.as_object()) {
    if (name == "inputs" || name == "absorbed" || value.is_null()) continue;
    shown[name] = value;
    if (value.is_string()) shown[name] = head(value.get_string(), kMostTextBytes);
  }
  excerpts.want(finding);
  if (json::value* crash = shown.if_contains("crash")) {
    for (const char* stack : {"stack", "allocated", "freed", "conflicting"}) {
      shorten(*crash, stack, kMostFrames);
      for (const json::value& frame : array_at(*crash, stack)) excerpts.want(frame);
    }
  }
  return shown;
}

json::object shown_patch(const ListedPatch& patch) {
  json::object result = patch.result->as_object();
  for (const char* bulky : {"silenced", "split_off", "fault", "verdict", "answers"})
    result.erase(bulky);
  return {{"name", text_at(*patch.result, "name")},
          {"status", patch_status(*patch.result)},
          {"diff", head(patch.diff, 4 * kMostTextBytes)},
          {"result", std::move(result)}};
}

std::map<std::string, json::object> povs_by_bug(const Task& task) {
  std::map<std::string, json::object> povs;
  for (const Artifact& bug : task.inputs("bug/1")) {
    const std::string bytes = read_file(bug.path() / "pov");
    const std::span start(reinterpret_cast<const unsigned char*>(bytes.data()),
                          std::min(bytes.size(), kMostInputBytes));
    povs[bug.label("name")] = {{"size", bytes.size()},
                               {"hex", fmt::format("{:02x}", fmt::join(start, ""))}};
  }
  return povs;
}

json::array shown_bugs(const Task& task, const Results& results, Excerpts& excerpts) {
  const auto povs = povs_by_bug(task);
  const size_t count = std::min(results.bugs.size(), results.proven + kMostUnproven);
  json::array bugs;
  for (const ListedBug& bug : std::span(results.bugs).first(count)) {
    json::object shown = bug.row.as_object();
    shown["title"] = head(bug.title(), kMostLineBytes);
    shown["finding"] = shown_finding(bug.finding, excerpts);
    if (const auto pov = povs.find(text_at(bug.row, "name")); pov != povs.end())
      shown["pov"] = pov->second;
    if (bug.patch) shown["patch"] = shown_patch(*bug.patch);
    if (bug.analysis) shown["analysis"] = *bug.analysis;
    bugs.push_back(std::move(shown));
  }
  return bugs;
}

/// The patches that are no bug's best.
json::array further_patches(const Results& results) {
  std::set<const ListedPatch*> best;
  for (const ListedBug& bug : results.bugs) best.insert(bug.patch);
  json::array patches;
  for (const auto& [name, patch] : results.patches)
    if (!best.contains(&patch)) patches.push_back(shown_patch(patch));
  return patches;
}

json::array set_aside(const Results& results) {
  json::array rows;
  for (const json::value* finding : results.set_aside) {
    if (rows.size() == kMostRows) break;
    rows.push_back(json::object{{"source", text_at(*finding, "source", text_at(*finding, "id"))},
                                {"reason", head(text_at(*finding, "rationale"), kMostLineBytes)}});
  }
  return rows;
}

json::array unexamined(const Task& task) {
  json::array items;
  for (const Artifact& examination : task.inputs("examination/1"))
    if (json::value item = parse_json(examination); !flag_at(item, "examined"))
      items.push_back(std::move(item));
  return items;
}

json::object counts_of(const Results& results) {
  const size_t inputs = array_at(results.triage, "findings").size();
  return {{"inputs", inputs},
          {"duplicates", inputs - results.bugs.size() - results.set_aside.size()},
          {"set_aside", results.set_aside.size()},
          {"listed", results.bugs.size()},
          {"proven", results.proven},
          {"unproven", results.bugs.size() - results.proven},
          {"verified", results.fixed},
          {"needs_review", results.to_review},
          {"accepted", std::ranges::count_if(results.bugs, [](const ListedBug& bug) {
             return bug.is_proven() && flag_at(bug.row, "accepted");
           })}};
}

}  // namespace

json::object page_data(const Task& task, const Results& results, const Surroundings& around) {
  Excerpts excerpts;
  json::object data{{"target", results.target},
                    {"run", around.run},
                    {"triaged", results.triage.is_object()},
                    {"patching", results.patch_summary.is_object()},
                    {"counts", counts_of(results)},
                    {"baseline", member(results.triage, "baseline")},
                    {"notes", array_at(results.triage, "notes")},
                    {"coverage", around.coverage}};
  for (const Artifact& commits : task.inputs("commits/1"))
    data[commits.label("name")] = json_array(files_below(commits.path()));
  data["has_regression"] = !task.inputs("regression-tests/1").empty();
  for (const char* list : {"fixed", "open", "not_checked"})
    shorten(data["baseline"], list, kMostRows);
  for (const char* list : {"reached", "never_reached", "entry_points"})
    shorten(data["coverage"], list, kMostRows);
  data["bugs"] = shown_bugs(task, results, excerpts);
  data["sources"] = excerpts.read(around.read);
  data["further_patches"] = further_patches(results);
  data["set_aside"] = set_aside(results);
  data["unexamined"] = unexamined(task);
  data["artifacts"] = other_artifacts(task, around.run);
  if (const auto model = task.optional_input("threat-model/1")) {
    const auto reach = task.optional_input("threat-coverage/1");
    data["threat_model"] = markdown_tree(std::string(model->read()) + "\n\n" +
                                         std::string(reach ? reach->read() : ""));
  }
  return data;
}

std::string page_html(const json::value& data) {
  const auto& files = page_files();
  std::string script;
  for (const char* name : {"dom", "code", "detail", "bugs", "overview", "pipeline", "main"})
    script += files.at(std::string(name) + ".js");
  const std::string json = script_json(compact_json(data));
  // The data cannot hold its own digest, so nothing in it can pass for the page's script.
  return fmt::format(fmt::runtime(files.at("page.html")), fmt::arg("nonce", sha256(json)),
                     fmt::arg("style", files.at("page.css")), fmt::arg("data", json),
                     fmt::arg("script", script));
}

}  // namespace crs::report
