// A small library with two bugs, and a way to run crs on it.
#pragma once

#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::test {

constexpr const char* kCheck = "  if (index >= SLOTS) return -1;\n";

constexpr const char* kTable = R"(#include "table.h"

#include <stdlib.h>

#define SLOTS 8

static int look_up(unsigned index) {
  if (index >= SLOTS) return -1;
  int* slots = calloc(SLOTS, sizeof *slots);
  if (!slots) return -1;
  const int value = slots[index];
  free(slots);
  return value;
}

static int share(int total, int parts) {
  if (total > 200) return -1;
  return total / parts;
}

int table_parse(const unsigned char* data, size_t size) {
  if (size < 3) return -1;
  if (data[0] == 'L') return look_up(data[1] & 15);
  if (data[0] == 'S') return share(data[1], data[2]);
  return -1;
}
)";

constexpr const char* kTableHarness = R"(#include "table.h"
int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  table_parse(data, size);
  return 0;
}
)";

class Project : public Workspace {
 public:
  Project() {
    write("lib/table.h",
          "#include <stddef.h>\nint table_parse(const unsigned char* data, size_t size);\n");
    write("lib/table.c", replace_all(kTable, kCheck, ""));
    write("lib/fuzz/table_fuzzer.c", kTableHarness);
    write("lib/seeds/look", "L\1\1");
    write("lib/seeds/share", "S\10\2");
    write("povs/far", "L\11\1");
    write("povs/near", "L\10\1");
    write("povs/zero", std::string("S\10\0", 3));
  }

  /// Runs `crs run lib --out OUT ...`, and returns all that it printed.
  std::string run(const std::string& out, const std::string& arguments, int status = 0) const {
    return command("crs run lib --set recon.analyzer_seconds=0 --out " + out + " " + arguments,
                   status);
  }

  std::string command(const std::string& script, int status = 0) const {
    const Result result = shell(
        "PATH=" + shell_quote(program().parent_path().native()) +
        ":$PATH; export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=test GIT_COMMITTER_NAME=test "
        "GIT_AUTHOR_EMAIL=test@localhost GIT_COMMITTER_EMAIL=test@localhost; exec 2>&1; " +
        script);
    INFO(script << "\n" << result.out);
    REQUIRE(result.status == status);
    return result.out;
  }

  bool has_tool(const std::string& name) const { return shell("command -v " + name).status == 0; }

  json::array bugs(const std::string& out) const {
    json::array found;
    const json::value triage = read_json(out + "/TRIAGE.json");
    for (const json::value& finding : array_at(triage, "findings"))
      if (text_at(finding, "verdict") == "true_positive") found.push_back(finding);
    return found;
  }

  json::value bug_in(const std::string& out, const std::string& function) const {
    for (const json::value& bug : bugs(out))
      if (text_at(bug, "function") == function) return bug;
    FAIL("no bug in " << function << ":\n" << read(out + "/TRIAGE.md"));
    return {};
  }
};

}  // namespace crs::test
