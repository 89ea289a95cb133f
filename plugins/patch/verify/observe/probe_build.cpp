#include "verify/observe/probe_build.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>

#include "verify/observe/watched_source.hpp"

namespace crs::verify {
namespace {

constexpr const char* kRuntime = "probe.c";

/// An optimiser may drop a bad access, or send two faults to one instruction.
std::vector<std::string> probe_flags() {
  const std::string checks =
      "address,array-bounds,signed-integer-overflow,unsigned-integer-overflow,shift-exponent,"
      "float-cast-overflow,implicit-conversion";
  return {"-O0",
          "-gline-tables-only",
          "-gdwarf-5",
          "-fdata-sections",
          "-fno-omit-frame-pointer",
          "-fasynchronous-unwind-tables",
          "-U_FORTIFY_SOURCE",
          "-fno-sanitize=all",
          "-fno-sanitize-trap=all",
          "-fsanitize=pointer-compare," + checks,
          "-fsanitize-recover=" + checks,
          "-fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp,stack-depth,no-prune"};
}

const std::vector<std::string> kSanitizerLinkFlags = {"-fno-sanitize=all", "-fsanitize=address"};

/// The linker must be told of each function that the runtime stands in for.
std::vector<std::string> wrap_flags() {
  static const std::pair<const char*, std::vector<const char*>> patterns[] = {
      {R"(\b__wrap_(\w+)[(,])", {""}},
      {R"(\nON_CHECK\((\w+),)", {"__ubsan_handle_"}},
      {R"(\nON_FRAME\((\d+)\))", {"__asan_stack_malloc_"}},
      {R"(\nON_FORMAT\((\w+),)", {"", "v"}}};
  std::vector<std::string> flags;
  for (const auto& [pattern, prefixes] : patterns) {
    const RE2 expression(pattern);
    for (const auto& [file, text] : probe_files()) {
      re2::StringPiece rest(text.data(), text.size());
      for (std::string name; RE2::FindAndConsume(&rest, expression, &name);)
        for (const char* prefix : prefixes)
          flags.push_back(fmt::format("-Wl,--wrap={}{}", prefix, name));
    }
  }
  return flags;
}

}  // namespace

Build instrument(const Build& build) {
  // libFuzzer's own library is linked until the probe takes its place.
  Variant variant{.flags = probe_flags(), .link_flags = kSanitizerLinkFlags};
  variant.link_flags.emplace_back("-fsanitize=fuzzer");
  Variant with_spans = variant;
  with_spans.sources["spans.h"] = probe_files().at("spans.h");
  with_spans.flags.insert(with_spans.flags.end(), {"-include", "/crs/runtime/spans.h"});
  try {
    return build.rebuild(with_spans);
  } catch (const BuildError& error) {
    // As when the project declares or defines the C library's functions itself.
    build.task().debug(std::string("copies within a struct are not checked: ") + error.what());
    return build.rebuild(variant);
  }
}

ProbeBuild link_probe(const Build& instrumented, const Build& unpatched, const std::string& harness,
                      Watching watching, Variant changes) {
  Variant variant = std::move(changes);
  variant.harnesses = {harness};
  variant.own_main = true;
  variant.link_flags = wrap_flags();
  for (const auto& [name, text] : probe_files())
    if (name == kRuntime || name.ends_with(".h"))
      variant.sources["probe/" + std::string(name)] = text;

  WatchedSource watched;
  // A wrapped program has no calls of its own to watch: what it prints is its result.
  if (const Harness& source = unpatched.harness(harness);
      watching != Watching::nothing && !source.arguments) {
    watched = watch_harness(unpatched, source, watching == Watching::outputs);
    variant.changes.merge(watched.changes);
    variant.flags = {"-fsanitize-coverage=trace-loads"};
    variant.flags_for = {source.source};
  }
  return {instrumented.rebuild(variant), watched.call_names};
}

Build with_other_layout(const Build& probe) {
  if (!toolchain().has_lld) return probe;
  Variant variant;
  for (const char* section : {".rodata", ".data", ".bss"})
    variant.link_flags.push_back(fmt::format("-Wl,--shuffle-sections={}.*=-1", section));
  return probe.rebuild(variant);
}

}  // namespace crs::verify
