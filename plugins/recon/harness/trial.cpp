// A fault in the library takes particular input, though it may be very common input. A misuse
// fails whatever the input is, or fails on something that the harness supplied.
#include "harness/trial.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/fuzz.hpp>
#include <crs/toolkit/replay.hpp>
#include <crs/toolkit/text.hpp>

#include "survey/source/rank.hpp"

namespace crs::recon {
namespace {

using Inputs = std::vector<std::string>;

constexpr uint64_t kExecutions = 10'000;
constexpr double kLongestRun = 15;
constexpr size_t kMostReplays = 80;
constexpr size_t kMostJudges = 20;
constexpr size_t kMostSeeds = 100;
constexpr size_t kLeastEdges = 3;
/// A longer seed would make libFuzzer try long inputs throughout.
constexpr size_t kLongestSeed = 64 << 10;

const Inputs kPlainest{"a", "0", " \n", "ab cd\n"};

/// The smallest documents of common text formats, for a project that has no samples.
const Inputs kStarters{R"({"a":[1,-2.5,"b\n",true,null],"c":{"d":""}})",
                       "[1,[2],{}]",
                       "\"a\"",
                       R"(<a b="c">d<e f='1'/><!--g--></a>)",
                       "a: 1\nb:\n  - [c, \"d\"]\n",
                       "[a]\nb = 1\nc = \"d\"\n",
                       "a = 1;\nb = { c = \"d\"; };\n",
                       "a,b\n1,\"c d\"\n",
                       "# a\n\n*b* [c](d)\n",
                       "GET /a?b=c HTTP/1.1\r\nHost: d\r\n\r\n",
                       "a://b:1/c?d#e"};

std::vector<std::string_view> views_of(const Inputs& inputs) {
  return {inputs.begin(), inputs.end()};
}

std::string words_for(const CrashReport& report) {
  const Frame* site = report.site();
  return report.kind + (site ? " in " + site->function.substr(0, site->function.find('(')) : "");
}

/// Signs that need no second input: the library is not involved, or it names a broken precondition.
bool is_plain_misuse(const CrashReport& report) {
  const size_t depth = std::ranges::count(report.stack, Code::library, &Frame::code);
  if (report.is_exhaustion() || report.kind == "stack-overflow" || report.stack.empty())
    return false;
  const auto starts_in_harness = [](const Stack& stack) {
    const auto first =
        std::ranges::find_if(stack, [](const Frame& frame) { return frame.code != Code::runtime; });
    return first != stack.end() && first->code == Code::harness;
  };
  const bool overruns_a_scalar = report.object && report.object->region == "stack" &&
                                 report.object->size <= 8 && starts_in_harness(report.allocated);
  return depth == 0 || starts_in_harness(report.freed) || overruns_a_scalar ||
         (report.kind == "assertion-failure" && depth == 1);
}

/// It read the byte after a block that is not the library's, as a scan for a NUL would.
bool wants_terminator(const Replay& replay) {
  const CrashReport& report = replay.report;
  const bool scans =
      report.size == 1 || (!report.stack.empty() && contains(report.stack[0].function, "str"));
  return replay.crashed() && report.access == "READ" && scans && report.object &&
         report.object->region == "heap" &&
         report.object->offset == static_cast<int64_t>(report.object->size) &&
         std::ranges::count(report.allocated, Code::library, &Frame::code) == 0;
}

class Trial {
 public:
  Trial(const Build& base, const Draft& draft, const std::string& dictionary)
      : base_(base), draft_(draft), dictionary_(dictionary), folder_(base.task().scratch()) {
    for (size_t use = 0; use < draft.uses.size(); ++use) uses_.insert(static_cast<int>(use));
  }

  TrialResult run(const Inputs& samples) {
    try {
      const Build trial = build_dropping_errors();
      Replayer replayer(trial, draft_.name, {.seconds = 2});
      Replayer leak_finder(trial, draft_.name, {.leaks = true, .seconds = 2});
      check_probes(replayer, samples);
      write_seeds(samples);
      const Inputs judges = accepted_inputs(trial, replayer);
      check_leaks(leak_finder, judges);
      check_uses(replayer, judges);
      check_whole(replayer);
    } catch (const BuildError& error) {
      result_.problem = std::string("it does not build: ") + error.what();
    } catch (const Rejected& rejected) {
      result_.problem = rejected.reason;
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

  void drop(int use, const std::string& reason) {
    if (uses_.erase(use)) result_.left_out.push_back(draft_.uses[use] + ": " + reason);
  }

  Build build_dropping_errors() {
    const RE2 error_line(RE2::QuoteMeta(draft_.file()) +
                         R"(:(\d+)(?::\d+: error|:? *\)?\n|:.*undefined))");
    for (;;) {
      const Rendering rendering = render(draft_, uses_, true);
      try {
        return base_.with_harness(draft_.file(), rendering.text);
      } catch (const BuildError& error) {
        const size_t before = uses_.size();
        re2::StringPiece rest(error.log);
        for (size_t line = 0; RE2::FindAndConsume(&rest, error_line, &line);)
          if (line < rendering.use_of_line.size())
            drop(rendering.use_of_line[line], "it does not build");
        if (uses_.size() == before) throw;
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
          std::ranges::all_of(replay_all(replayer, kStarters, choice), &Replay::crashed) &&
          std::ranges::all_of(replay_all(replayer, samples, choice), &Replay::crashed))
        throw Rejected{"every input crashes it: " + words_for(plain[0].report)};
    }
  }

  std::vector<Replay> replay_all(Replayer& replayer, Inputs inputs, char choice) const {
    for (std::string& input : inputs) input = with_choices(input, choice);
    return replayer.run_all(views_of(inputs));
  }

  void write_seeds(const Inputs& samples) {
    for (const Inputs* group : {&kStarters, &samples})
      for (const std::string& sample : *group)
        write_file(folder_ / "corpus" / sha256(sample).substr(0, 16), with_choices(sample));
  }

  Inputs corpus() const {
    Inputs inputs;
    for (const std::string& file : files_below(folder_ / "corpus"))
      if (auto bytes = read_inside(folder_ / "corpus", file, 1 << 20)) inputs.push_back(*bytes);
    return inputs;
  }

  FuzzResult fuzz(Fuzzer& fuzzer, uint64_t executions = kExecutions) const {
    FuzzResult found = fuzzer.run({.corpus = folder_ / "corpus",
                                   .seconds = kLongestRun,
                                   .executions = executions,
                                   .dictionary = dictionary_,
                                   .timeout_seconds = 1,
                                   .crashes_per_site = 2});
    if (!found.problem.empty()) throw Rejected{"it cannot be fuzzed: " + head(found.problem, 300)};
    return found;
  }

  /// Fuzzes without the optional calls, for inputs that the library accepts.
  Inputs accepted_inputs(const Build& trial, Replayer& replayer) const {
    Inputs inputs, accepted;
    for (const std::string& starter : kStarters) inputs.push_back(with_choices(starter));
    Fuzzer fuzzer(trial, draft_.name);
    const FuzzResult found = fuzz(fuzzer, uses_.empty() ? kExecutions / 5 : kExecutions);
    for (const FuzzCrash& crash : found.kept)
      if (crash.kind == "crash") inputs.push_back(crash.input);
    for (const std::string& input : corpus())
      if (inputs.size() < kMostReplays) inputs.push_back(input);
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

  /// A leak on every input is the harness's. Looking for one is slow.
  void check_leaks(Replayer& leak_finder, Inputs inputs) {
    keep_first(inputs, 3);
    if (inputs.empty()) inputs = {with_choices(kPlainest[0])};
    const auto all_leak = [&](const std::set<int>& uses) {
      return std::ranges::all_of(inputs, [&](const std::string& input) {
        return leak_finder.run(input, only(uses)).report.kind == "memory-leak";
      });
    };
    if (draft_.ignores_leaks || !all_leak(uses_)) return;
    if (all_leak({})) {
      draft_.ignores_leaks = true;
      result_.left_out.emplace_back("the check for leaks: the harness leaks on every input");
      return;
    }
    for (const int use : std::set<int>(uses_))
      if (all_leak({use})) drop(use, "it leaks memory");
  }

  void check_uses(Replayer& replayer, const Inputs& judges) {
    if (judges.empty())
      for (const int use : std::set<int>(uses_)) drop(use, "no input got far enough to try it");
    if (uses_.empty() ||
        std::ranges::none_of(replayer.run_all(views_of(judges), only(uses_)), &Replay::crashed))
      return;
    // Each joins those before it, so a call that spoils the object for a later one is found too.
    std::set<int> kept;
    std::vector<Replay> before = replayer.run_all(views_of(judges));
    for (const int use : std::set<int>(uses_)) {
      kept.insert(use);
      std::vector<Replay> after = replayer.run_all(views_of(judges), only(kept));
      if (const std::string fault = misuse_between(before, after); fault.empty()) {
        before = std::move(after);
      } else {
        kept.erase(use);
        drop(use, fault);
      }
    }
  }

  static std::string misuse_between(const std::vector<Replay>& before,
                                    const std::vector<Replay>& after) {
    std::vector<const CrashReport*> crashes;
    for (size_t i = 0; i < before.size(); ++i)
      if (before[i].clean() && after[i].crashed()) crashes.push_back(&after[i].report);
    const size_t tried = std::ranges::count_if(before, &Replay::clean);
    for (const CrashReport* crash : crashes)
      if (is_plain_misuse(*crash) || crash->kind == "assertion-failure" ||
          crashes.size() * 3 >= tried)
        return fmt::format("{} on {} of {} inputs", words_for(*crash), crashes.size(), tried);
    return "";
  }

  /// Fuzzes the harness as it will be written, and takes out calls until no crash is a misuse.
  void check_whole(Replayer& replayer) {
    for (;;) {
      result_.source = render(draft_, uses_, false).text;
      const Build whole = base_.with_harness(draft_.file(), result_.source);
      Fuzzer fuzzer(whole, draft_.name);
      const size_t before = uses_.size();
      const FuzzResult found = fuzz(fuzzer);
      for (const FuzzCrash& crash : found.kept)
        if (crash.kind == "crash") judge_crash(replayer, crash.input);
      if (uses_.size() < before) continue;
      count_edges(whole, fuzzer);
      result_.seeds = corpus();
      rank_by(result_.seeds, [](const std::string& seed) { return seed.size(); });
      keep_first(result_.seeds, kMostSeeds);
      // These are the library's own faults, which the search then reports at once.
      for (const FuzzCrash& crash : found.kept)
        if (crash.kind == "crash" && crash.input.size() <= kLongestSeed)
          result_.seeds.push_back(crash.input);
      return;
    }
  }

  /// A few edges are enough where they show a choice, as before a checksum or a magic number.
  void count_edges(const Build& whole, Fuzzer& fuzzer) {
    for (const Edge& edge : fuzzer.coverage({folder_ / "corpus"}))
      result_.edges += edge.reached && !edge.places.empty() &&
                       whole.role_of(edge.places.front().file) == FileRole::library;
    if (result_.edges < kLeastEdges) throw Rejected{"it reaches next to none of the library"};
  }

  void judge_crash(Replayer& replayer, const std::string& input) {
    const Replay replay = replayer.run(input, only(uses_));
    if (!replay.crashed() || !is_plain_misuse(replay.report)) return;
    std::set<int> tried;
    if (replayer.run(input).crashed())
      throw Rejected{"it misuses the library: " + words_for(replay.report)};
    for (const int use : std::set<int>(uses_)) {
      tried.insert(use);
      if (replayer.run(input, only(tried)).crashed()) return drop(use, words_for(replay.report));
    }
  }

  const Build& base_;
  Draft draft_;
  const std::string& dictionary_;
  TemporaryFolder folder_;
  std::set<int> uses_;
  TrialResult result_;
};

}  // namespace

TrialResult try_draft(const Build& build, const Draft& draft,
                      const std::vector<std::string>& samples, const std::string& dictionary) {
  return Trial(build, draft, dictionary).run(samples);
}

}  // namespace crs::recon
