// A function as its caller sees it: the types of its parameters, and what each one is for.
#pragma once

#include <crs/toolkit/ast.hpp>
#include <optional>
#include <string>
#include <vector>

namespace crs::recon {

/// What is left of a type without its pointers, references and typedefs.
enum class Base {
  nothing,
  boolean,
  character,
  byte,
  integer,
  real,
  enumeration,
  record,  ///< A struct, a class, or a handle that is a typedef of void or bytes.
  function,
  file,
  container,  ///< A C++ string, string view or vector of bytes.
  in_stream,
  out_stream,
  jump,  ///< A jmp_buf.
  other
};

struct ApiType {
  CXType written{};
  CXType core{};  ///< The canonical type of the base.
  Base base = Base::other;
  std::string name;  ///< Of the base, in full.
  int pointers = 0;
  bool is_reference = false;
  bool is_const = false;  ///< The base is.
  /// How to spell the type chosen for a template's parameter, which libclang has no type for.
  std::string stand_in;

  bool is(Base wanted, int depth = 0) const { return base == wanted && pointers == depth; }
  bool is_bytes() const {
    return pointers == 1 &&
           (base == Base::character || base == Base::byte || base == Base::nothing);
  }
};

enum class Role {
  unknown,
  // The untrusted input, of which a function has one at most.
  buffer,
  text,
  container,
  stream,
  file,
  path,
  descriptor,
  reader,
  // What belongs with a buffer.
  buffer_size,
  buffer_end,
  spare,  ///< A further buffer, such as a dictionary.
  spare_size,
  output,
  output_size,
  room,  ///< An output whose size the function is not told.
  room_end,
  // The rest.
  word,  ///< A string that is not the input.
  number,
  flag,
  options,
  choice,
  callback,
  user_data,
  object,
  result,  ///< Where the function stores a number or a pointer.
  sink,    ///< A file or stream to write to.
  jump,    ///< Where to longjmp on an error.
};

struct Parameter {
  std::string name;
  ApiType type;
  bool has_default = false;
  Role role = Role::unknown;
  std::optional<long long> usual;  ///< What most callers outside the library pass.
  bool is_bounded = false;         ///< The function compares it with an upper limit.

  bool is_input() const { return role >= Role::buffer && role <= Role::reader; }
};

/// Valid while its Ast lives.
struct ApiFunction {
  CXCursor cursor{};
  std::string name;  ///< Qualified.
  ApiType result;
  std::vector<Parameter> parameters;
  /// The class of a constructor, or of a method that is not static.
  ApiType owner;
  bool is_constructor = false;
  bool is_const = false;
  bool is_deprecated = false;

  bool is_method() const { return owner.base == Base::record && !is_constructor; }
  const Parameter* find(Role role) const;
  /// The parameter that brings untrusted bytes, or null.
  const Parameter* input() const;
};

ApiType describe_type(CXType type);
/// As `jmp_buf *` does, and a pointer to its element does not.
bool points_to_array(const ApiType& type);
bool is_function(CXCursor cursor);
/// Public itself, and in every class around it.
bool is_accessible(CXCursor declaration);
/// The key that a declaration has in every file.
std::string symbol_of(CXCursor declaration);

/// `names` fills in for parameters that the declaration leaves unnamed.
ApiFunction describe_function(CXCursor declaration, const std::vector<std::string>& names = {});

/// The fields of a struct that a caller would store input and output in, named as after a dot.
struct InputFields {
  size_t parameter = 0;
  std::vector<Parameter> fields;  ///< Empty unless one of them is input.
};
InputFields input_fields(const ApiFunction& function);

/// Makes characters, or a string, of the input of a template that parses.
void choose_template_types(ApiFunction& function);
/// What must follow the name of a template to call or declare it, as in <0>.
std::string template_arguments(CXCursor declaration);

void assign_roles(ApiFunction& function);
bool is_input_name(std::string_view name);
bool is_output_name(std::string_view name);
/// A buffer that takes a message, and none of the function's real output.
bool is_message_name(std::string_view name);
bool is_size_name(std::string_view name);

}  // namespace crs::recon
