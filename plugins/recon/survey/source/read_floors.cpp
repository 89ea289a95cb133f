// Finds the least values that a function makes sure of before its calls, and asserts of its own
// parameters.
#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "survey/source/api.hpp"
#include "survey/source/unit_facts.hpp"

namespace crs::recon {
namespace {

constexpr int kDeepest = 100;
/// A larger constant is more likely the size of the caller's buffer than a need of the callee's.
constexpr long long kLargestFixedSize = 64;

/// By variable.
using Floors = std::map<std::string, long long>;

std::string variable_in(CXCursor expression) {
  const CXCursor inner = bare(expression);
  return inner.kind == CXCursor_DeclRefExpr && !constant_of(inner) ? spelling(inner) : "";
}

bool leaves(CXCursor statement) {
  const std::vector<CXCursor> inner = children(statement);
  if (statement.kind == CXCursor_CompoundStmt) return !inner.empty() && leaves(inner.back());
  if (statement.kind == CXCursor_CallExpr)
    return spelling(statement) == "exit" || spelling(statement) == "abort";
  return statement.kind == CXCursor_ReturnStmt || statement.kind == CXCursor_GotoStmt ||
         statement.kind == CXCursor_BreakStmt || statement.kind == CXCursor_ContinueStmt ||
         bare(statement).kind == CXCursor_CXXThrowExpr;
}

class FloorReader {
 public:
  FloorReader(std::string_view text, Definition& definition)
      : text_(text), definition_(definition) {}

  void read(CXCursor body) {
    Floors asserted;
    for (CXCursor statement : children(body)) {
      if (statement.kind == CXCursor_DeclStmt) continue;
      if (!read_assertion(statement, asserted)) break;
    }
    for (const std::string& parameter : definition_.parameters)
      definition_.asserted.push_back(asserted[parameter]);
    visit(body, asserted, 0);
  }

 private:
  /// Older versions of libclang do not say which operator it is.
  std::string_view operator_before(CXCursor operand) const {
    unsigned offset = 0;  // In a macro's argument too, as with assert.
    clang_getFileLocation(clang_getRangeStart(clang_getCursorExtent(operand)), nullptr, nullptr,
                          nullptr, &offset);
    const std::string_view before = text_.substr(0, offset);
    const size_t end = before.find_last_not_of(" \t\r\n") + 1;
    const size_t start = before.substr(0, end).find_last_not_of("<>=!&|") + 1;
    return before.substr(start, end - start);
  }

  void assume(CXCursor condition, bool holds, Floors& floors, int depth = 0) const {
    const CXCursor test = bare(condition);
    const std::vector<CXCursor> sides = children(test);
    if (sides.empty() || depth > kDeepest) return;
    const std::string_view sign = operator_before(sides.back());
    if (test.kind == CXCursor_UnaryOperator && sign.ends_with('!'))
      return assume(sides[0], !holds, floors, depth + 1);
    if (test.kind != CXCursor_BinaryOperator || sides.size() != 2) return;
    if (sign == (holds ? "&&" : "||"))
      for (CXCursor side : sides) assume(side, holds, floors, depth + 1);
    for (const size_t side : {0, 1}) {
      const std::string variable = variable_in(sides[side]);
      const auto limit = variable.empty() ? std::nullopt : constant_of(sides[1 - side]);
      const bool is_equal = sign == (holds ? "==" : "!=");
      const char above = (side == 0) == holds ? '>' : '<';
      const bool is_above = sign.starts_with(above) && (sign.size() == 1 || sign.substr(1) == "=");
      if (!limit || *limit > INT32_MAX || (!is_equal && !is_above)) continue;
      const bool is_strict = !is_equal && sign.ends_with('=') != holds;
      floors[variable] = std::max(floors[variable], *limit + is_strict);
    }
  }

  bool read_assertion(CXCursor statement, Floors& floors) const {
    bool is_assertion = false;
    if (!clang_isExpression(statement.kind)) return false;
    walk(statement, [&](CXCursor test) {
      if (test.kind != CXCursor_IfStmt && test.kind != CXCursor_ConditionalOperator) return true;
      const std::vector<CXCursor> parts = children(test);
      if (parts.size() != 3 || spelling(bare(parts[2])) != "__assert_fail") return false;
      assume(parts[0], true, floors);
      is_assertion = true;
      return false;
    });
    return is_assertion;
  }

  void read_call(CXCursor call, const Floors& floors) {
    const CXCursor callee = clang_getCursorReferenced(call);
    const int count = clang_Cursor_getNumArguments(call);
    if (count < 2 || !is_function(callee)) return;
    std::vector<Floor> passed(count);
    for (int i = 0; i < count; ++i) {
      const CXCursor argument = clang_Cursor_getArgument(call, i);
      if (clang_getCanonicalType(clang_getCursorType(argument)).kind == CXType_Pointer) continue;
      if (const auto fixed = constant_of(argument))
        passed[i] = {*fixed, definition_.function.is_library && *fixed <= kLargestFixedSize};
      else if (const auto found = floors.find(variable_in(argument)); found != floors.end())
        passed[i] = {found->second, true};
    }
    lower_floors(definition_.passes[symbol_of(callee)], passed);
  }

  void visit_if(const std::vector<CXCursor>& parts, Floors& floors, int depth) {
    visit(parts[0], floors, depth);
    for (size_t i = 1; i < parts.size(); ++i) {
      Floors inside = floors;
      assume(parts[0], i == 1, inside);
      visit(parts[i], inside, depth);
    }
    for (size_t i = 1; i < parts.size(); ++i)
      if (leaves(parts[i])) assume(parts[0], i != 1, floors);
  }

  void visit(CXCursor cursor, Floors& floors, int depth) {
    const std::vector<CXCursor> parts = children(cursor);
    if (parts.empty() || ++depth > kDeepest) return;
    if (cursor.kind == CXCursor_IfStmt) return visit_if(parts, floors, depth);
    if (cursor.kind == CXCursor_CallExpr) read_call(cursor, floors);
    if (cursor.kind == CXCursor_WhileStmt || cursor.kind == CXCursor_ForStmt) {
      Floors inside = floors;
      for (CXCursor part : parts) assume(part, true, inside);
      return visit(parts.back(), inside, depth);
    }
    for (CXCursor part : parts) visit(part, floors, depth);
    const bool assigns = cursor.kind == CXCursor_CompoundAssignOperator ||
                         (cursor.kind == CXCursor_BinaryOperator && !floors.empty() &&
                          operator_before(parts.back()) == "=");
    if (assigns) floors.erase(variable_in(parts[0]));
  }

  std::string_view text_;
  Definition& definition_;
};

}  // namespace

void lower_floors(std::vector<Floor>& known, const std::vector<Floor>& passed) {
  if (known.empty()) known = passed;
  for (size_t i = 0; i < std::min(known.size(), passed.size()); ++i)
    known[i] = {std::min(known[i].value, passed[i].value),
                known[i].is_deliberate || passed[i].is_deliberate};
}

void read_floors(CXCursor body, std::string_view file_text, Definition& definition) {
  FloorReader(file_text, definition).read(body);
}

}  // namespace crs::recon
