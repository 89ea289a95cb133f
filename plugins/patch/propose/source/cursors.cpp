#include "propose/source/cursors.hpp"

#include <crs/toolkit/text.hpp>
#include <map>

namespace crs::propose {
namespace {

std::string name_of(CXType type) { return spelling(clang_getUnqualifiedType(type)); }

Type::Class class_of(CXType type) {
  if (type.kind == CXType_Void) return Type::nothing;
  if ((type.kind >= CXType_Bool && type.kind <= CXType_LongLong) || type.kind == CXType_Enum)
    return Type::integer;
  if (type.kind == CXType_Pointer || type.kind == CXType_NullPtr) return Type::pointer;
  if (type.kind == CXType_ConstantArray || type.kind == CXType_IncompleteArray ||
      type.kind == CXType_VariableArray)
    return Type::array;
  return type.kind == CXType_Record ? Type::record : Type::other;
}

std::string unary_operator(CXCursor cursor) {
  const CXUnaryOperatorKind kind = clang_getCursorUnaryOperatorKind(cursor);
  const bool is_postfix = kind == CXUnaryOperator_PostInc || kind == CXUnaryOperator_PostDec;
  return (is_postfix ? "x" : "") + to_string(clang_getUnaryOperatorKindSpelling(kind));
}

}  // namespace

Type type_of(CXType written) {
  CXType type = clang_getCanonicalType(written);
  if (type.kind == CXType_LValueReference || type.kind == CXType_RValueReference)
    type = clang_getPointeeType(type);
  Type result{.of = class_of(type)};
  if (type.kind == CXType_Invalid) return result;
  result.spelling = spelling(written);
  result.name = type.kind == CXType_Bool ? "bool" : name_of(type);
  if (result.of == Type::other || result.of == Type::nothing) return result;
  result.size = std::max(0LL, clang_Type_getSizeOf(type));
  result.is_enum = type.kind == CXType_Enum;
  result.is_unsigned = type.kind >= CXType_Bool && type.kind <= CXType_UInt128;
  result.is_const = clang_isConstQualifiedType(type);
  if (!result.is_address() || type.kind == CXType_NullPtr) return result;
  const CXType target =
      result.of == Type::array ? clang_getArrayElementType(type) : clang_getPointeeType(type);
  result.target = name_of(target);
  result.target_size = std::max(1LL, clang_Type_getSizeOf(target));
  result.is_const =
      clang_isConstQualifiedType(target) || (result.of == Type::array && result.is_const);
  return result;
}

std::vector<Field> fields_of(CXCursor record) {
  std::vector<Field> fields;
  for (const CXCursor member : children(record)) {
    if (member.kind == CXCursor_CXXBaseSpecifier)
      for (Field& field : fields_of(clang_getCursorDefinition(member)))
        if (field.is_public) fields.push_back(std::move(field));
    if (member.kind == CXCursor_FieldDecl && !clang_Cursor_isBitField(member) &&
        !spelling(member).empty())
      fields.push_back({spelling(member), type_of(clang_getCursorType(member)),
                        clang_getCXXAccessSpecifier(member) <= CX_CXXPublic});
  }
  return fields;
}

void classify(CXCursor cursor, Node& node) {
  static const std::map<CXCursorKind, std::pair<Kind, const char*>> kKinds = {
      {CXCursor_CompoundStmt, {Kind::block, ""}},
      {CXCursor_IfStmt, {Kind::branch, "if"}},
      {CXCursor_WhileStmt, {Kind::loop, "while"}},
      {CXCursor_DoStmt, {Kind::loop, "do"}},
      {CXCursor_ForStmt, {Kind::loop, "for"}},
      {CXCursor_CXXForRangeStmt, {Kind::loop, "range"}},
      {CXCursor_SwitchStmt, {Kind::selection, "switch"}},
      {CXCursor_LabelStmt, {Kind::label, nullptr}},
      {CXCursor_CaseStmt, {Kind::label, "case"}},
      {CXCursor_DefaultStmt, {Kind::label, "default"}},
      {CXCursor_DeclStmt, {Kind::declaration, ""}},
      {CXCursor_VarDecl, {Kind::definition, nullptr}},
      {CXCursor_ReturnStmt, {Kind::jump, "return"}},
      {CXCursor_GotoStmt, {Kind::jump, "goto"}},
      {CXCursor_BreakStmt, {Kind::jump, "break"}},
      {CXCursor_ContinueStmt, {Kind::jump, "continue"}},
      {CXCursor_CXXThrowExpr, {Kind::jump, "throw"}},
      {CXCursor_IntegerLiteral, {Kind::constant, ""}},
      {CXCursor_CharacterLiteral, {Kind::constant, "char"}},
      {CXCursor_CXXBoolLiteralExpr, {Kind::constant, ""}},
      {CXCursor_CXXNullPtrLiteralExpr, {Kind::constant, "null"}},
      {CXCursor_GNUNullExpr, {Kind::constant, "null"}},
      {CXCursor_UnaryExpr, {Kind::constant, "sizeof"}},
      {CXCursor_StringLiteral, {Kind::string, nullptr}},
      {CXCursor_DeclRefExpr, {Kind::variable, nullptr}},
      {CXCursor_CXXThisExpr, {Kind::variable, "this"}},
      {CXCursor_MemberRefExpr, {Kind::member, nullptr}},
      {CXCursor_ArraySubscriptExpr, {Kind::index, ""}},
      {CXCursor_CallExpr, {Kind::call, nullptr}},
      {CXCursor_CXXNewExpr, {Kind::call, "new"}},
      {CXCursor_CXXDeleteExpr, {Kind::call, "delete"}},
      {CXCursor_ConditionalOperator, {Kind::choice, ""}},
      {CXCursor_CStyleCastExpr, {Kind::cast, ""}},
      {CXCursor_CXXStaticCastExpr, {Kind::cast, ""}},
      {CXCursor_CXXReinterpretCastExpr, {Kind::cast, ""}},
      {CXCursor_CXXConstCastExpr, {Kind::cast, ""}},
      {CXCursor_CXXFunctionalCastExpr, {Kind::cast, ""}}};
  if (const auto found = kKinds.find(cursor.kind); found != kKinds.end()) {
    node.kind = found->second.first;
    node.op = found->second.second ? found->second.second : spelling(cursor);
  } else if (cursor.kind == CXCursor_UnaryOperator) {
    node.kind = Kind::unary;
    node.op = unary_operator(cursor);
  } else if (cursor.kind == CXCursor_BinaryOperator ||
             cursor.kind == CXCursor_CompoundAssignOperator) {
    node.kind = Kind::binary;
    node.op =
        to_string(clang_getBinaryOperatorKindSpelling(clang_getCursorBinaryOperatorKind(cursor)));
  }
}

std::string declared_extent(CXCursor declaration) {
  const Position name = position_of(clang_getCursorLocation(declaration));
  size_t size = 0;
  const char* text = name.file ? clang_getFileContents(clang_Cursor_getTranslationUnit(declaration),
                                                       name.file, &size)
                               : nullptr;
  if (!text || name.offset >= size) return {};
  const std::string_view rest = std::string_view(text, size).substr(name.offset, 200);
  const std::vector<std::string_view> tokens = tokens_of(rest);
  const size_t open = rest.find('['), close = rest.find(']');
  if (tokens.size() < 4 || tokens[1] != "[" || close == std::string_view::npos || close < open)
    return {};
  return flatten(rest.substr(open + 1, close - open - 1));
}

bool is_function(CXCursor cursor) {
  return cursor.kind == CXCursor_FunctionDecl || cursor.kind == CXCursor_CXXMethod ||
         cursor.kind == CXCursor_Constructor || cursor.kind == CXCursor_Destructor ||
         cursor.kind == CXCursor_FunctionTemplate || cursor.kind == CXCursor_ConversionFunction;
}

std::string symbol_of(CXCursor function) {
  const CXCursor pattern = clang_getSpecializedCursorTemplate(function);
  const auto is_at = [&](CXCursor other) {
    return clang_equalLocations(clang_getCursorLocation(function), clang_getCursorLocation(other));
  };
  // An explicit specialisation has code of its own.
  const bool is_own =
      clang_Cursor_isNull(pattern) || (function.kind == CXCursor_FunctionDecl && !is_at(pattern) &&
                                       !is_at(clang_getCursorDefinition(pattern)));
  return to_string(clang_getCursorUSR(is_own ? function : pattern));
}

}  // namespace crs::propose
