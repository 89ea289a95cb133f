// Whose fault a leak is.
#include "triage_run.hpp"

namespace crs::test {
namespace {

constexpr const char* kHeader = R"(#include <stddef.h>
typedef struct card { char* name; char* note; struct card* next; } card;
int card_read(const char* text, size_t size, card** result);
char* card_title(const card* one);
card* card_detach(card* one);
void card_visit(const card* one, void (*take)(char*));
void card_release(card* one);
)";

const std::string kLibrary = R"(#include "card.h"
#include <stdlib.h>
#include <string.h>
static void* volatile scratch;
int card_read(const char* text, size_t size, card** result) {
  if (text[0] == 'e') {
    scratch = malloc(size); /* Lost on an error. */
    scratch = NULL;
    return -1;
  }
  card* one = *result = calloc(1, sizeof *one);
  one->name = strdup("name");
  one->next = calloc(1, sizeof *one);
  if (text[0] == 'n') one->note = strdup("note");
  return text[0] == 'p' ? -1 : 0;
}
char* card_title(const card* one) { return strdup(one->name); }
card* card_detach(card* one) {
  card* next = one->next;
  one->next = NULL;
  return next;
}
void card_visit(const card* one, void (*take)(char*)) { take(strdup(one->name)); }
void card_release(card* one) {
  free(one->name);
  free(one->next);
  free(one);
}
)";

/// Each of p, t, d, v and f is a way in which a harness fails to release.
constexpr const char* kHarness = R"(#include <stdlib.h>
#include "card.h"
static void take(char* text) { (void)text; }
int LLVMFuzzerTestOneInput(const unsigned char* data, size_t size) {
  card* one = NULL;
  if (size == 0 || card_read((const char*)data, size, &one) != 0) return 0;
  if (data[0] == 't') for (int i = 0; i < 3; i++) card_title(one);
  if (data[0] == 'd') card_detach(one);
  if (data[0] == 'v') card_visit(one, take);
  if (data[0] == 'f') free(one); else card_release(one);
  return 0;
}
)";

class Cards : public Workspace {
 public:
  Cards() {
    write("target/card.h", kHeader);
    write("target/card.c", kLibrary);
    for (const std::string input : {"e", "ee", "n", "p", "t", "d", "v", "f"})
      write("pile/leak-" + input, input);
  }
};

}  // namespace

TEST_CASE("what a harness from outside the project does not release is no bug") {
  const Cards work;
  work.write("cards.c", kHarness);
  const TriageRun run(work, "out", {"--input", "pov=pile", "--input", "harness=cards.c"});
  INFO(pretty_json(run.triage));

  CHECK(integer_at(member(run.triage, "summary"), "true_positives") == 2);
  CHECK(run.of("leak-e", "id") == run.of("leak-ee", "id"));
  CHECK(run.of("leak-e", "severity") == "LOW");
  CHECK(integer_at(run.bug("leak-e"), "line") == line_with(kLibrary, "Lost on an error"));
  CHECK(integer_at(run.bug("leak-n"), "line") == line_with(kLibrary, "strdup(\"note\")"));
  for (const std::string input : {"p", "t", "d", "v", "f"}) {
    CHECK(run.of("leak-" + input, "category") == "memory-leak");
    CHECK(flag_at(run.bug("leak-" + input), "harness_fault"));
  }
}

TEST_CASE("the project's own harness is trusted to release, and leaks can be turned off") {
  const Cards work;
  work.write("target/fuzz/cards_fuzzer.c", kHarness);
  CHECK(TriageRun(work, "out", {"--input", "pov=pile"}).of("leak-t", "proof") == "reproduced");
  const TriageRun off(work, "out", {"--input", "pov=pile", "--set", "triage.leaks=false"});
  CHECK(integer_at(member(off.triage, "summary"), "true_positives") == 0);
}

TEST_CASE("an unconfigured scan finds a leak") {
  const Cards work;
  work.write("cards.c", kHarness);
  work.write("seed", "e");
  const TriageRun run(
      work, "out",
      {"--input", "seed=seed", "--input", "harness=cards.c", "--time", "5", "--jobs", "1", "--set",
       "recon.generate=never", "--set", "recon.analyzer_seconds=0"},
      "scan");
  const json::value& first = run.findings().at(0);
  CHECK(text_at(first, "proof") == "reproduced");
  CHECK(text_at(first, "category") == "memory-leak");
  CHECK(text_at(first, "function") == "card_read");
  CHECK_CONTAINS(work.read("out/THREAT_COVERAGE.md"),
                 "| Memory leak through `card_read` | 1 of 1 |  | card.c:");
}

}  // namespace crs::test
