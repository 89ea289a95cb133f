// What a caller stores in the library's structs: the input, the output, a place to jump to.
#include <fmt/format.h>

#include "harness/writer.hpp"
#include "survey/source/names.hpp"

namespace crs::recon {

Held Writer::create_plain(const ApiType& type) {
  if (caution_ != Caution::bare || !catalog_->destroyer(type.name, *entry_, *habits_)) {
    const Held held = zeroed(type, "");
    defer_release(held, *entry_);
    return held;
  }
  // The last thing to try: the function that cleans up may free the struct itself.
  const Held held{type, variable_for(type), true};
  draft.body.line(fmt::format("{} = {};", declaration(pointee_text(type) + " *", held.variable),
                              cast(type, "calloc(1, sizeof *" + held.variable + ")")));
  defer_release(held, *entry_);
  return held;
}

void Writer::fill_fields(const Held& held) {
  Aftermath after;
  for (const Parameter& field : entry_->fields) {
    const std::string value =
        field.is_input() ? input_argument(field) : argument(*entry_, field, after);
    draft.body.line(fmt::format("{}{} = {};", held.member(), field.name, value));
  }
  if (entry_->any_input()->role != Role::reader) return;
  // The library calls the rest of a table of callbacks without asking whether they are there.
  for (CXCursor field : children(clang_getTypeDeclaration(held.type.core))) {
    const ApiType type = describe_type(clang_getCursorType(field));
    const std::string name = spelling(field);
    if (field.kind != CXCursor_FieldDecl || !type.is(Base::function, 1) ||
        name == entry_->any_input()->name)
      continue;
    if (const std::string value = source_callback(type, name); value != null())
      draft.body.line(fmt::format("{}{} = {};", held.member(), name, value));
  }
}

void Writer::fill_settings(const Held& held) {
  for (CXCursor field : children(clang_getTypeDeclaration(held.type.core))) {
    if (field.kind != CXCursor_FieldDecl) continue;
    const ApiType type = describe_type(clang_getCursorType(field));
    const std::string name = spelling(field);
    std::string value = type.is(Base::function, 1) ? callback(type, name) : null();
    if (type.is(Base::integer) && has_word(name, "flags options extensions") && chooses()) {
      value = variable(name);
      const std::string low = next_choice(), high = next_choice();
      draft.choices.push_back(fmt::format("unsigned {} = {} | {} << 8;", value, low, high));
    }
    if (value != null()) draft.body.line(fmt::format("{}{} = {};", held.member(), name, value));
  }
}

void Writer::open_jump(const std::string& buffer) {
  draft.body.open("if (!setjmp(" + buffer + "))");
  draft.ignores_leaks = true;  // A jump passes by the code that would free.
}

std::string Writer::jump_argument(const ApiType& type) {
  add_helper("on_error", "static jmp_buf on_error;\n");
  open_jump("on_error");
  return points_to_array(type) ? "&on_error" : "on_error";
}

bool Writer::catch_jump_in(const Held& held) {
  for (CXCursor field : children(clang_getTypeDeclaration(held.type.core))) {
    const ApiType type = describe_type(clang_getCursorType(field));
    if (field.kind != CXCursor_FieldDecl || type.base != Base::jump || !is_accessible(field))
      continue;
    const std::string place = held.member() + spelling(field);
    if (type.pointers == 0)
      open_jump(place);
    else
      draft.body.line(place + " = " + jump_argument(type) + ";");
    return true;
  }
  return false;
}

void Writer::catch_jump(const std::optional<Held>& handle) {
  if (!catalog_->jumps() || (handle && catch_jump_in(*handle))) return;
  for (const Callable& function : catalog_->functions()) {
    const ApiType* subject = function.subject();
    if (&function == entry_ || function.input() || function.result.base == Base::record ||
        (subject && (!handle || subject->name != handle->type.name)))
      continue;
    const size_t others = function.parameters.size() - (subject && !function.is_method());
    Aftermath ignored;
    if (function.result.base == Base::jump && others == 0)
      return open_jump((points_to_array(function.result) ? "*" : "") +
                       expression(function, handle, ignored));
    if (function.find(Role::jump) && others == 1)
      return draft.body.line(expression(function, handle, ignored) + ";");
  }
  if (!catalog_->jump_variable().empty()) open_jump(catalog_->jump_variable());
}

}  // namespace crs::recon
