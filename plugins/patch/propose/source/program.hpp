// The part of a library that has been read: whole units, with the headers that they include.
#pragma once

#include <crs/toolkit/build.hpp>
#include <map>
#include <memory>
#include <set>

#include "propose/source/syntax.hpp"

namespace crs {
class Ast;
}

namespace crs::propose {

struct Written {
  const SourceFile* file = nullptr;
  Span span;
};

/// Its nodes point at one another, so it can be moved but not copied.
struct Program {
  Program() = default;
  Program(Program&&) = default;
  Program& operator=(Program&&) = default;

  /// By target path.
  std::map<std::string, SourceFile> files;
  /// The rest are by symbol or by name.
  std::map<std::string, const Function*> functions;
  std::map<std::string, std::vector<Signature>> signatures;
  std::map<std::string, std::vector<Field>> records;
  std::map<std::string, Written> members;  ///< As in "struct name.member".
  std::map<std::string, Written> macros;   ///< From the name to the end of the body.

  /// Null when its code has not been read, or is not the library's.
  const Function* callee(const Node& call) const;
  const Function* function_at(const std::string& path, int line) const;
  const std::vector<Field>& fields(const std::string& record) const;
};

/// The target path of a file that libclang names, when it is library code.
using LibraryPath = std::function<std::optional<std::string>(const std::string& file)>;

/// Adds the files that `program` lacks. `unit` must have been parsed with kSyntaxOptions.
void read_unit(const Ast& unit, bool is_cxx, const LibraryPath& library_path, Program& program);
extern const unsigned kSyntaxOptions;

/// Reads the units of a harness that hold these target paths, the first ones first.
Program read_program(const Build& build, const std::string& harness,
                     const std::vector<std::string>& paths);

}  // namespace crs::propose
