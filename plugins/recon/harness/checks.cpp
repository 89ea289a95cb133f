#include "harness/checks.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/fuzz.hpp>
#include <crs/toolkit/replay.hpp>
#include <crs/toolkit/text.hpp>

#include "harness/draft.hpp"

namespace crs::recon {
namespace {

/// Each check compiles the harness's units again.
constexpr size_t kMostUnits = 50;
constexpr size_t kMostPools = 2;
constexpr uint64_t kCheckExecutions = 200'000;

/// MemorySanitizer takes whatever other code wrote for uninitialised, the C++ library's included.
bool is_all_instrumented(const Build& build, const Harness& harness) {
  static const RE2 foreign(R"(-l.*|/usr/.*)"), of_libc("-l(m|c|dl|rt|pthread)|.*/libm\\.so");
  const auto is_foreign = [](const std::string& flag) {
    return RE2::FullMatch(flag, foreign) && !RE2::FullMatch(flag, of_libc);
  };
  return std::ranges::none_of(harness.link_flags, is_foreign) &&
         std::ranges::none_of(harness.units, [&](size_t i) { return build.units()[i].is_cxx; });
}

std::string with_split_pool(const std::string& source, const json::value& pool) {
  return fmt::format("{}\n#define POOL_FUNCTION {}\n#define POOL_SIZE_ARGUMENT {}\n\n{}",
                     replace_all(source, "int LLVMFuzzerTestOneInput(", "int plain_harness("),
                     compact_json(member(pool, "symbol")), integer_at(pool, "size"),
                     harness_parts().at("split_pool.h"));
}

bool is_what_it_checks(const std::string& check, const CrashReport& report) {
  if (!report.site() || report.site()->code != Code::library) return false;
  if (check == "memory") return report.kind == "use-of-uninitialized-value";
  if (check == "members") return report.kind == "index-out-of-bounds";
  return report.kind == "heap-buffer-overflow" && report.object && report.object->offset >= 0;
}

}  // namespace

std::vector<CheckedHarness> checked_copies(const Build& build, const std::string& harness,
                                           const FunctionSet& reach, const SourceIndex& index,
                                           const json::value& api) {
  const Harness& plain = build.harness(harness);
  if (build.sanitizer() != "address" || plain.units.size() > kMostUnits) return {};
  const std::string source = build.read(plain.source).value_or("");
  std::vector<CheckedHarness> copies;
  const auto add = [&](const std::string& check, const std::string& suffix,
                       const std::string& text) {
    const std::string name = harness + "_" + check + suffix;
    copies.push_back({check, name, name + fs::path(plain.source).extension().native(),
                      "// crs: check " + check + "\n" + text});
  };
  for (const json::value& pool : array_at(api, "pools"))
    if (reach.contains(&index.functions().at(integer_at(pool, "function"))) &&
        copies.size() < kMostPools)
      add("pool", copies.empty() ? "" : "2", with_split_pool(source, pool));
  add("members", "", source);
  if (is_all_instrumented(build, plain)) add("memory", "", source);
  return copies;
}

std::vector<std::string> try_check(const Build& build, const std::string& harness,
                                   const CheckedHarness& copy,
                                   const std::vector<std::string>& seeds,
                                   const std::string& dictionary, double seconds) {
  const Build both = build.with_harness(copy.file, copy.source);
  const TemporaryFolder corpus(build.task().scratch());
  for (const std::string& seed : seeds) write_file(corpus / sha256(seed).substr(0, 16), seed);
  const FuzzResult found = Fuzzer(both, copy.name)
                               .run({.corpus = corpus.path(),
                                     .seconds = seconds,
                                     .executions = kCheckExecutions,
                                     .dictionary = dictionary,
                                     .timeout_seconds = 1,
                                     .crashes_per_site = 2});
  Replayer plain(both, harness, {.seconds = 1, .symbolize = false});
  Replayer checked(both, copy.name, {.seconds = 1});
  std::vector<std::string> failing;
  for (const FuzzCrash& crash : found.kept) {
    if (crash.kind != "crash" || !plain.run(crash.input).clean()) continue;
    const Replay replay = checked.run(crash.input);
    if (!replay.crashed()) continue;
    if (is_what_it_checks(copy.check, replay.report))
      failing.push_back(crash.input);
    else if (copy.check == "pool")
      return {};  // The library counts on where its pieces lie, so none of this is evidence.
  }
  return failing;
}

}  // namespace crs::recon
