// One core's search. It runs in turns, each with one harness and one style of fuzzing. The shards
// share a corpus for each harness in the cache, from which a later run goes on.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/fuzz.hpp>
#include <crs/toolkit/json.hpp>
#include <crs/toolkit/replay.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <set>

#include "search/schedule.hpp"
#include "search/steps.hpp"
#include "survey/source/literals.hpp"

namespace crs {
namespace {

constexpr size_t kLargestInput = size_t{1} << 20;
constexpr size_t kMostCorpusFiles = 20000;
constexpr size_t kFunctionsPerArea = 8;
constexpr double kShortestTurn = 0.3;
/// Each turn loads the corpus again, so it lasts many times as long as that takes.
constexpr double kFewestLoadings = 5;
constexpr double kMostLoadings = 20;

/// A copy with a further check follows its harness's corpus, so its new edges are mostly old news.
constexpr double kWorthOfACopy = 0.25;

/// A style that gains nothing gives way to the next.
enum class Style { plain, long_inputs, values, focus, shared };
constexpr const char* kStyleNames[] = {"plain", "long", "values", "focus", "shared"};
constexpr size_t kStyles = std::size(kStyleNames);

struct Subject {
  std::string name;
  std::optional<Fuzzer> fuzzer = {};
  /// For a copy with a further check, the harness that it is a copy of.
  std::string plain_name = {};
  std::optional<Replayer> plain = {};
  size_t style = 0;
  uint64_t edges = 0;
  std::set<std::string> sites = {};
  unsigned turns = 0;
  double loading_seconds = 0;
};

/// Counts that wrap around to a small size when they are multiplied by a small number.
std::string wrapping_words() {
  std::string words;
  for (const uint64_t factor : {2, 3, 4, 6, 8, 12, 16, 24, 256, 65536}) {
    const uint64_t count = ((uint64_t{1} << 32) + factor - 1) / factor;
    std::string bytes;
    for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(count >> shift);
    words += fmt::format("\n\"{}\"\n\"{}\"", recon::escaped_word(bytes),
                         recon::escaped_word(std::string(bytes.rbegin(), bytes.rend())));
  }
  return words;
}

/// In a later round, the target with the patches that have been verified.
Build build_to_search(const Task& task) {
  Build build(task, task.input("build/1"));
  const auto patches = task.optional_input("patch-set/1");
  if (!patches || patches->size() == 0) return build;
  const auto read = [&](const std::string& path) { return build.read(path); };
  return build.rebuild({.changes = apply_diff(parse_diff(patches->read()), read)});
}

std::string plain_harness_of(const Build& build, const std::string& name) {
  const std::string stem = name.substr(0, name.rfind('_'));
  const bool is_copy =
      stem != name && std::ranges::count(build.harnesses(), stem, &Harness::name) > 0 &&
      build.read(build.harness(name).source).value_or("").starts_with("// crs: check ");
  return is_copy ? stem : "";
}

class Search {
 public:
  explicit Search(const Task& task)
      : task_(task),
        shard_(parse_json(task.input("search-shard/1"))),
        build_(build_to_search(task)) {
    for (const std::string& name : texts_at(shard_, "harnesses"))
      subjects_.push_back({.name = name, .plain_name = plain_harness_of(build_, name)});
    write_given_seeds();
  }

  void run() {
    Schedule schedule(subjects_.size());
    const double turn = std::clamp(task_.seconds() / (3.0 + 3.0 * subjects_.size()), 2.0, 120.0);
    while (task_.seconds() - elapsed_ > kShortestTurn) {
      const auto index = schedule.next();
      if (!index) throw Error("no harness could be fuzzed. " + problem_);
      Subject& subject = subjects_[*index];
      const double left = task_.seconds() - elapsed_;
      const size_t waiting = std::ranges::count(subjects_, 0U, &Subject::turns);
      const double fair = std::max(left / std::max<size_t>(waiting, 1), kShortestTurn);
      const uint64_t before = subject.edges + 10 * subject.sites.size();
      const double wanted = std::max(turn, worth_loading(subject));
      const FuzzResult result =
          take_turn(subject, std::min(left < 1.5 * wanted ? left : wanted, fair));
      subject.loading_seconds = result.loading_seconds;
      const uint64_t gain = subject.edges + 10 * subject.sites.size() - before;
      // A harness that others kept from the core has not shown that it is slow to gain.
      schedule.record(*index, std::max(result.seconds - result.waiting_seconds, kShortestTurn),
                      static_cast<double>(gain) * (subject.plain_name.empty() ? 1 : kWorthOfACopy));
      if (gain * 50 <= subject.edges) ++subject.style;
      if (result.problem.empty()) continue;
      problem_ = fmt::format("{} cannot be fuzzed: {}", subject.name, valid_utf8(result.problem));
      task_.warn(problem_);
      schedule.drop(*index);
    }
    if (!turns_.empty() &&
        std::ranges::count(subjects_, 0U, &Subject::edges) == std::ssize(subjects_))
      task_.warn(
          "the search ran no input, so it examined nothing. Give it more --time or idle cores.");
    emit_results();
  }

 private:
  /// A slow corpus must not give one turn the time of the other harnesses.
  double worth_loading(const Subject& subject) const {
    const double share = task_.seconds() / (2.0 * subjects_.size());
    return std::clamp(share, kFewestLoadings * subject.loading_seconds,
                      kMostLoadings * subject.loading_seconds);
  }

  fs::path corpus_of(const std::string& harness) const {
    return task_.cache() / "corpus" / harness;
  }
  fs::path given_for(const std::string& harness) const {
    return task_.scratch() / "seeds" / harness;
  }

  /// A seed without a harness, or with one that this build lacks, is for all.
  void write_given_seeds() const {
    for (const Artifact& seed : task_.inputs("seed/1")) {
      if (seed.is_folder() || seed.size() > kLargestInput) continue;
      // An earlier run's corpus has a folder for each harness.
      const std::string label =
          seed.label("harness").empty()
              ? fs::path(seed.label("source")).parent_path().filename().string()
              : seed.label("harness");
      const bool is_known = std::ranges::count(build_.harnesses(), label, &Harness::name);
      write_file(given_for(is_known ? label : "*") / seed.digest(), seed.read());
    }
  }

  /// A diff, when there is one. Otherwise the shard's areas in turn, and between them the static
  /// analyzer's candidates.
  std::vector<LineRange> next_focus() {
    const json::array& areas = array_at(shard_, "areas");
    const size_t turn = focus_turns_++;
    std::vector<LineRange> ranges;
    if (!has_diff() && (turn + integer_at(shard_, "index")) % 2 == 1)
      for (const json::value& place : array_at(shard_, "candidates")) {
        const auto line = static_cast<int>(integer_at(place, "line"));
        ranges.push_back({text_at(place, "file"), line, line});
      }
    if (!ranges.empty() || areas.empty()) return ranges;
    const auto changed = static_cast<size_t>(std::ranges::count(
        areas, "diff", [](const json::value& one) { return text_at(one, "origin"); }));
    const json::value& area = areas[area_turns_++ % (has_diff() ? changed : areas.size())];
    for (const json::value& function : array_at(area, "functions"))
      if (has_diff() || ranges.size() < kFunctionsPerArea)
        ranges.push_back({text_at(function, "file"), static_cast<int>(integer_at(function, "line")),
                          static_cast<int>(integer_at(function, "last_line"))});
    return ranges;
  }

  bool has_diff() const {
    const json::array& areas = array_at(shard_, "areas");
    return !areas.empty() && text_at(areas[0], "origin") == "diff";
  }

  /// After a plain start, neighbouring shards are at different styles.
  Style style_of(Subject& subject) const {
    const size_t shift = subject.style ? integer_at(shard_, "index") : 0;
    const auto style = static_cast<Style>((subject.style + shift) % kStyles);
    const bool is_idle = (style == Style::focus && array_at(shard_, "areas").empty()) ||
                         (style == Style::shared && build_.harnesses().size() == 1);
    if (!is_idle) return style;
    ++subject.style;
    return style_of(subject);
  }

  FuzzOptions options_for(const Subject& subject, Style style) {
    const json::value options = options_of(task_);
    FuzzOptions fuzz{.corpus = corpus_of(subject.name),
                     .seeds = {given_for("*"), given_for(subject.name)},
                     .dictionary = text_at(shard_, "dictionary"),
                     .leaks = flag_at(options, "leaks")};
    fuzz.random_seed = static_cast<unsigned>(std::hash<std::string>()(
        fmt::format("{} {} {} {} {}", integer_at(options, "seed"), integer_at(shard_, "index"),
                    task_.round(), task_.spent(), turns_.size())));
    fuzz.timeout_seconds = task_.seconds() < 300 ? 1 : 5;
    fuzz.crashes_per_site = std::max<unsigned>(2, 16 / integer_at(shard_, "count", 1));
    if (!subject.plain_name.empty()) {
      fuzz.crashes_per_site = 1;
      fuzz.leaks = false;
      fuzz.seeds.push_back(corpus_of(subject.plain_name));
    }
    if (subject.turns % 2 == 1) fuzz.dictionary += wrapping_words();
    if (style == Style::long_inputs) fuzz.flags = {"-len_control=0"};
    if (style == Style::values) fuzz.flags = {"-use_value_profile=1"};
    // A change is aimed at from the second turn on, once inputs have had a chance to reach it.
    if (style == Style::focus || (has_diff() && subject.turns % 4 != 0)) fuzz.focus = next_focus();
    for (const Harness& other : build_.harnesses()) {
      if (style != Style::shared || other.name == subject.name) continue;
      fuzz.seeds.push_back(corpus_of(other.name));
      fuzz.seeds.push_back(build_.seeds(other));
    }
    return fuzz;
  }

  /// What crashes without the further check too is best told by AddressSanitizer, and only once.
  const std::string& harness_for(Subject& subject, const FuzzCrash& crash) const {
    if (subject.plain_name.empty()) return subject.name;
    if (!subject.plain)
      subject.plain.emplace(build_, subject.plain_name,
                            ReplayOptions{.seconds = 1, .symbolize = false});
    return subject.plain->run(crash.input).crashed() ? subject.plain_name : subject.name;
  }

  FuzzResult take_turn(Subject& subject, double seconds) {
    if (!subject.fuzzer) subject.fuzzer.emplace(build_, subject.name);
    const Style style = style_of(subject);
    FuzzOptions options = options_for(subject, style);
    options.seconds = seconds;
    options.on_crash = [&](const FuzzCrash& crash) {
      if (!subject.plain_name.empty() && crash.kind != "crash") return true;
      subject.sites.insert(crash.site);
      povs_.insert(task_.emit("pov/1", crash.input, {{"harness", harness_for(subject, crash)}}));
      task_.progress("crashes", povs_.size());
      return true;
    };
    options.on_progress = [&](const FuzzProgress& progress) { report(subject, progress); };
    const FuzzResult result = subject.fuzzer->run(options);
    turns_.push_back({{"harness", subject.name},
                      {"style", kStyleNames[static_cast<size_t>(style)]},
                      {"start", task_.spent() + elapsed_},
                      {"seconds", result.seconds},
                      {"waiting_seconds", result.waiting_seconds},
                      {"executions", result.executions},
                      {"edges", subject.edges},
                      {"crashes", result.crashes},
                      {"restarts", result.restarts},
                      {"problem", valid_utf8(result.problem)}});
    ++subject.turns;
    elapsed_ += result.seconds;
    return result;
  }

  void report(Subject& subject, const FuzzProgress& progress) const {
    subject.edges = std::max(subject.edges, progress.edges);
    uint64_t edges = 0;
    for (const Subject& one : subjects_) edges += one.edges;
    task_.progress("edges", edges, CRS_METRIC_MAX);
    if (progress.seconds > 0.5)
      task_.progress("execs/s", static_cast<uint64_t>(progress.executions / progress.seconds),
                     CRS_METRIC_GAUGE);
  }

  void emit_results() const {
    const fs::path folder = task_.scratch() / "corpus";
    fs::create_directories(folder);
    for (const Subject& subject : subjects_) {
      size_t count = 0;
      for (const fs::path& source :
           {given_for(subject.name), given_for("*"), corpus_of(subject.name)})
        for (const std::string& file : files_below(source)) {
          const auto bytes =
              count++ < kMostCorpusFiles ? read_inside(source, file, kLargestInput) : std::nullopt;
          if (bytes) write_file(folder / subject.name / sha256(*bytes).substr(0, 16), *bytes);
        }
    }
    task_.emit_path("corpus/1", folder);
    task_.emit("search-log/1", pretty_json(json::object{{"turns", turns_}}));
    task_.emit("crash-list/1",
               pretty_json(json::object{{"povs", json_array({povs_.begin(), povs_.end()})}}));
  }

  const Task& task_;
  const json::value shard_;
  const Build build_;
  double elapsed_ = 0;  ///< In fuzzing. Linking is not the search's time.
  std::vector<Subject> subjects_;
  size_t focus_turns_ = 0;
  size_t area_turns_ = 0;
  std::set<std::string> povs_;
  json::array turns_;
  std::string problem_;
};

}  // namespace

Step search_step() {
  return {.name = "search",
          .description = "Fuzzes the harnesses, going on past crashes.",
          .consumes = {each("search-shard/1"), all("build/1"), all("seed/1").optional(),
                       earlier("patch-set/1").optional()},
          .produces = {"pov/1", "corpus/1", "search-log/1", "crash-list/1"},
          .flags = CRS_STEP_TIMED | CRS_STEP_BACKGROUND,
          .prepare = declare_toolchain,
          .run = [](const Task& task) { Search(task).run(); }};
}

}  // namespace crs
