// Says how much of the library the search reached, by running its corpus once more.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <crs/toolkit/fuzz.hpp>
#include <crs/toolkit/json.hpp>
#include <crs/toolkit/source_index.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <set>
#include <utility>

#include "search/changed_lines.hpp"
#include "search/closing.hpp"
#include "search/steps.hpp"

namespace crs {
namespace {

constexpr size_t kMostEntryPoints = 200;
constexpr size_t kMostTimelinePoints = 200;

struct Share {
  size_t reached = 0;
  size_t total = 0;

  void count(bool is_reached) {
    reached += is_reached;
    ++total;
  }
  void add(const Share& other) {
    reached += other.reached;
    total += other.total;
  }
  json::object to_json() const { return {{"reached", reached}, {"total", total}}; }
};

struct FunctionCoverage {
  std::string name;
  std::string file;
  int line = 0;
  Share edges;
  bool is_reached = false;
};

/// The library's functions, with the edges of all harnesses laid over each other.
class Coverage {
 public:
  Coverage(const Build& build, const SourceIndex& index) : build_(build), index_(index) {}

  /// Returns the harness's own share.
  Share add(const std::vector<Edge>& edges) {
    Share share;
    std::map<std::string, size_t> seen;
    for (const Edge& edge : edges) {
      // An edge belongs to the innermost function of the library's, and proves the others reached.
      FunctionCoverage* owner = nullptr;
      std::string key;
      for (const CodePlace& place : edge.places) {
        FunctionCoverage* function = function_at(place);
        if (!function) continue;
        function->is_reached = function->is_reached || edge.reached;
        if (!owner) owner = function;
        key += fmt::format("{}:{} ", place.file, place.line);
      }
      if (!owner) continue;
      share.count(edge.reached);
      // Harnesses link the same objects, so an edge is the same by its place and its turn there.
      const auto [known, is_new] = edges_.emplace(key + std::to_string(seen[key]++), false);
      owner->edges.total += is_new;
      if (edge.reached && !std::exchange(known->second, true)) ++owner->edges.reached;
    }
    return share;
  }

  /// Functions of files that no harness links. One that a linked file lacks was inlined away or
  /// is unused, and nothing can be said of it.
  void add_unlinked() {
    std::set<std::string> linked;
    for (const auto& [key, function] : functions_) linked.insert(function.file);
    for (const SourceFunction& function : index_.functions())
      if (function.is_library && !linked.contains(function.file)) entry_for(function);
  }

  const std::map<std::string, FunctionCoverage>& functions() const { return functions_; }

  const FunctionCoverage* find(const SourceFunction& function) const {
    const auto found = functions_.find(key_of(function));
    return found == functions_.end() ? nullptr : &found->second;
  }

 private:
  static std::string key_of(const SourceFunction& function) {
    return fmt::format("{}:{}", function.file, function.line);
  }

  FunctionCoverage* entry_for(const SourceFunction& function) {
    const FunctionCoverage blank{function.name, function.file, function.line, {}, false};
    return &functions_.emplace(key_of(function), blank).first->second;
  }

  FunctionCoverage* function_at(const CodePlace& place) {
    const auto [known, is_new] = is_library_.emplace(place.file, false);
    if (is_new) known->second = build_.role_of(place.file) == FileRole::library;
    if (!known->second) return nullptr;
    const std::string file = build_.target_path(place.file).value_or(place.file);
    const std::string key = file + " " + place.function;
    FunctionCoverage*& entry = by_symbol_[key];
    if (const SourceFunction* function = index_.function_at(file, place.line))
      return entry = entry_for(*function);
    // An edge that the compiler made up has no line, but follows its function's first.
    if (entry || place.line == 0) return entry;
    const FunctionCoverage blank{place.function, file, place.line, {}, false};
    return entry = &functions_.emplace(key, blank).first->second;
  }

  const Build& build_;
  const SourceIndex& index_;
  std::map<std::string, bool> is_library_;
  std::map<std::string, FunctionCoverage> functions_;
  std::map<std::string, FunctionCoverage*> by_symbol_;
  std::map<std::string, bool> edges_;
};

json::array entry_points_json(const Coverage& coverage, const SourceIndex& index) {
  json::array rows;
  for (const EntryPoint& entry : index.entry_points()) {
    const SourceFunction& function = index.function(entry);
    if (!function.is_library || rows.size() == kMostEntryPoints) continue;
    Share functions;
    Share edges;
    for (const SourceFunction* callee : index.reachable_from(function)) {
      const FunctionCoverage* found = coverage.find(*callee);
      if (!found) continue;
      functions.count(found->is_reached);
      edges.add(found->edges);
    }
    const FunctionCoverage* own = coverage.find(function);
    rows.push_back({{"name", function.name},
                    {"file", function.file},
                    {"line", function.line},
                    {"reached", own && own->is_reached},
                    {"functions", functions.to_json()},
                    {"edges", edges.to_json()}});
  }
  return rows;
}

json::array functions_json(const Coverage& coverage, bool are_reached) {
  std::multimap<size_t, const FunctionCoverage*, std::greater<>> by_size;
  for (const auto& [key, function] : coverage.functions())
    if (function.is_reached == are_reached) by_size.emplace(function.edges.total, &function);
  json::array rows;
  for (const auto& [size, function] : by_size)
    rows.push_back({{"name", function->name}, {"file", function->file}, {"line", function->line}});
  return rows;
}

/// The turns of all shards, by the moment they ended.
using Turns = std::multimap<double, json::value>;

Turns read_turns(const Task& task) {
  Turns turns;
  for (const Artifact& artifact : task.inputs("search-log/1")) {
    const json::value log = parse_json(artifact);
    for (const json::value& turn : array_at(log, "turns"))
      turns.emplace(number_at(turn, "start") + number_at(turn, "seconds"), turn);
  }
  return turns;
}

json::array timeline_json(const Turns& turns) {
  json::array points;
  points.push_back({{"seconds", 0}, {"edges", 0}});
  std::map<std::string, int64_t> best;
  int64_t edges = 0;
  size_t left = turns.size();
  for (const auto& [end, turn] : turns) {
    int64_t& known = best[text_at(turn, "harness")];
    const int64_t gain = std::max<int64_t>(0, integer_at(turn, "edges") - known);
    known += gain;
    edges += gain;
    if (--left % (turns.size() / kMostTimelinePoints + 1) == 0)
      points.push_back({{"seconds", std::round(end * 10) / 10}, {"edges", edges}});
  }
  return points;
}

json::object harness_json(const std::string& name, const Share& edges, const Turns& turns) {
  int64_t executions = 0;
  int64_t crashes = 0;
  double seconds = 0;
  json::object row = {{"name", name}, {"edges", edges.to_json()}};
  for (const auto& [end, turn] : turns) {
    if (text_at(turn, "harness") != name) continue;
    executions += integer_at(turn, "executions");
    crashes += integer_at(turn, "crashes");
    seconds += number_at(turn, "seconds");
    if (!text_at(turn, "problem").empty()) row["problem"] = text_at(turn, "problem");
  }
  row.insert({{"executions", executions},
              {"seconds", std::round(seconds * 10) / 10},
              {"crashes", crashes}});
  return row;
}

/// A corpus has a folder for each harness. Any other file in it is for all of them.
Tried gather_inputs(const Task& task, const Build& build, const std::string& harness) {
  const fs::path folder = task.scratch() / "tried" / harness;
  Tried tried{folder / "corpus", folder / "crashes"};
  fs::create_directories(tried.corpus);
  fs::create_directories(tried.crashes);
  for (const Artifact& corpus : task.inputs("corpus/1"))
    for (const std::string& file : files_below(corpus.path())) {
      const std::string top = file.substr(0, file.find('/'));
      if (top != harness && std::ranges::count(build.harnesses(), top, &Harness::name)) continue;
      const std::string bytes = read_inside(corpus.path(), file).value_or("");
      write_file(tried.corpus / sha256(bytes), bytes);
    }
  // The code on the way to a crash was looked at too.
  for (const Artifact& artifact : task.inputs("crash-list/1"))
    for (const std::string& id : texts_at(parse_json(artifact), "povs"))
      if (const Artifact pov = task.find(id); pov.label("harness") == harness)
        write_file(tried.crashes / pov.digest(), pov.read());
  return tried;
}

void add_change(json::object& document, const ChangedLines& lines) {
  document["change"] = {{"ran", json_array(lines.ran)}, {"not_run", json_array(lines.not_run)}};
  if (lines.none_ran()) document["failed"] = true;
  for (const std::string& sentence : lines.sentences())
    document["closing"].as_array().emplace_back(sentence);
}

/// Whether the last third of the time added one edge in a hundred.
bool was_still_gaining(const json::array& timeline) {
  const json::value& last = timeline.back();
  int64_t before = 0;
  for (const json::value& point : timeline)
    if (3 * number_at(point, "seconds") <= 2 * number_at(last, "seconds"))
      before = integer_at(point, "edges");
  return 100 * (integer_at(last, "edges") - before) > before;
}

double waiting_share(const Turns& turns) {
  double seconds = 0;
  double waiting = 0;
  for (const auto& [end, turn] : turns) {
    seconds += number_at(turn, "seconds");
    waiting += number_at(turn, "waiting_seconds");
  }
  return seconds > 0 ? std::min(waiting / seconds, 1.0) : 0;
}

/// Programs and overloads share their names.
std::string label_of(const SourceFunction& function, const SourceIndex& index) {
  if (function.name == "main") return "main in " + function.file;
  const auto namesakes = index.functions_named(function.name);
  if (std::ranges::count(namesakes, function.name, &SourceFunction::name) < 2) return function.name;
  return fmt::format("{} at {}:{}", function.name, function.file, function.line);
}

void note_entry_points(SearchOutcome& outcome, const Coverage& coverage, const SourceIndex& index) {
  std::set<const FunctionCoverage*> reachable;
  for (const EntryPoint& entry : index.entry_points()) {
    const SourceFunction& function = index.function(entry);
    for (const SourceFunction* callee : index.reachable_from(function))
      reachable.insert(coverage.find(*callee));
    const FunctionCoverage* own = coverage.find(function);
    if (!own || entry.input == "object") continue;
    (own->is_reached ? outcome.entered : outcome.missed).push_back(label_of(function, index));
  }
  reachable.erase(nullptr);
  for (const auto& [key, function] : coverage.functions()) {
    if (!function.is_reached && !reachable.empty() && !reachable.contains(&function)) continue;
    outcome.functions_run += function.is_reached;
    ++outcome.functions;
  }
}

void add_closing(json::object& document, const Task& task, const Coverage& coverage,
                 const SourceIndex& index, const Turns& turns) {
  const json::array& timeline = document.at("timeline").as_array();
  const auto manifest = read_inside(task.input("build/1").path(), "build.json", size_t{1} << 30);
  SearchOutcome outcome{.had_time = timeline.size() > 1 || task.inputs("search-log/1").empty(),
                        .executions = document.at("executions").as_int64(),
                        .left_out = texts_at(parse_json(manifest.value_or("{}")), "left_out"),
                        .was_still_gaining = was_still_gaining(timeline),
                        .waiting_share = waiting_share(turns)};
  for (const json::value& harness : document.at("harnesses").as_array())
    if (!text_at(harness, "problem").empty()) outcome.broken.push_back(text_at(harness, "name"));
  note_entry_points(outcome, coverage, index);
  document["left_out"] = json_array(outcome.left_out);
  document["failed"] = outcome.had_time && outcome.ran_nothing();
  document["closing"] = json_array(closing_lines(outcome));
}

void measure(const Task& task) {
  const Build build(task, task.input("build/1"));
  const auto indexed = task.optional_input("source-index/1");
  const SourceIndex index = indexed ? SourceIndex(*indexed) : SourceIndex();
  const Turns turns = read_turns(task);

  Coverage coverage(build, index);
  json::array harnesses;
  int64_t executions = 0;
  std::map<std::string, Tried> inputs;
  for (const Harness& harness : build.harnesses()) {
    const Tried& tried = inputs[harness.name] = gather_inputs(task, build, harness.name);
    const Share share =
        coverage.add(Fuzzer(build, harness.name).coverage({tried.corpus, tried.crashes}));
    json::object row = harness_json(harness.name, share, turns);
    // Of another fuzzer, nothing is known to have run but what it kept.
    if (task.inputs("search-log/1").empty()) row["executions"] = files_below(tried.corpus).size();
    harnesses.push_back(std::move(row));
    executions += integer_at(harnesses.back(), "executions");
  }
  coverage.add_unlinked();
  Share edges;
  Share functions;
  for (const auto& [key, function] : coverage.functions()) {
    edges.add(function.edges);
    functions.count(function.is_reached);
  }
  const double seconds = turns.empty() ? 0 : std::round(turns.rbegin()->first);
  const std::string summary = fmt::format(
      "{} executions of {} harness{}{} reached {} of the library's {} functions, and {} of "
      "the {} edges that are linked into a harness.",
      executions, harnesses.size(), harnesses.size() == 1 ? "" : "es",
      turns.empty() ? "" : fmt::format(" in {} s", seconds), functions.reached, functions.total,
      edges.reached, edges.total);
  task.log(summary);
  task.progress("functions reached", functions.reached);
  json::object document{{"summary", summary},
                        {"seconds", seconds},
                        {"executions", executions},
                        {"edges", edges.to_json()},
                        {"functions", functions.to_json()},
                        {"harnesses", harnesses},
                        {"entry_points", entry_points_json(coverage, index)},
                        {"reached", functions_json(coverage, true)},
                        {"never_reached", functions_json(coverage, false)},
                        {"timeline", timeline_json(turns)}};
  add_closing(document, task, coverage, index, turns);
  if (const auto diff = task.optional_input("diff/1"))
    add_change(document, run_changed_lines(build, index, diff->read(), inputs));
  task.emit("coverage/1", pretty_json(document));
}

}  // namespace

Step coverage_step() {
  return {.name = "coverage",
          .description = "Measures what the search reached, and what it never did.",
          .consumes = {all("build/1"), all("search-log/1").optional(), all("corpus/1"),
                       all("diff/1").optional(), all("crash-list/1").optional(),
                       all("source-index/1").optional()},
          .produces = {"coverage/1"},
          .prepare = declare_toolchain,
          .run = measure};
}

}  // namespace crs
