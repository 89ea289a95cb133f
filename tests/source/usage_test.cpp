// Harnesses for the ways in which libraries want to be called.
#include "harness/contract.hpp"
#include "library.hpp"

using namespace crs;
using test::kPrelude;
using test::Library;

namespace {

recon::Contract contract_in(const std::string& comment) {
  recon::ApiFunction function;
  function.parameters = {{.name = "in", .role = recon::Role::buffer},
                         {.name = "n", .role = recon::Role::buffer_size},
                         {.name = "out", .role = recon::Role::room}};
  const std::string header =
      "#define HEAD 12\nint other(void); // At least 99.\n" + comment + "\nint f();\n";
  const int line = static_cast<int>(std::ranges::count(header, '\n'));
  return recon::read_contract(recon::comments_at(header, line, line), function, header);
}

}  // namespace

TEST_CASE("preconditions are read from comments") {
  CHECK(contract_in("/* `in` must hold at least 16 bytes. */").least == "16");
  CHECK(contract_in("// Reads a head.\n// The caller gives no fewer than\n// eight bytes.").least ==
        "8");
  CHECK(contract_in("/**\n * @param n HEAD or more\n * @param out at least 64 bytes\n */").least ==
        "HEAD");
  CHECK(contract_in("/* n is a multiple of 4 and at most 256. */").multiple == "4");
  CHECK(contract_in("/* n is a multiple of 4 and at most 256. */").most == "256");
  CHECK(contract_in("/* in needs 8 bytes of padding. */").padding == "8");
  CHECK(contract_in("/* in is NUL-terminated. */").is_terminated);
  CHECK_FALSE(contract_in("/* in need not be NUL-terminated. */").is_terminated);
  CHECK_FALSE(contract_in("/* `out` must have at least 32 bytes. */").changes_size());
  CHECK_FALSE(contract_in("/* Returns -1 unless there are at least 4 bytes. */").changes_size());
  CHECK(contract_in("/* `out` must have at least 32 bytes. */").needs_roomy_output);
  CHECK(contract_in("/* The bytes must already be validated. */").trusts_input);
  CHECK_FALSE(contract_in("/* in must be valid for n bytes. */").trusts_input);
  CHECK_FALSE(contract_in("").changes_size());
}

TEST_CASE("a harness keeps what is documented, asserted, or checked by every caller") {
  const Library library(
      R"(/* `p` has at least 20 bytes. */
int told_parse(const unsigned char *p, size_t n);
int asserted_parse(const unsigned char *p, size_t n);
int guarded_parse(const unsigned char *p, size_t n);
)",
      R"(int told_parse(const unsigned char *p, size_t n) { SCORE(p[19]) return n; }
int asserted_parse(const unsigned char *p, size_t n) { assert(n > 11); SCORE(p[11]) return 0; }
int guarded_parse(const unsigned char *p, size_t n) { SCORE(p[6]) return n; }
)");
  library.write("lib/examples/use.c", R"(#include "lib.h"
int one(const unsigned char *p, size_t n) { if (n < 7 || n > 99) return 0; return guarded_parse(p, n); }
int two(const unsigned char *p, size_t n) { if (9 <= n) guarded_parse(p, n); return 0; }
)");
  INFO(library.generate());
  CHECK_CONTAINS(library.harness("told_parse"), "if (size < 20) size = 20;");
  CHECK_CONTAINS(library.harness("asserted_parse"), "if (size < 12) size = 12;");
  CHECK_CONTAINS(library.harness("guarded_parse"), "if (size < 7) size = 7;");
}

TEST_CASE("harnesses for error buffers, input in fields, exit and longjmp") {
  const Library library(
      R"(typedef struct { const char *src; size_t src_len; char *dst; size_t dst_len; } job;
int job_expand(job *j);
int conf_parse(char *conf, char *errbuf, int errbufsz);
int strict_load(const char *bytes, size_t size);
typedef struct { jmp_buf bail; int count; } scanner;
int scanner_feed(scanner *s, const char *bytes, size_t size);
)",
      R"(int job_expand(job *j) {
  for (size_t i = 0; i < j->src_len && i < j->dst_len; i++) { SCORE(j->src[i]) j->dst[i] = 1; }
  return 0;
}
int conf_parse(char *conf, char *errbuf, int errbufsz) {
  for (; *conf; conf++) SCORE(*conf)
  return snprintf(errbuf, errbufsz, "no");
}
int strict_load(const char *bytes, size_t size) { SCORE(*bytes) if (size < 9) exit(2); return 0; }
int scanner_feed(scanner *s, const char *bytes, size_t size) {
  SCORE(*bytes) if (size < 9) longjmp(s->bail, 1);
  return 0;
}
)");
  INFO(library.generate());
  CHECK_CONTAINS(library.harness("job_expand"), ".src_len = size;");
  CHECK_CONTAINS(library.harness("job_expand"), ".dst_len = capacity;");
  CHECK_CONTAINS(library.harness("conf_parse"), "conf_parse(text, output, (int)capacity)");
  CHECK_CONTAINS(library.harness("strict_load"), "run_to_exit(run_input, data, size)");
  CHECK_CONTAINS(library.harness("scanner_feed"), ".bail)) {");
}

TEST_CASE("what the project's own harness misses gets one, and so does a program") {
  const Library library("int one_parse(const char *text);\nint two_parse(const char *text);\n",
                        R"(int one_parse(const char *text) { SCORE(*text) return 0; }
int two_parse(const char *text) { SCORE(*text) return 1; }
)");
  library.write("lib/fuzz/own.c", R"(#include "lib.h"
int LLVMFuzzerTestOneInput(const char *data, size_t size) { return one_parse(""); }
)");
  library.write("lib/tool.c", kPrelude + std::string(R"(int main(int argc, char **argv) {
  FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
  if (!file) exit(2);
  for (int c; (c = getc(file)) != EOF;) { SCORE(c) SCORE(c + 1) }
  return one_parse("");
}
)"));
  INFO(library.generate());
  CHECK_FALSE(library.has("out/harnesses/one_parse_fuzzer.c"));
  CHECK_CONTAINS(library.harness("two_parse"), "two_parse(text)");
  CHECK_CONTAINS(library.harness("tool_program"), "{name, path, output, NULL}");
}

TEST_CASE("a single header's static functions get no harness") {
  const Library library(R"(int open_parse(const char *text);
#ifdef LIB_IMPLEMENTATION
static volatile int state;
static int inner_parse(const char *text) {
  for (; *text; text++) if (*text == 'a') state++; else if (*text > '9') state *= 3; else state = 1;
  return state;
}
int open_parse(const char *text) { return inner_parse(text); }
#endif
)",
                        "");
  const std::string notes = library.generate();
  CHECK_CONTAINS(notes, "open_parse_fuzzer.c");
  CHECK_FALSE(contains(notes, "inner_parse"));
}

TEST_CASE("faults that AddressSanitizer cannot see get a harness with a further check") {
  const auto [check, fault] = GENERATE(table<std::string, std::string>({
      {"members", R"(static struct { char tag[4]; char rest[60]; } record;
  memcpy(record.tag, p, n < 9 ? n : 9); seen = record.rest[0];)"},
      {"memory", "int *slot = malloc(4); if (*p == ' ') *slot = 1; if (*slot) seen++; free(slot);"},
      {"pool", "used = 0; memcpy(carve(4), p, n < 9 ? n : 9);"},
  }));
  const Library library("int tag_parse(const char *p, size_t n);\n", R"(static char store[256];
static size_t used;
static void *carve(size_t size) { used += size; return store + used - size; }
int tag_parse(const char *p, size_t n) { SCORE(*p) )" + fault + " return 0; }\n");
  const test::Result result =
      library.crs({"run", "lib", "--out", "out", "--pipeline", "scan", "--time", "3", "--set",
                   "recon.analyzer_seconds=0", "--set", "recon.checks=" + check});
  INFO(result.out + result.err);
  CHECK(library.read("out/harnesses/tag_parse_fuzzer_" + check + ".c")
            .starts_with("// crs: check " + check));
  CHECK_CONTAINS(library.read("out/bugs/bug_00/sanitizer.txt"), "in tag_parse");
  CHECK_CONTAINS(library.shell("out/bugs/bug_00/reproduce.sh 2>&1").out, "in tag_parse");
}

TEST_CASE("input that comes as words is searched") {
  const Library library(
      R"(typedef struct { unsigned *words; int size; } walk;
int walk_init(walk *w, unsigned *buffer, int size);
int walk_next(walk *w);
)",
      R"(int walk_init(walk *w, unsigned *buffer, int size) { w->words = buffer; w->size = size; return 0; }
int walk_next(walk *w) { SCORE(w->words[0]) return w->words[w->words[0] % 4096 == 77 ? w->size : 0]; }
)");
  CHECK_CONTAINS(library.first_bug(), "in walk_next");
}

TEST_CASE("a program that can run commands is searched, and runs none") {
  const Library library("", R"(int main(int argc, char **argv) {
  char line[64] = "", name[8];
  FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
  if (!file) return 1;
  fread(line, 1, 63, file);
  fclose(file);
  SCORE(line[0])
  if (system("true") != -1) abort();
  if (line[0] == 'N') strcpy(name, line), seen = name[1];
  return 0;
}
)");
  CHECK_CONTAINS(library.first_bug(), "stack-buffer-overflow");
}

TEST_CASE("an abstract class is fed through an heir, and a stream is read on after its header") {
  const Library library("", "");
  library.write("lib/calc.hpp", R"(#include <istream>
#include <string>
class Engine {
 public:
  virtual ~Engine() = default;
  void SetExpr(const std::string &text);
  int Eval() const;
 protected:
  int Scan() const;
  int (Engine::*stage_)() const = nullptr;
  virtual int Digit(char c) const = 0;
  std::string text_;
};
class Calculator : public Engine {
 public:
  Calculator();
 protected:
  int Digit(char c) const override;
};
class Mesh {
 public:
  bool parse_header(std::istream &in);
  void read(std::istream &in);
 private:
  int count_ = 0;
};
)");
  library.write("lib/calc.cpp", "#include \"calc.hpp\"\n" + std::string(kPrelude) + R"(
void Engine::SetExpr(const std::string &text) { text_ = text; stage_ = &Engine::Scan; }
int Engine::Eval() const { return (this->*stage_)(); }
int Engine::Scan() const { for (char c : text_) SCORE(Digit(c)) return seen; }
Calculator::Calculator() {}
int Calculator::Digit(char c) const { return c - '0'; }
bool Mesh::parse_header(std::istream &in) { count_ = in.get(); SCORE(count_) return count_ > 0; }
void Mesh::read(std::istream &in) { for (int i = 0; i < count_; i++) { int c = in.get(); SCORE(c) } }
)");
  INFO(library.generate());
  test::check_order(library.read("out/harnesses/engine_setexpr_fuzzer.cpp"),
                    {"Calculator ", ".SetExpr(", ".Eval("});
  test::check_order(library.read("out/harnesses/mesh_parse_header_fuzzer.cpp"),
                    {".parse_header(stream)", ".read(stream)"});
}

TEST_CASE("a program is searched when its parts do not link without it") {
  std::string header = "void complain(void);\n", source, calls;
  for (const std::string name : {"a", "b", "c", "d", "e", "f", "g"}) {
    const std::string function = "int " + name + "_parse(const char *p, size_t n)";
    header += function + ";\n";
    source += function + " { if (!n) complain(); SCORE(*p) SCORE(p[n - 1]) return 0; }\n";
    calls += name + "_parse(line, 8); ";
  }
  const Library library(header, source);
  library.write("lib/tool.c", std::string(kPrelude) + R"(void complain(void) { seen++; }
int main(int argc, char **argv) {
  char line[9] = "";
  FILE *file = fopen(argv[argc - 1], "r");
  if (file) fread(line, 1, 8, file), fclose(file);
  )" + calls + "\n  return 0;\n}\n");
  CHECK_CONTAINS(library.generate(), "`tool_program_fuzzer.c` reached");
}

TEST_CASE("a library is searched through its installed header, beside its amalgamation") {
  const Library library(R"(typedef struct vm vm;
vm *vm_newstate(void);
int vm_loadstring(vm *state, const char *source);
void vm_freestate(vm *state);
)",
                        R"(struct vm { int depth; };
vm *vm_newstate(void) { return calloc(1, sizeof(vm)); }
int vm_loadstring(vm *state, const char *source) { SCORE(*source) return state->depth; }
void vm_freestate(vm *state) { free(state); }
)");
  library.write("lib/lex.h", "int lex_parse(const char *text);\n");
  library.write("lib/lex.c", "int lex_parse(const char *text) { return *text == 1; }\n");
  library.write("lib/one.c", "#include \"lib.c\"\n#include \"lex.c\"\n");
  library.write("lib/Makefile", "all: one.o lib.o lex.o\ninstall:\n\tinstall lib.h $(incdir)\n");
  CHECK_FALSE(contains(library.generate(), "lex_parse"));
  test::check_order(library.harness("vm_loadstring"),
                    {"vm_newstate(", "vm_loadstring(", "vm_freestate("});
}

TEST_CASE("a table with a read callback gets its other callbacks too") {
  const Library library(R"(typedef struct {
  int (*read)(void *user, char *data, int size);
  void (*skip)(void *user, int n);
  int (*eof)(void *user);
} source;
int image_load(const source *from, void *user);
)",
                        R"(int image_load(const source *from, void *user) {
  char head[2] = {0};
  while (!from->eof(user) && from->read(user, head, 2) == 2) { SCORE(head[0]) from->skip(user, head[1]); }
  return 0;
}
)");
  INFO(library.generate());
  test::check_order(
      library.harness("image_load"),
      {"seek_input(count, SEEK_CUR);", "return unread_size == 0;", ".skip = ", ".eof = "});
}

TEST_CASE("a handle that is declared as bytes is never given the input") {
  const Library library(R"(typedef char *tune_session;
tune_session tune_create(void);
int tune_load(tune_session, void *, long);
int tune_play(tune_session);
void tune_free(tune_session);
int mix_decode(void *mixer, int count);
)",
                        R"(struct tune { char *notes; long count; };
tune_session tune_create(void) { return calloc(1, sizeof(struct tune)); }
int tune_load(tune_session s, void *mem, long size) {
  ((struct tune *)s)->count = size;
  SCORE(*(char *)mem)
  return 0;
}
int tune_play(tune_session s) { SCORE(((struct tune *)s)->count) return 0; }
void tune_free(tune_session s) { free(s); }
int mix_decode(void *mixer, int count) {
  struct tune *tune = mixer;
  if (count > 40) SCORE(tune->notes[0])
  SCORE(count)
  return 0;
}
)");
  CHECK_FALSE(contains(library.generate(), "`mix_decode` at"));
  test::check_order(library.harness("tune_load"), {"tune_create(", "tune_load(", "tune_free("});
}

TEST_CASE("a header that needs others first is found beside another project's headers") {
  const Library library("", "int unused(void) { return 0; }\n");
  library.write("lib/types.h", "typedef unsigned char octet;\n");
  library.write("lib/note.h",
                "extern char name[PATH_MAX];\nint note_parse(const octet *p, int n);\n");
  library.write("lib/note.c", std::string(kPrelude) + R"(#ifdef _WIN32
#include <windows.h>
#endif
#include <limits.h>
#include "types.h"
#include "note.h"
int note_parse(const octet *p, int n) { SCORE(p[0]) return n; }
)");
  library.write("lib/msvc/pack/include/pack.h", "int pack(void);\n");
  INFO(library.generate());
  test::check_order(library.harness("note_parse"), {"limits.h", "types.h", "note.h"});
}
