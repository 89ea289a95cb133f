#include "verify/observe/guards.hpp"

namespace crs::verify {
namespace {

CXCursor unlabelled(CXCursor statement) {
  while (statement.kind == CXCursor_LabelStmt) statement = children(statement).back();
  return bare(statement);
}

/// A constant or a call. Empty for any other value, which may well be a result.
std::string value_of(CXCursor expression) {
  const CXCursor value = bare(expression);
  if (value.kind == CXCursor_CallExpr) return spelling(value);
  if (value.kind == CXCursor_CXXNullPtrLiteralExpr || value.kind == CXCursor_GNUNullExpr)
    return "0";
  const std::optional<long long> number = constant_of(value);
  return number ? std::to_string(*number) : "";
}

std::string failure_of(const std::vector<CXCursor>& statements) {
  const CXCursor last = unlabelled(statements.back());
  const std::vector<CXCursor> parts = children(last);
  if (last.kind == CXCursor_CXXThrowExpr) return "throw";
  if (last.kind == CXCursor_GotoStmt && !parts.empty()) return "goto " + spelling(parts[0]);
  if (last.kind == CXCursor_ReturnStmt && !parts.empty()) return value_of(parts[0]);
  const bool leaves = last.kind == CXCursor_ReturnStmt || last.kind == CXCursor_ContinueStmt ||
                      last.kind == CXCursor_BreakStmt;
  if (!leaves || statements.size() < 2) return {};
  const CXCursor report = unlabelled(statements.end()[-2]);
  return report.kind == CXCursor_CallExpr ? "after " + spelling(report) : "";
}

std::vector<CXCursor> statements_of(CXCursor body) {
  return body.kind == CXCursor_CompoundStmt ? children(body) : std::vector{body};
}

}  // namespace

std::vector<Guard> guards_in(CXCursor function) {
  const std::vector<CXCursor> whole = statements_of(children(function).back());
  const std::string usual = whole.empty() ? "" : failure_of(whole);
  std::vector<Guard> guards;
  walk(function, [&](CXCursor cursor) {
    const std::vector<CXCursor> parts =
        cursor.kind == CXCursor_IfStmt ? children(cursor) : std::vector<CXCursor>();
    const std::vector<CXCursor> body = parts.size() < 2 ? parts : statements_of(parts[1]);
    const std::string failure = body.empty() ? "" : failure_of(body);
    if (!failure.empty() && failure != usual)
      guards.push_back(
          {start_of(cursor).line, start_of(body.back()).line, end_of(parts[1]).line, failure});
    return true;
  });
  return guards;
}

}  // namespace crs::verify
