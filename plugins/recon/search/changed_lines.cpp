#include "search/changed_lines.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>

namespace crs {
namespace {

constexpr size_t kMostNamed = 8;

/// The profile is written as the program goes, so a crash loses nothing. The corpus takes one
/// process. If that fails, each input gets its own, as the first crashing ones do anyway.
constexpr const char* kScript = R"(
out=$1 tools=$2 corpus=$3 crashes=$4 seeds=$5 program=$6
export LLVM_PROFILE_FILE=$out/%c%m.profraw
try() { "$program" -timeout=2 -artifact_prefix="$out/" "$@" >/dev/null 2>&1; }
mkdir "$out/empty"
[ -d "$seeds" ] || seeds=$out/empty
alone=("$crashes")
try -runs=0 "$out/empty" "$corpus" "$seeds" || alone+=("$corpus" "$seeds")
while IFS= read -r -d '' input && ((SECONDS < 60)); do try "$input"; done < <(find "${alone[@]}" -type f -print0)
"$tools/llvm-profdata" merge -o "$out/all" "$out"/*.profraw &&
  "$tools/llvm-cov" export -format=lcov -skip-functions -skip-branches -instr-profile="$out/all" "$program"
)";

using Lines = std::map<std::string, std::set<int>>;
/// Whether each line that holds code ran, by file.
using Counts = std::map<std::string, std::map<int, bool>>;

bool holds_code(std::string_view line) {
  static const RE2 idle(R"((?:[{};\s]|\belse\b)*(?://.*|/\*.*)?|\s*(?:#|\* |\*/).*)", RE2::Latin1);
  return !RE2::FullMatch({line.data(), line.size()}, idle);
}

/// Where code was only taken out, the next line of code stands for it.
Lines changed_code(const Build& build, std::string_view diff) {
  Lines changed;
  for (const FileDiff& file : parse_diff(diff)) {
    const std::optional<std::string> text = build.read(file.path);
    if (!text || build.role_of(file.path) != FileRole::library) continue;
    const std::vector<std::string_view> lines = lines_of(*text);
    for (const LineChange& change : file.changes()) {
      for (int line = change.new_first; line <= std::ssize(lines); ++line) {
        if (change.new_count > 0 && line >= change.new_first + change.new_count) break;
        if (line < 1 || !holds_code(lines[line - 1])) continue;
        changed[file.path].insert(line);
        if (change.new_count == 0) break;
      }
    }
  }
  return changed;
}

void count_lines(const Build& build, const Harness& harness, const Tried& tried, Counts& counts) {
  const Task& task = build.task();
  const TemporaryFolder profiles(task.scratch());
  const Mount out{profiles.path(), "/profiles", true}, corpus{tried.corpus, "/corpus"},
      crashes{tried.crashes, "/crashes"}, seeds{build.seeds(harness), "/seeds"};
  Command command = build.command(harness, {});
  command.mounts.insert(command.mounts.end(), {out, corpus, crashes});
  if (fs::exists(seeds.outside)) command.mounts.push_back(seeds);
  command.argv.insert(command.argv.begin(),
                      {"bash", "-c", kScript, "count", path_of(task, out),
                       fs::canonical(toolchain().symbolizer).parent_path(), path_of(task, corpus),
                       path_of(task, crashes), path_of(task, seeds)});
  const Outcome outcome = run(task, command);
  // A harness that links none of the changed files has no counts.
  if (!outcome.ok()) task.log(harness.name + " gave no counts: " + tail(outcome.err, 300));
  static const RE2 count(R"(DA:(\d+),(\d+).*)");
  std::string file, times;
  for (const std::string_view row : lines_of(outcome.out)) {
    if (row.starts_with("SF:")) {
      const size_t top = row.find("/src/project/");
      file = row.substr(top == std::string_view::npos ? 3 : top + 13);
    }
    if (int line = 0; RE2::FullMatch({row.data(), row.size()}, count, &line, &times))
      counts[file][line] |= times != "0";
  }
}

std::string some_lines(const std::vector<std::string>& lines) {
  if (lines.size() <= kMostNamed) return join(lines, ", ");
  return fmt::format("{} and {} more, which coverage.json lists",
                     join({lines.begin(), lines.begin() + kMostNamed}, ", "),
                     lines.size() - kMostNamed);
}

}  // namespace

std::vector<std::string> ChangedLines::sentences() const {
  if (ran.empty() && not_run.empty())
    return {"The change holds no statement of the library's, so there was none to run."};
  if (ran.empty())
    return {"None of the changed code ran, so this run says nothing about it: " +
            some_lines(not_run) + "."};
  std::vector<std::string> lines = {fmt::format("{} of {} changed lines ran: {}.", ran.size(),
                                                ran.size() + not_run.size(), some_lines(ran))};
  if (!not_run.empty()) lines.push_back("Changed, and never run: " + some_lines(not_run) + ".");
  return lines;
}

ChangedLines run_changed_lines(const Build& build, const SourceIndex& index, std::string_view diff,
                               const std::map<std::string, Tried>& by_harness) {
  const Lines changed = changed_code(build, diff);
  if (changed.empty()) return {};
  Variant counting{.flags = {"-fprofile-instr-generate", "-fcoverage-mapping", "-mllvm",
                             "-runtime-counter-relocation"},
                   .link_flags = {"-fprofile-instr-generate"}};
  for (const auto& entry : changed) counting.flags_for.push_back(entry.first);
  const Build counted = build.rebuild(counting);
  Counts counts;
  for (const auto& [name, tried] : by_harness)
    count_lines(counted, counted.harness(name), tried, counts);

  ChangedLines result;
  for (const auto& [file, lines] : changed)
    for (const int line : lines) {
      const auto known = counts[file].find(line);
      // With no count it is a declaration, or in a function that no harness links or compiles.
      if (known == counts[file].end() && !index.function_at(file, line)) continue;
      (known != counts[file].end() && known->second ? result.ran : result.not_run)
          .push_back(fmt::format("{}:{}", file, line));
    }
  return result;
}

}  // namespace crs
