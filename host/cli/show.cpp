// crs show
#include "cli/show.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <crs/toolkit/text.hpp>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "cli/commands.hpp"
#include "results/view.hpp"
#include "ui/terminal.hpp"

namespace crs::host {
namespace {

constexpr size_t kShortId = 12;
constexpr size_t kMostListed = 20;

bool names_a_task(std::string_view name) {
  return name.size() > 1 && name.size() < 18 && name[0] == 't' &&
         name.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

/// Of the result files, one whose label `identity` starts so.
std::optional<Row> find_by_identity(Store& store, const std::string& name) {
  constexpr size_t kShortest = 6;
  Query shown = store.database().query("SELECT DISTINCT artifact FROM files WHERE artifact > 0");
  while (name.size() >= kShortest && shown.next()) {
    const Pairs labels = store.artifact(shown.integer(0)).labels;
    if (labels.contains("identity") && labels.at("identity").starts_with(name))
      return shown.integer(0);
  }
  return std::nullopt;
}

Row find_artifact(Store& store, const std::string& name) {
  Database& database = store.database();
  for (const fs::path& path :
       {fs::path(name),
        fs::weakly_canonical(fs::absolute(name)).lexically_relative(store.results())}) {
    const std::string file = (path / "").parent_path();
    Query found = database.query(
        "SELECT artifact FROM files WHERE artifact > 0 AND (path = ?1 OR path BETWEEN ?1 || '/' "
        "AND ?1 || '0')",
        file);
    if (found.next()) return found.integer(0);
  }
  if (const std::optional<Row> named = find_by_identity(store, name)) return *named;
  Query found = database.query("SELECT row FROM artifacts WHERE id BETWEEN ?1 AND ?1 || 'g'", name);
  if (!found.next())
    throw Error(fmt::format(
        "there is no artifact, task or result file '{}'. `crs artifacts {}` lists the ids.", name,
        store.results().string()));
  const Row row = found.integer(0);
  if (found.next())
    throw Error(fmt::format("several artifacts' ids start with '{}'. Give more of it.", name));
  return row;
}

/// The newest, or 0 for what the user gave.
Row maker_of(Store& store, Row artifact) {
  Query found =
      store.database().query("SELECT max(task) FROM outputs WHERE artifact = ?", artifact);
  return found.next() ? found.integer(0) : 0;
}

json::array describe_all(Store& store, const std::vector<Row>& rows) {
  json::array list;
  for (const Row row : rows) list.push_back(to_json(store.artifact(row)));
  return list;
}

json::object describe(Store& store, const TaskRecord& task) {
  const Context context = store.context(task.context);
  std::vector<Row> inputs = task.batch;
  for (const auto& [type, rows] : context.inputs)
    inputs.insert(inputs.end(), rows.begin(), rows.end());
  json::object description{{"task", fmt::format("t{}", task.row)},
                           {"step", context.step},
                           {"target", context.target},
                           {"state", task.state},
                           {"reason", task.reason},
                           {"seconds", task.seconds},
                           {"node", task.node}};
  description.insert(context.details.begin(), context.details.end());
  description.insert(context.recipe.begin(), context.recipe.end());
  description["inputs"] = describe_all(store, inputs);
  description["outputs"] = describe_all(store, task.outputs);
  return description;
}

void print_list(const Terminal& out, const char* title, const json::array& artifacts) {
  if (artifacts.empty()) return;
  out.line(Style::kBold, fmt::format("\n{} ({})", title, artifacts.size()));
  std::vector<std::vector<std::string>> rows;
  std::map<std::string, size_t> counts;
  for (const json::value& artifact : artifacts)
    if (++counts[text_at(artifact, "type")] <= kMostListed / 2)
      rows.push_back(artifact_cells(artifact));
  out.table({}, rows);
  if (rows.size() < artifacts.size())
    out.line(Style::kDim,
             fmt::format("  and {} more, which --json lists", artifacts.size() - rows.size()));
}

void add_members(std::vector<std::vector<std::string>>& rows, const char* what,
                 const json::object& members) {
  for (const auto& entry : members)
    rows.push_back(
        {what, fmt::format("{} = {}", std::string_view(entry.key()), cell_text(entry.value()))});
}

void print_task(const Terminal& out, const json::value& task) {
  out.line(Style::kBold,
           fmt::format("Task {} of {}", text_at(task, "task"), text_at(task, "step")));
  std::vector<std::vector<std::string>> rows{
      {"state", fmt::format("{}, after {} on {}", text_at(task, "state"),
                            duration_text(number_at(task, "seconds")), text_at(task, "node"))},
      {"plugin", fmt::format("{} {}, {}", text_at(task, "plugin"), text_at(task, "version"),
                             text_at(task, "file"))},
      {"digest", text_at(task, "digest")}};
  add_members(rows, "option", object_at(task, "options"));
  add_members(rows, "fact", object_at(task, "facts"));
  out.table({}, rows);
  if (!text_at(task, "reason").empty()) out.line(Style::kBad, text_at(task, "reason"));
  print_list(out, "Inputs", array_at(task, "inputs"));
  print_list(out, "Outputs", array_at(task, "outputs"));
}

void print_artifact(const Terminal& out, const json::value& artifact) {
  out.line(Style::kBold, fmt::format("Artifact {} of type {}", text_at(artifact, "id"),
                                     text_at(artifact, "type")));
  std::vector<std::vector<std::string>> rows{
      {"target", text_at(artifact, "target")},
      {"content",
       fmt::format(
           "{} of {} bytes{}", flag_at(artifact, "folder") ? "a folder" : "a file",
           integer_at(artifact, "bytes"),
           flag_at(artifact, "intact") ? "" : ", DAMAGED: run the pipeline again to remake it")},
      {"digest", text_at(artifact, "digest")}};
  if (!text_at(artifact, "path").empty()) rows.push_back({"path", text_at(artifact, "path")});
  add_members(rows, "label", object_at(artifact, "labels"));
  add_members(rows, "reference", object_at(artifact, "references"));
  out.table({}, rows);
  out.write("\n");
  if (member(artifact, "made_by").is_null())
    out.line(Style::kBold, "Given by the user.");
  else
    print_task(out, member(artifact, "made_by"));
}

int print_content(Store& store, const StoredArtifact& artifact) {
  if (artifact.content.is_folder)
    throw Error(
        fmt::format("it is a folder, kept at {}", store.blobs().path(artifact.content).string()));
  if (!store.blobs().intact(artifact.content))
    throw StoreError("its content is damaged. Run the pipeline again to remake it.");
  const std::string bytes = store.blobs().read(artifact.content);
  Terminal(stdout).write(isatty(STDOUT_FILENO) ? printable(bytes, true) : bytes);
  return kExitDone;
}

}  // namespace

std::vector<std::string> artifact_cells(const json::value& artifact) {
  std::vector<std::string> labels;
  for (const auto& label : object_at(artifact, "labels"))
    labels.push_back(
        fmt::format("{}={}", std::string_view(label.key()), head(cell_text(label.value()), 80)));
  return {text_at(artifact, "id").substr(0, kShortId), text_at(artifact, "type"),
          text_at(artifact, "target"), cell_text(member(artifact, "bytes")), join(labels, " ")};
}

TaskRecord find_task(Store& store, const std::string& name) {
  const Row row =
      names_a_task(name) ? std::stoll(name.substr(1)) : maker_of(store, find_artifact(store, name));
  if (auto task = store.task(row)) return *task;
  throw Error(fmt::format(
      "'{}' is not a task, or anything that a task made. `crs status {}` names those that failed.",
      name, store.results().string()));
}

int show_command(const Arguments& arguments) {
  Store store(arguments.operands[0], Store::kRead);
  const std::string& name = arguments.operands[1];
  json::object description;
  if (names_a_task(name)) {
    description = describe(store, find_task(store, name));
  } else {
    const Row row = find_artifact(store, name);
    const StoredArtifact artifact = store.artifact(row);
    if (arguments.has("content")) return print_content(store, artifact);
    description = to_json(artifact);
    description["intact"] = store.blobs().intact(artifact.content);
    description["path"] =
        artifact.content.data ? "" : store.blobs().path(artifact.content).string();
    const auto maker = store.task(maker_of(store, row));
    description["made_by"] = maker ? json::value(describe(store, *maker)) : json::value();
  }
  if (arguments.has("json")) return print_json(description);
  (names_a_task(name) ? print_task : print_artifact)(Terminal(stdout), description);
  return kExitDone;
}

}  // namespace crs::host
