#include <crs/toolkit/ast.hpp>
#include <exception>

namespace crs {

Ast::Ast(CXIndex index, CXTranslationUnit unit, CXFile file)
    : index_(index, clang_disposeIndex),
      // The deleter keeps the index alive, whichever member an assignment replaces first.
      unit_(unit, [owner = index_](CXTranslationUnit old) { clang_disposeTranslationUnit(old); }),
      file_(file) {}

std::string_view Ast::text(CXFile included) const {
  size_t size = 0;
  const char* bytes = clang_getFileContents(unit(), included ? included : file_, &size);
  return bytes ? std::string_view(bytes, size) : std::string_view();
}

std::string Ast::first_error() const {
  std::string error;
  const unsigned count = clang_getNumDiagnostics(unit());
  for (unsigned i = 0; i < count && error.empty(); ++i) {
    CXDiagnostic diagnostic = clang_getDiagnostic(unit(), i);
    if (clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error)
      error = to_string(clang_getDiagnosticSpelling(diagnostic));
    clang_disposeDiagnostic(diagnostic);
  }
  return error;
}

Position position_of(CXSourceLocation location) {
  CXFile file = nullptr;
  unsigned line = 0, column = 0, offset = 0;
  clang_getExpansionLocation(location, &file, &line, &column, &offset);
  return {file, static_cast<int>(line), static_cast<int>(column), offset};
}

Position start_of(CXCursor cursor) {
  return position_of(clang_getRangeStart(clang_getCursorExtent(cursor)));
}

Position end_of(CXCursor cursor) {
  return position_of(clang_getRangeEnd(clang_getCursorExtent(cursor)));
}

std::string to_string(CXString text) {
  const char* bytes = clang_getCString(text);
  std::string copy = bytes ? bytes : "";
  clang_disposeString(text);
  return copy;
}

std::string spelling(CXCursor cursor) { return to_string(clang_getCursorSpelling(cursor)); }

std::string spelling(CXType type) { return to_string(clang_getTypeSpelling(type)); }

std::string qualified_name(CXCursor declaration) {
  std::string name = spelling(declaration);
  for (CXCursor scope = clang_getCursorSemanticParent(declaration); clang_isDeclaration(scope.kind);
       scope = clang_getCursorSemanticParent(scope)) {
    const std::string part = clang_Cursor_isAnonymous(scope) ? "" : spelling(scope);
    if (!part.empty()) name.insert(0, part + "::");
  }
  return name;
}

std::vector<CXCursor> children(CXCursor parent) {
  std::vector<CXCursor> found;
  walk(parent, [&](CXCursor child) {
    found.push_back(child);
    return false;
  });
  return found;
}

void walk(CXCursor parent, const std::function<bool(CXCursor)>& visit) {
  struct Walk {
    const std::function<bool(CXCursor)>& visit;
    std::exception_ptr error;
  } state{visit, nullptr};
  const auto step = [](CXCursor cursor, CXCursor, CXClientData data) {
    Walk& self = *static_cast<Walk*>(data);
    try {
      return self.visit(cursor) ? CXChildVisit_Recurse : CXChildVisit_Continue;
    } catch (...) {  // libclang is built without exceptions.
      self.error = std::current_exception();
      return CXChildVisit_Break;
    }
  };
  clang_visitChildren(parent, step, &state);
  if (state.error) std::rethrow_exception(state.error);
}

CXCursor bare(CXCursor expression) {
  for (;;) {
    const bool is_implicit = expression.kind == CXCursor_UnexposedExpr;
    const bool is_wrapper = is_implicit || expression.kind == CXCursor_ParenExpr ||
                            expression.kind == CXCursor_CStyleCastExpr ||
                            expression.kind == CXCursor_CXXStaticCastExpr ||
                            expression.kind == CXCursor_CXXReinterpretCastExpr ||
                            expression.kind == CXCursor_CXXConstCastExpr;
    if (!is_wrapper) return expression;
    const std::vector<CXCursor> inner = children(expression);
    if (inner.empty() || (is_implicit && inner.size() > 1)) return expression;
    expression = inner.back();
  }
}

std::optional<long long> constant_of(CXCursor expression) {
  CXEvalResult result = clang_Cursor_Evaluate(expression);
  if (!result) return std::nullopt;
  std::optional<long long> value;
  if (clang_EvalResult_getKind(result) == CXEval_Int)
    value = clang_EvalResult_getAsLongLong(result);
  clang_EvalResult_dispose(result);
  return value;
}

}  // namespace crs
