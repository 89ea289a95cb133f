#include "verify/observe/watched_source.hpp"

#include <fmt/format.h>

#include <crs/toolkit/ast.hpp>
#include <crs/toolkit/text.hpp>
#include <map>
#include <vector>

#include "verify/observe/probe_build.hpp"

namespace crs::verify {
namespace {

bool is_watched_function(CXCursor cursor) {
  const CXCursorKind kind = cursor.kind;
  return kind == CXCursor_FunctionDecl || kind == CXCursor_CXXMethod ||
         kind == CXCursor_Constructor || kind == CXCursor_Destructor;
}

/// Which of the probe's functions takes a value of this type; empty when none does.
std::string_view kind_of(CXType type) {
  type = clang_getCanonicalType(type);
  if (type.kind == CXType_Enum || (type.kind >= CXType_Bool && type.kind <= CXType_Int128))
    return "integer";
  if (type.kind == CXType_Float || type.kind == CXType_Double) return "real";
  if (type.kind != CXType_Pointer) return {};
  const CXTypeKind pointee = clang_getPointeeType(type).kind;
  if (pointee == CXType_FunctionProto || pointee == CXType_FunctionNoProto) return {};
  return pointee == CXType_Char_S || pointee == CXType_Char_U ? "text" : "pointer";
}

constexpr size_t kMostOutputs = 48;

bool is_number(CXType type) { return kind_of(type) == "integer" || kind_of(type) == "real"; }

bool is_byte(CXType type) {
  type = clang_getCanonicalType(type);
  return type.kind == CXType_Char_S || type.kind == CXType_Char_U || type.kind == CXType_UChar;
}

/// Adds a statement for each part of a variable that can be compared between two builds.
void add_outputs(const std::string& name, CXType type, bool is_member,
                 std::vector<std::string>& statements) {
  type = clang_getCanonicalType(type);
  const auto add = [&](const char* kind) {
    if (statements.size() < kMostOutputs)
      statements.push_back(fmt::format("CRS_OUTPUT({}, {})", kind, name));
  };
  const CXType element = clang_getArrayElementType(type);
  const CXCursor declaration = clang_getTypeDeclaration(type);
  if (is_number(type)) {
    add(is_member ? "member" : "value");
  } else if (type.kind == CXType_ConstantArray && is_number(element)) {
    add(is_byte(element) && element.kind != CXType_UChar ? "characters" : "value");
  } else if (type.kind == CXType_Pointer && is_byte(clang_getPointeeType(type))) {
    add("string");
  } else if (declaration.kind == CXCursor_StructDecl && clang_isPODType(type)) {
    for (const CXCursor field : children(declaration)) {
      const CX_CXXAccessSpecifier access = clang_getCXXAccessSpecifier(field);
      if (field.kind == CXCursor_FieldDecl && !clang_Cursor_isBitField(field) &&
          !spelling(field).empty() && access != CX_CXXPrivate && access != CX_CXXProtected)
        add_outputs(name + "." + spelling(field), clang_getCursorType(field), true, statements);
    }
  }
}

/// The local variables that a call may write to: an array, or one whose address it is given.
std::string outputs_of(CXCursor call) {
  std::vector<std::string> statements;
  for (int index = 0; index < clang_Cursor_getNumArguments(call); ++index) {
    const CXCursor argument = clang_Cursor_getArgument(call, index);
    const CXType target =
        clang_getPointeeType(clang_getCanonicalType(clang_getCursorType(argument)));
    if (target.kind == CXType_Invalid || clang_isConstQualifiedType(target)) continue;
    CXCursor operand = bare(argument);
    const bool is_address = operand.kind == CXCursor_UnaryOperator;
    if (is_address) operand = bare(children(operand).front());
    const CXCursor variable = clang_getCursorReferenced(operand);
    const CXType type = clang_getCanonicalType(clang_getCursorType(variable));
    if (operand.kind == CXCursor_DeclRefExpr && variable.kind == CXCursor_VarDecl &&
        !clang_Cursor_hasVarDeclGlobalStorage(variable) &&
        (is_address ? clang_equalTypes(type, target) : type.kind == CXType_ConstantArray))
      add_outputs(spelling(variable), type, false, statements);
  }
  return join(statements, " ");
}

class Rewriter {
 public:
  Rewriter(const Build& build, const Harness& harness, bool watches_outputs)
      : build_(build),
        watches_outputs_(watches_outputs),
        ast_(SourceParser(build).parse(build.outside(harness.source),
                                       build.parse_flags(harness.source),
                                       build.read(harness.source))) {
    paths_[ast_.file()] = harness.source;
  }

  WatchedSource rewrite() {
    std::vector<CXCursor> functions;
    walk(ast_.root(), [&](CXCursor cursor) {
      if (!is_watched_function(cursor))
        return !clang_Location_isInSystemHeader(clang_getCursorLocation(cursor));
      if (clang_isCursorDefinition(cursor) && role_of(cursor) == FileRole::harness)
        functions.push_back(cursor);
      return false;
    });
    for (const CXCursor function : functions) watch_calls(function);
    for (const CXCursor function : functions) {
      if (uses_as_value_[spelling(function)] > 0 || clang_CXXMethod_isVirtual(function))
        watch_arguments(function);
      surround(function, "CRS_HARNESS_BEGIN ", " CRS_HARNESS_END ");
    }
    Changes changes;
    for (const auto& [file, insertions] : insertions_)
      changes[paths_.at(file)] = with_insertions(ast_.text(file), insertions);
    return {changes, call_names_};
  }

 private:
  using Insertions = std::map<size_t, std::string>;  ///< By offset.

  FileRole role_of(CXCursor cursor) {
    const CXFile file = position_of(clang_getCursorLocation(cursor)).file;
    if (!file) return FileRole::other;
    if (!paths_.contains(file)) {
      const fs::path outside = fs::path(to_string(clang_getFileName(file))).lexically_normal();
      const fs::path inside = "/src" / outside.lexically_relative(build_.outside("/src"));
      paths_[file] = clang_Location_isInSystemHeader(clang_getCursorLocation(cursor))
                         ? ""
                         : inside.lexically_normal().string();
    }
    if (paths_[file].empty()) return FileRole::other;
    // Whatever else it includes, such as a generated header, declares the library.
    return build_.role_of(paths_[file]) == FileRole::harness ? FileRole::harness
                                                             : FileRole::library;
  }

  /// A harness may declare the library's functions itself.
  bool is_of_library(CXCursor function) {
    const FileRole role = role_of(function);
    return role == FileRole::library ||
           (role == FileRole::harness && clang_Cursor_isNull(clang_getCursorDefinition(function)));
  }

  void surround(CXCursor cursor, const std::string& before, const std::string& after) {
    const Position start = start_of(cursor);
    const Position end = end_of(cursor);
    if (start.file != end.file || start.offset >= end.offset || !paths_.contains(start.file))
      return;
    insertions_[start.file][start.offset] += before;
    insertions_[start.file][end.offset].insert(0, after);
  }

  /// A call that a macro's body makes has no text of its own to wrap.
  bool is_written_out(CXCursor call) const {
    const Position start = start_of(call);
    const Position end = end_of(call);
    if (start.file != end.file || start.offset >= end.offset) return false;
    const std::string_view text =
        ast_.text(start.file).substr(start.offset, end.offset - start.offset);
    return text.ends_with(')') && !text.starts_with("operator") &&
           (contains(text, spelling(call) + "(") || contains(text, spelling(call) + " ("));
  }

  void watch_calls(CXCursor function) {
    walk(function, [&](CXCursor cursor) {
      if (cursor.kind == CXCursor_DeclRefExpr) ++uses_as_value_[spelling(cursor)];
      if (cursor.kind != CXCursor_CallExpr) return true;
      --uses_as_value_[spelling(cursor)];
      const CXCursor callee = clang_getCursorReferenced(cursor);
      if (!is_watched_function(callee) || !is_of_library(callee)) return true;
      if (is_written_out(cursor)) watch_call(cursor, callee);
      return true;
    });
  }

  void watch_call(CXCursor call, CXCursor callee) {
    const CXType result = clang_getCanonicalType(clang_getCursorResultType(callee));
    const std::string_view kind = kind_of(result);
    const std::string outputs = watches_outputs_ ? outputs_of(call) : "";
    if (!outputs.empty() && callee.kind != CXCursor_Constructor)
      surround(call,
               fmt::format("CRS_{}THEN({}, ", result.kind == CXType_Void ? "VOID_" : "", outputs),
               ")");
    if (kind.empty()) return;
    surround(call, fmt::format("CRS_WATCH({}, {}, ", kind, call_names_.size()), ")");
    call_names_.push_back(spelling(callee));
  }

  void watch_arguments(CXCursor function) {
    std::string statements;
    for (const CXCursor child : children(function)) {
      const std::string name = spelling(child);
      if (child.kind == CXCursor_ParmDecl && !name.empty() &&
          kind_of(clang_getCursorType(child)) == "integer")
        statements += fmt::format("crs_watch_argument((long long){});", name);
      if (child.kind != CXCursor_CompoundStmt) continue;
      const Position body = start_of(child);
      if (paths_.contains(body.file) && ast_.text(body.file).substr(body.offset, 1) == "{")
        insertions_[body.file][body.offset + 1].insert(0, "crs_watch_argument(0);" + statements);
    }
  }

  static std::string with_insertions(std::string_view text, const Insertions& insertions) {
    std::string result = fmt::format("{}#line 1\n", probe_files().at("watch_prelude.h"));
    size_t done = text.size() - without_bom(text).size();
    for (const auto& [offset, insertion] : insertions) {
      result.append(text.substr(done, offset - done)).append(insertion);
      done = offset;
    }
    return result.append(text.substr(done));
  }

  const Build& build_;
  bool watches_outputs_;
  Ast ast_;
  std::map<CXFile, std::string> paths_;
  std::map<CXFile, Insertions> insertions_;
  std::map<std::string, int> uses_as_value_;  ///< Mentions of a name that are not calls.
  std::vector<std::string> call_names_;
};

}  // namespace

WatchedSource watch_harness(const Build& build, const Harness& harness, bool outputs) {
  return Rewriter(build, harness, outputs).rewrite();
}

}  // namespace crs::verify
