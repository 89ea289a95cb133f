// Harnesses for what comes after parsing, and for what a first harness missed.
#include "library.hpp"

using namespace crs;
using test::Library;

TEST_CASE("the parts of a parsed tree are visited, and what a getter allocates is freed") {
  const Library library(R"(typedef struct node node;
node *tree_parse(const char *text);
void tree_free(node *tree);
int tree_child_count(const node *tree);
node *tree_child_at(const node *tree, int index);
void tree_get_label(const node *tree, char **label);
int tree_checksum(const node *tree);
)",
                        R"(struct node { int count; char label[2]; node *children[3]; };
static node *leaf(char c) { node *n = calloc(1, sizeof *n); n->label[0] = c; return n; }
node *tree_parse(const char *text) {
  node *tree = leaf('/');
  for (; *text && tree->count < 3; text++) { SCORE(*text) tree->children[tree->count++] = leaf(*text); }
  return tree;
}
void tree_free(node *tree) { while (tree->count) free(tree->children[--tree->count]); free(tree); }
int tree_child_count(const node *tree) { return tree->count; }
node *tree_child_at(const node *tree, int index) { return tree->children[index]; }
void tree_get_label(const node *tree, char **label) {
  SCORE(*tree->label) *label = calloc(2, 1); **label = *tree->label;
}
int tree_checksum(const node *tree) { SCORE(*tree->label) return *tree->label == '~' ? tree->label[seen % 1 + 40] : 0; }
)");
  const std::string report = library.first_bug();
  const std::string harness = library.harness("tree_parse");
  INFO(harness);
  CHECK_CONTAINS(harness, "i < (long)tree_child_count(part)");
  CHECK_CONTAINS(harness, "free(label");
  CHECK_CONTAINS(report, "in tree_checksum");
  CHECK_FALSE(library.has("out/bugs/bug_01"));
}

TEST_CASE("a container is opened with its formats on, and each member is read") {
  const Library library(R"(#define BOX_OK 0
typedef struct box box;
typedef struct member member;
box *box_new(void);
int box_support_packed(box *b);
int box_open_memory(box *b, const void *bytes, size_t size);
int box_next_member(box *b, member **next);
long box_read_data(box *b, void *out, size_t size);
void box_free(box *b);
)",
                        R"(struct member { int size; };
struct box { const unsigned char *at, *end; member now; int (*unpack)(int); };
static int unpack(int c) { SCORE(c) SCORE(c + 1) SCORE(c + 2) SCORE(c + 3) return c; }
box *box_new(void) { return calloc(1, sizeof(box)); }
int box_support_packed(box *b) { b->unpack = unpack; return 0; }
int box_open_memory(box *b, const void *bytes, size_t size) { b->at = bytes; b->end = b->at + size; return 0; }
int box_next_member(box *b, member **next) {
  if (!b->unpack || b->at == b->end) return 1;
  b->now.size = *b->at++; *next = &b->now;
  return 0;
}
long box_read_data(box *b, void *out, size_t size) {
  long count = 0;
  for (; b->now.size > 0 && count < size && b->at < b->end; b->now.size--) { SCORE(*b->at) ((char *)out)[count++] = b->unpack(*b->at++); }
  return count;
}
void box_free(box *b) { free(b); }
)");
  INFO(library.generate());
  test::check_order(library.harness("box_open_memory"),
                    {"box_new(", "box_support_packed(", "box_open_memory(", "for (",
                     "box_next_member(", "box_read_data(", "box_free("});
}

TEST_CASE("a table of callbacks is filled, and a parser's optional parent is left out") {
  const Library library(
      R"(typedef struct { unsigned flags; int (*word)(const char *bytes, size_t size, void *user); } reader;
int words_parse(const char *bytes, size_t size, const reader *r, void *user);
typedef struct item item;
item *item_new(void);
item *item_load(item *parent, const char *text);
void item_delete(item *it);
)",
      R"(int words_parse(const char *bytes, size_t size, const reader *r, void *user) {
  SCORE(*bytes) return r->word(bytes, size, user);
}
struct item { int unused; };
item *item_new(void) { return malloc(sizeof(item)); }
item *item_load(item *parent, const char *text) { SCORE(*text) return parent ? parent : item_new(); }
void item_delete(item *it) { free(it); }
)");
  INFO(library.generate());
  CHECK_CONTAINS(library.harness("words_parse"), ".word = handle_word;");
  CHECK_CONTAINS(library.harness("words_parse"), ".flags = flags;");
  CHECK_CONTAINS(library.harness("item_load"), "item_load(NULL, text)");
}

TEST_CASE("a source of callbacks beside a context can be read and sought") {
  const Library library(R"(typedef struct context context;
typedef struct source {
  int (*read)(struct source *from, void *bytes, size_t count, size_t *taken);
  int (*seek)(struct source *from, long offset, int whence);
} source;
context *context_new(void);
void context_free(context *c);
void picture_load(context *c, source *from);
)",
                        R"(struct context { char table[4]; };
context *context_new(void) { return calloc(1, sizeof(context)); }
void context_free(context *c) { free(c); }
void picture_load(context *c, source *from) {
  unsigned char head = 0, tail = 0;
  size_t taken;
  if (!from->read(from, &head, 1, &taken) || !from->seek(from, -1, SEEK_END)) return;
  if (!from->read(from, &tail, 1, &taken) || taken != 1) return;
  SCORE(head) SCORE(tail)
  if (head == '{' && tail == '}') seen = c->table[tail];
}
)");
  CHECK_CONTAINS(library.first_bug(), "in picture_load");
  CHECK_FALSE(library.has("out/bugs/bug_01"));
}

TEST_CASE("a reader is made of the source that holds the input, with the default allocator") {
  const Library library(R"(#include <stdio.h>
typedef struct source source;
typedef struct reader reader;
typedef struct { void *(*get)(size_t); } allocator;
source *source_from_file(FILE *file);
void source_free(source *s);
reader *reader_new(source *s);
int reader_decode(reader *r, const allocator *allocator);
void reader_free(reader *r);
)",
                        R"(struct source { FILE *file; };
struct reader { source *from; };
source *source_from_file(FILE *file) { source *s = malloc(sizeof *s); if (s) s->file = file; return s; }
void source_free(source *s) { free(s); }
reader *reader_new(source *s) { reader *r = malloc(sizeof *r); r->from = s; return r; }
int reader_decode(reader *r, const allocator *allocator) {
  if (allocator) allocator->get(1);
  for (int c; (c = getc(r->from->file)) >= 0;) { SCORE(c) SCORE(c + 1) SCORE(c + 2) SCORE(c + 3) }
  return 0;
}
void reader_free(reader *r) { free(r); }
)");
  INFO(library.generate());
  test::check_order(library.harness("source_from_file"),
                    {"source_from_file(", "reader_new(", "reader_decode(the_reader, NULL)",
                     "reader_free(", "source_free("});
}

TEST_CASE("a decoder is shown the input first, where its callers do that") {
  const Library library(R"(typedef struct codec codec;
codec *codec_open(void);
long codec_init(codec *c, unsigned char *buffer, size_t size);
void *codec_decode(codec *c, unsigned char *buffer, size_t size);
void codec_close(codec *c);
)",
                        R"(struct codec { char *samples; int rate; };
codec *codec_open(void) { return calloc(1, sizeof(codec)); }
long codec_init(codec *c, unsigned char *buffer, size_t size) { c->rate = *buffer; return 0; }
void *codec_decode(codec *c, unsigned char *buffer, size_t size) {
  SCORE(*buffer) return c->samples = realloc(c->samples, 8);
}
void codec_close(codec *c) { free(c->samples); free(c); }
)");
  library.write("lib/examples/play.c", R"(#include "../lib.h"
int main(void) {
  unsigned char bytes[4] = {0};
  codec *c = codec_open();
  codec_init(c, bytes, 4);
  codec_decode(c, bytes, 4);
}
)");
  INFO(library.generate());
  const std::string harness = library.harness("codec_decode");
  test::check_order(harness, {"codec_open(", "codec_init(", "codec_decode(", "codec_close("});
  CHECK(harness.find("free(result") == std::string::npos);
}

TEST_CASE("a number that gets nowhere as zero is tried as one") {
  std::string work;
  for (int i = 0; i < 120; ++i) work += "  SCORE(*bytes + " + std::to_string(i) + ")\n";
  const Library library("int image_decode(const unsigned char *bytes, size_t size, int planes);\n",
                        "int image_decode(const unsigned char *bytes, size_t size, int planes) {\n"
                        "  if (size > 9) seen = 1;\n  if (planes == 0) return -1;\n" +
                            work + "  return 0;\n}\n");
  INFO(library.generate());
  CHECK_CONTAINS(library.harness("image_decode"), "size, 1)");
}

TEST_CASE("a single header that only a program compiles is built, and its vectors are results") {
  const Library library("", "");
  library.write("lib/Makefile", "show: show.cpp\n\t$(CXX) show.cpp -o show\n");
  library.write("lib/show.cpp",
                "#define ROWS_IMPLEMENTATION\n#include \"rows.h\"\nint main() {}\n");
  library.write("lib/rows.h", R"(#include <string>
#include <vector>
namespace rows {
struct Row { int sum; };
bool parse(const char *bytes, size_t size, std::vector<Row> *rows);
#ifdef ROWS_IMPLEMENTATION
bool parse(const char *bytes, size_t size, std::vector<Row> *rows) {
  for (size_t i = 0; i < size; i++)
    if (bytes[i] == ',' || rows->empty()) rows->push_back({});
    else rows->back().sum += bytes[i] & 7;
  return true;
}
#endif
}
)");
  CHECK_CONTAINS(library.generate(), "`rows_parse_fuzzer.cpp` reached");
}

TEST_CASE("a second object that the entry point cannot do without is made for it") {
  const Library library(R"(typedef struct page page;
typedef struct style style;
page *page_new(void);
void page_free(page *p);
style *style_new(void);
void style_free(style *s);
void page_parse(page *p, const char *bytes, size_t size, style *s);
)",
                        R"(struct page { int width; };
struct style { volatile int margin; };
page *page_new(void) { return calloc(1, sizeof(page)); }
void page_free(page *p) { free(p); }
style *style_new(void) { return calloc(1, sizeof(style)); }
void style_free(style *s) { free(s); }
void page_parse(page *p, const char *bytes, size_t size, style *s) { p->width = s->margin; SCORE(*bytes) }
)");
  INFO(library.generate());
  test::check_order(library.harness("page_parse"), {"style_new(", "page_parse(", "style_free("});
}

TEST_CASE("a tree of many sources and folders builds without a build system") {
  const Library library("int word_parse(const char *text);\n", R"(#ifndef HAVE_STDINT_H
#error no configure script has run
#endif
int word_parse(const char *text) { SCORE(*text) return 0; }
)");
  // Each command names each folder of headers, which is more than one argument can hold.
  for (int i = 0; i < 20; ++i) {
    const std::string folder = "lib/" + std::string(200, 'a') + std::to_string(i);
    library.write(folder + "/part.h", "");
    library.write(folder + "/part.c", "int part" + std::to_string(i) + ";\n");
  }
  CHECK_CONTAINS(library.generate(), "word_parse_fuzzer.c");
}

TEST_CASE("a function that the first harness never got to is given its own") {
  const Library library(
      "int any_parse(const char *p, size_t n);\nint rare_parse(const char *p, size_t n);\n",
      R"(int rare_parse(const char *p, size_t n) { SCORE(*p) SCORE(p[n - 1]) return 0; }
int any_parse(const char *p, size_t n) { SCORE(*p) return getenv("RARE") ? rare_parse(p, n) : 0; }
)");
  INFO(library.generate());
  CHECK(library.has("out/harnesses/any_parse_fuzzer.c"));
  CHECK(library.has("out/harnesses/rare_parse_fuzzer.c"));
}

TEST_CASE("a harness is extended with a call that its parser never made") {
  const Library library(R"(typedef struct doc doc;
doc *doc_parse(const char *text);
int doc_print(const doc *d);
void doc_free(doc *d);
)",
                        R"(struct doc { char first; };
int doc_print(const doc *d) { SCORE(d->first) SCORE(d->first + 1) return 0; }
doc *doc_parse(const char *text) {
  doc *d = malloc(1);
  d->first = *text; SCORE(*text)
  if (getenv("DOC_DEBUG")) doc_print(d);
  return d;
}
void doc_free(doc *d) { free(d); }
)");
  INFO(library.generate());
  CHECK_CONTAINS(library.harness("doc_parse"), "doc_print(");
}

TEST_CASE("the library's own encoder gives the seeds that get past a seal") {
  const Library library(
      R"(size_t seal_encode(const char *in, size_t in_size, char *out, size_t out_size);
int seal_decode(const char *in, size_t in_size);
)",
      R"(static unsigned char mask(size_t i) { return i * i * 37 + 11; }
size_t seal_encode(const char *in, size_t in_size, char *out, size_t out_size) {
  if (in_size + 24 > out_size) return 0;
  for (size_t i = 0; i < 24; i++) out[i] = mask(i);
  memcpy(out + 24, in, in_size);
  return in_size + 24;
}
int seal_decode(const char *in, size_t in_size) {
  volatile unsigned char wrong = 0;
  if (in_size < 25) return -1;
  for (size_t i = 0; i < 24; i++) wrong |= in[i] ^ mask(i);
  if (wrong) return -1;
  SCORE(in[24]) return in[24] == '~' ? in[in_size] : 0;
}
)");
  CHECK_CONTAINS(library.first_bug(), "in seal_decode");
}

TEST_CASE("templates get harnesses, through the header that brings in the rest") {
  const Library library("", "");
  library.write("lib/include/tok/all.hpp", "#include <string>\n#include \"tok/text.hpp\"\n");
  library.write("lib/include/tok/text.hpp", R"(namespace tok {
inline volatile int seen;
template <class Iterator>
int parse(Iterator first, Iterator last) {
  for (; first != last; ++first)
    if (*first == 'a') seen = 1; else if (*first > 'x') seen = seen * 3; else if (*first == ' ') seen = seen / 7;
  return seen;
}
template <class Char = char>
class Table {
 public:
  bool load(const std::string& text) {
    for (const char c : text)
      if (c == 'b') seen = 2; else if (c < '9') seen = seen * 5; else if (c == ':') seen = seen / 9;
    return true;
  }
};
}
)");
  library.shell("rm lib/lib.c lib/lib.h");
  INFO(library.generate());
  const std::string function = library.read("out/harnesses/tok_parse_fuzzer.cpp");
  CHECK_CONTAINS(function, "all.hpp\"");
  CHECK_CONTAINS(function, "tok::parse(");
  CHECK_CONTAINS(library.read("out/harnesses/tok_table_load_fuzzer.cpp"), "tok::Table<> table;");
}

TEST_CASE("the head of a large sample is a seed, wherever the file lies") {
  const Library library("int pic_decode(const char *in, size_t size);\n",
                        R"(int pic_decode(const char *in, size_t size) {
  volatile unsigned char wrong = size < 900;
  for (size_t i = 0; i < 900 && i < size; i++) wrong |= in[i] ^ (i % 2 ? 'p' : 0);
  SCORE(*in) return wrong ? -1 : in[size];
}
)");
  std::string picture(400'000, 'p');
  for (size_t i = 0; i < picture.size(); i += 2) picture[i] = 0;
  library.write("lib/city.pic", picture);
  CHECK_CONTAINS(library.first_bug(), "in pic_decode");
}

TEST_CASE("a tag in the head of a common binary format is given each small value") {
  const Library library("int sound_decode(const unsigned char *in, size_t size);\n",
                        R"(int sound_decode(const unsigned char *in, size_t size) {
  static volatile char codecs[256] = {[19] = 1};
  SCORE(*in)
  if (size < 44 || memcmp(in + 8, "WAVEfmt ", 8) != 0) return -1;
  return codecs[in[20]] ? in[size] : 0;
}
)");
  CHECK_CONTAINS(library.first_bug(), "in sound_decode");
}

TEST_CASE("a build that makes only a test is followed by one of the library's sources") {
  const Library library("int one_parse(const char *text);\n",
                        "int one_parse(const char *text) { SCORE(*text) return 0; }\n");
  library.write("lib/test_lib.c",
                "#include \"lib.c\"\nint main(void) { return one_parse(\"\"); }\n");
  library.write("lib/Makefile", "all:\n\t$(CC) -o test_lib test_lib.c\n");
  CHECK_CONTAINS(library.generate(), "`one_parse_fuzzer.c` reached");
}

TEST_CASE("later stages run in order: compile before print, and a second object from the first") {
  const Library library(R"(typedef struct page page;
typedef struct outline outline;
page *page_from_string(const char *text);
int page_compile(page *p);
int page_html(page *p);
void page_free(page *p);
outline *outline_new(const page *p);
void outline_parse(outline *o, const page *p);
void outline_free(outline *o);
)",
                        R"(struct page { char first, is_compiled; };
struct outline { char first; };
page *page_from_string(const char *text) { page *p = calloc(1, 2); p->first = *text; return p; }
int page_compile(page *p) { SCORE(p->first) SCORE(p->first + 1) p->is_compiled = 1; return 0; }
int page_html(page *p) {
  if (p->is_compiled) { SCORE(p->first) SCORE(p->first + 2) SCORE(p->first + 3) }
  return 0;
}
void page_free(page *p) { free(p); }
outline *outline_new(const page *p) { return malloc(1); }
void outline_parse(outline *o, const page *p) { SCORE(p->first) SCORE(p->first + 4) o->first = p->first; }
void outline_free(outline *o) { free(o); }
)");
  library.write("lib/examples/show.c", R"(#include "lib.h"
void show(const char *text) { page *p = page_from_string(text); page_compile(p); page_html(p); page_free(p); }
)");
  INFO(library.generate());
  test::check_order(library.harness("page_from_string"),
                    {"page_compile(", "outline_new(", "outline_parse(", "outline_free(",
                     "page_html(", "page_free("});
}

TEST_CASE("a harness gets the project's header, though the system has one of that name") {
  const Library library(
      "#include <search.h>\n",
      "int query_parse(query *q, const char *text) { SCORE(*text) return q->n; }\n");
  library.write("lib/include/search.h",
                "typedef struct { int n; } query;\nint query_parse(query *q, const char *text);\n");
  CHECK_CONTAINS(library.generate(), "`query_parse_fuzzer.c` reached");
}

TEST_CASE("a library's assembly is turned off where its configure script offers that") {
  const Library library("int fast_parse(const char *text);\n", R"(int in_assembly(void);
int fast_parse(const char *text) {
  SCORE(*text)
#ifdef ASSEMBLY
  return in_assembly();
#endif
  return 0;
}
)");
  library.write("lib/configure", R"(#!/bin/sh
case "$*" in *--disable-asm*) ;; *) flags=-DASSEMBLY ;; esac
printf 'all:\n\t$(CC) %s -c lib.c\n' "$flags" >Makefile
)");
  CHECK_CONTAINS(library.generate(), "`fast_parse_fuzzer.c` reached");
}
