#include "ladder/watcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/embedded.hpp>
#include <cstring>
#include <unordered_map>

#include "ladder/watched_source.hpp"

namespace crs {
namespace {

constexpr size_t kLargestBatch = 256;
constexpr int kMostHangs = 2;

/// As runtime/watch.c writes it.
struct Record {
  uint64_t result;
  int64_t kept_blocks;
  uint32_t input_size;
  uint32_t edge_count;
  Answers answers;
};

std::unordered_map<std::string_view, Observation> parse_records(std::string_view bytes) {
  std::unordered_map<std::string_view, Observation> seen;
  for (Record record{}; bytes.size() >= sizeof record;) {
    std::memcpy(&record, bytes.data(), sizeof record);
    bytes.remove_prefix(sizeof record);
    const size_t edge_bytes = record.edge_count * sizeof(uint32_t);
    if (bytes.size() < record.input_size + edge_bytes) break;
    Observation& observation = seen[bytes.substr(0, record.input_size)];
    observation = {Observation::End::returned, record.result, record.answers, record.kept_blocks};
    observation.edges.resize(record.edge_count);
    bytes.copy(reinterpret_cast<char*>(observation.edges.data()), edge_bytes, record.input_size);
    bytes.remove_prefix(record.input_size + edge_bytes);
  }
  return seen;
}

std::string crash_key(const CrashReport& report) {
  std::string key = report.kind;
  if (report.is_exhaustion()) return key;
  for (size_t depth = 0; depth < std::min<size_t>(report.stack.size(), 3); ++depth)
    key += fmt::format(" {:x}", report.stack[depth].offset);
  return key;
}

Replayer watching_replayer(const Build& build, const fs::path& folder) {
  const Mount mount{folder, "/watch", true};
  return {build,
          build.harnesses().front().name,
          {.environment = {{"CRS_WATCH", path_of(build.task(), mount) + "/records"}},
           .mounts = {mount},
           .seconds = 2,
           .symbolize = false}};
}

}  // namespace

std::vector<Replay> screen_until_hung(Replayer& replayer, const Inputs& inputs) {
  std::vector<Replay> replays;
  size_t batch = 2;
  for (int hangs = 0; replays.size() < inputs.size() && hangs < kMostHangs;) {
    const auto first = inputs.begin() + std::ssize(replays);
    const long count = std::min(static_cast<long>(batch), inputs.end() - first);
    batch = std::min(batch * 4, kLargestBatch);
    for (Replay& replay : replayer.screen({first, first + count})) {
      if (replay.crashed() && replay.report.kind == "timeout") {
        ++hangs;
        batch = 2;
      }
      replays.push_back(std::move(replay));
    }
  }
  replays.resize(inputs.size());
  return replays;
}

Variant Watcher::variant(const Build& build, const Harness& harness, bool sees_calls) {
  Variant variant{.flags = {"-DLLVMFuzzerTestOneInput=crs_watched_harness", "-w"},
                  .flags_for = {harness.source},
                  .sources = {{"watch.c", std::string(runtime_files().at("watch.c"))}},
                  .harnesses = {harness.name}};
  if (harness.arguments) {  // A program: the entry point is in the wrapper that crs added.
    variant.flags_for.clear();
    for (const size_t index : harness.units)
      if (build.role_of(build.units()[index].source) != FileRole::library)
        variant.flags_for.push_back(build.units()[index].source);
  } else if (sees_calls) {
    variant.changes = watched_sources(build, harness);
    // Library code from headers must stay out of the harness's functions.
    variant.flags.insert(variant.flags.end(), {"-fsanitize-coverage=trace-loads", "-fno-inline"});
  }
  return variant;
}

Watcher::Watcher(const Build& build, bool is_watched)
    : build_(build),
      is_watched_(is_watched),
      folder_(build.task().scratch()),
      replayer_(watching_replayer(build_, folder_.path())) {}

std::vector<Observation> Watcher::observe(const Inputs& inputs) {
  return collect(inputs, screen_until_hung(replayer_, inputs));
}

std::vector<uint32_t> Watcher::path_to_crash(const std::string& input) {
  return observe({input, ""})[0].edges;  // A crashed run is recorded when the next one starts.
}

std::vector<Observation> Watcher::observe_alone(const Inputs& inputs) {
  return collect(inputs, replayer_.run_all({inputs.begin(), inputs.end()}));
}

std::vector<Observation> Watcher::collect(const Inputs& inputs,
                                          const std::vector<Replay>& replays) {
  const std::string bytes = read_inside(folder_.path(), "records", size_t{1} << 30).value_or("");
  fs::remove_all(folder_ / "records");
  const auto seen = parse_records(bytes);
  std::vector<Observation> observations(inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    Observation& observation = observations[index];
    const auto found = seen.find(inputs[index]);
    if (replays[index].crashed()) {
      if (found != seen.end()) observation.edges = found->second.edges;
      observation.end = Observation::End::crashed;
      observation.crash = crash_key(replays[index].report);
    } else if (found != seen.end()) {
      observation = found->second;
    } else if (replays[index].clean()) {
      observation.end = is_watched_ ? Observation::End::vanished : Observation::End::returned;
    }
  }
  return observations;
}

Fuzzer& Watcher::fuzzer() {
  if (!fuzzer_) fuzzer_.emplace(build_, build_.harnesses().front().name);
  return *fuzzer_;
}

const std::vector<Edge>& Watcher::edges() {
  if (!edges_) edges_ = fuzzer().coverage({});
  return *edges_;
}

}  // namespace crs
