#include "repair/cursors.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>

namespace crs::repair {
namespace {

CXType canonical_type(CXCursor cursor) {
  return clang_getCanonicalType(clang_getCursorType(cursor));
}

bool is_variable(CXCursor declaration) {
  return declaration.kind == CXCursor_VarDecl || declaration.kind == CXCursor_ParmDecl;
}

/// Reading an object shows as an implicit cast around it. Without one, it is the object itself.
bool names_an_object(CXCursor cursor) {
  if (cursor.kind == CXCursor_DeclRefExpr) return is_variable(clang_getCursorReferenced(cursor));
  if (cursor.kind == CXCursor_MemberRefExpr || cursor.kind == CXCursor_ArraySubscriptExpr)
    return true;
  if (cursor.kind != CXCursor_ParenExpr && cursor.kind != CXCursor_UnaryOperator) return false;
  const std::vector<CXCursor> below = crs::children(cursor);
  if (below.size() != 1) return false;
  if (cursor.kind == CXCursor_ParenExpr) return names_an_object(below[0]);
  return clang_equalTypes(clang_getPointeeType(canonical_type(below[0])), canonical_type(cursor));
}

void add_fields(CXType record, const std::string& prefix, int depth, bool with_private,
                std::vector<Field>& fields) {
  constexpr size_t kMostFields = 64;
  for (const CXCursor member : crs::children(clang_getTypeDeclaration(record))) {
    if (member.kind != CXCursor_FieldDecl || fields.size() >= kMostFields) continue;
    if (!with_private && clang_getCXXAccessSpecifier(member) > CX_CXXPublic) continue;
    const std::string access = prefix + spelling(member);
    const ValueType type = value_type(clang_getCursorType(member));
    fields.push_back({access, type});
    if (depth > 0 && canonical_type(member).kind == CXType_Record)
      add_fields(canonical_type(member), access + ".", depth - 1, false, fields);
  }
}

}  // namespace

ValueType value_type(CXType written) {
  CXType type = clang_getCanonicalType(written);
  if (type.kind == CXType_LValueReference) type = clang_getPointeeType(type);
  ValueType value;
  const bool is_integer = type.kind >= CXType_Bool && type.kind <= CXType_LongLong;
  if (is_integer || type.kind == CXType_Enum) value.of = ValueType::integer;
  if (type.kind == CXType_Pointer) value.of = ValueType::pointer;
  if (type.kind == CXType_ConstantArray) value.of = ValueType::array;
  if (value.of != ValueType::other || type.kind == CXType_Record)
    value.spelling = spelling(written);
  if (value.of == ValueType::other) return value;

  value.size = clang_Type_getSizeOf(type);
  value.is_unsigned = type.kind >= CXType_Bool && type.kind <= CXType_UInt128;
  value.is_code = is_integer ? value.size == 1 : type.kind == CXType_Enum;
  value.is_const = clang_isConstQualifiedType(type);
  if (value.of == ValueType::integer) return value;
  const CXType target =
      value.of == ValueType::array ? clang_getArrayElementType(type) : clang_getPointeeType(type);
  value.target = replace_all(spelling(target), "const ", "");
  value.target_size = clang_Type_getSizeOf(target);
  return value;
}

std::vector<Field> fields_of(CXType written, bool with_private) {
  CXType type = clang_getCanonicalType(written);
  const bool is_pointer = type.kind == CXType_Pointer;
  if (is_pointer || type.kind == CXType_LValueReference) type = clang_getPointeeType(type);
  std::vector<Field> fields;
  if (type.kind == CXType_Record)
    add_fields(type, is_pointer ? "->" : ".", 1, with_private, fields);
  for (Field& field : fields) field.type.is_const |= clang_isConstQualifiedType(type) != 0;
  return fields;
}

// libclang names an operator only from version 17 on, and a macro hides its token.
CXCursor assigned_by(CXCursor cursor, const std::vector<CXCursor>& children) {
  const bool may_assign = cursor.kind == CXCursor_BinaryOperator ||
                          cursor.kind == CXCursor_CompoundAssignOperator ||
                          cursor.kind == CXCursor_UnaryOperator;
  if (may_assign && !children.empty() && names_an_object(children[0]) &&
      clang_equalTypes(canonical_type(cursor), canonical_type(children[0])))
    return children[0];
  return clang_getNullCursor();
}

bool Purity::is_pure_call(CXCursor call) {
  static const Names kPure = {"strlen",  "strnlen",  "strcmp",        "strncmp",
                              "memcmp",  "strchr",   "memchr",        "strcasecmp",
                              "isalpha", "isdigit",  "isalnum",       "isspace",
                              "isupper", "isxdigit", "__ctype_b_loc", "__builtin_expect"};
  const CXCursor callee = clang_getCursorReferenced(call);
  if (callee.kind != CXCursor_FunctionDecl && callee.kind != CXCursor_CXXMethod) return false;
  if (clang_CXXMethod_isConst(callee) || kPure.contains(spelling(callee))) return true;
  const CXCursor definition = clang_getCursorDefinition(callee);
  if (clang_Cursor_isNull(definition)) return false;
  // A function counts as impure while it is looked into, which ends recursion.
  const auto [entry, is_new] = known_.emplace(to_string(clang_getCursorUSR(callee)), false);
  if (is_new) entry->second = changes_only_locals(definition);
  return entry->second;
}

bool Purity::changes_only_locals(CXCursor cursor) {
  if (cursor.kind == CXCursor_CXXNewExpr || cursor.kind == CXCursor_CXXDeleteExpr) return false;
  if (cursor.kind == CXCursor_CallExpr && !is_pure_call(cursor)) return false;
  const std::vector<CXCursor> children = crs::children(cursor);
  const CXCursor target = assigned_by(cursor, children);
  if (!clang_Cursor_isNull(target) &&
      (target.kind != CXCursor_DeclRefExpr ||
       clang_Cursor_hasVarDeclGlobalStorage(clang_getCursorReferenced(target)) == 1))
    return false;
  return std::all_of(children.begin(), children.end(),
                     [&](CXCursor child) { return changes_only_locals(child); });
}

}  // namespace crs::repair
