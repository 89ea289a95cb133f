#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <optional>

namespace crs {
namespace {

constexpr int kOldest = 14;

bool is_program(const fs::path& path) { return access(path.c_str(), X_OK) == 0; }

bool has_libfuzzer(const fs::path& resources) {
  for (const std::string& file : files_below(resources / "lib"))
    if (contains(file, "libclang_rt.fuzzer")) return true;
  return false;
}

/// The toolchain installed under `prefix`. If clang is there but not all of it, says so.
std::optional<Toolchain> inspect(const fs::path& prefix, std::string& problem) {
  if (!is_program(prefix / "bin/clang++")) return std::nullopt;
  Toolchain found{.cc = prefix / "bin/clang",
                  .cxx = prefix / "bin/clang++",
                  .symbolizer = prefix / "bin/llvm-symbolizer",
                  .resource_folder = {},
                  .has_lld = is_program(prefix / "bin/ld.lld")};
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(prefix / "lib/clang", ignored)) {
    const std::string name = entry.path().filename();
    int version = 0;
    std::from_chars(name.data(), name.data() + name.size(), version);
    if (version <= found.version || !has_libfuzzer(entry.path())) continue;
    found.version = version;
    found.resource_folder = entry.path();
  }
  if (found.version >= kOldest && is_program(found.symbolizer)) return found;
  if (problem.empty())
    problem = fmt::format("{} comes without {}", found.cc,
                          found.version >= kOldest ? "llvm-symbolizer" : "a recent libFuzzer");
  return std::nullopt;
}

Toolchain find_toolchain() {
  std::vector<fs::path> prefixes;
  for (const int version : {19, 22, 21, 20, 18, 17, 16, 15, 14})
    prefixes.emplace_back(fmt::format("/usr/lib/llvm-{}", version));
  prefixes.insert(prefixes.end(), {"/usr/local", "/usr"});
  std::string problem;
  for (const fs::path& prefix : prefixes)
    if (auto found = inspect(prefix, problem)) return *found;
  throw Error(fmt::format("{}. Install it: apt-get install clang-19 libclang-rt-19-dev llvm-19",
                          problem.empty() ? "there is no clang 14 or later" : problem));
}

}  // namespace

const Toolchain& toolchain() {
  static const Toolchain found = find_toolchain();
  return found;
}

void declare_toolchain(const Task& task) {
  const Toolchain& tools = toolchain();
  const auto changed = fs::last_write_time(tools.cc).time_since_epoch().count();
  task.declare_fact("compiler",
                    fmt::format("{} {:x}{}", tools.cc, changed, tools.has_lld ? " lld" : ""));
}

std::vector<std::string> sanitizer_flags(const std::string& sanitizer) {
  if (sanitizer == "address") return {"-fsanitize=address", "-fsanitize-address-use-after-scope"};
  if (sanitizer == "undefined") return {"-fsanitize=undefined", "-fno-sanitize-recover=undefined"};
  if (sanitizer == "memory") return {"-fsanitize=memory", "-fsanitize-memory-track-origins"};
  if (sanitizer == "thread") return {"-fsanitize=thread"};
  if (sanitizer == "leak") return {"-fsanitize=leak"};
  throw Error("there is no sanitizer '" + sanitizer +
              "'. Choose address, undefined, memory, thread or leak");
}

}  // namespace crs
