#include <crs/toolkit/toolchain.hpp>

#include "library.hpp"

using namespace crs;

namespace {

constexpr const char* kHeader = R"(#include <stddef.h>
#include <stdio.h>
typedef struct list list;
list *list_new(void);
void list_arm(list *l);
int list_parse(list *l, const char *data, size_t size);
char *list_print(const list *l);
int list_tidy(list *l);
void list_free(list *l);
int sum_parse(const char *data, size_t size);
int chunks_decode(int (*read)(void *user, char *buffer, int size), void *user);
int lines_load(const char *path);
int broken_parse(const char *text);
)";

// list_parse needs list_arm, which only the example shows. list_tidy frees the list, sum_parse
// ignores its length, and broken_parse crashes on any input.
constexpr const char* kSource = R"(#include "list.h"
#include <stdlib.h>
#include <string.h>
#define SCORE(c) if (c == 1) n += 2; if (c == 2) n *= 3; if (c == 3) n ^= 5; if (c == 4) n /= 7; \
  if (c == 5) n %= 11; if (c == 6) n <<= 1; if (c == 7) n -= 9; if (c == 8) n |= 4; \
  if (c == 'a') n &= 99; if (c == ',') n >>= 2; seen = n;
static volatile unsigned seen;
struct list { char *items; size_t count; };
list *list_new(void) { return calloc(1, sizeof(list)); }
void list_arm(list *l) { l->items = calloc(64, 1); }
int list_parse(list *l, const char *data, size_t size) {
  volatile unsigned n = l->items[0];
  for (size_t i = 0; i < size && l->count < 63; i++) { SCORE(data[i]) l->items[l->count++] = data[i]; }
  return 0;
}
char *list_print(const list *l) {
  char *text = calloc(l->count + 1, 1);
  if (text) memcpy(text, l->items, l->count);
  return text;
}
int list_tidy(list *l) { unsigned n = 0; SCORE(l->items[0]) free(l->items); return n; }
void list_free(list *l) { free(l->items); free(l); }
int sum_parse(const char *data, size_t size) {
  volatile unsigned n = size;
  for (; *data; data++) { SCORE(*data) }
  return n;
}
int chunks_decode(int (*read)(void *, char *, int), void *user) {
  volatile unsigned n = 0;
  for (char c; read(user, &c, 1) == 1;) { SCORE(c) }
  return n;
}
int lines_load(const char *path) {
  FILE *file = fopen(path, "r");
  volatile unsigned n = 0;
  for (int c; (c = getc(file)) != EOF;) { SCORE(c) }
  fclose(file);
  return n;
}
int broken_parse(const char *text) {
  static volatile int *volatile table;
  unsigned n = *table;
  SCORE(*text)
  return n;
}
)";

constexpr const char* kExample = R"(#include "list.h"
int main(void) {
  list *l = list_new();
  list_arm(l);
  list_parse(l, "one,two", 7);
  list_free(l);
}
)";

constexpr const char* kClassHeader = R"(#include <cstddef>
namespace words {
enum class Mode { strict, loose };
class Table {
 public:
  explicit Table(Mode mode = Mode::strict) : mode_(mode) {}
  bool parse(const char* text, std::size_t size);
  int longest() const;
 private:
  Mode mode_;
  int lengths_[4] = {};
  int count_ = 0;
};
}
)";

// The fault is shallow enough to show on plain input, and must not cost the harness its place.
constexpr const char* kClassSource = R"(#include "words.hpp"
bool words::Table::parse(const char* text, std::size_t size) {
  for (std::size_t i = 0; i < size; i++) {
    if (text[i] == 'a' || text[i] == '0') lengths_[count_ + 6]++;
    if (text[i] == ' ' && count_ < 3) count_++;
    else if (text[i] == '!' && mode_ == Mode::strict) return false;
    else lengths_[count_]++;
  }
  return true;
}
int words::Table::longest() const {
  int best = 0;
  for (int i = 0; i <= count_; i++) if (lengths_[i] > best) best = lengths_[i];
  return count_ > 0 && mode_ == Mode::loose ? best + 1 : best;
}
)";

void generate(const test::Workspace& space) {
  space.write("generate.json", R"({"plugins": ["recon"], "without": ["build"]})");
  const test::Result result =
      space.crs({"run", "library", "--out", "out", "--pipeline", "generate.json", "--set",
                 "recon.analyzer_seconds=0", "--set", "recon.max_generated=5", "--set",
                 "recon.generate_seconds=900", "--set", "recon.checks="});
  INFO(result.err);
  REQUIRE(result.status == 0);
}

}  // namespace

TEST_CASE("harnesses for a C library follow its example and avoid misuse") {
  const test::Workspace space;
  space.write("library/list.h", kHeader);
  space.write("library/list.c", kSource);
  space.write("library/examples/count.c", kExample);
  generate(space);
  const std::string notes = space.read("out/harnesses/README.md");
  INFO(notes);

  const std::string list = space.read("out/harnesses/list_parse_fuzzer.c");
  test::check_order(
      list, {"list_new(", "list_arm(", "list_parse(", "list_print(", "free(result", "list_free("});
  CHECK_FALSE(contains(list, "list_tidy"));
  CHECK_CONTAINS(notes, "Left out list_tidy");
  CHECK_CONTAINS(space.read("out/harnesses/sum_parse_fuzzer.c"), "calloc(size + 1, 1)");
  CHECK_CONTAINS(space.read("out/harnesses/chunks_decode_fuzzer.c"), "chunks_decode(read_input");
  CHECK_CONTAINS(space.read("out/harnesses/lines_load_fuzzer.c"), "lines_load(path)");
  CHECK_FALSE(space.has("out/harnesses/broken_parse_fuzzer.c"));
  CHECK_CONTAINS(notes, "every input crashes it");
}

TEST_CASE("a harness for a C++ class builds from its build.sh and finds a shallow fault") {
  const test::Workspace space;
  space.write("library/words.hpp", kClassHeader);
  space.write("library/words.cpp", kClassSource);
  generate(space);
  INFO(space.read("out/harnesses/README.md"));
  const std::string harness = space.read("out/harnesses/words_table_parse_fuzzer.cpp");
  CHECK_CONTAINS(harness, "words::Mode::loose");
  CHECK_CONTAINS(harness, "table.longest();");

  space.write("compilers", "export CC=" + toolchain().cc + " CXX=" + toolchain().cxx + "\n");
  const test::Result result = space.shell(R"(set -e; . ./compilers
    export SRC=$PWD/src OUT=$PWD/bin WORK=$PWD/work LIB_FUZZING_ENGINE=-fsanitize=fuzzer
    export CFLAGS=-fsanitize=address CXXFLAGS=-fsanitize=address ASAN_OPTIONS=symbolize=0
    mkdir bin work; cp -r out/harnesses src; cp -r library src/project; chmod -R u+w src
    bash -eu src/build.sh
    printf '\0b c' >clean; bin/words_table_parse_fuzzer clean; echo the clean input passed
    printf '\0a' >fault; bin/words_table_parse_fuzzer fault)");
  INFO(result.err);
  CHECK_CONTAINS(result.out, "the clean input passed");
  CHECK_CONTAINS(result.err, "stack-buffer-overflow");
}
