// What callers pass for a function's arguments, and which of them the function bounds itself.
#include <algorithm>

#include "survey/source/unit_facts.hpp"

namespace crs::recon {
namespace {

/// A longer function is no accessor.
constexpr int kLongestAccessor = 40;

std::optional<long long> constant_argument(CXCursor argument) {
  const CXCursor value = bare(argument);
  if (value.kind == CXCursor_GNUNullExpr || value.kind == CXCursor_CXXNullPtrLiteralExpr) return 0;
  const bool is_constant = value.kind == CXCursor_IntegerLiteral ||
                           value.kind == CXCursor_CXXBoolLiteralExpr ||
                           (value.kind == CXCursor_DeclRefExpr &&
                            clang_getCursorReferenced(value).kind == CXCursor_EnumConstantDecl);
  return is_constant ? constant_of(value) : std::nullopt;
}

void add_bounded(CXCursor condition, bool is_loop, std::set<std::string>& bounded) {
  const auto read = [&](CXCursor test) {
    if (test.kind == CXCursor_ArraySubscriptExpr) return false;
    const std::vector<CXCursor> sides = children(test);
    if (test.kind != CXCursor_BinaryOperator || sides.size() != 2) return true;
    for (const size_t side : {0, 1})
      // A test against zero bounds it only from below, unless a loop counts it down.
      if (bare(sides[side]).kind == CXCursor_DeclRefExpr &&
          (is_loop || constant_of(sides[1 - side]).value_or(1) > 0))
        bounded.insert(spelling(bare(sides[side])));
    return true;
  };
  if (read(condition)) walk(condition, read);
}

}  // namespace

void read_constants(CXCursor call, const std::string& callee, Definition& definition) {
  if (definition.function.is_library && definition.function.name != "main") return;
  Constants constants;
  for (int i = 0; i < clang_Cursor_getNumArguments(call); ++i)
    constants.push_back(constant_argument(clang_Cursor_getArgument(call, i)));
  if (!constants.empty()) definition.constants.emplace_back(callee, std::move(constants));
}

void read_bounded(CXCursor body, Definition& definition) {
  const SourceFunction& function = definition.function;
  if (!function.is_library || function.branches == 0 || definition.parameters.empty() ||
      function.last_line - function.line > kLongestAccessor)
    return;
  walk(body, [&](CXCursor cursor) {
    const bool is_loop = cursor.kind == CXCursor_WhileStmt;
    if (!is_loop && cursor.kind != CXCursor_IfStmt && cursor.kind != CXCursor_ConditionalOperator)
      return true;
    const std::vector<CXCursor> parts = children(cursor);
    // An assertion leaves the bound to the caller.
    const bool asserts = std::ranges::any_of(
        parts, [](CXCursor part) { return spelling(bare(part)).starts_with("__assert"); });
    if (!parts.empty() && !asserts) add_bounded(parts[0], is_loop, definition.bounded);
    return true;
  });
}

}  // namespace crs::recon
