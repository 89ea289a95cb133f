// Changes to source text, laid out as the file around them is.
#pragma once

#include <crs/toolkit/build.hpp>

#include "propose/source/syntax.hpp"

namespace crs::propose {

struct Splice {
  const SourceFile* file = nullptr;
  Span span;
  std::string text;
};

using Edit = std::vector<Splice>;
using Statements = std::vector<std::string>;

Edit operator+(Edit a, const Edit& b);

// Code is given with LF endings, and indented as if it stood at the margin.

Edit insert_before(const Node& statement, const std::string& code);
Edit insert_after(const Node& statement, const std::string& code);
/// A statement or an expression. With no code, a statement goes with its line.
Edit replace(const Node& node, const std::string& code);
Edit replace(const SourceFile& file, Span span, const std::string& code);
/// Gives a branch that has none an `else`.
Edit add_else(const Node& branch, const Statements& statements);
/// Above a function and its comment.
Edit insert_above(const Function& function, const std::string& code);

/// An `if`, written as those near `place` are.
std::string conditional(const Node& place, const std::string& condition, const Statements& body);
std::string indent_step(const Node& place);

/// Whether the file keeps to C89's rule that declarations come first in their block.
bool declares_first(const Function& function);
/// Declares a variable that `statement` is to use, and gives it `value` just before that.
Edit define_before(const Node& statement, const std::string& type, const std::string& name,
                   const std::string& value);
/// `wanted`, or something like it that the function does not use.
std::string fresh_name(const Function& function, const std::string& wanted);
/// Nothing when the file has that header already.
Edit include(const SourceFile& file, const std::string& header);

/// The whole new files. Nothing when two splices overlap.
std::optional<Changes> applied(Edit edit);

}  // namespace crs::propose
