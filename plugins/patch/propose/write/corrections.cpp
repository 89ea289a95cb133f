#include "propose/write/corrections.hpp"

namespace crs::propose {
namespace {

/// Each place of a token in a macro's body, and in those of the macros that it uses.
void find_in_macro(const Program& program, const std::string& name, std::string_view wanted,
                   Names& seen, Edit& found) {
  const auto macro = program.macros.find(name);
  if (macro == program.macros.end() || !seen.insert(name).second) return;
  const SourceFile& file = *macro->second.file;
  for (const std::string_view token : tokens_of(file.at(macro->second.span))) {
    const size_t at = token.data() - file.text.data();
    if (token == wanted) found.push_back({&file, {at, at + token.size()}, ""});
    find_in_macro(program, std::string(token), wanted, seen, found);
  }
}

}  // namespace

Edit with_other_strictness(const Program& program, const Node& comparison) {
  const std::string op =
      comparison.op.size() == 2 ? comparison.op.substr(0, 1) : comparison.op + "=";
  if (comparison.is_written && !comparison.is_macro) {
    const size_t at = comparison.file().text.find(comparison.op, comparison.child(0).outer.end);
    return comparison.span.holds(at)
               ? Edit{{&comparison.file(), {at, at + comparison.op.size()}, op}}
               : Edit();
  }
  const Node* use = comparison.macro_use();
  Edit found;
  Names seen;
  if (use)
    find_in_macro(program, std::string(tokens_of(use->file().at(use->span)).at(0)), comparison.op,
                  seen, found);
  if (found.size() != 1) return {};
  found[0].text = op;
  return found;
}

Edit with_test(const Node& test, const std::string& condition) {
  const Node& parent = *test.parent;
  if (!parent.is_expression || test.outer != test.span) return replace(test, condition);
  return replace(test, operand(condition, parent.is_logical()           ? parent.op
                                          : parent.kind == Kind::choice ? "?"
                                                                        : "!"));
}

Edit with_type(const Program& program, const Node& object, const std::string& type) {
  Written declaration;
  if (object.variable && object.variable->definition) {
    declaration = {&object.file(), object.variable->declaration};
  } else if (const auto member = program.members.find(object.symbol + "." + object.op);
             member != program.members.end()) {
    declaration = member->second;
  } else {
    return {};
  }
  const SourceFile& file = *declaration.file;
  const std::string& old = object.type.spelling;
  const size_t at = file.text.find(old, declaration.span.begin);
  const std::vector<std::string_view> rest =
      tokens_of(file.at({declaration.span.end, declaration.span.end + 20}));
  const bool is_alone =
      !rest.empty() && rest[0] == ";" && is_one_expression(file.at(declaration.span));
  return is_alone && declaration.span.holds(at) ? replace(file, {at, at + old.size()}, type)
                                                : Edit();
}

}  // namespace crs::propose
