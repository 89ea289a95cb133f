// Harnesses for entry points that take their input through callbacks or a source object.
#include "library.hpp"

using namespace crs;
using test::Library;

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
