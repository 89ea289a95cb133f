// Works out what each parameter is for, from its type, its name and its neighbours.
#include <re2/re2.h>

#include <algorithm>

#include "survey/source/api.hpp"
#include "survey/source/names.hpp"

namespace crs::recon {
namespace {

using Parameters = std::vector<Parameter>;

bool is_text_name(std::string_view name) {
  return has_word(name,
                  "str string text txt input src source json xml yaml html doc document "
                  "content* line expr* pattern regex* uri url query script code markup s");
}

bool is_path_name(std::string_view name) {
  return has_word(name, "*path* path* file filename* *filename fname fn");
}

bool is_end_name(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  return !words.empty() && (has_word(words.back(), "end last limit stop") || name == "end_ptr");
}

bool is_size(const Parameter& parameter) {
  const ApiType& type = parameter.type;
  if (parameter.role != Role::unknown || type.base != Base::integer || type.pointers > 1)
    return false;
  if (is_size_name(parameter.name)) return true;
  return type.pointers == 0 && has_word(spelling(type.written), "size ssize") &&
         !has_word(parameter.name, "flag* option* opt opts offset index idx pos* depth");
}

/// Whether the function writes the buffer rather than reads it.
bool is_output(const ApiFunction& function, const Parameter& buffer) {
  if (buffer.type.is_const || is_input_name(buffer.name)) return false;
  if (is_output_name(buffer.name)) return true;
  // After other bytes, a message is the function's; by itself, it is what the function parses.
  if (is_message_name(buffer.name) && &buffer != function.parameters.data() &&
      (&buffer)[-1].type.is_bytes())
    return true;
  const bool has_other_input =
      std::ranges::any_of(function.parameters, [&](const Parameter& other) {
        return &other != &buffer && other.type.is_bytes() &&
               (other.type.is_const || is_input_name(other.name));
      });
  // In `read(handle, buffer, size)` the buffer is filled; in `parse(buffer, size)` it is not.
  const bool fills = has_word(last_name(function.name), "read fread gzread get recv receive") &&
                     !has_word(function.name, "mem* buf*");
  return has_other_input || fills || !is_parsing_name(function.name);
}

/// The size that follows a buffer, as in (a, a_size, b, b_size) and (a, b, a_size, b_size).
Parameter* size_of(Parameters& parameters, size_t buffer, bool is_written) {
  const bool is_in_a_row = buffer + 1 < parameters.size() && parameters[buffer + 1].type.is_bytes();
  const size_t end = std::min(parameters.size(), buffer + (is_in_a_row ? 5 : 2));
  for (size_t i = buffer + 1; i < end; ++i) {
    const std::string& name = parameters[i].name;
    const bool is_other_side =
        is_written ? is_input_name(name)
                   : is_output_name(name) || (is_in_a_row && i == buffer + 2 &&
                                              is_message_name(parameters[buffer + 1].name) &&
                                              !parameters[buffer + 1].type.is_const);
    if (is_size(parameters[i]) && !is_other_side) return &parameters[i];
  }
  if (buffer > 0 && parameters[buffer - 1].type.is_bytes()) {
    for (size_t i = buffer + 1; i < std::min(parameters.size(), buffer + 4); ++i)
      if (is_size(parameters[i])) return &parameters[i];
  }
  return buffer > 0 && is_size(parameters[buffer - 1]) && is_size_name(parameters[buffer - 1].name)
             ? &parameters[buffer - 1]
             : nullptr;
}

/// The only number that comes with constant bytes is their length, unless it says otherwise.
Parameter* only_number_after(Parameters& parameters, size_t buffer) {
  const ApiType& type = parameters[buffer].type;
  const auto is_number = [](const Parameter& one) { return one.type.is(Base::integer); };
  if (!type.is_const || type.base == Base::character || buffer + 1 == parameters.size() ||
      std::ranges::count_if(parameters, is_number) != 1)
    return nullptr;
  Parameter& next = parameters[buffer + 1];
  return is_number(next) && next.role == Role::unknown &&
                 !has_word(next.name,
                           "*flag* opt* mode type kind off* index idx i pos* bit* width height "
                           "level depth id tag key val* version format fd seed")
             ? &next
             : nullptr;
}

bool is_user_data(const Parameter& parameter) {
  return parameter.type.is(Base::nothing, 1) &&
         has_word(parameter.name, "user* ctx context opaque arg cookie closure priv* client udata");
}

void assign_buffers(ApiFunction& function) {
  Parameters& parameters = function.parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    Parameter& buffer = parameters[i];
    if (buffer.role != Role::unknown || !buffer.type.is_bytes() || is_user_data(buffer)) continue;
    // What follows a callback is passed back to it.
    if (buffer.type.is(Base::nothing, 1) && !buffer.type.is_const && i > 0 &&
        parameters[i - 1].type.base == Base::function && !size_of(parameters, i, false))
      continue;
    if (buffer.type.base == Base::character && is_path_name(buffer.name)) continue;
    const bool is_written = is_output(function, buffer);
    const bool is_spare =
        function.input() || has_word(buffer.name, "dict* key iv salt name prefix");
    if (i + 1 < parameters.size() && parameters[i + 1].type.is_bytes() && !is_written &&
        !is_spare && is_end_name(parameters[i + 1].name) &&
        parameters[i + 1].type.is_const == buffer.type.is_const) {
      buffer.role = Role::buffer;
      parameters[i + 1].role = Role::buffer_end;
      continue;
    }
    Parameter* size = size_of(parameters, i, is_written);
    if (!size) size = only_number_after(parameters, i);
    if (size) {
      buffer.role = is_written ? Role::output : is_spare ? Role::spare : Role::buffer;
      size->role = is_written ? Role::output_size : is_spare ? Role::spare_size : Role::buffer_size;
    } else if (is_written && is_output_name(buffer.name)) {
      buffer.role = is_end_name(buffer.name) ? Role::room_end : Role::room;
    }
  }
}

/// Input that comes as aligned words, as in init(stream *, uint32_t *buffer, int size).
void assign_words(ApiFunction& function) {
  Parameters& parameters = function.parameters;
  const std::string_view name = last_name(function.name);
  for (size_t i = 0; i + 1 < parameters.size() && !function.input(); ++i) {
    Parameter &words = parameters[i], &size = parameters[i + 1];
    const bool is_read = words.type.is_const ? is_parsing_name(name) || is_creating_name(name)
                                             : has_word(name, "init* open *parse");
    if (words.role != Role::unknown || !words.type.is(Base::integer, 1) || !is_read ||
        !has_word(words.name, "buf* data words in input src") || is_output_name(words.name) ||
        is_writing_name(name) || !is_size(size) || size.type.pointers > 0)
      continue;
    words.role = Role::buffer;
    size.role = Role::buffer_size;
  }
}

/// An array of numbers or structs to fill, as in (token *tokens, unsigned token_count).
void assign_arrays(Parameters& parameters) {
  for (size_t i = 0; i + 1 < parameters.size(); ++i) {
    Parameter &array = parameters[i], &count = parameters[i + 1];
    const bool has_elements =
        array.type.is(Base::integer, 1) || (i > 0 && array.type.is(Base::record, 1));
    if (array.role != Role::unknown || !has_elements || array.type.is_const ||
        is_size_name(array.name) || clang_Type_getSizeOf(array.type.core) <= 0 || !is_size(count) ||
        count.type.pointers > 0)
      continue;
    array.role = Role::output;
    count.role = Role::output_size;
  }
}

bool is_reader(const ApiFunction& function, const Parameter& callback) {
  bool has_buffer = false, has_size = false;
  for (int i = 0; i < clang_getNumArgTypes(callback.type.core); ++i) {
    const ApiType type = describe_type(clang_getArgType(callback.type.core, i));
    has_size |= has_buffer && type.is(Base::integer);
    has_buffer |= type.is_bytes() && !type.is_const;
  }
  const std::string names = callback.name + " " + spelling(callback.type.written);
  return has_size && describe_type(clang_getResultType(callback.type.core)).is(Base::integer) &&
         !is_writing_name(function.name) && !has_word(names, "write* out* *alloc*") &&
         has_word(names, "read* in input* source fill load pull");
}

Role string_role(const ApiFunction& function, const Parameter& parameter) {
  const bool parses = is_parsing_name(function.name);
  const bool opens = has_word(last_name(function.name), "open") ||
                     (function.is_constructor && !has_word(function.name, "*writer out* log*"));
  const std::string_view name = last_name(function.name);
  const bool names_file = has_word(name, "file* open") && !is_text_name(parameter.name) &&
                          !has_word(parameter.name, "mode enc*");
  if (is_path_name(parameter.name) || names_file)
    return (parses || opens) && !is_writing_name(name) ? Role::path : Role::unknown;
  const bool is_label =
      has_word(parameter.name, "name key mode enc* charset format fmt tag prefix");
  const bool stores = has_word(name,
                               "add set get new create insert append has find delete remove detach "
                               "replace lookup push") ||
                      is_writing_name(name);
  const bool is_all_it_takes = function.parameters.size() == 1 && !function.is_method();
  // An interpreter is given its text first, and told to run it afterwards.
  const bool attaches =
      has_word(name, "set") && has_word(name, "expr* formula script pattern regex* query input");
  const bool is_input =
      !is_label &&
      (parses || attaches || ((is_text_name(parameter.name) || is_all_it_takes) && !stores));
  if (parameter.type.base == Base::container) return is_input ? Role::container : Role::word;
  // Without a size, only characters can be a string. A size that is left over may be its length.
  const Parameter* output = function.find(Role::output);
  const bool is_string =
      is_text_name(parameter.name) ||
      (parameter.type.base == Base::character && (!output || is_message_name(output->name)));
  if (!is_string || std::ranges::any_of(function.parameters, [](const Parameter& other) {
        return is_size(other) && other.type.pointers == 0 && !other.has_default;
      }))
    return parameter.type.is_const && is_label ? Role::word : Role::unknown;
  if (parameter.type.is_const) return is_input ? Role::text : Role::word;
  return is_input && !is_output_name(parameter.name) ? Role::text : Role::unknown;
}

Role number_role(const ApiFunction& function, const Parameter& parameter) {
  if (has_word(parameter.name, "fd fildes") ||
      (has_word(last_name(function.name), "*fd handle") && &parameter == &function.parameters[0]))
    return is_writing_name(function.name) ? Role::unknown : Role::descriptor;
  if (has_word(parameter.name, "*flag *flags option* opt opts")) return Role::options;
  return parameter.type.base == Base::boolean ? Role::flag : Role::number;
}

Role pointer_role(const ApiFunction& function, const Parameter& parameter) {
  const ApiType& type = parameter.type;
  if (type.is(Base::function, 1))
    return is_reader(function, parameter) ? Role::reader : Role::callback;
  if (type.is(Base::file, 1))
    return is_writing_name(function.name) || is_output_name(parameter.name) ||
                   has_word(function.name, "out* log*")
               ? Role::sink
               : Role::file;
  if (type.is(Base::nothing, 1)) {
    const bool has_callback = std::ranges::any_of(function.parameters, [](const Parameter& other) {
      return other.type.base == Base::function;
    });
    return has_callback || is_user_data(parameter) ? Role::user_data : Role::unknown;
  }
  if (type.is_bytes()) return string_role(function, parameter);
  if (type.is(Base::record, 1)) return Role::object;
  static const RE2 collection(R"(std::(\w+::)?(vector|list|deque|(unordered_)?(map|set))<.*)");
  if (!type.is_const && type.pointers <= 1 && RE2::FullMatch(type.name, collection))
    return Role::result;
  if (type.pointers == 2 && type.base != Base::other && type.base != Base::function)
    return has_word(parameter.name, "argv") ? Role::unknown : Role::result;
  const bool is_scalar = type.base == Base::integer || type.base == Base::boolean ||
                         type.base == Base::real || type.base == Base::enumeration;
  const bool is_array = has_word(parameter.name, "buf* dst dest array data pixels samples") &&
                        !is_size_name(parameter.name);
  return is_scalar && type.pointers <= 1 && !type.is_const && !is_array ? Role::result
                                                                        : Role::unknown;
}

Role role_of(const ApiFunction& function, const Parameter& parameter) {
  const ApiType& type = parameter.type;
  if (type.base == Base::container) {
    if (type.is_const || (type.pointers == 0 && !type.is_reference))
      return type.pointers == 0 ? string_role(function, parameter) : Role::unknown;
    return type.pointers <= 1 ? Role::result : Role::unknown;
  }
  if (type.base == Base::jump) return Role::jump;
  if (type.is(Base::in_stream)) return Role::stream;
  if (type.is(Base::out_stream)) return Role::sink;
  if (type.is(Base::record)) return Role::object;
  if (type.pointers > 0 || (type.is_reference && !type.is_const))
    return pointer_role(function, parameter);
  if (type.base == Base::enumeration) return Role::choice;
  const bool is_number = type.base >= Base::boolean && type.base <= Base::real;
  return is_number ? number_role(function, parameter) : Role::unknown;
}

}  // namespace

bool is_output_name(std::string_view name) {
  return has_word(name,
                  "out* dst* dest* target to result decoded decompressed uncompressed "
                  "capacity cap err*");
}

bool is_input_name(std::string_view name) {
  return has_word(name, "in input* inbuf* inlen src* source*");
}

bool is_message_name(std::string_view name) {
  return has_word(name, "err* *error msg* message why reason");
}

bool is_size_name(std::string_view name) {
  return has_word(name,
                  "*len len* *length *size *sz *siz n nb num count cnt *bytes capacity cap avail* "
                  "*frames *samples");
}

void assign_roles(ApiFunction& function) {
  assign_buffers(function);
  assign_words(function);
  assign_arrays(function.parameters);
  // A name given with a stream is only a label, so strings come last.
  for (const bool strings : {false, true}) {
    for (Parameter& parameter : function.parameters) {
      const bool is_string = parameter.type.is_bytes() || parameter.type.base == Base::container;
      if (parameter.role != Role::unknown || is_string != strings) continue;
      Role role = role_of(function, parameter);
      if (role >= Role::buffer && role <= Role::reader && function.input())
        role = is_string && parameter.type.is_const ? Role::word : Role::unknown;
      parameter.role = role;
    }
  }
}

}  // namespace crs::recon
