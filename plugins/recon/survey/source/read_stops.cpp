// Finds the functions that end the process on their caller's word, as a die() or a check() does.
#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "survey/source/unit_facts.hpp"

namespace crs::recon {
namespace {

bool never_returns(CXCursor statement) {
  const CXCursor call = bare(statement);
  return call.kind == CXCursor_CallExpr &&
         contains(spelling(clang_getCursorType(clang_getCursorReferenced(call))), "noreturn");
}

/// It depends on one integer parameter alone, and compares that with nothing but zero.
bool is_callers_word(CXCursor condition) {
  int parameters = 0;
  bool computes = false;
  walk(condition, [&](CXCursor part) {
    if (part.kind == CXCursor_IntegerLiteral) computes |= constant_of(part).value_or(0) > 1;
    if (part.kind != CXCursor_DeclRefExpr && part.kind != CXCursor_MemberRefExpr) return true;
    const CXCursor named = clang_getCursorReferenced(part);
    const CXTypeKind type = clang_getCanonicalType(clang_getCursorType(named)).kind;
    if (named.kind == CXCursor_ParmDecl && (type == CXType_Bool || type == CXType_Int))
      ++parameters;
    else
      computes |= spelling(named) != "__builtin_expect";
    return true;
  });
  return parameters == 1 && !computes;
}

struct Shape {
  int tests = 0;
  bool decides = false;  ///< By a test or a loop of its own.
  bool returns = false;
};

Shape shape_of(CXCursor body) {
  Shape shape;
  walk(body, [&](CXCursor part) {
    const CXCursorKind kind = part.kind;
    shape.returns |= kind == CXCursor_ReturnStmt;
    shape.decides |= kind == CXCursor_ForStmt || kind == CXCursor_WhileStmt ||
                     kind == CXCursor_SwitchStmt || kind == CXCursor_CXXForRangeStmt;
    if (kind != CXCursor_IfStmt && kind != CXCursor_ConditionalOperator) return true;
    ++shape.tests;
    shape.decides = shape.decides || !is_callers_word(children(part).front());
    return true;
  });
  return shape;
}

}  // namespace

void read_stops(CXCursor function, CXCursor body, Definition& definition) {
  const std::vector<CXCursor> statements = children(body);
  if (!definition.function.is_library || statements.empty() ||
      clang_getCursorResultType(function).kind != CXType_Void)
    return;
  const Shape shape = shape_of(body);
  std::vector<RiskyOperation>& risks = definition.function.risks;
  if (!shape.returns && never_returns(statements.back()))
    risks.push_back({"stop", start_of(statements.back()).line, ""});
  else if (shape.tests > 0 && !shape.decides && risks.empty())
    risks.push_back({"check", definition.function.line, ""});
}

}  // namespace crs::recon
