#include "repair/lab.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/embedded.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <cstring>
#include <span>

namespace crs::repair {
namespace {

using Words = std::span<const uint64_t>;

enum Tag : uint64_t { kRun = 1, kCalls, kVisits, kSample, kUnsafeTerm };

void append(std::string& bytes, uint64_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
}

std::string write_plan(const std::vector<Trial>& trials, Recording recording, double seconds) {
  std::map<const std::string*, size_t> numbers;
  std::string inputs, runs;
  size_t count = 0;
  for (const Trial& trial : trials) {
    const size_t end = count + trial.inputs.size();
    for (const std::string* input : trial.inputs) {
      const auto [number, is_new] = numbers.emplace(input, numbers.size());
      if (is_new) {
        append(inputs, input->size());
        inputs.append(*input).append((8 - input->size() % 8) % 8, '\0');
      }
      ++count;
      append(runs, trial.edit);
      append(runs, number->second);
      append(runs, end);
      append(runs, trial.stop == Trial::at_crash ? end : count);
      append(runs, trial.stop == Trial::never ? count : end);
    }
  }
  std::string plan;
  append(plan, static_cast<uint64_t>(recording));
  append(plan, static_cast<uint64_t>(seconds * 1e6));
  append(plan, numbers.size());
  append(plan += inputs, count);
  return plan + runs;
}

/// A run whose code addresses are still to be looked up.
struct RawRun {
  Run run;
  std::vector<uint64_t> stack;
  std::map<uint64_t, uint64_t, std::greater<>> calls_by_time;
};

struct Results {
  std::map<uint64_t, RawRun> runs;
  std::set<std::pair<size_t, size_t>> unsafe;
  RawRun current;

  // The program under repair wrote these words, so none is trusted to be in range.
  void add(uint64_t tag, Words words) {
    if (words.size() < 2) return;
    if (tag == kCalls) current.calls_by_time[words[1]] = words[0];
    if (tag == kVisits) current.run.visits[words[0]] = words[1];
    if (tag == kUnsafeTerm) unsafe.emplace(words[0], words[1]);
    if (tag == kSample && words.size() >= 3)
      current.run.snapshots[words[0]].push_back(
          {static_cast<Snapshot::Outcome>(std::min<uint64_t>(words[1], Snapshot::unknown)),
           {words.begin() + 3, words.end()}});
    if (tag != kRun || words.size() < 5) return;
    current.run.state = static_cast<Run::State>(std::min<uint64_t>(words[1], Run::timed_out));
    current.run.result = words[2];
    current.run.path = words[3];
    current.run.address = words[4];
    current.stack.assign(words.begin() + 5, words.end());
    runs[words[0]] = std::exchange(current, {});
  }
};

Results read_results(const std::string& bytes) {
  std::vector<uint64_t> all(bytes.size() / 8 + 1);
  std::memcpy(all.data(), bytes.data(), bytes.size());
  Results results;
  for (Words rest(all.data(), bytes.size() / 8); rest.size() >= 2 && rest[1] <= rest.size() - 2;) {
    results.add(rest[0], rest.subspan(2, rest[1]));
    rest = rest.subspan(2 + rest[1]);
  }
  return results;
}

}  // namespace

Build prepare_lab(const Build& build, const std::string& harness, bool optimised) {
  std::vector<std::string> flags = {"-w",
                                    "-ferror-limit=0",
                                    "-fno-caret-diagnostics",
                                    "-fno-color-diagnostics",
                                    "-fshow-column",
                                    "-fno-sanitize=fuzzer,fuzzer-no-link",
                                    "-finstrument-function-entry-bare"};
  if (!optimised) flags.emplace_back("-O0");
  const std::string server = "repair_server.c";
  return build
      .rebuild({.flags = flags,
                .sources = {{server, std::string(runtime_files().at(server))}},
                .own_main = true,
                .harnesses = {harness}})
      .rebuild({.flags = {"-fsanitize-coverage=edge,trace-pc,trace-loads"},
                .flags_for = {build.harness(harness).source}});
}

Lab::Lab(Build build, std::string harness, double seconds)
    : build_(std::move(build)), harness_(std::move(harness)), seconds_(seconds) {}

std::vector<std::vector<Run>> Lab::run(const std::vector<Trial>& trials, Recording recording) {
  Results results = read_results(execute(write_plan(trials, recording, seconds_)));
  unsafe_.merge(results.unsafe);
  std::set<uint64_t> unknown;
  for (const auto& [number, raw] : results.runs) {
    unknown.insert(raw.stack.begin(), raw.stack.end());
    for (const auto& [time, call] : raw.calls_by_time) unknown.insert(call);
  }
  std::erase_if(unknown, [&](uint64_t offset) { return symbols_.contains(offset); });
  if (!unknown.empty()) symbolize(unknown);

  std::vector<std::vector<Run>> runs;
  uint64_t first = 0;
  for (const Trial& trial : trials) {
    std::vector<Run>& own = runs.emplace_back();
    for (size_t i = 0; i < trial.inputs.size() && results.runs.contains(first + i); ++i) {
      RawRun& raw = results.runs.at(first + i);
      std::vector<uint64_t> calls;
      for (const auto& [time, call] : raw.calls_by_time) calls.push_back(call);
      raw.run.stack = places(raw.stack);
      raw.run.calls = places(calls);
      own.push_back(std::move(raw.run));
    }
    first += trial.inputs.size();
    const bool stopped = trial.stop != Trial::never && !own.empty() && !own.back().ended();
    if (own.size() < trial.inputs.size() && !stopped)
      throw Error("the harness ended before it had run every input");
  }
  return runs;
}

std::string Lab::execute(const std::string& plan) const {
  const Task& task = build_.task();
  const TemporaryFolder folder(task.scratch());
  write_file(folder / "plan", plan);
  const Mount mount{folder.path(), "/lab", true};
  const std::string inside = path_of(task, mount);
  // A small quarantine keeps forks cheap, and still outlasts an input.
  Command command =
      build_.command(build_.harness(harness_), {},
                     "malloc_context_size=0:quarantine_size_mb=16:max_allocation_size_mb=2048");
  command.argv = {command.argv.at(0), inside + "/plan", inside + "/results"};
  command.mounts.push_back(mount);
  command.seconds = 1800;
  const Outcome outcome = crs::run(task, command);
  auto results = read_inside(folder.path(), "results", size_t{1} << 30);
  if (!outcome.ok() || !results)
    throw Error(fmt::format("the harness could not try edits: {} {}", outcome.reason,
                            tail(outcome.err, 1000)));
  return std::move(*results);
}

void Lab::symbolize(const std::set<uint64_t>& offsets) {
  Command command = build_.command({toolchain().symbolizer, "--functions=none", "--addresses",
                                    "--relative-address",
                                    "--obj=" + build_.locate(build_.harness(harness_).program)});
  for (const uint64_t offset : offsets) {
    command.argv.push_back(fmt::format("{:#x}", offset));
    symbols_[offset];
  }
  static const RE2 kAddress("0x([0-9a-f]+)");
  static const RE2 kPlace(R"((.+):(\d+):\d+)");
  const Outcome outcome = crs::run(build_.task(), command);
  uint64_t offset = 0;
  for (const std::string_view text : lines_of(outcome.out)) {
    const std::string line(text);
    std::string file;
    int number = 0;
    if (RE2::FullMatch(line, kAddress, RE2::Hex(&offset))) continue;
    if (!RE2::FullMatch(line, kPlace, &file, &number)) continue;
    const auto path = build_.target_path(file);
    if (path && build_.role_of(*path) == FileRole::library)
      symbols_[offset].push_back({*path, number});
  }
}

std::vector<Place> Lab::places(const std::vector<uint64_t>& offsets) const {
  std::vector<Place> all;
  for (const uint64_t offset : offsets)
    all.insert(all.end(), symbols_.at(offset).begin(), symbols_.at(offset).end());
  return all;
}

}  // namespace crs::repair
