// Crashes that look different and are one bug.
#include "crashes/grouping.hpp"

#include "support/catch.hpp"

namespace crs::triage {
namespace {

Frame in_library(const char* function, int line) {
  return {.function = function, .file = "draw.c", .line = line, .code = Code::library};
}

Frame in_harness(const char* file) {
  return {.function = "LLVMFuzzerTestOneInput", .file = file, .line = 9, .code = Code::harness};
}

CrashReport overrun(int line, int allocated_at, int64_t offset) {
  return {.kind = "heap-buffer-overflow",
          .access = "WRITE",
          .object = MemoryObject{"heap", "", 64, offset},
          .stack = {in_library("fill", line), in_library("draw", 50)},
          .allocated = {in_library("draw", allocated_at)}};
}

bool share_a_key(const CrashReport& a, const CrashReport& b) {
  const auto first = cause_keys(a), second = cause_keys(b);
  return std::ranges::find_first_of(first, second) != first.end();
}

}  // namespace

TEST_CASE("one function that steps over the end of one block is one bug") {
  CHECK(share_a_key(overrun(10, 40, 64), overrun(14, 40, 66)));
  CHECK_FALSE(share_a_key(overrun(10, 40, 64), overrun(14, 41, 64)));
  CHECK_FALSE(share_a_key(overrun(10, 40, 64), overrun(14, 40, 900)));
  CHECK_FALSE(share_a_key(overrun(10, 40, 64), overrun(14, 40, -1)));
}

TEST_CASE("a fault is the same under another harness or another check") {
  const auto seen = [](const char* kind, const char* harness) {
    return CrashReport{.kind = kind, .stack = {in_library("draw", 50), in_harness(harness)}};
  };
  CHECK(same_fault(seen("memory-leak", "a.c"), seen("memory-leak", "b.c")));
  CHECK(
      same_fault(seen("index-out-of-bounds", "a_members.c"), seen("stack-buffer-overflow", "a.c")));
  CHECK_FALSE(same_fault(seen("memory-leak", "a.c"), seen("stack-buffer-overflow", "a.c")));
}

}  // namespace crs::triage
