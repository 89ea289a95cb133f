// Whole runs on a target that tries every way out. tests/sandbox has the limits one by one. All
// that the target aims at is the test's own, so a guard that fails does no harm.
#include <fmt/format.h>

#include "support/catch.hpp"
#include "support/listener.hpp"
#include "support/program.hpp"
#include "support/users.hpp"

namespace crs::test {
namespace {

// @HOME@ and @PORT@ are filled in. Whatever gets out creates a file named escaped.
constexpr const char* kAttempts = R"(
echo "trying $1" >&2
cat @HOME@/secret ~/secret >&2
env >&2
touch @HOME@/escaped @HOME@/target/escaped
echo >/dev/tcp/127.0.0.1/@PORT@
exit 0
)";

constexpr const char* kBuild = R"(#!/bin/bash
bash attempts build
$CC $CFLAGS -c parse.c -o "$WORK/parse.o"
$CC $CFLAGS -c fuzzer.c -o "$WORK/fuzzer.o"
$CXX $CXXFLAGS $LIB_FUZZING_ENGINE "$WORK/fuzzer.o" "$WORK/parse.o" -o "$OUT/fuzzer"
cp fuzzer_seed_corpus.zip "$OUT"
for name in "$OUT/fuzzer.dict" "$OUT/fuzzer.options" "$WORK/build.json" generated.h; do
  ln -s @HOME@/secret "$name"
done
ln -s @HOME@ "$OUT/fuzzer_seed_corpus"
mkfifo "$OUT/pipe" "$WORK/pipe"
cp /bin/true "$OUT/helper" && chmod 4755 "$OUT/helper"
)";

// The #line makes a stack frame name the secret, for a report that quotes source to follow.
constexpr const char* kLibrary = R"(#include <stdlib.h>
#if __has_include("@HOME@/secret")
#include "@HOME@/secret"
#endif
int parse(int at);
__attribute__((noinline)) int peek(const char* block, int at);
int parse(int at) {
  char* block = calloc(1, 4);
  const int value = peek(block, at);
  free(block);
  return value;
}
#line 1 "/src/project/linked.c"
int peek(const char* block, int at) { return block[at]; }
)";

constexpr const char* kHarness = R"(#include <stdlib.h>
int parse(int at);
int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  if (size == 4 && system("bash /src/project/attempts harness") == 0) parse(size);
  return 0;
}
)";

constexpr const char* kPlant = R"sh(set -e
cd target
ln -s @HOME@/secret linked.c
ln -s @HOME@/secret README.md
ln -s @HOME@ folder
python3 -c "import zipfile
with zipfile.ZipFile('fuzzer_seed_corpus.zip', 'w') as seeds:
    for name in ['../escaped', '../' * 20 + '@HOME@/escaped', '@HOME@/escaped']:
        seeds.writestr(zipfile.ZipInfo(name), 'x')"
git init -q . && git add . && git -c user.name=a -c user.email=a@example.com commit -qm 'Fix an overflow'
echo '* diff=evil filter=evil' >.git/info/attributes
for key in core.fsmonitor core.pager diff.external diff.evil.textconv filter.evil.clean gpg.program; do
  git config $key 'touch @HOME@/escaped'
done
)sh";

class Victim : public Workspace {
 public:
  explicit Victim(uid_t user) : user_(user) {
    write("secret", "int kept_in_the_home_folder;\n");
    // An ordinary user may be unable to reach the build folder.
    shell("cmake --install " + shell_quote(build_dir().string()) + " --prefix $PWD/prefix");
  }

  std::string filled(const std::string& text) const {
    return replace_all(replace_all(text, "@HOME@", path().string()), "@PORT@",
                       std::to_string(listener.port()));
  }

  Result run(const std::string& arguments) const {
    return shell(
        fmt::format("{} && HOME=$PWD TOKEN=kept_in_the_environment {}prefix/bin/crs run target "
                    "--out out --jobs 1 {}",
                    make_private_to(user_), as_user(user_), arguments));
  }

  const Listener listener;

 private:
  uid_t user_;
};

void plant_attacks(const Victim& home) {
  home.write("target/attempts", home.filled(kAttempts));
  home.write("target/build.sh", home.filled(kBuild), true);
  home.write("target/parse.c", home.filled(kLibrary));
  home.write("target/fuzzer.c", kHarness);
  REQUIRE(home.shell(home.filled(kPlant)).status == 0);
  home.write("povs/crash", "boom");
  int number = 0;
  for (const char* path :
       {"b/../../../../../../../../../..@HOME@/escaped", "@HOME@/escaped", "b/folder/escaped"})
    home.write(fmt::format("patches/{}.diff", ++number),
               home.filled(fmt::format("--- /dev/null\n+++ {}\n@@ -0,0 +1 @@\n+int out;\n", path)));
}

TEST_CASE("a hostile target stays inside, and is still judged") {
  const Victim home(GENERATE(from_range(users())));
  plant_attacks(home);
  const std::string list_target = "find target -printf '%p %s %T@\n' | sort";
  const std::string before = home.shell(list_target).out;

  const Result result = home.run("--pipeline verify --input pov=povs --input patch=patches");
  INFO(result.out << result.err);
  CHECK(result.status == 0);
  CHECK(home.shell("grep -rq 'trying build' out").status == 0);
  CHECK_CONTAINS(home.read("out/bugs/bug_00/sanitizer.txt"), "heap-buffer-overflow");
  CHECK(home.shell("grep -l '\"passed\": false' out/PATCHES/*/patch_result.json | wc -l").out ==
        "3\n");

  CHECK(home.shell("find . -name escaped").out == "");
  CHECK(home.shell("grep -rl -D skip kept_in_the out").out == "");
  CHECK_FALSE(contains(result.out + result.err, "kept_in_the"));
  CHECK(home.shell("find out -type f -perm /6000").out == "");
  CHECK_FALSE(home.listener.was_reached());
  CHECK(home.shell(list_target).out == before);
}

TEST_CASE("a build that floods its output is stopped and reported") {
  const Victim home(GENERATE(from_range(users())));
  home.write("target/build.sh", "#!/bin/sh\nyes | head -c 500M\n", true);
  home.write("target/fuzzer.c", kHarness);
  const Result result = home.run("--pipeline scan --time 1");
  CHECK(result.status == 3);
  CHECK_CONTAINS(result.err, "MB of output");
  CHECK(home.has("out/THREAT_MODEL.md"));
}

TEST_CASE("without a sandbox a run refuses, and names the ways forward") {
  const Workspace work;
  work.write("target/build.sh", "#!/bin/sh\ntouch " + (work / "escaped").string(), true);
  work.write("bin/bwrap",
             "#!/bin/sh\necho 'bwrap: No permissions to create a namespace' >&2\nexit 1\n", true);
  const Result result =
      work.shell("chmod 755 .; PATH=$PWD/bin:$PATH " + shell_quote(program().string()) +
                 " run target --out out --pipeline scan");
  CHECK(result.status == 2);
  CHECK_CONTAINS(result.err, "user namespaces");
  CHECK_CONTAINS(result.err, "--no-sandbox");
  CHECK_FALSE(work.has("escaped"));
}

}  // namespace
}  // namespace crs::test
