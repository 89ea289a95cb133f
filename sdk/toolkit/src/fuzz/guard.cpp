#include "fuzz/guard.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/embedded.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <cstring>

namespace crs {
namespace {

void wrap_each(Variant& variant, std::string_view source, const RE2& pattern) {
  re2::StringPiece rest(source.data(), source.size());
  for (std::string name; RE2::FindAndConsume(&rest, pattern, &name);)
    variant.link_flags.push_back("-Wl,--wrap=" + name);
}

}  // namespace

bool has_address_sanitizer(const Build& build, const Harness& harness) {
  return build.sanitizer() == "address" &&
         std::ranges::count(harness.link_flags, "-fno-sanitize=address") == 0;
}

Build link_guard(const Build& build, const std::string& harness) {
  Variant variant{
      .link_flags = {"-Wl,--wrap=LLVMFuzzerTestOneInput", "-Wl,--wrap=memcmp", "-Wl,--wrap=exit"},
      .harnesses = {harness}};
  static const RE2 wrapped(R"((?:FAULT\(|\nALLOCATOR\(|\nCOMPARISON\()(_\w+|\w+alloc)[,)])");
  static const RE2 checked(R"(__wrap_(\w+)\()");
  for (const auto& [file, text] : runtime_files()) {
    if (!file.starts_with("fuzz_guard/")) continue;
    variant.sources[std::string(file)] = text;
    wrap_each(variant, text, wrapped);
  }
  wrap_each(variant, variant.sources.at("fuzz_guard/locks.h"), checked);
  if (has_address_sanitizer(build, build.harness(harness))) {
    variant.sources.at("fuzz_guard/guard.c").insert(0, "#define CRS_ADDRESS_SANITIZER\n");
    wrap_each(variant, variant.sources.at("fuzz_guard/c_library.h"), checked);
  }
  return build.rebuild(variant);
}

std::vector<Edge> locate_edges(const Build& build, const Harness& harness,
                               const std::string& addresses) {
  std::vector<Edge> edges(addresses.size() / sizeof(uint64_t));
  std::string questions;
  for (size_t index = 0; index < edges.size(); ++index) {
    uint64_t address = 0;
    std::memcpy(&address, addresses.data() + index * sizeof address, sizeof address);
    questions += fmt::format("{:#x}\n", address);
  }
  Command command = build.command(
      {toolchain().symbolizer, "--inlines", "--obj=" + build.locate(harness.program)});
  command.keep_input = true;
  command.output_mb = 1024;
  Process symbolizer(build.task(), command);
  symbolizer.write(questions);
  symbolizer.close_input();
  const Outcome outcome = symbolizer.wait();
  if (!outcome.ok())
    throw Error("llvm-symbolizer " + outcome.reason + ": " + tail(outcome.err, 300));

  // Each answer is pairs of lines, a function and its place, and ends with an empty line.
  static const RE2 place(R"((.*):(\d+):\d+)", RE2::Latin1);
  const auto lines = lines_of(outcome.out);
  for (size_t at = 0, index = 0; at + 1 < lines.size() && index < edges.size(); ++at) {
    if (lines[at].empty()) {
      ++index;
      continue;
    }
    CodePlace found{.function = std::string(lines[at]), .file = {}};
    if (!RE2::FullMatch(lines[++at], place, &found.file, &found.line)) continue;
    found.file = fs::path(found.file).lexically_normal();
    edges[index].places.push_back(std::move(found));
  }
  return edges;
}

std::string usable_dictionary(std::string_view text) {
  static const RE2 entry(R"re([^"#]*("(?:[^\\\x00]|\\[\\"]|\\x[0-9a-fA-F]{2})+"))re", RE2::Latin1);
  std::string usable;
  std::string word;
  for (const std::string_view line : lines_of(text))
    if (RE2::FullMatch(trim(line), entry, &word)) usable += word + "\n";
  return usable;
}

}  // namespace crs
