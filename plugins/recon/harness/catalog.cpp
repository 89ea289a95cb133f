#include "harness/catalog.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "survey/source/literals.hpp"
#include "survey/source/names.hpp"
#include "survey/source/rank.hpp"

namespace crs::recon {
namespace {

size_t shared_prefix(std::string_view a, std::string_view b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

/// The words of a function's name that neither its type nor its user has: one, for a bare verb.
int own_words(const Callable& function, const std::string& type, const Callable& user) {
  const std::string known = lower(type + " " + user.name);
  return static_cast<int>(
      std::ranges::count_if(words_of(last_name(function.name)),
                            [&](const std::string& word) { return !contains(known, word); }));
}

int required_parameters(const Callable& function) {
  return static_cast<int>(std::ranges::count(function.parameters, false, &Parameter::has_default));
}

bool creates(const Callable& function, const std::string& type) {
  if (function.is_constructor)
    return function.owner.name == type &&
           !clang_CXXConstructor_isCopyConstructor(function.cursor) &&
           !clang_CXXConstructor_isMoveConstructor(function.cursor);
  if (function.is_method()) return false;
  const bool is_first_of_type =
      !function.parameters.empty() && function.parameters[0].type.name == type &&
      function.parameters[0].type.pointers == 1 && is_complete(function.parameters[0].type);
  if (is_first_of_type && function.allocates && function.result.pointers == 0 &&
      !is_parsing_name(function.name) && has_word(function.name, "begin start open prepare create"))
    return true;
  if (!is_creating_name(function.name)) return false;
  if (function.result.name == type && function.result.pointers == 1) return true;
  return std::ranges::any_of(function.parameters, [&](const Parameter& parameter) {
    const bool is_first = &parameter == function.parameters.data();
    return parameter.type.name == type && !parameter.type.is_const &&
           (parameter.type.pointers == 2 ||
            (is_first && is_complete(parameter.type) && has_word(function.name, "init* setup")));
  });
}

bool destroys(const Callable& function, const std::string& type) {
  if (function.is_method() || function.parameters.empty() ||
      function.parameters[0].type.name != type || function.parameters[0].type.pointers == 0)
    return false;
  for (size_t i = 1; i < function.parameters.size(); ++i)
    if (function.parameters[i].role != Role::result) return false;
  return is_destroying_name(function.name) ||
         (has_word(function.name, "put clear done") && function.parameters.size() == 1 &&
          !function.allocates);
}

}  // namespace

const ApiType* Callable::subject() const {
  if (is_method()) return &owner;
  const Parameter* first = find(Role::object);
  return first ? &first->type : nullptr;
}

const Parameter* Callable::any_input() const {
  const auto field = std::ranges::find_if(fields, &Parameter::is_input);
  return field == fields.end() ? input() : &*field;
}

Habits::Habits(const SourceIndex& index, const SourceFunction& entry) {
  std::set<std::string> programs;
  for (const SourceFunction* main : index.functions_named("main")) programs.insert(main->file);
  for (const SourceFunction* caller : index.callers_of(entry)) {
    if (caller->is_library && !programs.contains(caller->file)) continue;
    ++callers_;
    bool is_after = false;
    for (size_t i = 0; i < caller->calls.size(); ++i) {
      const SourceFunction* callee = &index.functions()[caller->calls[i]];
      is_after |= callee == &entry;
      ++(is_after ? after_ : before_)[callee];
      positions_.try_emplace(callee, i);
    }
    for (const std::string& word : caller->words) samples_.push_back(unescaped(word));
  }
}

double Habits::share(const Votes& votes, const Callable& function) const {
  const auto found = votes.find(function.source);
  return found == votes.end() ? 0 : static_cast<double>(found->second) / callers_;
}

size_t Habits::position(const Callable& function) const {
  const auto found = positions_.find(function.source);
  return found == positions_.end() ? 0 : found->second;
}

Catalog::Catalog(Ast ast, const SourceIndex& index, const json::value& api, const Build& build)
    : ast_(std::move(ast)) {
  std::map<std::string, const json::value*> known;
  for (const json::value& item : array_at(api, "functions")) known[text_at(item, "symbol")] = &item;
  walk(ast_.root(), [&](CXCursor cursor) {
    if (cursor.kind == CXCursor_VarDecl &&
        describe_type(clang_getCursorType(cursor)).is(Base::jump))
      jump_variable_ = qualified_name(cursor);
    if (!is_function(cursor))
      return cursor.kind != CXCursor_ClassTemplate && clang_isDeclaration(cursor.kind) &&
             spelling(cursor) != "std";
    const auto found = known.find(symbol_of(cursor));
    if (found == known.end()) return false;
    const json::value& item = *found->second;
    known.erase(found);
    if (cursor.kind == CXCursor_FunctionTemplate || cursor.kind == CXCursor_Destructor ||
        spelling(cursor).starts_with("operator") || clang_Cursor_isVariadic(cursor))
      return false;
    Callable function{describe_function(cursor, texts_at(item, "parameters"))};
    function.source = &index.functions().at(integer_at(item, "function"));
    if (member(item, "success").is_number()) function.success = integer_at(item, "success");
    function.reach = index.reachable_from(*function.source);
    for (const SourceFunction* callee : function.reach)
      function.allocates |=
          std::ranges::count(callee->risks, "allocation", &RiskyOperation::kind) > 0;
    function.exits = flag_at(item, "exits");
    jumps_ |= flag_at(item, "jumps");
    function.fields = input_fields(function);
    if (function.find(Role::buffer) || function.find(Role::text))
      function.contract = contract_of(function, item, build);
    if (!function.is_deprecated) functions_.push_back(std::move(function));
    return false;
  });
}

Contract Catalog::contract_of(const Callable& function, const json::value& item,
                              const Build& build) const {
  constexpr int64_t kLargestFloor = 1 << 16;
  const Position start = start_of(function.cursor);
  const std::string_view header = ast_.text(start.file);
  const bool has_body = clang_isCursorDefinition(function.cursor);
  const int last_line = has_body ? start.line : end_of(function.cursor).line;
  const SourceFunction& source = *function.source;
  const std::string prose =
      comments_at(header, start.line, last_line) + ". " +
      comments_at(build.read(source.file).value_or(""), source.line, source.line);
  Contract contract = read_contract(prose, function, header);
  // The size of a string is not an argument, and zeros after it would change nothing.
  if (!function.find(Role::buffer))
    return {.needs_roomy_output = contract.needs_roomy_output,
            .trusts_input = contract.trusts_input};
  const json::array& least = array_at(item, "least");
  for (size_t i = 0; i < std::min(least.size(), function.parameters.size()); ++i) {
    const auto floor = least[i].to_number<int64_t>();
    if (function.parameters[i].role == Role::buffer_size && contract.least.empty() && floor > 1 &&
        floor <= kLargestFloor)
      contract.least = std::to_string(floor);
  }
  return contract;
}

const Callable* Catalog::find(const SourceFunction& source) const {
  const auto found = std::ranges::find(functions_, &source, &Callable::source);
  return found == functions_.end() ? nullptr : &*found;
}

std::vector<const Callable*> Catalog::creators(const std::string& type, const Callable& user,
                                               const Habits& habits) const {
  std::vector<const Callable*> found;
  for (const Callable& function : functions_)
    if (&function != &user && creates(function, type) && !function.input())
      found.push_back(&function);
  rank_by(found, [&](const Callable* one) {
    return std::tuple(habits.before(*one), -own_words(*one, type, user),
                      shared_prefix(one->name, user.name), -required_parameters(*one));
  });
  return found;
}

const Callable* Catalog::destroyer(const std::string& type, const Callable& user,
                                   const Habits& habits) const {
  std::vector<const Callable*> found;
  for (const Callable& function : functions_)
    if (destroys(function, type)) found.push_back(&function);
  rank_by(found, [&](const Callable* one) {
    // Where there is a count of references, freeing outright is the library's own business.
    const int verb = has_word(one->name, "decref unref") ? 3
                     : has_word(one->name, "*free delete destroy close")
                         ? 2
                         : is_destroying_name(one->name);
    return std::tuple(habits.after(*one) >= 0.5 && verb != 1, verb, -own_words(*one, type, user),
                      shared_prefix(one->name, user.name));
  });
  return found.empty() ? nullptr : found.front();
}

std::string Catalog::deallocator() const {
  for (const Callable& function : functions_)
    if (!function.is_method() && has_word(last_name(function.name), "*free") &&
        function.parameters.size() == 1 && function.parameters[0].type.is(Base::nothing, 1))
      return function.name;
  return "free";
}

bool Catalog::is_returned(const std::string& type) const {
  return std::ranges::any_of(functions_, [&](const Callable& function) {
    return function.result.name == type && function.result.pointers == 1 && function.allocates;
  });
}

std::set<std::string> lineage_of(const ApiType& type) {
  std::set<std::string> names{type.name};
  for (CXCursor child : children(clang_getTypeDeclaration(type.core)))
    if (child.kind == CXCursor_CXXBaseSpecifier &&
        clang_getCXXAccessSpecifier(child) == CX_CXXPublic)
      names.merge(lineage_of(describe_type(clang_getCursorType(child))));
  return names;
}

bool is_complete(const ApiType& type) {
  return type.core.kind == CXType_Record && clang_Type_getSizeOf(type.core) > 0;
}

bool is_class(const ApiType& type) {
  return is_complete(type) &&
         (!clang_isPODType(type.core) ||
          std::ranges::any_of(children(clang_getTypeDeclaration(type.core)), is_function));
}

}  // namespace crs::recon
