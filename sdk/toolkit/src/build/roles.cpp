// Tells library code from harnesses, tests and build files.
#include <re2/re2.h>

#include <crs/toolkit/text.hpp>

#include "build/state.hpp"

namespace crs {

FileRole role_by_name(const std::string& path) {
  static const RE2 build(
      R"((^|/)(cmakelists\.txt|(gnu)?makefile(\.\w+)?|meson(\.build|\.options|_options\.txt)|)"
      R"(configure(\.\w+)?|compile_(flags\.txt|commands\.json)|crs\.json|config\.yaml|dockerfile|)"
      R"(project\.yaml)$|\.(cmake|mk|m4|am|sh|options|supp)$)");
  static const RE2 harness(
      R"((^|[/_.-])((oss|lib)?-?fuzz(ers?|ing)?|harness(es)?)($|[/_.-])|fuzzer\.\w+$)");
  static const RE2 test(
      R"((^|/)((unit|g|self)?[_-]?tests?|testing|test[_-]?(suite|data|cases)|regress(ion)?|t)/|)"
      R"((^|[/_.-])(unit|self)?tests?($|[/_.-])|(^|/)test[^/]*$)");
  static const RE2 other(
      R"((^|/)(examples?|samples?|demos?|docs?|bench(marks?)?|seeds|corpus|attic|obsolete|deprecated)/)");
  static const RE2 code(
      R"(\.(c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|h\+\+|inc|inl|ipp|tcc|def|y|yy|l|ll|re|rl)(\.in)?$)");
  const std::string name = lower(path);
  if (RE2::PartialMatch(name, harness)) return FileRole::harness;
  if (RE2::PartialMatch(name, test)) return FileRole::test;
  if (RE2::PartialMatch(name, build)) return FileRole::build;
  if (RE2::PartialMatch(name, other) || !RE2::PartialMatch(name, code)) return FileRole::other;
  return FileRole::library;
}

FileRole Build::role_of(const std::string& path) const {
  const std::string full = sandbox_path_of(path);
  if (!is_in_tree(full)) return FileRole::other;
  for (const Harness& candidate : harnesses()) {
    if (!candidate.arguments) {
      if (candidate.source == full) return FileRole::harness;
      continue;
    }
    // The user asked for this program to be examined, wherever its sources are.
    for (const size_t index : candidate.units)
      if (units()[index].source == full && is_below(full, kProject)) return FileRole::library;
  }
  if (const auto relative = target_path(full)) return role_by_name(*relative);
  // A file beside the target is there to fuzz it. A folder may be a copy of it, or a dependency.
  return fs::path(full).parent_path() == "/src" ? FileRole::harness : role_by_name(full);
}

}  // namespace crs
