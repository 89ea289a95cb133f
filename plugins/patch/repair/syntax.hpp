// A source file's functions as trees of what is written in them. The use of a macro is one node,
// whose children are the expressions in its arguments, so that every node can be edited.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "repair/tokens.hpp"

namespace crs {
class Ast;
}

namespace crs::repair {

/// Byte offsets. `end` is past the last byte.
struct Span {
  size_t begin = 0;
  size_t end = 0;

  bool holds(size_t offset) const { return begin <= offset && offset < end; }
  bool holds(const Span& other) const { return begin <= other.begin && other.end <= end; }
  bool operator==(const Span&) const = default;
};

struct ValueType {
  enum Class { other, integer, pointer, array };
  Class of = other;
  std::string spelling = {};  ///< As written.
  std::string target = {};    ///< What a pointer or array holds: canonical and unqualified.
  long long target_size = 0;
  long long size = 0;
  bool is_unsigned = false;
  bool is_const = false;
  bool is_code = false;  ///< A character, truth value or enumerator, rather than an amount.

  bool is_scalar() const { return of == integer || of == pointer; }
  /// Whether a value of one can stand where the other stood.
  bool matches(const ValueType& that) const { return of == that.of && target == that.target; }
};

/// A member as it is reached from a variable, as in "->size".
struct Field {
  std::string access;
  ValueType type;
};

struct Variable {
  std::string name;
  ValueType type;
  Span scope;
  /// Where it first has a value: the end of its declaration, or of the first assignment.
  size_t set_at = std::string::npos;
  bool is_parameter = false;
  int uses = 0;
  std::vector<Field> fields = {};
};

enum class Kind {
  block,
  branch,
  loop,
  selection,
  label,
  declaration,
  jump,
  macro,
  variable,
  constant,
  member,
  index,
  call,
  binary,
  unary,
  choice,
  parentheses,
  other
};

struct Node {
  Kind kind = Kind::other;
  Span span;         ///< A statement's includes its semicolon.
  std::string text;  ///< On one line. Empty when it is long, or holds a preprocessor directive.
  std::string op;    ///< Of a binary or unary expression.
  ValueType type;
  bool is_expression = false;
  bool is_statement = false;
  // These four count what macros expand to.
  bool has_effects = false;
  bool has_jump = false;
  bool uses_this = false;  ///< Or anything else that only its own class can name.
  std::vector<const Variable*> locals;

  const Node* parent = nullptr;
  const Node* condition = nullptr;  ///< Of a branch, loop or choice.
  std::vector<const Node*> children;

  bool is_logical() const { return op == "&&" || op == "||"; }
  bool is_comparison() const;
  /// Itself, or what its parentheses hold.
  const Node& bare() const;
  /// Its text without a statement's semicolon.
  std::string expression() const;
  /// The condition of a branch or loop; any other statement is its own head.
  const Node& head() const { return condition ? *condition : *this; }
  /// The innermost statement that holds it, or is it.
  const Node& statement() const;
  /// The statement so many places further on in its block, if there is one.
  const Node* neighbour(int distance) const;
  /// Whether it is a statement with no others in it.
  bool is_simple() const;
  /// Itself and all below it, in the order of the text.
  void walk(const std::function<void(const Node&)>& visit) const;
};

struct SourceFile;

struct Function {
  std::string name;
  std::string owner;  ///< The class of a method.
  const SourceFile* file = nullptr;
  int first_line = 0;
  const Node* body = nullptr;
  ValueType result;
  bool returns_nothing = false;
  std::deque<Variable> variables;
  std::vector<Field> members;  ///< Of `this`.

  /// The variable that a name means at a place, if it has a value there.
  const Variable* find(std::string_view variable, size_t offset) const;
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
  /// A node's text with its comments and layout, but with LF endings and without its indentation.
  std::string written(const Node& node) const;
  const Function* function_at(int line_number) const;
};

/// `parsed` must have been parsed with kSyntaxOptions. What did not parse is left out.
std::unique_ptr<SourceFile> read_source(const std::string& path, const Ast& parsed);
extern const unsigned kSyntaxOptions;

}  // namespace crs::repair
