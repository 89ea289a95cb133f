// A thin layer over libclang. A plugin that includes this header links libclang itself.
#pragma once

#include <clang-c/Index.h>

#include <crs/toolkit/build.hpp>
#include <crs/toolkit/files.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crs {

/// One parsed file. Its cursors are valid while it lives, and for one thread at a time.
class Ast {
 public:
  Ast(CXIndex index, CXTranslationUnit unit, CXFile file);

  CXTranslationUnit unit() const { return unit_.get(); }
  CXFile file() const { return file_; }
  CXCursor root() const { return clang_getTranslationUnitCursor(unit()); }
  /// The bytes of the parsed file, or of one that it includes.
  std::string_view text(CXFile included = nullptr) const;
  /// Empty when it parsed cleanly.
  std::string first_error() const;

 private:
  std::shared_ptr<void> index_;
  std::shared_ptr<CXTranslationUnitImpl> unit_;
  CXFile file_;
};

/// Parses code that is not trusted. Only flags that choose the language, macros and include folders
/// get through, and an #include finds only regular files in the given folders and the system's
/// headers. Safe to share between threads.
class SourceParser {
 public:
  /// `scratch` is a folder for a file of its own.
  SourceParser(const fs::path& scratch, const std::vector<fs::path>& folders);
  /// For a build's sources and generated headers.
  explicit SourceParser(const Build& build);

  /// `contents` stands in for the file's own. `options` are CXTranslationUnit_ flags. Errors in the
  /// code leave a partial tree; throws Error when there is none at all.
  Ast parse(const fs::path& file, const std::vector<std::string>& flags,
            const std::optional<std::string>& contents = {}, unsigned options = 0) const;
  /// A target path with the build's flags and its Changes to that file.
  Ast parse(const Build& build, const std::string& path, unsigned options = 0) const;

  /// A parser for C++ files that have these flags, include folders aside. It has read those of the
  /// headers that exist, without their functions' bodies, and every file sees them. Their
  /// declarations are not among the root's children. Throws Error when they do not parse together.
  SourceParser with_system_headers(const std::vector<std::string>& headers,
                                   const std::vector<std::string>& flags) const;

 private:
  std::shared_ptr<TemporaryFolder> folder_;
  std::shared_ptr<TemporaryFolder> precompiled_;
};

/// The flags that SourceParser lets through, with each value joined to its flag where clang allows.
std::vector<std::string> safe_flags(const std::vector<std::string>& flags);

/// Where code is written, or for a macro's body, where the macro is used.
struct Position {
  CXFile file = nullptr;
  int line = 0;
  int column = 0;
  size_t offset = 0;
};

Position position_of(CXSourceLocation location);
Position start_of(CXCursor cursor);
/// Just past its last byte.
Position end_of(CXCursor cursor);

/// Copies and disposes.
std::string to_string(CXString text);
std::string spelling(CXCursor cursor);
std::string spelling(CXType type);
/// With namespaces and classes, as in ns::Reader::read.
std::string qualified_name(CXCursor declaration);

std::vector<CXCursor> children(CXCursor parent);
/// Everything below `parent`, parents first. Return false to skip a cursor's children.
void walk(CXCursor parent, const std::function<bool(CXCursor)>& visit);
/// Without the parentheses and casts around it.
CXCursor bare(CXCursor expression);
/// The value of an integer constant expression.
std::optional<long long> constant_of(CXCursor expression);

}  // namespace crs
