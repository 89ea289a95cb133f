// The first proposal for faults whose property can be read from the source alone.
#include "propose/fixes/fixes.hpp"
#include "source.hpp"

namespace crs::propose {
namespace {

/// The source after the cheapest edit. `stack` has the code of each frame, the innermost first.
std::string patched(Source& source, const std::vector<std::string>& stack) {
  for (const std::string& code : stack) source.fault.path.push_back(&source.at(code));
  const Proposals proposals = proposals_for(source.fault);
  REQUIRE(!proposals.candidates.empty());
  return applied(proposals.candidates[0].edit).value().begin()->second;
}

std::string after_overflow(Source source, const std::string& access,
                           const std::vector<std::string>& stack) {
  source.fault.crash = {.kind = "heap-buffer-overflow", .access = access};
  return patched(source, stack);
}

}  // namespace

TEST_CASE("a container is as long as the furthest iterator that the next statements make") {
  CHECK_CONTAINS(after_overflow(Source(R"(
#include <string>
#include <vector>
bool f(std::vector<char>& file) {
  std::string magic(file.begin(), file.begin() + 4);
  std::string kind(file.begin() + 8, file.begin() + 12);
  if (magic == kind) return false;
  return true;
})",
                                       "a.cpp"),
                                "READ", {"file.begin() + 4"}),
                 "  if (file.size() < 12) return false;\n  std::string magic");
}

TEST_CASE("a call of itself that comes last becomes a loop, and any other gets a depth") {
  const std::string blank_line = GENERATE(as<std::string>(), "", "\n");
  const auto after_recursion = [&](const std::string& call, const std::string& ending) {
    Source source("int f(const char* p, int n) {\n  int c;\n" + blank_line +
                  "  if (n < 0) return -1;\n  c = *p;\n"
                  "  if (c == 0) return 0;\n  return " +
                  call + ending + ";\n}\n");
    source.fault.crash.kind = "stack-overflow";
    return patched(source, {call, call});
  };
  const std::string looped = after_recursion("f(p + 1, n)", "");
  CHECK_CONTAINS(looped, "  int c;\n" + blank_line + "again:\n  if (n < 0)");
  CHECK_CONTAINS(looped, "  p = p + 1;\n  goto again;\n}");
  CHECK_CONTAINS(after_recursion("f(p + 1, n)", " + 1"), "MAX_DEPTH");
  CHECK_CONTAINS(after_recursion("f(p + 1, *p)", ""), "MAX_DEPTH");
}

TEST_CASE("a container has a first element, also when an accessor returns it") {
  Source source(R"(
#include <vector>
struct Entry {
  std::vector<int>& values() { return values_; }
  std::vector<int> values_;
};
int f(Entry& entry, int& out) {
  if (out == 7) return -1;
  out = entry.values().front();
  return 0;
})",
                "a.cpp");
  source.fault.crash = {.kind = "null-dereference"};
  CHECK_CONTAINS(patched(source, {"entry.values().front()"}),
                 "if (entry.values().empty()) return -1;");
}

TEST_CASE("a member's block ends where its allocation said, and a computed index is tested whole") {
  CHECK_CONTAINS(after_overflow(Source(R"(
#include <stdlib.h>
struct image { int width, height; char* pixels; };
void make(struct image* made, int columns, int rows) {
  made->pixels = malloc(columns * rows);
  made->width = columns;
  made->height = rows;
}
int plot(struct image* image, int x, int y) {
  if (x == 7) return -1;
  image->pixels[y * image->width + x] = 1;
  return 0;
})"),
                                "WRITE", {"image->pixels[y * image->width + x]"}),
                 "if (y * image->width + x >= image->width * image->height) return -1;");
}

TEST_CASE("a loop leaves room for the terminator that is stored after it") {
  CHECK_CONTAINS(after_overflow(Source(R"(
#include <stdio.h>
int f(FILE* in) {
  char line[20];
  size_t length = 0;
  if (!in) return -1;
  for (int c; (c = getc(in)) > 0;) {
    line[length++] = c;
  }
  line[length] = 0;
  return puts(line);
})"),
                                "WRITE", {"line[length++]"}),
                 "if (length >= sizeof(line) - 1) return -1;");
}

TEST_CASE("uninitialised bytes from a short read are refused, and not zeroed") {
  Source source(R"(
#include <stdio.h>
int f(FILE* in) {
  char magic[4];
  fread(magic, 1, 4, in);
  if (magic[3] != 'x') return -1;
  return 0;
})");
  source.fault.crash = {.tool = "memory",
                        .kind = "use-of-uninitialized-value",
                        .text = "created by an allocation of 'magic' in the stack frame"};
  source.fault.allocated = {&source.at("char magic[4];")};
  CHECK_CONTAINS(patched(source, {"magic[3]"}), "  if (fread(magic, 1, 4, in) != 4) return -1;\n");
}

}  // namespace crs::propose
