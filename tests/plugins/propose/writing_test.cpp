// Conditions, exits and edits for small sources, as the text that they leave. Nothing is traced.
#include <crs/toolkit/text.hpp>
#include <random>

#include "propose/write/corrections.hpp"
#include "source.hpp"

namespace crs::propose {
namespace {

std::string failure_of(const std::string& parameters, const std::string& condition,
                       const std::string& guard = "") {
  return Source("#include <stddef.h>\n#define MOST 16\nvoid use(void);\nint f(" + parameters +
                ") {\n" + guard + "\n  use();\n  return " + condition + ";\n}\n")
      .failure_of(condition);
}

}  // namespace

TEST_CASE("a bound is written so that it cannot wrap") {
  CHECK(failure_of("size_t at, size_t n, size_t size", "at + n <= size") ==
        "at > size || n > size - at");
  CHECK(failure_of("size_t at, size_t n, size_t size", "at + n <= size",
                   "if (at > size) return 0;") == "n > size - at");
  CHECK(failure_of("size_t at, size_t size", "at + 4 <= size", "if (at > size) return 0;") ==
        "size - at < 4");
  CHECK(failure_of("size_t n, size_t size", "n * 4 <= size") == "n > size / 4");
  CHECK(failure_of("size_t a, size_t b, size_t size", "a * b <= size") == "b != 0 && a > size / b");
}

TEST_CASE("a bound keeps the names of its constants, and compares like with like") {
  CHECK(failure_of("size_t n", "n + 1 <= MOST") == "n >= MOST");
  CHECK(failure_of("size_t n", "n - 1 >= 0") == "n == 0");
  CHECK(failure_of("int n, size_t size", "n < size") == "(size_t)n >= size");
  CHECK(failure_of("char* p, char* end", "p + 1 <= end") == "p >= end");
  CHECK(failure_of("char* p, char* end, size_t n", "p + n <= end") ==
        "p > end || n > (size_t)(end - p)");
}

TEST_CASE("the project's macro for a test is used, with the number that fits") {
  const Source source(R"(
#define LACKS(in, n) ((in)->at + (n) > (in)->size)
struct in { unsigned long at, size; };
void use(void);
int f(struct in* in) {
  if (LACKS(in, 1)) return 0;
  use();
  return in->at + 4 <= in->size;
})");
  CHECK(source.failure_of("in->at + 4 <= in->size") == "LACKS(in, 4)");
}

TEST_CASE("a sum has the value of the expression that it was read from") {
  std::mt19937 dice(1);
  std::vector<std::pair<std::string, long>> expressions = {{"a", 7}, {"b", -3}, {"K", 5}, {"2", 2}};
  std::string text = "#define K 5\nvoid f(long a, long b, long r) {\n";
  for (int round = 0; round < 60; ++round) {
    const auto [left, x] = expressions[dice() % std::min<size_t>(expressions.size(), 20)];
    const auto [right, y] = expressions[dice() % 4];
    const char op = "+-*"[dice() % 3];
    expressions.emplace_back("(" + left + ") " + op + " " + right, op == '+'   ? x + y
                                                                   : op == '-' ? x - y
                                                                               : x * y);
    text += "  r = " + expressions.back().first + ";\n";
  }
  const Source source(text + "}\n");
  const Site site{.terms = {{.text = "a"}, {.text = "b"}}};
  const Visit visit{&site, 1, {{.number = 7, .is_known = true}, {.number = -3, .is_known = true}}};
  for (size_t i = 4; i < expressions.size(); ++i) {
    INFO(expressions[i].first);
    CHECK(static_cast<long>(visit.value_of(sum_of(source.at(expressions[i].first))).value()) ==
          expressions[i].second);
  }
}

TEST_CASE("an exit has the code that the project gives for the same trouble, and cleans up") {
  // The codes' names say nothing, so only the guards can tell them apart.
  const Source source(R"(
#include <stdlib.h>
enum { A = -1, B = -2, C = -3, D = -4 };
void use(void);
int g(unsigned value) {
  if (value > 99) return C;
  return 0;
}
int f(const char* p, size_t size) {
  if (size < 4) return A;
  if (p[0] != 'x') return B;
  char* copy = malloc(size);
  if (!copy) return D;
  use();
  free(copy);
  return 0;
})");
  CHECK(source.exit_for(Trouble::truncated) == Statements{"free(copy);", "return A;"});
  CHECK(source.exit_for(Trouble::invalid).back() == "return B;");
  CHECK(source.exit_for(Trouble::too_large).back() == "return C;");
  CHECK(source.exit_for(Trouble::no_memory).back() == "return D;");
}

TEST_CASE("an exit closes the files that the function has opened") {
  const Source source(R"(
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
void use(void);
int f(const char* path) {
  FILE* log = fopen("log", "w");
  if (!log) return -1;
  int in = open(path, O_RDONLY);
  use();
  fclose(log);
end:
  close(in);
  return 0;
})");
  CHECK(source.exit_for(Trouble::invalid) ==
        Statements{"close(in);", "fclose(log);", "return -1;"});
}

TEST_CASE("a function that tells what it found fails as it does when nothing matches") {
  const Source source(R"(
enum kind { ONE, TWO, THREE };
void use(void);
enum kind f(int tag) {
  use();
  if (tag == 'a') return ONE;
  else if (tag == 'b') return TWO;
  else return THREE;
})");
  CHECK(source.exit_for(Trouble::truncated) == Statements{"return THREE;"});
}

TEST_CASE("only a function that already ends the process on an error gets another such exit") {
  const std::string program = R"(
#include <stdio.h>
#include <stdlib.h>
#define SAY(text) { fputs(text, stderr); }
#define MUST(test) do { if (!(test)) exit(1); } while (0)
void use(void);
int g(int n) {
  if (n == 9) {
    SAY("bad kind");
    exit(2);
  }
  return n;
}
)";
  CHECK(Source(program + "void f(int n) { MUST(n); use(); }").exit_for(Trouble::invalid) ==
        Statements{R"(SAY("it is wrong");)", "exit(2);"});
  CHECK(Source(program + "void f(int n) { use(); }").exit_for(Trouble::invalid) ==
        Statements{"return;"});
}

TEST_CASE("a loop that reports a bad entry and goes on does so for the new one too") {
  const Source source(R"(
void use(void);
void warn(const char*);
void f(const int* kinds, int count) {
  for (int i = 0; i < count; i++) {
    if (kinds[i] == 9) {
      warn("Bad kind");
      continue;
    }
    use();
  }
})");
  CHECK(source.exit_for(Trouble::invalid) == Statements{R"(warn("It is wrong");)", "continue;"});
}

TEST_CASE("a function with no way to fail reports as its neighbours do") {
  const Source source(R"(
struct reader;
void use(void);
void fail(struct reader*, const char*);
void g(struct reader* in, int n) {
  if (n == 9) {
    fail(in, "bad kind");
    return;
  }
}
void f(struct reader* in) { use(); })");
  CHECK(source.exit_for(Trouble::invalid) == Statements{R"(fail(in, "it is wrong");)", "return;"});
}

TEST_CASE("what a neighbour writes as its output is no report of an error") {
  const Source source(R"(
void use(void);
void put(const char*);
int g(int n) {
  if (n == 9) {
    put("&nine;");
    return 2;
  }
  return 0;
}
int f(int n) {
  use();
  return n;
})");
  for (const Exit& exit : exits_at(source.fault, source.at("use()"), {Trouble::invalid, "bad"}))
    CHECK(exit.statements.size() == 1);
}

TEST_CASE("an exit gets its own message, and never jumps to success") {
  const Source source(R"(
void use(void);
void report(const char*, ...);
int f(int n) {
  if (n == 3) {
    report("Bad count %d.\n", (n + 1));
    goto fail;
  }
  if (n == 0) goto done;
  use();
done:
  return 1;
fail:
  return 0;
})");
  const std::vector<Exit> exits =
      exits_at(source.fault, source.at("use()"), {Trouble::invalid, "it is wrong"});
  REQUIRE(exits.size() == 1);
  CHECK(exits[0].statements == Statements{R"(report("It is wrong.\n");)", "goto fail;"});
}

TEST_CASE("a macro that checks and leaves is used as the project uses it") {
  const Source source(R"(
#define NEED(test, why) do { if (!(test)) { report(why); return -1; } } while (0)
void use(void);
void report(const char*);
int f(unsigned long size, unsigned long n) {
  NEED(size >= 4, "no header");
  use();
  return 0;
})");
  const auto check = checking_macro(source.fault, source.at("use()"), "n > size",
                                    {Trouble::truncated, "too short"});
  CHECK(check.value().statements == Statements{R"(NEED(n <= size, "too short");)"});
}

TEST_CASE("a comparison is corrected in its macro, and a type in its struct") {
  const Source source(R"(
#define FITS(at, size) ((at) <= (size))
#define HAS(in) FITS((in)->at, (in)->size)
struct in { unsigned char at; int size, flags; };
int f(struct in* in) { return HAS(in) + in->at + in->size; }
)");
  const Program& program = source.fault.program;
  CHECK_CONTAINS(applied(with_other_strictness(program, source.at("HAS(in)"))).value().at("a.c"),
                 "((at) < (size))");
  CHECK_CONTAINS(applied(with_type(program, source.at("in->at"), "int")).value().at("a.c"),
                 "{ int at;");
  CHECK(with_type(program, source.at("in->size"), "long").empty());
}

TEST_CASE("the head of a loop that a macro writes is not edited, but its body is") {
  const Source source(R"(
#define EACH(list, one) for ((one) = (list); (one); (one) = (one)->next)
struct link { struct link* next; };
void use(void);
void f(struct link* list, struct link* one) { EACH(list, one) { use(); } }
)");
  const Node& loop = *loop_around(source.at("use()"));
  CHECK(loop.all(is_step) == std::vector{&loop, &source.at("use()")});
}

TEST_CASE("a guard is laid out as its neighbours are") {
  const auto guarded = [](const std::string& body) {
    const Source source("void use(void);\nvoid f(int n)\n{\n" + body + "}\n");
    const Node& place = source.at("use()");
    return applied(insert_before(place, conditional(place, "n > 1", {"return;"})))
        .value()
        .at("a.c");
  };
  CHECK_CONTAINS(guarded("\tif( n )\r\n\t{\r\n\t\treturn;\r\n\t}\r\n\tuse();\r\n"),
                 "\t}\r\n\tif( n > 1 )\r\n\t{\r\n\t\treturn;\r\n\t}\r\n\tuse();\r\n");
  CHECK_CONTAINS(guarded("  if (n) return;\n  /* Why. */\n  use();\n"),
                 "  if (n > 1) return;\n  /* Why. */\n  use();\n");
  CHECK_CONTAINS(guarded("  if (n)\n    use();\n"),
                 "  if (n) {\n    if (n > 1)\n      return;\n    use();\n  }\n");
}

}  // namespace crs::propose
