// Builds the tree of one function from libclang's cursors.
#pragma once

#include <crs/toolkit/ast.hpp>
#include <map>

#include "propose/source/syntax.hpp"

namespace crs::propose {

struct OpenFile {
  SourceFile* file = nullptr;
  CXFile handle = nullptr;
  /// Where each use of a macro starts and ends.
  std::map<size_t, size_t> macro_uses;
};

Signature read_signature(CXCursor function, const OpenFile& open);

/// Adds it to the file. Null when it has no body that is written out.
const Function* read_definition(CXCursor function, const Signature& signature, bool is_cxx,
                                const OpenFile& open);

}  // namespace crs::propose
