// A small C library to write harnesses for.
#pragma once

#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::test {

constexpr const char* kPrelude = R"(#include "lib.h"
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static volatile unsigned seen;
#define SCORE(c) { unsigned n = seen; if ((c) > 9) seen = n + 2; if ((c) > 60) seen = n * 3; \
  if ((c) & 1) seen = n ^ 5; if ((c) & 2) seen = n / 7; if ((c) == ',') seen = 1; }
)";

class Library : public Workspace {
 public:
  Library(const std::string& header, const std::string& source) {
    write("lib/lib.h", "#include <setjmp.h>\n#include <stddef.h>\n" + header);
    write("lib/lib.c", kPrelude + source);
  }

  /// Returns the notes on what was tried.
  std::string generate(const std::string& checks = "") const {
    write("generate.json", R"({"plugins": ["recon"], "without": ["build"]})");
    const Result result = crs({"run", "lib", "--out", "out", "--pipeline", "generate.json", "--set",
                               "recon.analyzer_seconds=0", "--set", "recon.generate_seconds=900",
                               "--set", "recon.checks=" + checks});
    INFO(result.err);
    REQUIRE(result.status == 0);
    return read("out/harnesses/README.md");
  }

  /// Scans it briefly, and returns the sanitizer's report.
  std::string first_bug() const {
    const Result result = crs({"run", "lib", "--out", "out", "--pipeline", "scan", "--time", "4",
                               "--set", "recon.analyzer_seconds=0", "--set", "recon.checks="});
    INFO(result.out + result.err + read("out/harnesses/README.md"));
    REQUIRE(has("out/bugs/bug_00"));
    return read("out/bugs/bug_00/sanitizer.txt");
  }

  std::string harness(const std::string& name) const {
    return read("out/harnesses/" + name + "_fuzzer.c");
  }
};

inline void check_order(const std::string& harness, std::initializer_list<const char*> calls) {
  size_t at = 0;
  for (const char* call : calls) {
    INFO(call << " in " << harness);
    at = harness.find(call, at);
    REQUIRE(at != std::string::npos);
  }
}

}  // namespace crs::test
