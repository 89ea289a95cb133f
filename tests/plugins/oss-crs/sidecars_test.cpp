#include <fmt/format.h>

#include "fixtures/campaign.hpp"
#include "support/catch.hpp"

using namespace crs;
using namespace crs::test;

namespace {

/// Answers as libCRS does, with what each of the four requests is to do.
constexpr const char* kLibCrs = R"sh(#!/bin/bash
mkdir -p "$3" && cd "$3"
finish() {{ echo "$1" >exit_code; echo "${{2-}}" >stdout.log; exit "$1"; }}
built() {{ echo 7 >rebuild_id; finish 0; }}
crash() {{ finish 1 '==1==ERROR: AddressSanitizer: global-buffer-overflow on address 0x1'; }}
unreachable() {{ echo unavailable >stderr.log; exit 1; }}
case "$1 ${{*:4}}" in
  'apply-patch-build ') {} ;;
  'run-pov --harness=get_fuzzer') {} ;;
  'run-pov --harness=get_fuzzer --rebuild-id=7') {} ;;
  'apply-patch-test ') {} ;;
esac
exit 99
)sh";

struct Case {
  const char* build;
  const char* before;
  const char* after;
  const char* test;
  const char* tiers;
};

}  // namespace

TEST_CASE(
    "what the builder and runner cannot show is not checked, and a failure holds a patch back") {
  const Case one = GENERATE(
      Case{"built", "crash", "finish 0", "finish 0", "passed passed passed"},
      Case{"unreachable", "crash", "finish 0", "finish 0", "not_checked not_checked not_checked"},
      Case{"finish 2", "crash", "finish 0", "finish 0", "failed not_checked not_checked"},
      Case{"built", "unreachable", "finish 0", "finish 0 'No test script found'",
           "passed not_checked not_checked"},
      Case{"built", "crash", "unreachable", "unreachable", "passed not_checked not_checked"},
      Case{"built", "crash", "crash", "finish 0", "passed failed passed"},
      Case{"built", "crash", "finish 0", "finish 1", "passed passed failed"});
  const Campaign campaign;
  campaign.write("bin/libCRS",
                 fmt::format(fmt::runtime(kLibCrs), one.build, one.before, one.after, one.test),
                 true);
  REQUIRE(campaign.inside("BUILDER_MODULE=builder " + campaign.joined()).status == 0);
  CHECK(campaign.sidecar_tiers() == one.tiers);
  CHECK(campaign.submitted("patches").empty() == contains(one.tiers, "failed"));
}
