// Input that a caller passes in a struct. Fields get their roles as parameters do.
#include <algorithm>

#include "survey/source/api.hpp"
#include "survey/source/names.hpp"

namespace crs::recon {
namespace {

std::vector<Parameter> fields_of(const ApiType& record, const std::string& prefix = "") {
  std::vector<Parameter> fields;
  for (CXCursor field : children(clang_getTypeDeclaration(record.core))) {
    if (field.kind != CXCursor_FieldDecl || !is_accessible(field) ||
        has_word(spelling(field), "log* debug trace total*"))
      continue;
    const Parameter one{prefix + spelling(field), describe_type(clang_getCursorType(field))};
    if (!one.type.is(Base::record) || !prefix.empty()) {
      fields.push_back(one);
    } else if (is_input_name(one.name) || is_output_name(one.name)) {
      const std::vector<Parameter> inner = fields_of(one.type, one.name + ".");
      fields.insert(fields.end(), inner.begin(), inner.end());
    }
  }
  return fields;
}

/// Other buffers are the library's own, and it may free them.
bool is_callers_output(const Parameter& field) {
  return field.role == Role::output && is_output_name(field.name) && !is_message_name(field.name);
}

bool is_callers(const std::vector<Parameter>& fields, size_t i) {
  const Parameter& field = fields[i];
  switch (field.role) {
    case Role::buffer:
      return field.type.is_const || is_input_name(field.name);
    case Role::file:
    case Role::reader:
    case Role::buffer_size:
    case Role::buffer_end:
    case Role::room_end:
      return true;
    case Role::room:
      return !is_message_name(field.name);
    case Role::output_size:
      return (i > 0 && is_callers_output(fields[i - 1])) || is_output_name(field.name) ||
             (i + 1 < fields.size() && is_callers_output(fields[i + 1]));
    default:
      return is_callers_output(field);
  }
}

std::vector<Parameter> input_fields_in(const ApiFunction& function, const Parameter& holder) {
  if (holder.role != Role::object || holder.type.pointers != 1 ||
      !clang_isPODType(holder.type.core))
    return {};
  ApiFunction record{.name = function.name, .parameters = fields_of(holder.type)};
  assign_roles(record);
  std::vector<Parameter> fields;
  for (size_t i = 0; i < record.parameters.size(); ++i)
    if (is_callers(record.parameters, i)) fields.push_back(record.parameters[i]);
  // After the first struct, only a table of callbacks is sure to be the caller's to fill.
  const auto is_source = [&](const Parameter& field) {
    return &holder == function.find(Role::object)
               ? field.is_input()
               : field.role == Role::reader && is_parsing_name(function.name);
  };
  return std::ranges::any_of(fields, is_source) ? fields : std::vector<Parameter>();
}

}  // namespace

InputFields input_fields(const ApiFunction& function) {
  if (function.input() || function.owner.base == Base::record || is_creating_name(function.name) ||
      is_destroying_name(function.name))
    return {};
  for (size_t i = 0; i < function.parameters.size(); ++i)
    if (std::vector<Parameter> fields = input_fields_in(function, function.parameters[i]);
        !fields.empty())
      return {i, std::move(fields)};
  return {};
}

}  // namespace crs::recon
