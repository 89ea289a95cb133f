// What a harness asks of its build, in comments such as "// crs: check memory".
#include <fmt/format.h>
#include <re2/re2.h>

#include <crs/toolkit/text.hpp>

#include "build/state.hpp"

namespace crs {
namespace {

Directives directives_for_check(const std::string& check) {
  // Without -O0, the optimiser is free to give an uninitialised value any value, and does.
  if (check == "memory")
    return {.flags = {"-O0", "-fno-sanitize=address", "-fsanitize=memory",
                      "-fsanitize-memory-track-origins", "-fno-sanitize-memory-param-retval"},
            .link_flags = {"-fno-sanitize=address", "-fsanitize=memory"}};
  if (check == "members")
    return {.flags = {"-fsanitize=array-bounds", "-fno-sanitize-recover=array-bounds",
                      "-U_FORTIFY_SOURCE", "-include", std::string(kMemberChecks)}};
  // The harness writes a jump over the start of the allocator, which must not be inlined.
  if (check == "pool") return {.flags = {"-O0", "-fpatchable-function-entry=16"}};
  throw BuildError(fmt::format("there is no check '{}'. Choose memory, members or pool", check),
                   "");
}

}  // namespace

Directives read_directives(const std::string& source) {
  static const RE2 check(R"((?m)^// crs: check (\S+))", RE2::Latin1);
  static const RE2 program(R"((?m)^// crs: main ([^\r\n]+))", RE2::Latin1);
  std::string name;
  Directives directives =
      RE2::PartialMatch(source, check, &name) ? directives_for_check(name) : Directives();
  if (RE2::PartialMatch(source, program, &name)) directives.main = sandbox_path_of(name);
  return directives;
}

}  // namespace crs
