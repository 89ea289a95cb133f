// Chooses concrete types for a template's parameters, so that it can be called like any function.
#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "survey/source/api.hpp"
#include "survey/source/names.hpp"

namespace crs::recon {
namespace {

bool is_open(const Parameter& parameter) {
  return parameter.type.name.starts_with("type-parameter-") && !contains(parameter.type.name, ".");
}

void make_characters(ApiType& type, bool is_const) {
  type = {.base = Base::character,
          .name = "char",
          .pointers = 1,
          .is_const = is_const,
          .stand_in = is_const ? "const char *" : "char *"};
}

/// A default that is a built-in type has no cursor, so this looks for anything after the name.
bool has_default_argument(CXCursor parameter) {
  return end_of(parameter).offset >
         position_of(clang_getCursorLocation(parameter)).offset + spelling(parameter).size();
}

}  // namespace

void choose_template_types(ApiFunction& function) {
  if (!is_parsing_name(function.name)) return;
  std::vector<Parameter>& parameters = function.parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    ApiType& type = parameters[i].type;
    if (!is_open(parameters[i])) continue;
    const bool is_range = i + 1 < parameters.size() && parameters[i + 1].type.name == type.name &&
                          type.pointers == 0 && has_word(parameters[i + 1].name, "last end");
    if (is_range) {
      make_characters(parameters[i + 1].type, true);
      make_characters(type, true);
    } else if (type.pointers == 1) {
      make_characters(type, type.is_const);
    } else if (i == 0 && type.pointers == 0 &&
               has_word(parameters[i].name, "i in input s str string text src source")) {
      type = {.base = Base::container, .name = "std::string", .is_const = true};
    }
    return;
  }
}

std::string template_arguments(CXCursor declaration) {
  std::vector<std::string> arguments;
  for (CXCursor child : children(declaration)) {
    const bool is_type = child.kind == CXCursor_TemplateTypeParameter;
    if (!is_type && child.kind != CXCursor_NonTypeTemplateParameter) continue;
    // A function's types come from its arguments.
    if ((is_type && declaration.kind == CXCursor_FunctionTemplate) || has_default_argument(child))
      break;
    arguments.emplace_back(is_type ? "char" : "0");
  }
  const bool is_class = declaration.kind == CXCursor_ClassTemplate;
  return arguments.empty() && !is_class ? "" : "<" + join(arguments, ", ") + ">";
}

}  // namespace crs::recon
