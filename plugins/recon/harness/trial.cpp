// A fault in the library takes particular input, though it may be very common input. A misuse
// fails whatever the input is, or fails on something that the harness supplied.
#include "harness/trial.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <crs/toolkit/fuzz.hpp>
#include <crs/toolkit/replay.hpp>
#include <crs/toolkit/text.hpp>

#include "harness/misuse.hpp"
#include "harness/starters.hpp"
#include "survey/source/rank.hpp"

namespace crs::recon {
namespace {

using Inputs = std::vector<std::string>;

constexpr uint64_t kExecutions = 10'000;
constexpr double kLongestRun = 5;
constexpr size_t kMostReplays = 120;
constexpr size_t kMostJudges = 20;
constexpr size_t kMostLeakJudges = 4;
constexpr size_t kMostSeeds = 250;
constexpr size_t kMostOutputs = 24;
constexpr size_t kLeastEdges = 3;
/// A longer seed would make libFuzzer try long inputs throughout.
constexpr size_t kLongestSeed = 64 << 10;

constexpr size_t kMostSwept = 2;
constexpr size_t kLongestSwept = 1024;
constexpr size_t kSweptBytes = 48;
constexpr char kSweptValues = 24;

const Inputs kPlainest{"a", "0", " \n", "ab cd\n"};

std::vector<std::string_view> views_of(const Inputs& inputs) {
  return {inputs.begin(), inputs.end()};
}

/// The bytes that the replays showed.
Inputs outputs_of(const std::vector<Replay>& replays) {
  static const RE2 shown(std::string(kOutputMark) + "((?:[0-9a-f]{2})+)\n", RE2::Latin1);
  std::set<std::string> outputs;
  for (const Replay& replay : replays) {
    re2::StringPiece rest(replay.output);
    for (std::string hex; RE2::FindAndConsume(&rest, shown, &hex);)
      if (outputs.size() < kMostOutputs) outputs.insert(boost::algorithm::unhex(hex));
  }
  return {outputs.begin(), outputs.end()};
}

/// Counts the library's edges that were reached, and returns where they are.
Places library_places(const Build& build, const std::vector<Edge>& edges, size_t& count) {
  Places places;
  for (const Edge& edge : edges) {
    if (!edge.reached || edge.places.empty()) continue;
    count += build.role_of(edge.places.front().file) == FileRole::library;
    for (const CodePlace& place : edge.places)
      places.emplace(build.target_path(place.file).value_or(place.file), place.line);
  }
  return places;
}

class Trial {
 public:
  Trial(const Build& base, const Draft& draft, const std::string& dictionary)
      : base_(base), draft_(draft), dictionary_(dictionary), folder_(base.task().scratch()) {
    for (int use = 0; use < std::ssize(draft.uses); ++use)
      (draft.uses[use].instead_of < 0 ? uses_ : reserves_).insert(use);
  }

  TrialResult run(const Inputs& samples) {
    try {
      const Build trial = build_dropping_errors();
      Replayer replayer(trial, draft_.name, {.seconds = 2});
      Replayer leak_finder(trial, draft_.name, {.leaks = true, .seconds = 2});
      check_probes(replayer, samples);
      write_seeds(samples);
      const Inputs judges = accepted_inputs(trial, replayer, samples);
      if (judges.empty()) keep_only_readers({});
      drop_misuses(replayer, judges);
      check_leaks(leak_finder, judges);
      remove_refused_starters(judges);
      write_sweep(judges);
      check_whole(replayer);
      finish(replayer, judges);
    } catch (const BuildError& error) {
      result_.problem = std::string("it does not build: ") + error.what();
    } catch (const Rejected& rejected) {
      result_.problem = rejected.reason;
      base_.task().log(fmt::format("{} was:\n{}", draft_.file(), render(draft_, {}, false).text));
    }
    return std::move(result_);
  }

 private:
  struct Rejected {
    std::string reason;
  };

  std::string with_choices(const std::string& input, char choice = 0) const {
    return std::string(draft_.choice_bytes, choice) + input;
  }

  Pairs only(const std::set<int>& uses) const {
    std::string mask(draft_.uses.size(), '0');
    for (const int use : uses) mask[use] = '1';
    return {{"CRS_USES", mask}};
  }

  /// A reserve takes the place of the call that it is for.
  void drop(int use, const std::string& reason) {
    reserves_.erase(use);
    if (!uses_.erase(use)) return;
    if (reserves_.contains(use + 1) && draft_.uses[use + 1].instead_of == use)
      uses_.insert(reserves_.extract(use + 1));
    else
      result_.left_out.emplace_back(draft_.uses[use].name, reason);
  }

  Build build_dropping_errors() {
    const RE2 error_line(
        RE2::QuoteMeta(draft_.file()) +
        R"(:(\d+)(?::\d+: (?:error|note: in instantiation)|:? *\)?\n|:.*undefined))");
    for (;;) {
      std::set<int> all = uses_;
      all.insert(reserves_.begin(), reserves_.end());
      const Rendering rendering = render(draft_, all, true);
      try {
        return base_.with_harness(draft_.file(), rendering.text);
      } catch (const BuildError& error) {
        re2::StringPiece rest(error.log);
        for (size_t line = 0; RE2::FindAndConsume(&rest, error_line, &line);)
          if (line < rendering.use_of_line.size())
            drop(rendering.use_of_line[line], "it does not build");
        if (uses_.size() + reserves_.size() == all.size()) throw;
      }
    }
  }

  void check_probes(Replayer& replayer, Inputs samples) const {
    keep_first(samples, 5);
    for (const char choice : draft_.choice_bytes ? std::string("\0\1\xfe", 3) : std::string(1, 0)) {
      const std::vector<Replay> plain = replay_all(replayer, kPlainest, choice);
      if (plain[0].state == ReplayState::could_not_run)
        throw Rejected{"it does not start: " + plain[0].reason};
      for (const Replay& replay : plain)
        if (replay.crashed() && is_plain_misuse(replay.report))
          throw Rejected{"it misuses the library: " + words_for(replay.report)};
      if (std::ranges::count_if(plain, wants_terminator) >= 3)
        throw Rejected{"the library expects a NUL after the input"};
      if (std::ranges::all_of(plain, &Replay::crashed) &&
          std::ranges::all_of(replay_all(replayer, starters(), choice), &Replay::crashed) &&
          std::ranges::all_of(replay_all(replayer, samples, choice), &Replay::crashed))
        throw Rejected{"every input crashes it: " + words_for(plain[0].report)};
    }
  }

  std::vector<Replay> replay_all(Replayer& replayer, Inputs inputs, char choice) const {
    for (std::string& input : inputs) input = with_choices(input, choice);
    return replayer.run_all(views_of(inputs));
  }

  void write_seeds(const Inputs& samples) {
    fs::create_directories(folder_ / "sweep");
    for (const Inputs* group : {&starters(), &samples})
      for (const std::string& sample : *group) {
        const std::string name = sha256(sample).substr(0, 16);
        write_file(folder_ / "corpus" / name, with_choices(sample));
        if (draft_.guesses_zero && draft_.choice_bytes > 0)
          write_file(folder_ / "corpus" / (name + "-1"), with_choices(sample, 1));
      }
  }

  /// They are in another format, and would only make the fuzzer's inputs longer.
  void remove_refused_starters(const Inputs& accepted) const {
    for (const std::string& starter : starters())
      if (!accepted.empty() && std::ranges::count(accepted, with_choices(starter)) == 0)
        fs::remove(folder_ / "corpus" / sha256(starter).substr(0, 16));
  }

  /// A binary file's head has tags that pick a codec or a layout, and chance seldom hits their
  /// values.
  void write_sweep(const Inputs& accepted) {
    std::set<std::string> formats;
    for (const std::string& input : accepted) {
      const size_t start = draft_.choice_bytes;
      if (input.size() > kLongestSwept || input.find('\0', start) == std::string::npos ||
          formats.size() == kMostSwept || !formats.insert(input.substr(start, 4)).second)
        continue;
      for (size_t at = start; at < std::min(input.size(), start + kSweptBytes); ++at)
        for (char value = 0; value < kSweptValues; ++value)
          write_file(folder_ / "sweep" / std::to_string(swept_++),
                     std::string(input).replace(at, 1, 1, value));
    }
  }

  Inputs corpus() const {
    Inputs inputs;
    for (const std::string& file : files_below(folder_ / "corpus"))
      if (auto bytes = read_inside(folder_ / "corpus", file, 1 << 20)) inputs.push_back(*bytes);
    return inputs;
  }

  FuzzResult fuzz(Fuzzer& fuzzer, uint64_t executions = kExecutions) const {
    FuzzResult found = fuzzer.run({.corpus = folder_ / "corpus",
                                   .seeds = {folder_ / "sweep"},
                                   .seconds = swept_ ? 3 * kLongestRun : kLongestRun,
                                   .executions = executions + swept_,
                                   .dictionary = dictionary_,
                                   .timeout_seconds = 1,
                                   .crashes_per_site = 2});
    if (!found.problem.empty()) throw Rejected{"it cannot be fuzzed: " + head(found.problem, 300)};
    return found;
  }

  /// Fuzzes without the optional calls, for inputs that the library accepts.
  Inputs accepted_inputs(const Build& trial, Replayer& replayer, Inputs inputs) const {
    // Samples that are accepted make the best judges, and may come anywhere among them.
    keep_first(inputs, kMostReplays);
    inputs.insert(inputs.end(), starters().begin(), starters().end());
    for (std::string& input : inputs) input = with_choices(input);
    Fuzzer fuzzer(trial, draft_.name);
    const FuzzResult found = fuzz(fuzzer, uses_.empty() ? kExecutions / 5 : kExecutions);
    for (const FuzzCrash& crash : found.kept)
      if (crash.kind == "crash") inputs.push_back(crash.input);
    Inputs grown = corpus();
    std::erase_if(grown, [&](const std::string& one) { return std::ranges::count(inputs, one); });
    keep_first(grown, kMostReplays / 2);
    inputs.insert(inputs.end(), grown.begin(), grown.end());
    Inputs accepted;
    const CrashReport* failure = nullptr;
    const std::vector<Replay> replays = replayer.run_all(views_of(inputs), only({}));
    for (size_t i = 0; i < inputs.size() && accepted.size() < kMostJudges; ++i) {
      if (!contains(replays[i].output, kAcceptedMark)) continue;
      if (replays[i].clean()) accepted.push_back(inputs[i]);
      if (replays[i].crashed()) failure = &replays[i].report;
    }
    if (accepted.empty() && failure)
      throw Rejected{"it crashes after every input that is accepted: " + words_for(*failure)};
    return accepted;
  }

  /// Takes out the first call that fails `test` together with those before it, so that a call
  /// which needs an earlier one, or is spoilt by it, is found too. All of them together must fail.
  void drop_first(const std::function<std::string(const std::set<int>&)>& test,
                  std::string reason) {
    const std::vector<int> order(uses_.begin(), uses_.end());
    size_t passes = 0, fails = order.size();
    while (fails - passes > 1) {
      const size_t middle = (passes + fails) / 2;
      std::string fault = test({order.begin(), order.begin() + middle});
      (fault.empty() ? passes : fails) = middle;
      if (!fault.empty()) reason = std::move(fault);
    }
    drop(order[fails - 1], reason);
  }

  void drop_misuses(Replayer& replayer, const Inputs& judges) {
    if (uses_.empty()) return;
    const std::vector<Replay> before = replayer.run_all(views_of(judges), only({}));
    const auto test = [&](const std::set<int>& uses) {
      return misuse_between(before, replayer.run_all(views_of(judges), only(uses)));
    };
    for (std::string fault; !uses_.empty() && !(fault = test(uses_)).empty();)
      drop_first(test, fault);
  }

  /// A leak on every input is the harness's, and so is one that an optional call adds.
  void check_leaks(Replayer& leak_finder, Inputs inputs) {
    rank_by(inputs, [](const std::string& input) { return input.size(); });
    keep_first(inputs, kMostLeakJudges);
    if (inputs.empty()) inputs = {with_choices(kPlainest[0])};
    if (draft_.ignores_leaks) return;
    const auto leaks = [&](const std::set<int>& uses) {
      return std::ranges::count_if(
          leak_finder.run_all(views_of(inputs), only(uses)),
          [](const Replay& replay) { return replay.report.kind == "memory-leak"; });
    };
    const long with_all = leaks(uses_), with_none = with_all ? leaks({}) : 0;
    if (with_all == with_none && with_none < std::ssize(inputs)) return;
    draft_.ignores_leaks = true;
    result_.left_out.emplace_back("the check for leaks",
                                  "the harness does not free all that it gets");
  }

  /// Fuzzes the harness as it will be written, and takes out calls until no crash is a misuse.
  void check_whole(Replayer& replayer) {
    for (;;) {
      const std::set<int> before = uses_;
      const Build whole = base_.with_harness(draft_.file(), render(draft_, uses_, false).text);
      Fuzzer fuzzer(whole, draft_.name);
      const FuzzResult found = fuzz(fuzzer);
      for (const FuzzCrash& crash : found.kept)
        if (crash.kind == "crash") judge_crash(replayer, crash.input);
      if (uses_ != before) continue;
      result_.reached = library_places(whole, fuzzer.coverage({folder_ / "corpus"}), result_.edges);
      // A few edges are enough where they show a choice, as before a checksum or a magic number.
      if (result_.edges < kLeastEdges) throw Rejected{"it reaches next to none of the library"};
      result_.seeds = corpus();
      rank_by(result_.seeds, [](const std::string& seed) { return seed.size(); });
      keep_first(result_.seeds, kMostSeeds);
      // These are the library's own faults, which the search then reports at once.
      for (const FuzzCrash& crash : found.kept)
        if ((crash.kind == "crash" || crash.kind == "timeout") &&
            crash.input.size() <= kLongestSeed)
          result_.seeds.push_back(crash.input);
      return;
    }
  }

  void judge_crash(Replayer& replayer, const std::string& input) {
    const Replay replay = replayer.run(input, only(uses_));
    const bool is_plain = is_plain_misuse(replay.report);
    if (!replay.crashed() || (!is_plain && replay.report.kind != "assertion-failure")) return;
    const auto test = [&](const std::set<int>& uses) {
      return replayer.run(input, only(uses)).crashed() ? words_for(replay.report) : "";
    };
    if (!uses_.empty() && test({}).empty())
      drop_first(test, words_for(replay.report));
    else if (is_plain)
      throw Rejected{"it misuses the library: " + words_for(replay.report)};
  }

  /// Takes out the calls that may do harm, unless `output` shows that they ran.
  void keep_only_readers(const std::string& output) {
    for (int use = 0; use < std::ssize(draft_.uses); ++use)
      if (uses_.contains(use) && !draft_.uses[use].only_reads &&
          !contains(output, fmt::format("{}{} ", kUseMark, use)))
        drop(use, "no input got far enough to try it");
  }

  void finish(Replayer& replayer, Inputs inputs) {
    if (!uses_.empty()) {
      for (const std::string& seed : result_.seeds)
        if (inputs.size() < kMostReplays) inputs.push_back(seed);
      Pairs environment = only(uses_);
      environment["CRS_SHOW"] = "1";
      const std::vector<Replay> replays = replayer.run_all(views_of(inputs), environment);
      std::string output;
      for (const Replay& replay : replays)
        if (replay.clean()) output += replay.output;
      keep_only_readers(output);
      result_.written = outputs_of(replays);
    }
    for (const int use : uses_) draft_.ignores_leaks |= draft_.uses[use].may_leak;
    result_.source = render(draft_, uses_, false).text;
  }

  const Build& base_;
  Draft draft_;
  const std::string& dictionary_;
  TemporaryFolder folder_;
  std::set<int> uses_, reserves_;
  size_t swept_ = 0;
  TrialResult result_;
};

}  // namespace

TrialResult try_draft(const Build& build, const Draft& draft,
                      const std::vector<std::string>& samples, const std::string& dictionary) {
  return Trial(build, draft, dictionary).run(samples);
}

Places try_own_harness(const Build& build, const std::string& harness) {
  const TemporaryFolder corpus(build.task().scratch());
  Fuzzer fuzzer(build, harness);
  fuzzer.run({.corpus = corpus.path(),
              .seconds = kLongestRun,
              .executions = kExecutions,
              .timeout_seconds = 1,
              .crashes_per_site = 1});
  size_t edges = 0;
  return library_places(build, fuzzer.coverage({corpus.path()}), edges);
}

std::vector<std::string> encoded_by(const Build& build, const Draft& encoder, Inputs plain) {
  keep_first(plain, kMostOutputs / 4);
  plain.insert(plain.end(), starters().begin(), starters().end());
  plain.push_back(replace_all(std::string(40, '.'), ".", "repeat, "));
  try {
    const Build both = build.with_harness(encoder.file(), render(encoder, {}, true).text);
    Replayer replayer(both, encoder.name, {.seconds = 2, .symbolize = false});
    return outputs_of(replayer.run_all(views_of(plain), {{"CRS_SHOW", "1"}}));
  } catch (const BuildError& error) {
    build.task().log(encoder.name + " does not build: " + error.what());
    return {};
  }
}

}  // namespace crs::recon
