#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/outcome.hpp>
#include <crs/toolkit/text.hpp>
#include <map>
#include <set>

#include "bundle.hpp"
#include "exchange.hpp"
#include "steps.hpp"

namespace crs::oss {
namespace {

/// An artifact and its element of describe("types").
struct Typed {
  Artifact artifact;
  const json::value* type;
};

bool is_own(const Artifact& artifact) { return artifact.label(kFetchedLabel).empty(); }

bool wants_every_pov(const Task& task) {
  return is_open(task, "submit", "pov") && task.option("povs") == "found";
}

/// What the run's steps made for a channel, the last step's first.
std::vector<Typed> made_for(const Task& task, const std::string& channel, const json::value& types,
                            const json::array& steps) {
  std::vector<Typed> made;
  if (!is_open(task, "submit", channel)) return made;
  std::map<std::string, const json::value*> unlisted;
  for (const json::value& type : types.as_array())
    if (text_at(member(type, "descriptor"), "channel") == channel)
      unlisted[text_at(member(type, "descriptor"), "id")] = &type;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    for (const std::string& id : texts_at(*step, "produces")) {
      const auto type = unlisted.extract(id);
      if (!type) continue;
      for (const Artifact& artifact : task.inputs(id))
        if (is_own(artifact)) made.push_back({artifact, type.mapped()});
    }
  }
  return made;
}

/// A folder, such as a corpus, goes file by file.
void submit_inputs(const std::string& channel, const std::vector<Typed>& made) {
  for (const auto& [artifact, type] : made) {
    if (!artifact.is_folder())
      submit_bytes(channel, artifact.read());
    else
      for (const std::string& file : files_below(artifact.path()))
        submit_bytes(channel, read_file(artifact.path() / file));
  }
}

/// Once for each bug, although a later run may find a smaller input.
void submit_one_pov_a_bug(const Task& task) {
  for (const Artifact& bug : task.inputs("bug/1")) {
    const fs::path record = task.cache() / "povs" / sha256(bug.label("identity"));
    if (!fs::exists(record)) write_file(record, read_file(bug.path() / "pov"));
    submit_bytes("pov", read_file(record));
  }
}

/// Claims in other formats reach the exchange as SARIF too, by way of triage and the report.
void submit_candidates(const std::vector<Typed>& made) {
  for (const auto& [artifact, type] : made) {
    if (text_at(member(*type, "descriptor"), "media_type") != "application/sarif+json") continue;
    const json::value log = parse_json(artifact);
    const auto has_results = [](const json::value& run) {
      return !array_at(run, "results").empty();
    };
    // libCRS keeps only the last suffix, and its parser skips .json.
    if (std::ranges::any_of(array_at(log, "runs"), has_results))
      submit_bytes("bug-candidate", artifact.read(), ".sarif");
  }
}

/// The exchange copies each name once, so what differs must be named differently.
std::string unique_name(std::string_view content) {
  const std::string name = variable("OSS_CRS_NAME");
  return fmt::format("{}-{}", name.empty() ? "crs" : name, sha256(content).substr(0, 12));
}

void submit_report(const Task& task, const std::vector<Typed>& made) {
  Bundle bundle;
  for (const auto& [artifact, type] : made) bundle.add(artifact, *type);
  if (bundle.empty()) return;
  const std::string manifest = bundle.manifest(task.target());
  submit("report", unique_name(manifest) + ".tar.gz",
         [&](const fs::path& path) { bundle.write(path, manifest); });
}

/// The campaign's OSS-Fuzz project, with the new harnesses and the build.sh that builds them.
void write_project(const fs::path& folder, const std::map<std::string, std::string>& files) {
  if (const std::string original = variable("OSS_CRS_FUZZ_PROJ"); fs::is_directory(original))
    copy_folder(original, folder);
  // The build.sh looks for the source in $SRC/project, and the image has it in its working folder.
  std::string copies = "RUN [ -e $SRC/project ] || ln -s \"$PWD\" $SRC/project\n";
  for (const auto& [name, text] : files) {
    write_file(folder / name, text, text.starts_with("#!"));
    copies += fmt::format("COPY {} $SRC/\n", name);
  }
  if (const auto dockerfile = read_inside(folder, "Dockerfile"))
    write_file(folder / "Dockerfile", fmt::format("{}\n{}", trim(*dockerfile), copies));
}

void submit_harnesses(const std::vector<Typed>& made) {
  std::map<std::string, std::string> files;
  for (const auto& [artifact, type] : made) {
    if (artifact.is_folder()) {
      for (const std::string& file : files_below(artifact.path()))
        files[file] = read_file(artifact.path() / file);
    } else {
      const std::string label = artifact.label("file");
      const fs::path path = label.empty() ? text_at(member(*type, "descriptor"), "path") : label;
      if (path.has_filename()) files[path.filename()] = artifact.read();
    }
  }
  if (files.empty()) return;
  submit("harnesses", unique_name(compact_json(json::value_from(files))),
         [&](const fs::path& path) { write_project(path / "fuzz-proj", files); });
}

/// After a stop the builder and runner are not asked, which holds no verified patch back.
void submit_unchecked_patches(const Task& task) {
  std::set<std::string> checked;
  for (const Artifact& check : task.inputs("oss-crs-check/1")) checked.insert(check.label("name"));
  for (const JudgedPatch& patch : judged_patches(results_to_submit(task)))
    if (!checked.contains(exchange_name(patch.diff))) submit_bytes("patch", patch.diff, ".diff");
}

void submit_the_rest(const Task& task) {
  const json::value types = parse_json(task.describe("types"));
  const json::value run = parse_json(task.describe("run"));
  const auto made = [&](const std::string& channel) {
    return made_for(task, channel, types, array_at(run, "steps"));
  };
  if (wants_every_pov(task))
    submit_inputs("pov", made("pov"));
  else if (is_open(task, "submit", "pov"))
    submit_one_pov_a_bug(task);
  if (flag_at(run, "stopped") && is_open(task, "submit", "patch")) submit_unchecked_patches(task);
  submit_candidates(made("bug-candidate"));
  submit_harnesses(made("harnesses"));
  submit_report(task, made("report"));
  submit_inputs("seed", made("seed"));
}

void share(const Task& task) {
  if (wants_every_pov(task))
    for (const Artifact& pov : task.inputs("pov/1"))
      if (is_own(pov)) submit_bytes("pov", pov.read());
  for (const Artifact& check : task.inputs("oss-crs-check/1"))
    if (flag_at(parse_json(check), "submitted"))
      submit_bytes("patch", judged_patches({check.follow("result").value()}).at(0).diff, ".diff");
}

void require_submit_folder(const Task& task) {
  // `crs doctor` has no target, and is not expected to run inside OSS-CRS.
  if (task.origin().empty() && variable("OSS_CRS_SUBMIT_DIR").empty())
    throw Skipped{"OSS_CRS_SUBMIT_DIR is not set"};
  submit_folder();
}

}  // namespace

Step share_step() {
  return {.name = "share",
          .description = "Submits crashing inputs and confirmed patches as they are made.",
          .consumes = {each("pov/1", 256).optional(), each("oss-crs-check/1").optional()},
          .flags = CRS_STEP_ALWAYS | CRS_STEP_LOCAL,
          .run = share};
}

Step submit_step() {
  return {.name = "submit",
          .description = "Submits seeds, bug candidates, harnesses and a bundle of the reports.",
          .consumes = {all(CRS_ANY_TYPE).optional()},
          .flags = CRS_STEP_ALWAYS | CRS_STEP_LOCAL | CRS_STEP_SUMMARY,
          .prepare = require_submit_folder,
          .run = submit_the_rest};
}

}  // namespace crs::oss
