// How a harness spells names, types and casts.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "harness/writer.hpp"
#include "survey/source/names.hpp"

namespace crs::recon {

std::string declaration(const std::string& type, const std::string& name) {
  if (type.find_first_of("([") != std::string::npos)
    throw Unsupported{"the type " + type + " cannot be declared simply"};
  return type + (type.ends_with('*') || type.ends_with('&') ? "" : " ") + name;
}

std::vector<std::string> enumerators(const ApiType& type, bool is_cxx) {
  std::vector<std::string> names;
  for (CXCursor value : children(clang_getTypeDeclaration(type.core)))
    if (value.kind == CXCursor_EnumConstantDecl &&
        !has_word(spelling(value), "count max last num invalid end force sentinel"))
      names.push_back(is_cxx ? qualified_name(value) : spelling(value));
  return names;
}

std::string Writer::variable(const std::string& hint) {
  std::string base = join(words_of(hint), "_");
  if (base.empty()) base = "value";
  const bool is_taken = contains(
      " data size given room i part input free close remove open new delete class this default "
      "template "
      "operator namespace int char long short float double bool enum struct union switch "
      "case const static register signed unsigned void errno stdin stdout stderr ",
      " " + base + " ");
  if (is_taken) base = "the_" + base;
  std::string name = base;
  for (int number = 2; !variables_.insert(name).second; ++number)
    name = base + std::to_string(number);
  return name;
}

std::string Writer::variable_for(const ApiType& type) {
  std::vector<std::string> words = words_of(last_name(type.name.substr(0, type.name.find('<'))));
  std::erase_if(words, [](const std::string& word) {
    return word.size() < 2 || word == "struct" || word == "type" || word == "st";
  });
  // A variable must not hide its own type.
  if (words.empty()) return variable("object");
  const bool hides = type.name == words.back() || type.name.ends_with(" " + words.back());
  return variable(hides ? "the_" + words.back() : words.back());
}

/// C++ spells a type relative to its scope, so outside it only the canonical name is right.
std::string Writer::type_text(CXType type) const {
  const std::string written = spelling(type);
  const bool is_known = !draft.is_cxx || written == "size_t" || written.starts_with("std::");
  return is_known ? written : spelling(clang_getCanonicalType(type));
}

std::string Writer::pointee_text(const ApiType& type) const {
  CXType pointee = clang_getPointeeType(type.written);
  if (pointee.kind == CXType_Invalid)
    pointee = clang_getPointeeType(clang_getCanonicalType(type.written));
  if (pointee.kind == CXType_Invalid) pointee = type.core;
  std::string text = type_text(pointee);
  if (text.starts_with("const ") && type.pointers < 2) text.erase(0, 6);
  return text;
}

std::string Writer::cast(const ApiType& type, const std::string& value) const {
  if (!type.stand_in.empty()) return fmt::format("reinterpret_cast<{}>({})", type.stand_in, value);
  std::string text = type.pointers > 0 && contains(spelling(type.written), "[")
                         ? (type.is_const ? "const " : "") + type.name + " *"
                         : type_text(type.written);
  for (const char* qualifier : {"__restrict", "restrict", "const"})
    if (text.ends_with(qualifier)) text.resize(text.rfind('*') + 1);
  if (type.pointers == 0 && text.starts_with("const ")) text.erase(0, 6);
  if (type.is_reference) text = type.name;
  if (!draft.is_cxx)
    return fmt::format(fmt::runtime(contains(value, " ") ? "({})({})" : "({}){}"), text, value);

  return fmt::format("{}_cast<{}>({})", type.pointers == 0 ? "static" : "reinterpret", text, value);
}

void Writer::add_helper(const std::string& name, const std::string& definition) {
  if (std::ranges::none_of(draft.helpers, [&](const auto& helper) { return helper.first == name; }))
    draft.helpers.emplace_back(name, definition);
}

}  // namespace crs::recon
