// Starts libFuzzer, collects what it and the guard find, and starts it again when it dies.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <crs/toolkit/text.hpp>
#include <cstring>
#include <set>
#include <utility>

#include "fuzz/guard.hpp"

namespace crs {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kLargestInput = size_t{16} << 20;
constexpr size_t kLogBytes = 16384;
constexpr unsigned kMostFatal = 256;
/// Starts in a row that may end without getting any further.
constexpr unsigned kMostFailedStarts = 3;

/// Reports are for the replay to write. A short quarantine and short stacks make malloc cheaper.
constexpr std::string_view kSanitizerOptions = "malloc_context_size=4:leak_check_at_exit=0";
constexpr std::string_view kAddressOptions =
    ":quarantine_size_mb=16:halt_on_error=0:suppress_equal_pcs=0:print_legend=0";

/// What stays from one run of a Fuzzer to the next.
struct Bench {
  Build build;
  bool is_guarded = false;
  std::shared_ptr<TemporaryFolder> folder;
  std::set<std::string> kept = {};
  std::map<std::string, unsigned> deaths = {};  ///< By site.
  unsigned fatal = 0;

  const Harness& harness() const { return build.harnesses().front(); }

  /// Writes a file for the guard, or removes it when there is nothing to say.
  void request(const std::string& name, const std::string& bytes) const {
    fs::remove_all(*folder / name);
    if (!bytes.empty()) write_file(*folder / name, bytes);
  }

  std::vector<std::string> files(std::string_view prefix) const {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder->path()))
      if (entry.path().filename().native().starts_with(prefix))
        names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
  }

  /// Reads and deletes a file that the harness's process wrote.
  std::optional<std::string> take(const std::string& name) const {
    auto bytes = read_inside(folder->path(), name, kLargestInput);
    std::error_code ignored;
    fs::remove(*folder / name, ignored);
    return bytes;
  }
};

/// Names a death by the top of its unsymbolized stack.
std::string site_in(const std::string& log) {
  static const RE2 frame(R"(#[0-3] 0x\w+ +\([^\n]*\+(0x\w+)\))", RE2::Latin1);
  re2::StringPiece rest(log);
  std::string site;
  std::string offset;
  for (int count = 0; count < 4 && RE2::FindAndConsume(&rest, frame, &offset); ++count)
    site += offset;
  return site;
}

/// One call of Fuzzer::run.
class Run {
 public:
  Run(Bench& bench, const FuzzOptions& options)
      : bench_(bench),
        options_(options),
        before_(counts()),
        timeout_(5 * options.timeout_seconds) {}

  FuzzResult finish() {
    unsigned failed_starts = 0;
    while (run_process()) {
      failed_starts = got_further_ ? 0 : failed_starts + 1;
      ++result_.restarts;
      if (failed_starts < kMostFailedStarts) continue;
      result_.problem = "it ends before it has loaded its inputs:\n" + tail(log_, 1500);
      break;
    }
    return std::move(result_);
  }

 private:
  struct Counts {
    uint64_t executions = 0;
    uint64_t crashes = 0;
    uint64_t nanoseconds_waited = 0;
  };

  Counts counts() const {
    Counts counts;
    const std::string bytes = read_inside(bench_.folder->path(), "counts", 4096).value_or("");
    if (bytes.size() >= sizeof counts) std::memcpy(&counts, bytes.data(), sizeof counts);
    return counts;
  }

  double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  bool is_over() const {
    return is_cancelled_ || (options_.seconds > 0 && elapsed() >= options_.seconds);
  }

  bool seeks_leaks() const {
    std::string own = join(bench_.harness().fuzzer_flags, " ");
    for (const auto& [name, value] : bench_.harness().environment) own += " " + value;
    return bench_.build.sanitizer() == "leak" ||
           (options_.leaks && !contains(own, "detect_leaks=0"));
  }

  std::vector<std::string> flags(const std::string& work) const {
    std::vector<std::string> flags = {
        "-detect_leaks=" + std::to_string(seeks_leaks() && !bench_.is_guarded),
        "-close_fd_mask=3",
        "-print_funcs=0",
        "-entropic_scale_per_exec_time=1",
        "-rss_limit_mb=2560",
        fmt::format("-seed={}", options_.random_seed * 1000003U + result_.restarts + 1),
        "-artifact_prefix=" + work + "/died-"};
    if (fs::exists(*bench_.folder / "dictionary")) flags.push_back("-dict=" + work + "/dictionary");
    if (options_.executions)
      flags.push_back(fmt::format(
          "-runs={}", options_.executions - std::min(options_.executions, result_.executions)));
    // Later flags win: the harness's own over the caller's, which could pass its limits.
    flags.insert(flags.end(), options_.flags.begin(), options_.flags.end());
    flags.push_back(fmt::format("-timeout={}", timeout_));
    const auto& own = bench_.harness().fuzzer_flags;
    flags.insert(flags.end(), own.begin(), own.end());
    return flags;
  }

  Command command() const {
    const Build& build = bench_.build;
    std::vector<Mount> mounts = {{bench_.folder->path(), "/fuzz/work", true},
                                 {options_.corpus, "/fuzz/corpus", true}};
    std::vector<fs::path> seeds = options_.seeds;
    seeds.push_back(build.seeds(bench_.harness()));
    for (const fs::path& folder : seeds)
      if (fs::is_directory(folder))
        mounts.push_back({folder, fmt::format("/fuzz/seeds-{}", mounts.size())});
    const std::string work = path_of(build.task(), mounts[0]);
    std::vector<std::string> arguments = flags(work);
    size_t inputs = 0;
    for (size_t index = 1; index < mounts.size(); ++index) {
      arguments.push_back(path_of(build.task(), mounts[index]));
      inputs += files_below(mounts[index].outside).size();
    }

    const bool leaks = seeks_leaks();
    const bool goes_on = bench_.is_guarded && has_address_sanitizer(build, bench_.harness());
    Command command = build.command(bench_.harness(), arguments,
                                    fmt::format("{}:detect_leaks={:d}{}", kSanitizerOptions, leaks,
                                                goes_on ? kAddressOptions : ""));
    command.mounts.insert(command.mounts.end(), mounts.begin(), mounts.end());
    command.environment["CRS_FUZZ"] = work;
    command.environment["CRS_FUZZ_QUOTA"] = std::to_string(options_.crashes_per_site);
    command.environment["CRS_FUZZ_SECONDS"] = std::to_string(options_.timeout_seconds);
    command.environment["CRS_FUZZ_INPUTS"] = std::to_string(inputs);
    const std::string all = join(arguments, " ");
    if (contains(all, " -max_len=")) command.environment["CRS_FUZZ_SHORT"] = "1";
    if (contains(all, " -use_value_profile=1")) command.environment["CRS_FUZZ_VALUES"] = "1";
    if (leaks) command.environment["CRS_FUZZ_LEAKS"] = "1";
    command.seconds = options_.seconds > 0 ? options_.seconds + 60 : 3600;
    command.output_mb = 1 << 20;  // It is read and dropped as it comes.
    return command;
  }

  /// Returns whether another process should follow.
  bool run_process() {
    log_.clear();
    is_loaded_ = got_further_ = false;
    process_executions_ = 0;
    Outcome outcome;
    {
      Process process(bench_.build.task(), command());
      for (bool running = true; running && !is_over();) {
        running = process.poll(0.05);
        read_output(std::exchange(process.outcome().err, {}));
        process.outcome().out.clear();
        if (Clock::now() >= next_look_) look();
      }
      outcome = process.outcome();
    }
    earlier_executions_ += std::exchange(process_executions_, 0);
    look();
    collect_death(outcome);
    if (outcome.state == CRS_PROCESS_NOT_STARTED) log_ += outcome.reason;
    const bool is_spent = options_.executions && result_.executions >= options_.executions;
    return !is_over() && !(is_loaded_ && is_spent) && !(outcome.ok() && options_.executions);
  }

  void read_output(const std::string& text) {
    static const RE2 status(R"((?m)^#(\d+)\t\w+ +(?:cov: (\d+) ft: (\d+))?)", RE2::Latin1);
    const size_t line_start = log_.rfind('\n') + 1;
    log_ += text;
    re2::StringPiece rest(log_.data() + line_start, log_.rfind('\n') + 1 - line_start);
    is_loaded_ = is_loaded_ || contains({rest.data(), rest.size()}, "\tINITED");
    if (!was_loaded_) result_.loading_seconds = elapsed();
    was_loaded_ = was_loaded_ || is_loaded_;
    std::string edges;
    std::string features;
    while (RE2::FindAndConsume(&rest, status, &process_executions_, &edges, &features)) {
      result_.edges = std::max<uint64_t>(result_.edges, std::strtoull(edges.c_str(), nullptr, 10));
      result_.features =
          std::max<uint64_t>(result_.features, std::strtoull(features.c_str(), nullptr, 10));
    }
    if (log_.size() > 2 * kLogBytes) log_.erase(0, log_.size() - kLogBytes);
  }

  /// Takes in the guard's finds and counts.
  void look() {
    next_look_ = Clock::now() + std::chrono::milliseconds(200);
    for (const std::string& name : bench_.files("found-")) {
      const auto parts = split(name, '-');
      const auto input = bench_.take(name);
      if (!input || parts.size() != 4) continue;
      if (parts[2] == "corrected")
        write_file(options_.corpus / sha256(*input).substr(0, 16), *input);
      else
        keep({*input, std::string(parts[2]), std::string(parts[3])});
    }
    const Counts now = counts();
    result_.executions = bench_.is_guarded ? now.executions - before_.executions
                                           : earlier_executions_ + process_executions_;
    result_.crashes = now.crashes - before_.crashes + deaths_;
    result_.waiting_seconds =
        1e-9 * static_cast<double>(now.nanoseconds_waited - before_.nanoseconds_waited);
    result_.seconds = elapsed();
    if (options_.on_progress) options_.on_progress(result_);
  }

  void keep(FuzzCrash crash) {
    if (is_cancelled_ || !bench_.kept.insert(sha256(crash.input)).second) return;
    result_.kept.push_back(std::move(crash));
    if (options_.on_crash && !options_.on_crash(result_.kept.back())) is_cancelled_ = true;
  }

  void collect_death(const Outcome& outcome) {
    got_further_ = is_loaded_;
    std::optional<std::string> culprit = bench_.take("ended");
    for (const std::string& name : bench_.files("died-")) {
      const std::string kind(split(name, '-')[1]);
      const auto input = bench_.take(name);
      if (!input || kind == "slow") continue;
      culprit = input;
      result_.crashes += 1;
      ++deaths_;
      // Each hang costs the whole timeout, so after the first be less patient.
      if (kind == "timeout") timeout_ = options_.timeout_seconds;
      const std::string site = kind == "crash" || kind == "leak" ? site_in(log_) : kind;
      const unsigned allowance = site == kind ? 2 : options_.crashes_per_site;
      if (bench_.deaths[site]++ < allowance) keep({*input, kind, site});
    }
    if (is_loaded_ || outcome.state == CRS_PROCESS_RUNNING) return;
    if (!culprit || culprit->empty() || !bench_.is_guarded || bench_.fatal >= kMostFatal) return;
    bench_.request(fmt::format("fatal-{}", bench_.fatal++), *culprit);
    got_further_ = true;
  }

  Bench& bench_;
  const FuzzOptions& options_;
  const Counts before_;
  const Clock::time_point start_ = Clock::now();
  Clock::time_point next_look_ = start_;
  unsigned timeout_;
  FuzzResult result_;
  uint64_t deaths_ = 0;
  uint64_t earlier_executions_ = 0;
  bool is_cancelled_ = false;
  bool was_loaded_ = false;

  // Of the current process.
  std::string log_;
  uint64_t process_executions_ = 0;
  bool is_loaded_ = false;
  bool got_further_ = false;
};

Bench make_bench(const Build& build, const std::string& harness) {
  auto folder = std::make_shared<TemporaryFolder>(build.task().scratch());
  try {
    return {link_guard(build, harness), true, folder};
  } catch (const BuildError& error) {
    build.task().warn(fmt::format("{} will be restarted after each crash, which is slow: {}",
                                  harness, error.what()));
    return {build.rebuild({.harnesses = {harness}}), false, folder};
  }
}

bool is_within(const Build& build, const Edge& edge, const std::vector<LineRange>& ranges) {
  for (const CodePlace& place : edge.places) {
    const auto file = build.target_path(place.file);
    for (const LineRange& range : ranges)
      if (range.file == file && range.first <= place.line && place.line <= range.last) return true;
  }
  return false;
}

}  // namespace

struct Fuzzer::State {
  Bench bench;
  std::optional<std::vector<Edge>> edges = {};
};

Fuzzer::Fuzzer(const Build& build, const std::string& harness)
    : state_(new State{make_bench(build, harness)}) {}
Fuzzer::Fuzzer(Fuzzer&&) noexcept = default;
Fuzzer::~Fuzzer() = default;

FuzzResult Fuzzer::run(const FuzzOptions& options) {
  Bench& bench = state_->bench;
  std::string focus;
  if (!options.focus.empty()) {
    if (!state_->edges) coverage({});
    for (const Edge& edge : *state_->edges)
      focus += char{is_within(bench.build, edge, options.focus)};
  }
  bench.request("focus", focus);
  bench.request("dictionary", usable_dictionary(bench.build.dictionary(bench.harness()) + "\n" +
                                                options.dictionary));
  fs::create_directories(options.corpus);
  return Run(bench, options).finish();
}

std::vector<Edge> Fuzzer::coverage(const std::vector<fs::path>& folders) {
  // A bench of its own, so that crashes met here are still news to a later run.
  const Build& build = state_->bench.build;
  Bench bench{build, state_->bench.is_guarded,
              std::make_shared<TemporaryFolder>(build.task().scratch())};
  const TemporaryFolder corpus(build.task().scratch());
  bench.request("reached", std::string(1, '\0'));
  const FuzzOptions options{
      .corpus = corpus.path(), .seeds = folders, .executions = 1, .timeout_seconds = 1};
  Run(bench, options).finish();

  if (!state_->edges)
    state_->edges = locate_edges(build, bench.harness(), bench.take("addresses").value_or(""));
  std::vector<Edge> edges = *state_->edges;
  const std::string reached = bench.take("reached").value_or("");
  for (size_t index = 0; index < std::min(edges.size(), reached.size()); ++index)
    edges[index].reached = reached[index] != 0;
  return edges;
}

}  // namespace crs
