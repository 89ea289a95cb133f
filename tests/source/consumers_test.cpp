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
