// Tells a loop that a counter ends from one that only its data can end.
#include <algorithm>

#include "survey/source/unit_facts.hpp"

namespace crs::recon {
namespace {

std::string_view code_of(CXCursor cursor, std::string_view text) {
  const size_t start = start_of(cursor).offset, end = end_of(cursor).offset;
  return start < end && end <= text.size() ? text.substr(start, end - start) : "";
}

/// An increment, a decrement, or a step by a constant. An iterator's is a call.
bool is_step(CXCursor cursor, std::string_view text) {
  if (cursor.kind == CXCursor_CompoundAssignOperator)
    return constant_of(children(cursor).back()).value_or(0) != 0;
  if (cursor.kind != CXCursor_UnaryOperator && cursor.kind != CXCursor_CallExpr) return false;
  const std::string_view code = code_of(cursor, text);
  return code.starts_with("++") || code.ends_with("++") || code.starts_with("--") ||
         code.ends_with("--");
}

/// Whether it takes a step whenever it runs.
bool always_steps(CXCursor code, std::string_view text) {
  if (clang_isStatement(code.kind) && code.kind != CXCursor_CompoundStmt) return false;
  return is_step(code, text) ||
         std::ranges::any_of(children(code), [&](CXCursor one) { return always_steps(one, text); });
}

}  // namespace

bool is_uncounted_loop(CXCursor loop, std::string_view file_text) {
  const std::vector<CXCursor> parts = children(loop);
  if (parts.empty() || (loop.kind == CXCursor_DoStmt && constant_of(parts.back()) == 0))
    return false;
  return std::ranges::none_of(parts, [&](CXCursor part) { return always_steps(part, file_text); });
}

}  // namespace crs::recon
