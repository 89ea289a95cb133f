// What someone outside this tree does with an installed copy.
#include <fmt/format.h>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::test {
namespace {

/// A folder with crs installed in it, and then moved.
class Outsider : public Workspace {
 public:
  Outsider() {
    run(fmt::format("cmake --install {} --prefix $PWD/first && mv first prefix",
                    shell_quote(build_dir().string())));
  }

  /// Returns the output of a script that must succeed.
  std::string run(const std::string& script) const {
    const Result result = shell("set -e; export " CRS_COMPILERS
                                " CMAKE_GENERATOR=Ninja PATH=$PWD/prefix/bin:$PATH "
                                "PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig; " +
                                script);
    INFO(script << "\n" << result.out << result.err);
    REQUIRE(result.status == 0);
    return result.out;
  }
};

// One bug that two callers reach, so the top three frames make two of it.
constexpr const char* kLibrary = R"(#include <stdlib.h>
#define APART __attribute__((noinline))
APART static int peek(const char* block, int at) { if (at > '5') return 0; return block[at]; }
APART static int left(const char* block, int at) { return peek(block, at) + 1; }
APART static int right(const char* block, int at) { return peek(block, at) + 2; }
int parse(const unsigned char* data) {
  char* block = calloc(1, '5');
  const int value = data[0] == 'L' ? left(block, data[1]) : right(block, data[1]);
  free(block);
  return value;
}
)";
constexpr const char* kHarness = R"(#include <stddef.h>
int parse(const unsigned char* data);
int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  if (size == 2) parse(data);
  return 0;
}
)";

void write_target(const Workspace& work) {
  work.write("target/parse.c", kLibrary);
  work.write("target/parse_fuzzer.c", kHarness);
  for (const char* input : {"L0", "L5", "R5"}) work.write(fs::path("povs") / input, input);
}

void use_c_examples(const Outsider& work) {
  work.write("lines.json", R"({"plugins": ["line-counts", "longest-file"]})");
  work.run("CRS_PLUGIN_PATH=$PWD/built crs run target --out lines --pipeline lines.json");
  CHECK(work.read("lines/LONGEST.txt") == "parse.c has 11 lines\n");
}

void swap_triage(const Outsider& work) {
  work.run("crs run target --pipeline triage --input pov=povs --out a --jobs 1");
  work.run("crs run target --from a --out b --plugin-path built --use triage=top-frames");
  CHECK(work.has("a/bugs/bug_00/reproduce.sh"));
  CHECK(work.run("ls a/bugs") == "bug_00\n");
  CHECK(work.run("ls b/bugs") == "bug_00\nbug_01\n");
  CHECK_CONTAINS(work.shell("prefix/bin/crs compare a b").out, "povs/R5");
}

void search_with_afl(const Outsider& work) {
  work.write("empty.c", "int main(void) { return 0; }\n");
  if (work.shell("afl-clang-fast -fsanitize=address empty.c -o empty").status != 0) return;
  work.write("target/seeds/fine", "L9");
  work.run(
      "crs run target --out afl --pipeline scan --time 5 --set recon.generate=never "
      "--plugin-path built --use search=afl");
  CHECK_CONTAINS(work.read("afl/bugs/bug_00/sanitizer.txt"), "in peek");
  CHECK(work.has("afl/coverage.json"));
}

void triage_with_casr(const Outsider& work) {
  const std::string folder = "prefix/share/doc/crs/examples/plugins/casr";
  work.run("crs plugin check " + folder + "/plugin.py");
  if (work.shell("command -v casr-san").status != 0) return;
  work.run("crs run target --from a --out c --plugin-path " + folder + " --use triage=casr");
  CHECK_CONTAINS(work.read("c/TRIAGE.md"), "heap-buffer-overflow");
}

TEST_CASE("the example plugins build against a moved installation, and work") {
  const Outsider work;
  write_target(work);
  work.run("cmake -S prefix/share/doc/crs/examples/plugins -B built && cmake --build built");
  work.run("for file in built/*.so; do CRS_PLUGIN_PATH=$PWD/built crs plugin check $file; done");
  use_c_examples(work);
  swap_triage(work);
  triage_with_casr(work);
  search_with_afl(work);
}

TEST_CASE("the Rust example works through the C ABI alone") {
  const Workspace work;
  SKIP_UNLESS(work.shell("rustc --version").status == 0, "rustc is absent");
  const std::string source = source_dir() / "examples/plugins/hex-dump/plugin.rs";
  REQUIRE(work.shell("rustc --edition 2021 --crate-type cdylib -D warnings -o hex-dump.so " +
                     shell_quote(source))
              .err == "");
  work.write("target/main.c", "");
  work.write("input", "AB");
  work.write("hex.json", R"({"plugins": ["hex-dump"]})");
  CHECK(work.crs({"plugin", "check", "hex-dump.so"}).status == 0);
  work.crs({"run", "target", "--out", "out", "--pipeline", "hex.json", "--plugin-path",
            "hex-dump.so", "--input", "pov=input"});
  CHECK(work.shell("cat out/hex/*.txt").out == "00000000 41 42\n");
}

TEST_CASE("a new plugin builds as it is and passes its tests") {
  const Outsider work;
  for (const std::string language : {"c", "c++"}) {
    work.run("rm -rf fresh; crs plugin new fresh --lang " + language);
    CHECK_CONTAINS(work.run("cmake -S fresh -B fresh/build && cmake --build fresh/build && "
                            "ctest --test-dir fresh/build --output-on-failure"),
                   "0 tests failed out of 2");
  }
  const std::string source = work.read("fresh/plugin.cpp");
  CHECK_CONTAINS(work.crs({"plugin", "new", "fresh", "--lang", "c"}).err, "already exists");
  CHECK(work.read("fresh/plugin.cpp") == source);
  CHECK_CONTAINS(work.crs({"plugin", "new", "../Up"}).err, "lower-case letters");
}

TEST_CASE("pkg-config builds a plugin, and the installation does not point back here") {
  const Outsider work;
  work.write("uses_toolkit.cpp", R"(#include <crs/plugin.hpp>
    #include <crs/toolkit/text.hpp>
    CRS_PLUGIN({.name = "digest", .version = crs::sha256("").substr(0, 8)}))");
  CHECK_CONTAINS(work.run("$CXX -std=c++20 -shared -fPIC uses_toolkit.cpp -o digest.so "
                          "$(pkg-config --cflags --libs crs-toolkit); crs plugin check digest.so"),
                 "digest e3b0c442");
  CHECK(work.run("find prefix -type l").empty());
  CHECK(
      work.shell(fmt::format("grep -rlF -e {} -e $PWD/first prefix/lib/cmake prefix/lib/pkgconfig",
                             shell_quote(source_dir().string())))
          .status == 1);
  CHECK_CONTAINS(work.read("prefix/share/man/man1/crs.1"), ".TH");
}

TEST_CASE("the Debian package names what it needs, and its program runs") {
  const Workspace work;
  SKIP_UNLESS(work.shell("which dpkg-shlibdeps && which file").status == 0, "dpkg-dev is absent");
  const Result packed =
      work.shell(fmt::format("cpack --config {}/CPackConfig.cmake -B . && dpkg-deb -x crs_*.deb "
                             "root && dpkg-deb -f crs_*.deb Depends",
                             shell_quote(build_dir().string())));
  INFO(packed.err);
  for (const char* package : {"bubblewrap (>= 0.8)", " clang-19", "libsqlite3-0", "libarchive"})
    CHECK_CONTAINS(packed.out, package);
  CHECK_CONTAINS(work.shell("root/usr/bin/crs plugins --json").out,
                 "root/usr/lib/crs/plugins/triage.so");
}

}  // namespace
}  // namespace crs::test
