#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "survey/source/api.hpp"
#include "survey/source/literals.hpp"
#include "survey/source/names.hpp"
#include "survey/source/unit_facts.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostWords = 200;
constexpr size_t kLongestWord = 32;
constexpr size_t kLongestSample = 2000;

bool is_variable(CXCursor expression) {
  const CXCursorKind kind = bare(expression).kind;
  return kind != CXCursor_IntegerLiteral && kind != CXCursor_UnaryExpr && !constant_of(expression);
}

bool is_pointer(CXCursor expression) {
  return clang_getCanonicalType(clang_getCursorType(expression)).kind == CXType_Pointer;
}

bool has_variable_size(CXCursor call) {
  for (int i = 0; i < clang_Cursor_getNumArguments(call); ++i) {
    const CXCursor argument = clang_Cursor_getArgument(call, i);
    if (!is_pointer(argument) && is_variable(argument)) return true;
  }
  return false;
}

bool has_variable_format(CXCursor call, CXCursor callee) {
  const int fixed = clang_getNumArgTypes(clang_getCursorType(callee));
  return clang_Cursor_isVariadic(callee) && fixed > 0 &&
         clang_Cursor_getNumArguments(call) == fixed &&
         bare(clang_Cursor_getArgument(call, fixed - 1)).kind == CXCursor_DeclRefExpr;
}

bool is_member_pointer(CXCursor cursor) {
  return clang_getCanonicalType(clang_getCursorType(cursor)).kind == CXType_MemberPointer;
}

std::string risk_of_call(CXCursor call, CXCursor callee, const std::string& name) {
  static const RE2 copy("(__builtin_)?(mem(cpy|move|set)|strn(cpy|cat)|bcopy|fread)");
  static const RE2 unbounded("(__builtin_)?(str(cpy|cat)|stpcpy|v?sprintf|gets|wcs(cpy|cat))");
  static const RE2 command("system|popen|exec[lv]p?e?");
  if (RE2::FullMatch(name, copy)) return has_variable_size(call) ? "copy" : "";
  if (RE2::FullMatch(name, unbounded)) return "unbounded-copy";
  if (RE2::FullMatch(name, command)) return "command";
  if (name.ends_with("alloca")) return "stack-allocation";
  if (name.ends_with("printf")) return has_variable_format(call, callee) ? "format" : "";
  if (has_word(name, "*free dealloc*")) return "free";
  return has_word(name, "*alloc allocate reallocate reallocarray *strdup strndup") ? "allocation"
                                                                                   : "";
}

class BodyReader {
 public:
  BodyReader(std::string_view text, Definition& definition, Links& links)
      : text_(text), definition_(definition), function_(definition.function), links_(links) {}

  bool visit(CXCursor cursor) {
    add_risk(cost_of(cursor), cursor);
    switch (cursor.kind) {
      case CXCursor_IfStmt:
      case CXCursor_WhileStmt:
      case CXCursor_ForStmt:
      case CXCursor_CXXForRangeStmt:
      case CXCursor_CaseStmt:
      case CXCursor_ConditionalOperator:
        ++function_.branches;
        break;
      case CXCursor_CallExpr:
        return read_call(cursor);
      case CXCursor_DeclRefExpr:
      case CXCursor_MemberRefExpr:
        read_reference(clang_getCursorReferenced(cursor));
        break;
      case CXCursor_OverloadedDeclRef:
        read_reference(cursor);
        break;
      case CXCursor_BinaryOperator:
        read_assignment(cursor);
        read_byte_test(cursor);
        break;
      case CXCursor_StringLiteral:
      case CXCursor_CharacterLiteral:
      case CXCursor_IntegerLiteral:
        read_literal(cursor);
        break;
      default:
        add_risk(risk_of(cursor), cursor);
    }
    return true;
  }

 private:
  void use(const std::string& symbol) {
    if (!symbol.empty() && used_.insert(symbol).second) definition_.uses.push_back(symbol);
  }

  bool read_call(CXCursor call) {
    const CXCursor callee = clang_getCursorReferenced(call);
    const std::string name = spelling(callee);
    if (name.starts_with("__assert")) return false;
    if (is_function(callee) || callee.kind == CXCursor_FieldDecl) {
      const std::string symbol = symbol_of(callee);
      use(symbol);
      definition_.calls_directly.insert(symbol);
      read_constants(call, symbol, definition_);
    }
    definition_.receives |=
        name == "recv" || name == "recvfrom" || name == "recvmsg" || name == "SSL_read";
    const std::string risk = risk_of_call(call, callee, name);
    add_risk(risk, call);
    const bool allocates = risk == "allocation" || name == "resize" || name == "reserve";
    if (allocates && has_variable_size(call)) add_risk("sized-allocation", call);
    return true;
  }

  void read_reference(CXCursor target) {
    if (target.kind == CXCursor_FieldDecl && is_pointer(target))
      definition_.pointer_fields.insert(spelling(target));
    // A call through a pointer to a member names no callee.
    if (target.kind == CXCursor_FieldDecl && is_member_pointer(target)) use(symbol_of(target));
    for (unsigned i = 0; i < clang_getNumOverloadedDecls(target); ++i)
      use(symbol_of(clang_getOverloadedDecl(target, i)));
    if (is_function(target) ||
        (target.kind == CXCursor_VarDecl && clang_Cursor_hasVarDeclGlobalStorage(target) == 1))
      use(symbol_of(target));
  }

  /// After `object->field = function`, a call through that field may reach the function.
  void read_assignment(CXCursor assignment) {
    if (!is_pointer(assignment) && !is_member_pointer(assignment)) return;
    const std::vector<CXCursor> sides = children(assignment);
    if (sides.size() != 2 || sides[0].kind != CXCursor_MemberRefExpr) return;
    CXCursor value = bare(sides[1]);
    if (value.kind == CXCursor_UnaryOperator) value = bare(children(value).at(0));
    const CXCursor target = clang_getCursorReferenced(value);
    if (value.kind == CXCursor_DeclRefExpr && is_function(target))
      links_[symbol_of(clang_getCursorReferenced(sides[0]))].insert(symbol_of(target));
  }

  /// libFuzzer learns wider constants from the comparisons themselves, but not single bytes.
  void read_byte_test(CXCursor test) {
    const std::vector<CXCursor> sides = children(test);
    if (!function_.is_library || sides.size() != 2 || sides[0].kind != CXCursor_UnexposedExpr ||
        clang_Type_getSizeOf(clang_getCursorType(bare(sides[0]))) != 1)
      return;
    const size_t start = end_of(sides[0]).offset, end = start_of(sides[1]).offset;
    if (start >= end || end > text_.size()) return;
    const std::string_view sign = trim(text_.substr(start, end - start));
    const long long value = sign == "==" || sign == "!=" ? constant_of(sides[1]).value_or(0) : 0;
    if (value > 0 && value < 256) add_word(std::string(1, static_cast<char>(value)));
  }

  std::string risk_of(CXCursor cursor) const {
    switch (cursor.kind) {
      case CXCursor_ArraySubscriptExpr: {
        const std::vector<CXCursor> parts = children(cursor);
        return parts.size() == 2 && is_variable(parts[1]) ? "index" : "";
      }
      case CXCursor_CompoundAssignOperator:
        return is_pointer(cursor) ? "pointer-walk" : "";
      case CXCursor_UnaryOperator: {
        const std::string_view code = code_of(cursor);
        const bool steps = code.starts_with("++") || code.ends_with("++") ||
                           code.starts_with("--") || code.ends_with("--");
        return steps && is_pointer(cursor) ? "pointer-walk" : "";
      }
      case CXCursor_CXXNewExpr:
        return "allocation";
      case CXCursor_CXXDeleteExpr:
        return "free";
      case CXCursor_VarDecl:
        return clang_getCursorType(cursor).kind == CXType_VariableArray ? "stack-allocation" : "";
      default:
        return "";
    }
  }

  /// Where data decides how much time or memory is spent.
  std::string cost_of(CXCursor cursor) const {
    const CXCursorKind kind = cursor.kind;
    if (kind == CXCursor_WhileStmt || kind == CXCursor_ForStmt || kind == CXCursor_DoStmt)
      return is_uncounted_loop(cursor, text_) ? "loop" : "";
    const bool is_array = kind == CXCursor_CXXNewExpr && code_of(cursor).ends_with(']');
    const auto is_count = [](CXCursor one) {
      return clang_isExpression(one.kind) && is_variable(one);
    };
    return is_array && std::ranges::any_of(children(cursor), is_count) ? "sized-allocation" : "";
  }

  std::string_view code_of(CXCursor cursor) const {
    const size_t start = start_of(cursor).offset, end = end_of(cursor).offset;
    return start < end && end <= text_.size() ? text_.substr(start, end - start) : "";
  }

  void add_risk(const std::string& kind, CXCursor cursor) {
    if (kind.empty() || !function_.is_library) return;
    const Position at = start_of(cursor);
    if (at.offset >= text_.size() || !risky_lines_.emplace(at.line, kind).second) return;
    const size_t indent = std::min<size_t>({at.offset, at.column - size_t{1}, 60});
    const std::string_view line = text_.substr(at.offset - indent, 200);
    function_.risks.push_back(
        {kind, at.line, valid_utf8(trim(line.substr(0, line.find('\n'))).substr(0, 80))});
  }

  void read_literal(CXCursor literal) {
    if (literal.kind == CXCursor_StringLiteral) {
      const std::string quoted = spelling(literal);
      if (quoted.size() < 3 || quoted.front() != '"') return;
      const std::string bytes = unescaped(std::string_view(quoted).substr(1, quoted.size() - 2));
      // In a test any string may be a sample input. In the library, prose is only a message.
      const bool is_token = bytes.size() <= kLongestWord && std::ranges::count(bytes, ' ') < 2 &&
                            !contains(bytes, "%s") && bytes != last_name(function_.name);
      if (function_.is_library ? is_token : bytes.size() <= kLongestSample) add_word(bytes);
      return;
    }
    const long long value = function_.is_library ? constant_of(literal).value_or(0) : 0;
    if (literal.kind == CXCursor_CharacterLiteral) {
      if (value > 0 && value < 128 && !std::isalnum(static_cast<int>(value)))
        add_word(std::string(1, static_cast<char>(value)));
    } else if (value > 0xffffff && value < 0xffffffff && (value & 0xffff) % 0xffff != 0) {
      std::string magic;
      for (int shift = 0; shift < 32; shift += 8) magic += static_cast<char>(value >> shift);
      add_word(magic);
      add_word({magic.rbegin(), magic.rend()});
    }
  }

  void add_word(const std::string& bytes) {
    const std::string word = escaped_word(bytes);
    if (function_.words.size() < kMostWords && std::ranges::count(function_.words, word) == 0)
      function_.words.push_back(word);
  }

  std::string_view text_;
  Definition& definition_;
  SourceFunction& function_;
  Links& links_;
  std::set<std::string> used_;
  std::set<std::pair<int, std::string>> risky_lines_;
};

/// Error paths leave early or jump to a label, so the first return at the top level is success.
void read_success(CXCursor body, Definition& definition) {
  for (CXCursor statement : children(body)) {
    if (statement.kind == CXCursor_LabelStmt) return;
    if (statement.kind != CXCursor_ReturnStmt) continue;
    for (CXCursor value : children(statement)) {
      if (bare(value).kind == CXCursor_CallExpr)
        definition.success_from = symbol_of(clang_getCursorReferenced(bare(value)));
      else
        definition.success = constant_of(value);
    }
    return;
  }
}

}  // namespace

void read_body(CXCursor cursor, std::string_view file_text, Definition& definition, Links& links) {
  BodyReader reader(file_text, definition, links);
  walk(cursor, [&](CXCursor child) { return reader.visit(child); });
  for (CXCursor child : children(cursor)) {
    if (child.kind == CXCursor_ParmDecl) definition.parameters.push_back(spelling(child));
    if (child.kind != CXCursor_CompoundStmt) continue;
    read_stops(cursor, child, definition);
    read_success(child, definition);
    read_floors(child, file_text, definition);
    read_bounded(child, definition);
    read_handles(cursor, child, definition);
  }
}

}  // namespace crs::recon
