#include "harness/writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "survey/source/names.hpp"

namespace crs::recon {
namespace {

constexpr int kDeepestCreation = 2;

std::string passed(const Held& held, const ApiType& type) {
  return type.pointers > 0 ? held.pointer() : held.value();
}

/// A default is kept, unless the parameter picks a mode or would leave an output unmade.
bool is_worth_giving(const Parameter& parameter, bool chooses) {
  if (!parameter.has_default || parameter.role == Role::buffer_size) return true;
  if (parameter.role == Role::object)
    return !parameter.type.is_const && parameter.type.pointers == 1;
  return chooses && (parameter.role == Role::flag || parameter.role == Role::choice ||
                     parameter.role == Role::options);
}

bool is_public_destructor_or_none(const ApiType& type) {
  return std::ranges::none_of(children(clang_getTypeDeclaration(type.core)), [](CXCursor member) {
    return member.kind == CXCursor_Destructor && !is_accessible(member);
  });
}

bool has_callbacks(const ApiType& type) {
  return std::ranges::any_of(children(clang_getTypeDeclaration(type.core)), [](CXCursor member) {
    return member.kind == CXCursor_FieldDecl &&
           describe_type(clang_getCursorType(member)).is(Base::function, 1);
  });
}

/// Its default constructor is implicit or defaulted, and so is in no catalog.
bool has_plain_constructor(const ApiType& type) {
  bool has_any = false, has_default = false;
  for (CXCursor member : children(clang_getTypeDeclaration(type.core))) {
    if (member.kind != CXCursor_Constructor) continue;
    has_any = true;
    has_default |= clang_CXXConstructor_isDefaultConstructor(member) && is_accessible(member) &&
                   clang_getCursorAvailability(member) == CXAvailability_Available;
  }
  return !has_any || has_default;
}

}  // namespace

bool is_getter(const Callable& function) {
  return has_word(last_name(function.name),
                  "get peek find lookup first last next prev* root child at") &&
         !is_parsing_name(function.name);
}

Writer::Writer(const Catalog& catalog, const Habits& habits, const Callable& entry, bool is_cxx,
               Caution caution)
    : catalog_(&catalog), habits_(&habits), entry_(&entry), caution_(caution) {
  draft.is_cxx = is_cxx;
}

std::string Writer::success_test(const Callable& function, const std::string& call) const {
  const ApiType& result = function.result;
  if (result.is(Base::boolean)) return call;
  if (result.is(Base::enumeration))
    for (const std::string& value : enumerators(result, draft.is_cxx))
      if (has_word(last_name(value), "ok okay success noerr*") ||
          contains(lower(value), "no_error") || contains(lower(value), "error_none"))
        return call + " == " + value;
  if (result.is(Base::integer) && result.name == "int" &&
      (function.success == 0 || function.success == 1))
    return fmt::format("{} == {}", call, *function.success);
  if (result.is(Base::integer) && result.name == "int" && catalog_->succeeds_with_zero() &&
      !function.find(Role::output) && nesting_ == 0 && caution_ < Caution::bare)
    return call + " == 0";
  return "";
}

std::string Writer::expression(const Callable& function, const std::optional<Held>& subject,
                               Aftermath& after) {
  std::vector<std::string> arguments;
  bool has_subject = !subject || function.is_method();
  for (const Parameter& parameter : function.parameters) {
    if (!is_worth_giving(parameter, chooses())) break;
    const bool is_subject = subject && parameter.role == Role::object &&
                            lineage_of(subject->type).contains(parameter.type.name);
    // A second object of the same type is safe to share only if the call cannot change it.
    if (is_subject && (!has_subject || (parameter.type.is_const && !function.is_method() &&
                                        function.subject()->is_const)))
      arguments.push_back(passed(*subject, parameter.type));
    else
      arguments.push_back(argument(function, parameter, after));
    has_subject |= is_subject;
  }
  const std::string list = function.template_arguments + "(" + join(arguments, ", ") + ")";
  if (function.is_constructor) return arguments.empty() ? "" : list;
  if (!function.is_method()) return function.name + list;
  if (!subject) throw Unsupported{"there is no " + function.owner.name + " to call it on"};
  return subject->member() + std::string(last_name(function.name)) + list;
}

std::string Writer::plain_call(const Callable& function, const Held& subject) {
  Aftermath ignored;
  return expression(function, subject, ignored);
}

void Writer::test_success(const Callable& function, const std::string& call, bool loop) {
  std::string test = success_test(function, call);
  // Whatever else its result may mean, a negative one is no success.
  if (test.empty() && may_choose && function.input() && function.result.is(Base::integer) &&
      !contains(function.result.name, "unsigned"))
    test = call + " >= 0";
  if (test.empty()) return draft.body.line(call + ";");
  if (!loop) return draft.body.open("if (" + test + ")");
  draft.body.line(test == call ? "if (!" + call + ") break;"
                               : "if (" + replace_all(test, ") == ", ") != ") + ") break;");
}

void Writer::defer_release(const Held& held, const Callable& maker) {
  if (held.type.base != Base::record) {
    draft.body.defer(fmt::format("{}({});", catalog_->deallocator(), held.variable));
    return;
  }
  const Callable* destroyer = catalog_->destroyer(held.type.name, maker, *habits_);
  if (!destroyer) {
    if (held.is_pointer && is_class(held.type) && is_public_destructor_or_none(held.type))
      draft.body.defer("delete " + held.variable + ";");
    else if (held.is_pointer && !draft.is_cxx)
      draft.body.defer(fmt::format("{}({});", catalog_->deallocator(), held.variable));
    return;
  }
  const bool takes_address = destroyer->parameters[0].type.pointers == 2;
  std::vector<std::string> arguments{takes_address ? "&" + held.variable : held.pointer()};
  Aftermath ignored;
  for (size_t i = 1; i < destroyer->parameters.size(); ++i)
    arguments.push_back(result_argument(destroyer->parameters[i], ignored));
  draft.body.defer(fmt::format("{}({});", destroyer->name, join(arguments, ", ")));
}

std::optional<Held> Writer::keep_result(const Callable& function, const std::string& call,
                                        const Aftermath& after, bool loop) {
  const ApiType& result = function.result;
  if (function.is_constructor) {
    const Held made{function.owner, variable_for(function.owner)};
    draft.body.line(function.owner.name + " " + made.variable + call + ";");
    return made;
  }
  const bool is_owned =
      (caution_ != Caution::borrowing || &function != entry_) && function.allocates &&
      !result.is_const && !is_getter(function) && !function.is_method() &&
      (result.base == Base::record || (after.capacity.empty() && !function.find(Role::room)));
  const bool is_object = result.base == Base::record && result.pointers <= 1;
  // Untyped memory from a long-lived object is mostly that object's own buffer.
  if (is_owned && result.is(Base::nothing, 1) && function.subject()) {
    draft.ignores_leaks = true;
    return std::nullopt;
  }
  if (!is_object && !(result.is_bytes() && is_owned)) return std::nullopt;
  const Held held{result, is_object ? variable_for(result) : variable("result"),
                  result.pointers == 1, result.is_const};
  const std::string type =
      result.pointers == 0 && draft.is_cxx ? "auto &&" : type_text(result.written);
  draft.body.line(declaration(type, held.variable) + " = " + call + ";");
  if (held.is_pointer && loop) draft.body.line("if (!" + held.variable + ") break;");
  if (held.is_pointer && !loop) draft.body.open("if (" + held.variable + ")");
  if (is_owned && (held.is_pointer || !is_class(result))) defer_release(held, function);
  return held;
}

std::vector<Held> Writer::call(const Callable& function, const std::optional<Held>& subject,
                               bool loop) {
  Aftermath after;
  draft.catches_exit |= function.exits;
  draft.ignores_leaks |= function.exits;
  const std::string text = expression(function, subject, after);
  std::vector<Held> made;
  if (const auto result = keep_result(function, text, after, loop)) {
    if (result->type.base == Base::record)
      made.push_back(*result);
    else if (!may_choose && !after.length.empty())
      draft.body.line(fmt::format("{} {}, {}", kOutputMark, result->variable, after.length));
  } else {
    test_success(function, text, loop);
  }
  const bool borrows = caution_ == Caution::borrowing && &function == entry_;
  for (const Held& filled : after.filled) {
    if (!is_class(filled.type) && !borrows) defer_release(filled, function);
    made.push_back(filled);
  }
  for (const Held& pointer : after.pointers) {
    if (pointer.type.base == Base::record) {
      draft.body.open("if (" + pointer.variable + ")");
      made.insert(made.begin(), pointer);
    } else if (!may_choose && function.allocates && after.pointers.size() == 1) {
      draft.body.open("if (" + pointer.variable + ")");
      if (!after.length.empty() && !is_getter(function))
        draft.body.line(fmt::format("{} {}, {}", kOutputMark, pointer.variable, after.length));
    }
    const bool is_lent = is_getter(function) && (may_choose || pointer.type.base == Base::record);
    if (function.allocates && !is_lent && !borrows) defer_release(pointer, function);
  }
  return made;
}

void Writer::call_earlier_stage(const Callable& function, const Held& subject) {
  ++stages_;
  call(function, subject);
  --stages_;
}

Held Writer::zeroed(const ApiType& type, const std::string& hint) {
  const Held held{type, hint.empty() || hint.size() < 3 ? variable_for(type) : variable(hint)};
  draft.body.line(declaration(pointee_text(type), held.variable) + ";");
  draft.body.line(fmt::format("memset(&{0}, 0, sizeof {0});", held.variable));
  return held;
}

Held Writer::create_with(const Callable& creator, const ApiType& type) {
  const bool fills = !creator.is_constructor && !creator.parameters.empty() &&
                     creator.parameters[0].type.name == type.name &&
                     creator.parameters[0].type.pointers == 1;
  if (fills) {
    const Held held = zeroed(type, "");
    call(creator, held);
    defer_release(held, creator);
    return held;
  }
  Callable owning = creator;  // Its allocator may be out of sight, behind a pointer.
  owning.allocates = true;
  for (const Held& made : call(owning, std::nullopt))
    if (made.type.name == type.name) return made;
  throw Unsupported{creator.name + " makes no " + type.name};
}

Held Writer::create(const ApiType& type, const Callable& user) {
  if (!type.stand_in.empty()) {
    const Held held{type, variable_for(type)};
    draft.body.line(type.stand_in + " " + held.variable + ";");
    return held;
  }
  if (nesting_ >= kDeepestCreation)
    throw Unsupported{"making a " + type.name + " takes too many steps"};
  const bool can_construct = is_class(type) && is_public_destructor_or_none(type) &&
                             !clang_CXXRecord_isAbstract(clang_getTypeDeclaration(type.core));
  const bool is_main = may_choose && entry_->subject() && entry_->subject()->name == type.name;
  for (const Callable* creator : catalog_->creators(type.name, user, *habits_)) {
    if (creator->is_constructor && !can_construct) continue;
    if (!is_main && can_construct && has_plain_constructor(type)) break;
    try {
      Writer attempt = *this;
      ++attempt.nesting_;
      Held held = attempt.create_with(*creator, type);
      held.rival_prefixes = catalog_->rival_prefixes(type.name, *creator);
      --attempt.nesting_;
      *this = std::move(attempt);
      return held;
    } catch (const Unsupported&) {
      continue;
    }
  }
  if (can_construct && has_plain_constructor(type)) {
    const Held held{type, variable_for(type)};
    draft.body.line(type.name + " " + held.variable + ";");
    return held;
  }
  for (const Callable* heir : catalog_->heirs(type.name, *habits_)) {
    try {
      Writer attempt = *this;
      const Held held = attempt.create(heir->owner, user);
      *this = std::move(attempt);
      return held;
    } catch (const Unsupported&) {
      continue;
    }
  }
  throw Unsupported{"no public function was found that makes a " + type.name};
}

Held Writer::prepared(const Callable& function, const Parameter& parameter) {
  const ApiType& type = parameter.type;
  const bool is_fed = may_choose && function.input();
  const Callable* stage =
      is_fed && type.is_const ? catalog_->earlier_stage(type.name, function) : nullptr;
  if (stage && (stages_ == kDeepestCreation || function.contract.changes_size()))
    throw Unsupported{"it needs a " + type.name + " from " + stage->name};
  if (!may_choose && type.is_const &&
      !has_word(type.name + " " + parameter.name, "opt* config* settings"))
    throw Unsupported{"it needs another " + type.name};
  Held held = zeroed(type, parameter.name);
  held.type.is_const = false;
  for (const Callable* creator : catalog_->creators(type.name, function, *habits_)) {
    if (creator->parameters.size() != 1 || !creator->parameters[0].type.is(Base::record, 1) ||
        creator->parameters[0].type.name != type.name || is_creating_name(function.name))
      continue;
    draft.body.line(plain_call(*creator, held) + ";");
    break;
  }
  if (!stage) return held;
  call_earlier_stage(*stage, held);
  defer_release(held, *stage);
  return held;
}

std::string Writer::object_argument(const Callable& function, const Parameter& parameter,
                                    Aftermath& after) {
  const ApiType& type = parameter.type;
  if (&function == entry_ && !function.fields.empty() &&
      &parameter == &function.parameters[function.holder]) {
    const Held source = zeroed(type, parameter.name);
    fill_fields(source);
    return passed(source, type);
  }
  if (earlier && type.is_const && type.name == earlier->type.name) return passed(*earlier, type);
  if (type.pointers == 1 &&
      has_word(parameter.name + " " + type.name, "*alloc* mem memory memsuite"))
    return null();
  if (type.pointers == 1 && parameter.usual == 0 &&
      (!is_complete(type) || catalog_->is_returned(type.name)))
    return null();
  if (&function == entry_ && function.has_optional_subject() && function.subject() == &type)
    return null();
  if (is_class(type)) {
    if (!may_choose && type.is_const) throw Unsupported{"it needs another " + type.name};
    const Held held = create(type, function);
    if (!type.is_const) after.filled.push_back(held);
    return passed(held, type);
  }
  const bool is_main = function.subject() == &parameter.type && !is_creating_name(function.name);
  if (!is_complete(type) || catalog_->is_returned(type.name)) {
    // Handing over a second object may hand over its ownership too.
    if (!may_choose || type.pointers == 0) throw Unsupported{"it needs another " + type.name};
    // It may be optional, so it is made only once the call has failed without it.
    const bool is_needed = &function == entry_ && caution_ != Caution::none &&
                           !catalog_->creators(type.name, function, *habits_).empty();
    return is_main || is_needed ? passed(create(type, function), type) : null();
  }
  if (!may_choose && has_callbacks(type)) throw Unsupported{"it needs a filled " + type.name};
  const Held held = prepared(function, parameter);
  // What no function prepares is the caller's to fill, and the library will call what is in it.
  const bool is_bare =
      has_callbacks(type) && catalog_->creators(type.name, function, *habits_).empty();
  if (type.is_const || is_bare || has_word(type.name, "callback* handler* settings ops"))
    fill_settings(held);
  if (catalog_->jumps()) catch_jump_in(held);
  if (!type.is_const && type.pointers == 1) after.filled.push_back(held);
  return passed(held, type);
}

}  // namespace crs::recon
