#include "verify/observe/probe_build.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <crs/toolkit/json.hpp>
#include <crs/toolkit/recipe.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>

#include "verify/observe/watched_source.hpp"

namespace crs::verify {
namespace {

constexpr const char* kRuntime = "probe.c";
constexpr const char* kCallNames = "call-names.json";

/// An optimiser may drop a bad access, or send two faults to one instruction.
std::vector<std::string> probe_flags() {
  const std::string checks =
      "address,array-bounds,signed-integer-overflow,unsigned-integer-overflow,shift-exponent,"
      "float-cast-overflow,implicit-conversion";
  std::vector<std::string> flags = {
      "-O0",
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
  // Otherwise clang takes a struct's last array for a flexible one, whatever its size.
  if (toolchain().version >= 15) flags.emplace_back("-fstrict-flex-arrays=1");
  return flags;
}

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

/// What gives a harness its main, and has it report what the library gives it.
Variant with_runtime(const Build& unpatched, const std::vector<std::string>& harnesses,
                     Watching watching, ProbeBuild& probe) {
  Variant variant{.link_flags = wrap_flags(), .own_main = true};
  for (const auto& [name, text] : probe_files())
    if (name == kRuntime || name.ends_with(".h"))
      variant.sources["probe/" + std::string(name)] = text;
  for (const std::string& name : harnesses) {
    const Harness& harness = unpatched.harness(name);
    probe.call_names[name] = {"main"};
    // A wrapped program has no calls to watch: its result is what it prints, and its exit status.
    if (watching == Watching::nothing || harness.arguments) continue;
    WatchedSource watched = watch_harness(unpatched, harness, watching == Watching::outputs);
    probe.call_names[name] = std::move(watched.call_names);
    variant.changes.merge(watched.changes);
    variant.flags = {"-fsanitize-coverage=trace-loads"};
    variant.flags_for.push_back(harness.source);
  }
  return variant;
}

Build instrumented(const Build& build, const std::vector<std::string>& harnesses) {
  // libFuzzer's own main is linked until the probe takes its place.
  const Variant variant{.flags = probe_flags(),
                        .link_flags = {"-fno-sanitize=all", "-fsanitize=address,fuzzer"},
                        .harnesses = harnesses};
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

}  // namespace

ProbeBuild make_probe_build(const Build& build, const Build& unpatched,
                            const std::vector<std::string>& harnesses, Watching watching) {
  ProbeBuild probe{instrumented(build, harnesses), {}};
  probe.build = probe.build.rebuild(with_runtime(unpatched, harnesses, watching, probe));
  return probe;
}

void save_probe_build(const ProbeBuild& probe, const fs::path& folder) {
  save_build(probe.build, folder);
  write_file(folder / kCallNames, pretty_json(json::value_from(probe.call_names)));
}

ProbeBuild open_probe_build(const Task& task, const Artifact& artifact) {
  return {Build(task, artifact), json::value_to<decltype(ProbeBuild::call_names)>(
                                     parse_json(read_file(artifact.path() / kCallNames)))};
}

Build with_other_layout(const Build& probe) {
  if (!toolchain().has_lld) return probe;
  Variant variant;
  for (const char* section : {".rodata", ".data", ".bss"})
    variant.link_flags.push_back(fmt::format("-Wl,--shuffle-sections={}.*=-1", section));
  try {
    return probe.rebuild(variant);
  } catch (const BuildError& error) {
    probe.task().debug(std::string("global variables keep their order: ") + error.what());
    return probe;
  }
}

}  // namespace crs::verify
