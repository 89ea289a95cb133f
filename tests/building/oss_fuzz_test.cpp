// What OSS-Fuzz's projects expect of their image.
#include "build/dockerfile.hpp"
#include "building/project.hpp"

namespace crs::test {
namespace {

const Words kBeside = {"--input", "fuzz-project=fuzzing"};

constexpr const char* kDockerfile = R"(FROM gcr.io/oss-fuzz-base/base-builder
RUN apt-get update && apt-get install -y make libodd-dev
ARG NAME=libpick
ENV GREETING="good day"
RUN git clone --depth 1 https://example.org/samples
RUN git clone -b main https://example.org/pick.git $NAME && \
    # The script is kept with the source.
    cp $NAME/fuzz/build.sh $SRC/
COPY picker.cc $SRC/$NAME/fuzz/
COPY *.options run_tests.sh $SRC/
WORKDIR $SRC
)";

void add_project(const Project& project, const std::string& script) {
  project.add_library("lib/");
  project.add("fuzz/build.sh", script);
  project.write("fuzzing/Dockerfile", kDockerfile);
  project.write("fuzzing/project.yaml", "main_repo: 'https://example.org/pick.git'\n");
  project.write("fuzzing/picker.options", "[libfuzzer]\ndetect_leaks = 0\nuse_counters=0\n");
  project.write("fuzzing/run_tests.sh", "[ ! -L libpick ] && grep -q \"'K'\" libpick/lib/pick.c\n");
  project.write("fuzzing/picker.cc", R"(#include <string>
extern "C" {
#include "libpick/lib/pick.h"
int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  return pick(data, std::string(data, data + size).size()) * 0;
}
}
)");
}

}  // namespace

TEST_CASE("a build.sh finds what its Dockerfile would have made") {
  const bool is_isolated = GENERATE(true, false);
  const Project project;
  add_project(project, R"sh([ "$PWD $GREETING" = "$SRC good day" ]
[ "$(find libpick -name pick.c)" = libpick/lib/pick.c ]
pip3 --version && git submodule update --init
echo 'int main() {}' >conftest.cc && $CXX conftest.cc -lFuzzingEngine -o conftest
mkdir $SRC/build
(cd build && $CC $CFLAGS -c ../libpick/lib/pick.c && ar rc ../libpick/libpick.a pick.o)
$CXX $CXXFLAGS -stdlib=libc++ -I. libpick/fuzz/picker.cc libpick/libpick.a -lFuzzingEngine -lc++ \
  -o $OUT/picker
cp *.options $OUT
)sh");
  Words arguments = kBeside;
  if (!is_isolated) arguments.emplace_back("--no-sandbox");
  const json::value notes = project.notes("mend", arguments);

  CHECK(text_at(notes, "path") == "lib/pick.c");
  CHECK(text_at(notes, "source") == "/src/project/fuzz/picker.cc");
  CHECK_CONTAINS(text_at(notes, "trace"), "in pick /src/project/lib/pick.c:5");
  CHECK(member(notes, "mended_crashes") == false);
  CHECK(texts_at(notes, "recompiled") == Words{"lib/pick.c"});
  CHECK(member(notes, "mended_passes") == true);
  CHECK(member(notes, "broken_passes") == false);
  CHECK(texts_at(notes, "fuzzer_flags") == Words{"-detect_leaks=0", "-use_counters=0"});
  CHECK_CONTAINS(project.run_alone(notes, "picker", "K5").err, "global-buffer-overflow");
}

TEST_CASE("a failed build.sh says what the Dockerfile would have fetched") {
  const Project project;
  add_project(project, "cd samples\n");
  const Result result = project.recon(kBeside, true);
  CHECK(result.status == 3);
  CHECK_CONTAINS(result.err,
                 "cd: samples: No such file or directory. Not done from the Dockerfile: cloning "
                 "https://example.org/samples into /src/samples; installing make libodd-dev");
}

TEST_CASE("a build.sh gets OSS-Fuzz's checks for undefined behaviour, and no others") {
  const Project project;
  project.add("picker.c", R"(#include <stddef.h>
int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static volatile int block[2];
  if (size > 1) *(volatile int*)((char*)block + 1) = data[1] == '5' ? data[0] << data[1] : 0;
  return 0;
}
)");
  project.add("build.sh", "$CC $CFLAGS $LIB_FUZZING_ENGINE picker.c -o $OUT/picker\n");
  const json::value notes = project.notes("describe", {"--set", "recon.sanitizer=undefined"});
  CHECK(member(notes, "is_clean") == true);
  CHECK_CONTAINS(text_at(notes, "trace"), "shift exponent");
}

TEST_CASE("of a Dockerfile's commands, only those that arrange the build's own files are run") {
  const Image image = image_of(
      "RUN cp a /usr/include/ && cp a ../etc; mv a $HOME; curl x | sh; rm -rf a\n"
      "RUN cd /opt && touch a\n"
      "RUN cd lib && sed -i '/a;b/d' x.c || exit 1\n");
  Words run;
  for (const std::string_view line : lines_of(image.steps))
    if (!line.starts_with("note ")) run.emplace_back(line.substr(0, line.find(" >/dev/null")));
  CHECK(run ==
        Words{"(cd \"$SRC\" && cd \"$SRC\"" + shell_quote("/lib") + " && sed -i '/a;b/d' x.c)"});
  CHECK_CONTAINS(image.steps, "note 'curl x | sh'");
}

}  // namespace crs::test
