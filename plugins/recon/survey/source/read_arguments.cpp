// What callers pass for a function's arguments, and what the function does with them itself.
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

bool points_to_plain_bytes(CXType type) {
  const CXTypeKind kind = clang_getPointeeType(clang_getCanonicalType(type)).kind;
  return kind == CXType_Void || kind == CXType_Char_S || kind == CXType_Char_U ||
         kind == CXType_UChar;
}

bool holds_pointers(CXType type) {
  if (type.kind != CXType_Record) return type.kind == CXType_Pointer;
  return std::ranges::any_of(children(clang_getTypeDeclaration(type)), [](CXCursor field) {
    return field.kind == CXCursor_FieldDecl &&
           holds_pointers(clang_getCanonicalType(clang_getCursorType(field)));
  });
}

}  // namespace

void read_handles(CXCursor function, CXCursor body, Definition& definition) {
  const auto is_bytes = [](CXCursor one) {
    return one.kind == CXCursor_ParmDecl && points_to_plain_bytes(clang_getCursorType(one));
  };
  if (!definition.function.is_library || std::ranges::none_of(children(function), is_bytes)) return;
  walk(body, [&](CXCursor cursor) {
    if (!clang_isExpression(cursor.kind)) return true;
    const CXType pointee =
        clang_getPointeeType(clang_getCanonicalType(clang_getCursorType(cursor)));
    if (pointee.kind != CXType_Record) return true;
    const CXCursor value = bare(cursor);
    if (value.kind == CXCursor_DeclRefExpr && is_bytes(clang_getCursorReferenced(value)) &&
        holds_pointers(pointee))
      definition.handles.insert(spelling(value));
    return true;
  });
}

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
