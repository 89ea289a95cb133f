#include "ladder/watched_source.hpp"

#include <fmt/format.h>

#include <crs/toolkit/ast.hpp>
#include <crs/toolkit/embedded.hpp>
#include <crs/toolkit/text.hpp>
#include <map>
#include <vector>

namespace crs {
namespace {

bool is_function(CXCursor cursor) {
  const CXCursorKind kind = cursor.kind;
  return kind == CXCursor_FunctionDecl || kind == CXCursor_CXXMethod ||
         kind == CXCursor_Constructor || kind == CXCursor_Destructor;
}

/// Which of watch.c's functions takes a value of this type; empty when none does.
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

class Rewriter {
 public:
  Rewriter(const Build& build, const Harness& harness)
      : build_(build),
        ast_(SourceParser(build).parse(build.outside(harness.source),
                                       build.parse_flags(harness.source),
                                       build.read(harness.source))) {
    paths_[ast_.file()] = harness.source;
  }

  Changes rewrite() {
    std::vector<CXCursor> functions;
    walk(ast_.root(), [&](CXCursor cursor) {
      if (!is_function(cursor))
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
    return changes;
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
      if (!is_function(callee) || !is_of_library(callee)) return true;
      const std::string_view kind = kind_of(clang_getCursorResultType(callee));
      if (!kind.empty() && is_written_out(cursor))
        surround(cursor, fmt::format("CRS_WATCH({}, {}, ", kind, sites_++), ")");
      return true;
    });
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
    std::string result = fmt::format("{}#line 1\n", runtime_files().at("watch_prelude.h"));
    size_t done = text.size() - without_bom(text).size();
    for (const auto& [offset, insertion] : insertions) {
      result.append(text.substr(done, offset - done)).append(insertion);
      done = offset;
    }
    return result.append(text.substr(done));
  }

  const Build& build_;
  Ast ast_;
  std::map<CXFile, std::string> paths_;
  std::map<CXFile, Insertions> insertions_;
  std::map<std::string, int> uses_as_value_;  ///< Mentions of a name that are not calls.
  int sites_ = 0;
};

}  // namespace

Changes watched_sources(const Build& build, const Harness& harness) {
  return Rewriter(build, harness).rewrite();
}

}  // namespace crs
