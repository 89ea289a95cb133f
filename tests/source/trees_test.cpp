// Trees that are awkward to build or to include.
#include "library.hpp"

using namespace crs;
using test::Library;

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

TEST_CASE("a build that makes only a test is followed by one of the library's sources") {
  const Library library("int one_parse(const char *text);\n",
                        "int one_parse(const char *text) { SCORE(*text) return 0; }\n");
  library.write("lib/test_lib.c",
                "#include \"lib.c\"\nint main(void) { return one_parse(\"\"); }\n");
  library.write("lib/Makefile", "all:\n\t$(CC) -o test_lib test_lib.c\n");
  CHECK_CONTAINS(library.generate(), "`one_parse_fuzzer.c` reached");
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
