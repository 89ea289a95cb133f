#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::test {
namespace {

std::string file_of(const std::string& name) { return plugin_dir(name) + "/" + name + ".so"; }

Result run_alone(const Workspace& work, const std::string& name) {
  work.write("target/main.c", "");
  work.write("alone.json", R"({"plugins": [")" + name + R"("]})");
  return work.crs({"run", "target", "--out", "out", "--pipeline", "alone.json", "--plugin-path",
                   plugin_dir(name)});
}

TEST_CASE("frozen, older and newer plugins of version 1 run alike") {
  const std::string name = GENERATE("abi-frozen", "abi-older", "abi-newer");
  const Workspace work;
  const Result result = run_alone(work, name);
  INFO(name << ": " << result.err);
  REQUIRE(result.status == 0);
  CHECK(work.read("out/" + name + ".txt") ==
        "abi 1, round 1, folder 1, word hello, status 5, valid 0, unknown 0");
  CHECK(work.crs({"plugin", "check", file_of(name)}).status == 0);
}

TEST_CASE("another major version and a missing size are refused with the remedy") {
  const auto [name, remedy] = GENERATE(table<std::string, std::string>({
      {"abi-next-major", "built for ABI version 2"},
      {"abi-unsized", "Set size to sizeof(crs_plugin_t)"},
  }));
  const Workspace work;
  const Result run = run_alone(work, name);
  CHECK(run.status == 2);
  CHECK_CONTAINS(run.err, remedy);
  const Result check = work.crs({"plugin", "check", file_of(name)});
  CHECK(check.status == 1);
  CHECK_CONTAINS(check.out, remedy);
}

TEST_CASE("each bundled plugin exports one symbol and conforms") {
  const Workspace work;
  const fs::path folder = build_dir() / "lib/crs/plugins";
  const std::vector<std::string> names = files_below(folder);
  REQUIRE(names.size() >= 4);
  for (const std::string& name : names) {
    const std::string file = folder / name;
    CHECK(work.shell("nm -D --defined-only -j " + shell_quote(file)).out == "crs_entry\n");
    // A bridge is checked through the scripts that it loads.
    if (name.starts_with("bridges/")) continue;
    const Result check = work.crs({"plugin", "check", file});
    INFO(name << "\n" << check.out);
    CHECK(check.status == 0);
  }
}

TEST_CASE("plugins are found on the given paths, and never in the working folder or the target") {
  const Workspace work;
  for (const char* folder : {".", "target", "plugins", "elsewhere"})
    work.write(fs::path(folder) / "abi-frozen.so", read_file(file_of("abi-frozen")), true);
  const auto is_found = [&](const std::string& variable, const std::string& arguments) {
    const Result result = work.shell("CRS_PLUGIN_PATH=" + variable + " " +
                                     shell_quote(program().string()) + " " + arguments);
    CHECK(result.status == 0);
    return contains(result.out, "abi-frozen");
  };
  CHECK(is_found("$PWD/elsewhere", "plugins"));
  CHECK(is_found("", "plugins --plugin-path elsewhere"));
  CHECK_FALSE(is_found("", "plugins"));
  CHECK_FALSE(is_found(":.:plugins", "plugins"));
  CHECK_CONTAINS(work.crs({"run", "target", "--with", "abi-frozen"}).err, "unknown plugin");
}

}  // namespace
}  // namespace crs::test
