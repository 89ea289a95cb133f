// The library's functions as trees. They are of the code after the preprocessor, so what a macro
// does can be seen. A node that `is_written` stands in the file as a whole, and can be edited.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "propose/source/tokens.hpp"

namespace crs::propose {

/// Byte offsets. `end` is past the last byte.
struct Span {
  size_t begin = 0;
  size_t end = 0;

  bool holds(size_t offset) const { return begin <= offset && offset < end; }
  bool operator==(const Span&) const = default;
};

struct Type {
  enum Class { other, nothing, integer, pointer, array, record };
  Class of = other;
  std::string spelling = {};  ///< As written.
  std::string name = {};      ///< Canonical and unqualified.
  std::string target = {};    ///< The name of what a pointer or array holds.
  long long size = 0;
  long long target_size = 1;
  bool is_unsigned = false;
  bool is_const = false;  ///< Of a pointer: its target is.
  bool is_enum = false;

  bool is_address() const { return of == pointer || of == array; }
  bool is_scalar() const { return of == integer || of == pointer; }
  bool is_text() const { return is_address() && target.ends_with("char"); }
  /// A container, string or smart pointer of the C++ library.
  bool is_standard() const { return of == record && name.starts_with("std::"); }
  /// One of those whose elements are numbered up to its `size()`.
  bool is_sequence() const;
};

struct Node;

struct Variable {
  std::string name;
  Type type;
  Span scope;
  Span declaration;
  const Node* definition = nullptr;  ///< Null for a parameter.
  bool is_static = false;
};

struct Field {
  std::string name;
  Type type;
  bool is_public = true;
};

enum class Kind {
  block,
  branch,
  loop,       ///< `op` is for, while or do.
  selection,  ///< A switch.
  label,      ///< `op` is its name, or case or default.
  declaration,
  definition,  ///< Of one variable, with its first value as its child.
  jump,        ///< `op` is return, goto, break, continue or throw.
  variable,
  constant,
  string,
  member,  ///< With no child, of `this`.
  index,
  call,  ///< `op` is the callee's name, or new or delete.
  binary,
  unary,  ///< `op` is as in C, but x++ and x-- for the postfix forms.
  choice,
  cast,
  other
};

struct Function;
struct SourceFile;

struct Node {
  Kind kind = Kind::other;
  std::string op;
  Type type;
  /// Within a macro's body, the use of the macro. A statement's includes its semicolon.
  Span span;
  Span outer;  ///< With the parentheses around it.
  /// On one line. For an expression that a macro hides, as if it were written out.
  std::string text;
  /// For a variable, member, element or pointer's target: equal however it is written.
  std::string path;
  std::optional<long long> value;  ///< Of a constant expression.
  bool is_written = false;
  bool is_macro = false;  ///< It is all that one use of a macro expands to.
  bool is_expression = false;
  bool is_statement = false;
  bool has_address = true;  ///< A bit-field and a register variable have none.

  const Function* function = nullptr;
  const Variable* variable = nullptr;  ///< For a local one.
  std::string symbol;  ///< The function that is called or named, or the struct that has a member.
  std::string extent;  ///< An array's declared length, as written.
  bool is_const_call = false;

  const Node* parent = nullptr;
  std::vector<const Node*> children;
  const Node* condition = nullptr;  ///< Of a branch, loop or choice.
  const Node* body = nullptr;
  const Node* otherwise = nullptr;  ///< A branch's `else`, or the step of a `for`.
  const Node* receiver = nullptr;   ///< The object of a method, or the pointer that is called.
  std::vector<const Node*> arguments;

  const SourceFile& file() const;
  int line() const;
  /// As the file has it, on one line.
  std::string flat() const;
  /// Itself or the node above it that is a whole use of a macro. Null outside macros.
  const Node* macro_use() const;
  const Node& child(size_t index = 0) const { return *children.at(index); }
  bool is(Kind wanted, std::string_view wanted_op) const {
    return kind == wanted && op == wanted_op;
  }
  bool is_logical() const { return is(Kind::binary, "&&") || is(Kind::binary, "||"); }
  bool is_comparison() const;
  /// A loop, but not a macro's `do { } while (0)`.
  bool repeats() const { return kind == Kind::loop && !(condition && condition->value == 0); }
  /// Itself, or what its casts hold.
  const Node& bare() const;
  /// Whether `other` is itself or below it.
  bool holds(const Node& other) const;
  /// The innermost statement that holds it, or is it, and that no macro hides.
  const Node& statement() const;
  /// The statement so many places further on in its block, if there is one.
  const Node* neighbour(int distance) const;
  /// A block's statements; any other statement alone.
  std::vector<const Node*> statements() const;
  /// Itself and all below it that `is_wanted`, in the order of the text.
  std::vector<const Node*> all(const std::function<bool(const Node&)>& is_wanted) const;
  std::vector<const Node*> all(Kind wanted) const;
  bool any(const std::function<bool(const Node&)>& is_wanted) const;
};

/// A function's prototype or definition.
struct Signature {
  const SourceFile* file = nullptr;
  Span whole;
  Span parameters;  ///< Between the parentheses.
  bool is_definition = false;
};

struct Function {
  std::string name;
  std::string symbol;
  std::string owner;  ///< The class of a method.
  const SourceFile* file = nullptr;
  Signature signature;
  const Node* body = nullptr;
  Type result;
  std::deque<Variable> variables;  ///< The parameters first.
  size_t parameter_count = 0;
  bool is_cxx = false;
  bool is_internal = false;  ///< Only its own unit can call it.
  bool is_virtual = false;
  bool has_this = false;

  /// The variable that a name means at a place.
  const Variable* find(std::string_view variable, size_t offset) const;
  std::optional<size_t> parameter_index(std::string_view variable) const;
};

struct SourceFile {
  std::string path;  ///< In the target.
  std::string text;
  std::deque<Function> functions;
  std::deque<Node> nodes;
  std::vector<size_t> line_starts;

  std::string_view at(const Span& span) const;
  /// Lines count from 1.
  int line_of(size_t offset) const;
  Span line(int number) const;
  /// The white space that starts the line of `offset`.
  std::string indent_at(size_t offset) const;
  /// With its comments and layout, but with LF endings and without its indentation.
  std::string written(const Span& span) const;
  const Function* function_at(int line_number) const;
};

/// As in "parse_name (src/parse.c:41)".
std::string place_of(const Node& node);

}  // namespace crs::propose
