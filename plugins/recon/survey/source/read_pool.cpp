// Tells whether a function hands out parts of a larger block: it takes a size, moves a cursor that
// outlives the call, and returns raw memory.
#include <fmt/format.h>
#include <re2/re2.h>

#include <crs/toolkit/text.hpp>

#include "survey/source/api.hpp"
#include "survey/source/names.hpp"
#include "survey/source/unit_facts.hpp"

namespace crs::recon {
namespace {

constexpr int kMostArguments = 3;

std::string pool_code_of(CXCursor cursor, std::string_view text) {
  const size_t start = start_of(cursor).offset, end = end_of(cursor).offset;
  return std::string(start < end && end <= text.size() ? text.substr(start, end - start) : "");
}

bool moves_a_cursor(CXCursor function) {
  bool moves = false;
  walk(function, [&](CXCursor cursor) {
    if (cursor.kind != CXCursor_CompoundAssignOperator && cursor.kind != CXCursor_BinaryOperator)
      return true;
    // Only what is assigned to has no implicit conversion around it.
    const std::vector<CXCursor> sides = children(cursor);
    if (sides.size() != 2 || constant_of(sides[1])) return true;
    moves |= sides[0].kind == CXCursor_MemberRefExpr ||
             (sides[0].kind == CXCursor_DeclRefExpr &&
              clang_Cursor_hasVarDeclGlobalStorage(clang_getCursorReferenced(sides[0])) == 1);
    return true;
  });
  return moves;
}

}  // namespace

std::optional<Pool> read_pool(CXCursor cursor, std::string_view file_text) {
  const int count = clang_Cursor_getNumArguments(cursor);
  const CXType returned = clang_getCanonicalType(clang_getCursorResultType(cursor));
  if (count < 1 || count > kMostArguments || returned.kind != CXType_Pointer) return std::nullopt;
  const ApiFunction function = describe_function(cursor);
  if (!function.result.is_bytes() || function.result.is_const) return std::nullopt;
  const Parameter* size = nullptr;
  for (const Parameter& parameter : function.parameters) {
    if (parameter.type.base == Base::record || has_word(parameter.name, "align*")) continue;
    if (size || !parameter.type.is(Base::integer)) return std::nullopt;
    size = &parameter;
  }
  if (!size || size->name.empty() || !moves_a_cursor(cursor)) return std::nullopt;
  // With room for a terminator, or a count of elements, a piece is larger than the argument says.
  const RE2 gives_more(fmt::format(R"(\b{0}\s*(\+\s*1\b|\*|\+\+)|(\b1\s*\+|\*|\+\+)\s*{0}\b)",
                                   RE2::QuoteMeta(size->name)),
                       RE2::Latin1);
  if (RE2::PartialMatch(pool_code_of(cursor, file_text), gives_more)) return std::nullopt;
  return Pool{to_string(clang_Cursor_getMangling(cursor)),
              static_cast<size_t>(size - function.parameters.data()) + function.is_method()};
}

}  // namespace crs::recon
