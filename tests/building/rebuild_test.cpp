// Targets in the OSS-Fuzz layout, and rebuilding them.
#include "building/project.hpp"

namespace crs::test {
namespace {

using Words = std::vector<std::string>;

/// An archive, a generated header, and a harness compiled and linked in one command.
void add_scripted(const Project& project) {
  project.add_library();
  project.add("fuzz/picker.c", kHarness);
  project.add("other.c", "#include \"limit.h\"\nint limit(void) { return LIMIT; }\n");
  project.add("limit.txt", "9\n");
  project.add("build.sh", R"sh(echo "#define LIMIT $(cat limit.txt)" >$WORK/limit.h
$CC $CFLAGS -I$WORK -c pick.c other.c
ar rcs libpick.a pick.o && rm pick.o
$CC $CFLAGS $LIB_FUZZING_ENGINE -I. fuzz/picker.c other.o -L. -lpick -o $WORK/a && mv $WORK/a $OUT/picker
)sh");
  project.add("run_tests.sh", "printf K5 >/tmp/$$; $OUT/picker /tmp/$$ && grep -q \"'K'\" pick.c");
}

}  // namespace

TEST_CASE("a rebuild compiles only what a change touches") {
  const bool is_isolated = GENERATE(true, false);
  const Project project;
  add_scripted(project);
  const json::value notes = project.notes("vary", is_isolated ? Words{} : Words{"--no-sandbox"});
  INFO(pretty_json(notes));

  CHECK(text_at(notes, "source") == "/src/project/fuzz/picker.c");
  CHECK_CONTAINS(text_at(notes, "report"), "in pick /src/project/pick.c:5:10");
  CHECK(texts_at(notes, "recompiled") == Words{"pick.c"});
  CHECK(member(notes, "mended_crashes") == false);
  CHECK(member(notes, "mended_passes") == true);
  CHECK(member(notes, "broken_passes") == false);
  CHECK(texts_at(notes, "header_recompiled") == Words{"fuzz/picker.c", "pick.c"});
  CHECK(member(notes, "wider_crashes") == false);
  CHECK(texts_at(notes, "flags_recompiled") == Words{"other.c"});
  CHECK(text_at(notes, "driven") == "3 9");
  CHECK(text_at(notes, "regenerated") == "3 12");
  CHECK_CONTAINS(text_at(notes, "error"), "pick.c:4:");
  CHECK(!project.has("target/other.o"));
}

TEST_CASE("a rebuild takes created and removed files") {
  const bool has_script = GENERATE(true, false);
  const Project project;
  project.add_library();
  project.add("fuzz/picker.c", kHarness);
  project.add("old.c", "int last_digit(void) { return '7'; }\n");
  if (has_script) {
    project.add("build.sh",
                "$CC $CFLAGS $LIB_FUZZING_ENGINE -I. fuzz/picker.c pick.c old.c -o $OUT/picker\n");
    project.add("run_tests.sh", "echo *.c N*; if [ -d tests ]; then tests/new.sh; fi\n");
  }
  const json::value notes = project.notes("reshape");
  INFO(pretty_json(notes));

  CHECK(member(notes, "move_needs_own_build") == true);
  CHECK(member(notes, "edit_needs_own_build") == false);
  CHECK(member(notes, "reshaped_crashes") == false);
  CHECK(member(notes, "later_crashes") == true);
  CHECK(member(notes, "later_has_old") == false);
  CHECK(member(notes, "needs_pick") == true);
  if (!has_script) return;
  CHECK(text_at(notes, "before") == "old.c pick.c N*\n");
  CHECK(text_at(notes, "after") == "last.c pick.c NEWS\n");
  CHECK(text_at(notes, "more") == "last.c pick.c N*\nnew test\n");
}

TEST_CASE("the same sources give the same build, byte for byte") {
  Project project;
  add_scripted(project);
  const json::value notes = project.notes("describe");
  const std::string first = text_at(project.artifacts("build").at(0), "digest");
  project.out = "elsewhere";
  project.notes("describe");
  CHECK(text_at(project.artifacts("build").at(0), "digest") == first);
  CHECK_CONTAINS(project.run_alone(notes, "picker", "K5").err, "global-buffer-overflow");
}

TEST_CASE("an OSS-Fuzz project folder may lie beside the source") {
  const bool is_inside = GENERATE(true, false);
  const Project project;
  const std::string folder = is_inside ? "target/" : "fuzzing/";
  project.add_library(is_inside ? "libpick/" : "");
  project.write(folder + "picker.c", kHarness);
  project.write(folder + "Dockerfile", "FROM base\nWORKDIR $SRC/libpick\n");
  project.write(folder + "words.dict", "\"K\"\n");
  project.write(folder + "picker.options",
                "\xEF\xBB\xBF[LibFuzzer]\r\nmax_len = 64\r\ndict = words.dict\r\njobs = 9\r\n");
  project.write(folder + "build.sh", R"($CC $CFLAGS -fPIC -shared pick.c -o $WORK/libpick.so
$CC $CFLAGS $LIB_FUZZING_ENGINE -I$SRC/libpick $SRC/picker.c -L$WORK -lpick -o $OUT/picker
cp $SRC/*.dict $SRC/*.options $SRC/*.zip $OUT/
)");
  REQUIRE(project
              .shell("python3 -c \"import zipfile; z = zipfile.ZipFile('" + folder +
                     "picker_seed_corpus.zip', 'w'); z.writestr('../../../../../../../..' + "
                     "'$PWD/escaped', 'K1'); z.writestr('folder/', ''); z.close()\"")
              .status == 0);
  const json::value notes =
      project.notes("mend", is_inside ? Words{} : Words{"--input", "fuzz-project=fuzzing"});
  INFO(pretty_json(notes));

  CHECK(text_at(notes, "path") == (is_inside ? "libpick/pick.c" : "pick.c"));
  CHECK(member(notes, "crashes") == true);
  CHECK(member(notes, "mended_crashes") == false);
  CHECK(texts_at(notes, "seeds") == Words{"K1"});
  CHECK(!project.has("escaped"));
  CHECK(trim(text_at(notes, "dictionary")) == "\"K\"");
  CHECK(texts_at(notes, "fuzzer_flags") == Words{"-max_len=64"});
}

TEST_CASE("a failed build names its cause") {
  const auto [script, cause] = GENERATE(table<std::string, std::string>({
      {"echo '#include <absent/thing.h>' >a.c; $CC -c a.c",
       "the header 'absent/thing.h' is missing"},
      {"make-thing --all", "the tool 'make-thing' is missing"},
      {"echo 'int main(){}' >a.c; $CC a.c -labsent", "the library 'libabsent' is missing"},
      {"mkdir /usr/local/thing", "it writes to /usr/local/thing, and the system is read-only"},
      {"echo 'no luck'; exit 1", "it ended with: no luck"},
      {"true\r\n", "CRLF"},
  }));
  const Project project;
  project.add("build.sh", script);
  const Result result = project.recon({}, true);
  CHECK(result.status == 3);
  CHECK_CONTAINS(result.out + result.err, cause);
}

}  // namespace crs::test
