#include "survey/source/api.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "survey/source/names.hpp"

namespace crs::recon {
namespace {

Base base_of_record(const std::string& name) {
  static const RE2 container(
      R"(std::(\w+::)?(basic_string(_view)?<char[,>]|(vector|span)<(const )?(unsigned )?char[,>]).*)");
  static const RE2 in_stream(R"(std::(\w+::)?basic_istream<char[,>].*)");
  static const RE2 out_stream(R"(std::(\w+::)?basic_ostream<char[,>].*)");
  if (name.ends_with("_IO_FILE")) return Base::file;
  if (!name.starts_with("std::")) return contains(name, "__va_list") ? Base::other : Base::record;
  if (RE2::FullMatch(name, container)) return Base::container;
  if (RE2::FullMatch(name, in_stream)) return Base::in_stream;
  return RE2::FullMatch(name, out_stream) ? Base::out_stream : Base::other;
}

Base base_of(CXType core, const std::string& name) {
  if (contains(name, "__jmp_buf_tag") && core.kind != CXType_FunctionProto) return Base::jump;
  switch (core.kind) {
    case CXType_Void:
      return Base::nothing;
    case CXType_Bool:
      return Base::boolean;
    case CXType_Char_S:
    case CXType_Char_U:
      return Base::character;
    case CXType_UChar:
    case CXType_SChar:
      return Base::byte;
    case CXType_UShort:
    case CXType_UInt:
    case CXType_ULong:
    case CXType_ULongLong:
    case CXType_Short:
    case CXType_Int:
    case CXType_Long:
    case CXType_LongLong:
      return Base::integer;
    case CXType_Float:
    case CXType_Double:
      return Base::real;
    case CXType_Enum:
      return name == "std::byte" ? Base::byte : Base::enumeration;
    case CXType_FunctionProto:
      return Base::function;
    case CXType_Record:
      return base_of_record(name);
    default:
      return Base::other;
  }
}

/// The name of a typedef that makes a handle of void, or nothing.
std::string handle_name(CXType type) {
  while (type.kind == CXType_Pointer) type = clang_getPointeeType(type);
  if (type.kind == CXType_Elaborated) type = clang_Type_getNamedType(type);
  if (type.kind != CXType_Typedef) return {};
  const std::string name = to_string(clang_getTypedefName(type));
  return has_word(name, "void* *void *ptr pointer buf* data any") ? "" : name;
}

/// Most typedefs of a pointer to bytes are strings or buffers, so only its name makes one a handle.
bool is_handle_of_bytes(CXType type) {
  while (type.kind == CXType_Pointer) type = clang_getPointeeType(type);
  const std::vector<std::string> words = words_of(handle_name(type));
  return clang_getCanonicalType(type).kind == CXType_Pointer && !words.empty() &&
         has_word(words.back() == "t" && words.size() > 1 ? words.end()[-2] : words.back(),
                  "context ctx handle session instance state object");
}

ApiType describe_class(CXCursor declaration) {
  if (declaration.kind != CXCursor_ClassTemplate)
    return describe_type(clang_getCursorType(declaration));
  const std::string name = qualified_name(declaration) + template_arguments(declaration);
  return {.base = Base::record, .name = name, .stand_in = name};
}

bool has_default(CXCursor parameter) {
  if (clang_getCursorType(parameter).kind == CXType_ConstantArray) return false;
  return std::ranges::any_of(children(parameter),
                             [](CXCursor child) { return clang_isExpression(child.kind); });
}

}  // namespace

const Parameter* ApiFunction::find(Role role) const {
  const auto found = std::ranges::find(parameters, role, &Parameter::role);
  return found == parameters.end() ? nullptr : &*found;
}

const Parameter* ApiFunction::input() const {
  for (const Parameter& parameter : parameters)
    if (parameter.is_input()) return &parameter;
  return nullptr;
}

ApiType describe_type(CXType written) {
  ApiType type{.written = written, .core = clang_getCanonicalType(written)};
  const bool is_forwarded = type.core.kind == CXType_RValueReference &&
                            spelling(type.core).starts_with("type-parameter-");
  if (type.core.kind == CXType_LValueReference || is_forwarded) {
    type.is_reference = true;
    type.core = clang_getPointeeType(type.core);
  }
  if (type.core.kind == CXType_FunctionProto) type.pointers = 1;
  if (type.core.kind == CXType_IncompleteArray) {
    type.is_const = clang_isConstQualifiedType(type.core);
    type.core = clang_getArrayElementType(type.core);
    type.pointers = 1;
  }
  for (; type.core.kind == CXType_Pointer; ++type.pointers)
    type.core = clang_getPointeeType(type.core);
  type.is_const |= clang_isConstQualifiedType(type.core) != 0;
  type.name = spelling(type.core);
  if (type.name.starts_with("const ")) type.name.erase(0, 6);
  type.base = base_of(type.core, type.name);
  if (type.base == Base::integer && has_word(spelling(written), "*bool boolean"))
    type.base = Base::boolean;
  const bool is_of_bytes = type.base == Base::character || type.base == Base::byte;
  if (type.pointers > 0 && ((type.base == Base::nothing && !handle_name(written).empty()) ||
                            (is_of_bytes && is_handle_of_bytes(written)))) {
    type.base = Base::record;
    type.name = handle_name(written);
  }
  return type;
}

bool points_to_array(const ApiType& type) {
  return type.pointers > 0 && type.core.kind == CXType_ConstantArray;
}

bool is_function(CXCursor cursor) {
  return cursor.kind == CXCursor_FunctionDecl || cursor.kind == CXCursor_CXXMethod ||
         cursor.kind == CXCursor_Constructor || cursor.kind == CXCursor_Destructor ||
         cursor.kind == CXCursor_ConversionFunction || cursor.kind == CXCursor_FunctionTemplate;
}

bool is_accessible(CXCursor declaration) {
  for (CXCursor at = clang_getCanonicalCursor(declaration); clang_isDeclaration(at.kind);
       at = clang_getCursorSemanticParent(at)) {
    const CX_CXXAccessSpecifier access = clang_getCXXAccessSpecifier(at);
    if (access == CX_CXXPrivate || access == CX_CXXProtected) return false;
    if (at.kind == CXCursor_Namespace &&
        (clang_Cursor_isAnonymous(at) || has_word(spelling(at), "detail* intern* impl priv*")))
      return false;
  }
  return true;
}

std::string symbol_of(CXCursor declaration) {
  const CXCursor pattern = clang_getSpecializedCursorTemplate(declaration);
  return to_string(clang_getCursorUSR(clang_Cursor_isNull(pattern) ? declaration : pattern));
}

ApiFunction describe_function(CXCursor declaration, const std::vector<std::string>& names) {
  ApiFunction function{
      .cursor = declaration,
      .name = qualified_name(declaration),
      .result = describe_type(clang_getCursorResultType(declaration)),
      .is_constructor = declaration.kind == CXCursor_Constructor,
      .is_const = clang_CXXMethod_isConst(declaration) != 0,
      .is_deprecated = clang_getCursorAvailability(declaration) != CXAvailability_Available};
  const bool is_member = declaration.kind == CXCursor_CXXMethod ||
                         clang_getTemplateCursorKind(declaration) == CXCursor_CXXMethod;
  if (function.is_constructor || (is_member && !clang_CXXMethod_isStatic(declaration)))
    function.owner = describe_class(clang_getCursorSemanticParent(declaration));
  for (CXCursor child : children(declaration)) {
    if (child.kind != CXCursor_ParmDecl) continue;
    Parameter parameter{spelling(child), describe_type(clang_getCursorType(child)),
                        has_default(child)};
    const size_t index = function.parameters.size();
    if (parameter.name.empty() && index < names.size()) parameter.name = names[index];
    function.parameters.push_back(std::move(parameter));
  }
  choose_template_types(function);
  assign_roles(function);
  return function;
}

}  // namespace crs::recon
