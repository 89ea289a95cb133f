// One fault of each kind, from its crashing input to a patch that the ladder passes.
#include <crs/toolkit/diff.hpp>
#include <crs/toolkit/text.hpp>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace crs::test {
namespace {

struct Case {
  std::string input;
  std::string file;
  std::string patched;  ///< Part of that file afterwards.
};

void check_repairs(const std::vector<Case>& cases) {
  const Workspace work;
  const fs::path target = source_dir() / "tests/plugins/propose/fixtures/faults";
  for (const Case& one : cases) work.write("povs/" + one.input.substr(0, 1), one.input);
  const Result result =
      work.crs({"run", target, "--out", "results", "--pipeline", "fix", "--input", "pov=povs",
                "--jobs", "1", "--set", "patch.effort=0.05", "--set", "recon.analyzer_seconds=0"});
  INFO(result.out << result.err << work.read("results/PATCHES.md"));
  REQUIRE(result.status == 0);
  const auto read = [&](const std::string& path) { return read_inside(target, path); };
  for (const std::string& name : files_below(work / "results/bugs")) {
    if (!name.ends_with("/pov")) continue;
    const auto own = std::ranges::find(cases, work.read("results/bugs/" + name)[0],
                                       [](const Case& one) { return one.input[0]; });
    const std::string folder = "results/PATCHES/" + fs::path(name).parent_path().string();
    INFO(own->input.substr(0, 20));
    CHECK(text_at(parse_json(work.read(folder + "/patch_result.json")), "verified") ==
          "ladder_passed");
    CHECK_CONTAINS(apply_diff(parse_diff(work.read(folder + "/patch.diff")), read).at(own->file),
                   own->patched);
  }
  CHECK(array_at(parse_json(work.read("results/TRIAGE.json")), "ranking").size() == cases.size());
}

}  // namespace

TEST_CASE("a bound is stated in the caller's variables, with the code for its trouble") {
  check_repairs(
      {{"hHa", "bytes.c", "  if (in->end - in->at < 4) return ERR_SHORT;\n  int width"},
       {"s\x08\x01", "bytes.c", "  if (slot >= SLOTS) return ERR_BIG;\n  slots[slot]"},
       {"e%", "bytes.c", "return byte;\n  if (in->at >= in->end) return ERR_SHORT;\n  TAKE"},
       {"t#a", "bytes.c", "  if (value->tag != NAME) return ERR_BAD;\n  return value->as.name[0]"},
       {"wabc", "bytes.c", "malloc(count * sizeof *words)"}});
}

TEST_CASE("a record is as large as the struct that it is read as") {
  check_repairs({{"va", "bytes.c", "if (size < sizeof(struct point))"}});
}

TEST_CASE("a guard leaves with the count so far, and not with a success") {
  check_repairs({{"c\x01\x04", "bytes.c", "sizeof steps[0]) return done;"},
                 {"d\x60\x01", "bytes.c", "sizeof codes) {\n    status = ERR_BIG;"}});
}

TEST_CASE("a string is not stepped past, and not printed past its buffer") {
  check_repairs(
      {{"q\"ab\\", "text.c", "if (*p == '\\0') break;\n    p++;"},
       {"p" + std::string(30, 'a'), "text.c",
        "if ((size_t)snprintf(path, sizeof path, \"/etc/%s.conf\", name) >= sizeof path)"}});
}

TEST_CASE("a block is read before it is freed, and freed before it is lost") {
  check_repairs(
      {{"lab", "bytes.c", "    struct link *next = head->next;\n    free(head);\n    head = next;"},
       {"oa=b=c", "text.c", "    free(last);\n    last = strdup"}});
}

TEST_CASE("a counter is widened, and a public recursion gets a depth") {
  check_repairs({{"r\x01\x40", "bytes.c", "for (int i = 0; i < count; i++)"},
                 {"n" + std::string(4000, '['), "text.c", "  return read_list_at_depth(p, 0);"}});
}

TEST_CASE("C++ that throws gets a throw with a message of its own") {
  check_repairs(
      {{"F\x03\x01", "objects.cpp",
        "if (index >= cells_.size()) throw std::runtime_error(\"unexpected end of input\");"},
       {std::string("A\0\1", 3), "objects.cpp",
        "if (rows == 0) throw std::runtime_error(\"invalid value of zero\");"}});
}

}  // namespace crs::test
