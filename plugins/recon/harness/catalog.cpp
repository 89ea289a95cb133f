#include "harness/catalog.hpp"

#include <re2/re2.h>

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

void read_argument_facts(const json::value& item, std::vector<Parameter>& parameters) {
  const json::array &usual = array_at(item, "usual"), &bounded = array_at(item, "bounded");
  for (size_t i = 0; i < std::min({parameters.size(), usual.size(), bounded.size()}); ++i) {
    if (usual[i].is_int64()) parameters[i].usual = usual[i].get_int64();
    parameters[i].is_bounded = bounded[i] == true;
  }
}

/// Read from the text, since a build with NDEBUG drops the assertion but not the need to keep it.
bool states_a_condition(std::string_view text, const SourceFunction& function) {
  static const RE2 assertion(R"((?i)assert\w*\s*\((.*))", RE2::Latin1);
  static const RE2 not_null(R"(\s*\w+\s*(!=\s*(NULL|nullptr|0)\s*)?\).*)", RE2::Latin1);
  // One further down is about the function's own work.
  constexpr int kOpeningLines = 15;
  const int last_line = std::min(function.last_line, function.line + kOpeningLines);
  size_t at = 0;
  for (int line = 1; line <= last_line && at < text.size(); ++line) {
    const size_t end = std::min(text.find('\n', at), text.size());
    if (std::string condition;
        line >= function.line &&
        RE2::PartialMatch(text.substr(at, end - at), assertion, &condition) &&
        !RE2::FullMatch(condition, not_null))
      return true;
    at = end + 1;
  }
  return false;
}

/// What a name says of the things that it counts or gets, in the singular.
std::set<std::string> topic_of(const Callable& function) {
  std::set<std::string> topic;
  for (std::string word : words_of(last_name(function.name))) {
    if (has_word(word, "get count size length len num number n of at by index item element") ||
        contains(lower(function.subject()->name), word))
      continue;
    if (word.ends_with('s')) word.pop_back();
    topic.insert(word);
  }
  return topic;
}

}  // namespace

bool is_used_outside(const SourceIndex& index, const SourceFunction& function) {
  return std::ranges::any_of(index.callers_of(function), [](const SourceFunction* caller) {
    return !caller->is_library || caller->name == "main";
  });
}

const Parameter* Callable::index() const {
  // A large constant is a name for something, such as a track, and not a place among others.
  constexpr long long kLargestUsualIndex = 8;
  for (const Parameter& one : parameters)
    if (one.role == Role::number && one.type.base == Base::integer &&
        one.usual.value_or(0) <= kLargestUsualIndex && !one.has_default && !find(Role::output) &&
        !has_word(one.name,
                  "indent* depth level width height precision fmt format* pretty max* *size *len"))
      return &one;
  return nullptr;
}

bool Callable::has_optional_subject() const {
  return !is_method() && subject() && subject()->pointers == 1 && result.pointers == 1 &&
         result.name == subject()->name;
}

size_t Callable::others() const { return required_parameters(*this) - (subject() && !is_method()); }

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
    if (!is_function(cursor)) return clang_isDeclaration(cursor.kind) && spelling(cursor) != "std";
    const auto found = known.find(symbol_of(cursor));
    if (found == known.end()) return false;
    const json::value& item = *found->second;
    known.erase(found);
    if (cursor.kind != CXCursor_Destructor && !spelling(cursor).starts_with("operator") &&
        !clang_Cursor_isVariadic(cursor))
      add(cursor, item, index, build);
    return false;
  });
  for (const json::value& number : array_at(api, "intrusive"))
    intrusive_.insert(&index.functions().at(number.to_number<size_t>()));
  static const RE2 zero(
      R"((?:#\s*define\s+\w+_(?:OK|SUCCESS)\s+\(?|\w_(?:OK|SUCCESS)\s*=\s*)0(?:x0+)?\b)",
      RE2::Latin1);
  std::set<CXFile> headers;
  for (const Callable& function : functions_) headers.insert(start_of(function.cursor).file);
  for (CXFile header : headers) succeeds_with_zero_ |= RE2::PartialMatch(ast_.text(header), zero);
}

void Catalog::add(CXCursor cursor, const json::value& item, const SourceIndex& index,
                  const Build& build) {
  Callable function{describe_function(cursor, texts_at(item, "parameters"))};
  if (function.is_deprecated) return;
  const SourceFunction& source = index.functions().at(integer_at(item, "function"));
  function.source = &source;
  function.header = text_at(item, "header");
  function.template_arguments = template_arguments(cursor);
  if (const CXCursor scope = clang_getCursorSemanticParent(cursor);
      scope.kind == CXCursor_ClassTemplate)
    function.name = qualified_name(scope) + template_arguments(scope) + "::" + spelling(cursor);
  if (member(item, "success").is_number()) function.success = integer_at(item, "success");
  function.reach = index.reachable_from(source);
  for (const SourceFunction* callee : function.reach)
    function.allocates |=
        std::ranges::count(callee->risks, "allocation", &RiskyOperation::kind) > 0;
  function.exits = flag_at(item, "exits");
  jumps_ |= flag_at(item, "jumps");
  function.is_used_outside = is_used_outside(index, source);
  read_argument_facts(item, function.parameters);
  InputFields input = input_fields(function);
  function.holder = input.parameter;
  function.fields = std::move(input.fields);
  const auto [text, is_new] = texts_.try_emplace(source.file);
  if (is_new) text->second = build.read(source.file).value_or("");
  function.asserts = states_a_condition(text->second, source);
  if (function.find(Role::buffer) || function.find(Role::text))
    function.contract = contract_of(function, item, text->second);
  functions_.push_back(std::move(function));
}

Contract Catalog::contract_of(const Callable& function, const json::value& item,
                              std::string_view source_text) const {
  constexpr int64_t kLargestFloor = 1 << 16;
  const Position start = start_of(function.cursor);
  const std::string_view header = ast_.text(start.file);
  const bool has_body = clang_isCursorDefinition(function.cursor);
  const int last_line = has_body ? start.line : end_of(function.cursor).line;
  const SourceFunction& source = *function.source;
  const std::string prose = comments_at(header, start.line, last_line) + ". " +
                            comments_at(source_text, source.line, source.line);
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

std::vector<const Callable*> Catalog::heirs(const std::string& type, const Habits& habits) const {
  std::vector<const Callable*> found;
  for (const Callable& function : functions_)
    if (function.is_constructor && function.owner.name != type &&
        lineage_of(function.owner).contains(type) && creates(function, function.owner.name) &&
        !function.input() &&
        !clang_CXXRecord_isAbstract(clang_getTypeDeclaration(function.owner.core)))
      found.push_back(&function);
  rank_by(found, [&](const Callable* one) {
    return std::tuple(habits.before(*one), -required_parameters(*one), weight_beyond(one->reach));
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
    // What is only closed may still need freeing.
    const int verb = has_word(one->name, "decref unref") ? 3
                     : has_word(one->name, "close")      ? (has_word(user.name, "new") ? 1 : 2)
                     : has_word(one->name, "*free free* delete destroy")
                         ? 2
                         : is_destroying_name(one->name);
    return std::tuple(habits.after(*one) >= 0.5 && verb != 1, verb, -own_words(*one, type, user),
                      shared_prefix(one->name, user.name));
  });
  return found.empty() ? nullptr : found.front();
}

std::vector<std::string> Catalog::rival_prefixes(const std::string& type,
                                                 const Callable& creator) const {
  static const RE2 before_verb("(?i)(.+?)(?:new|create|alloc|init).*");
  std::vector<std::string> prefixes;
  for (const Callable& function : functions_)
    if (std::string prefix; !function.is_constructor && creates(function, type) &&
                            RE2::FullMatch(function.name, before_verb, &prefix) &&
                            !creator.name.starts_with(prefix) &&
                            shared_prefix(prefix, creator.name) > 0)
      prefixes.push_back(prefix);
  return prefixes;
}

const Callable* Catalog::counter(const Callable& getter) const {
  for (const Callable& function : functions_)
    if (function.subject() && function.subject()->name == getter.subject()->name &&
        function.others() == 0 && function.result.is(Base::integer) && !function.asserts &&
        has_word(last_name(function.name), "count size length len num number") &&
        topic_of(function) == topic_of(getter))
      return &function;
  return nullptr;
}

const Callable* Catalog::earlier_stage(const std::string& type, const Callable& user) const {
  for (const Callable& function : functions_)
    if (&function != &user && function.input() && user.input() &&
        function.input()->role == user.input()->role && is_parsing_name(function.name) &&
        std::ranges::any_of(function.parameters, [&](const Parameter& one) {
          return one.type.name == type && one.type.pointers == 1 && !one.type.is_const;
        }))
      return &function;
  return nullptr;
}

std::vector<std::string> Catalog::own_callbacks(const ApiType& type) const {
  std::vector<std::string> names;
  for (const Callable& function : functions_)
    if (!function.is_method() && has_word(function.name, "cb callback handler") &&
        clang_equalTypes(clang_getCanonicalType(clang_getCursorType(function.cursor)), type.core))
      names.push_back(function.name);
  return names;
}

bool Catalog::intrudes(const Callable& function, const FunctionSet& known) const {
  return std::ranges::any_of(function.reach, [&](const SourceFunction* callee) {
    return intrusive_.contains(callee) && !known.contains(callee);
  });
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
    const auto hands_out = [&](const Parameter& one) {
      return one.type.name == type && one.type.pointers == 2 &&
             (is_parsing_name(function.name) || is_creating_name(function.name));
    };
    return function.allocates && ((function.result.name == type && function.result.pointers == 1) ||
                                  std::ranges::any_of(function.parameters, hands_out));
  });
}

std::set<std::string> lineage_of(const ApiType& type) {
  std::set<std::string> names{type.name};
  if (type.core.kind != CXType_Record) return names;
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
  if (type.base == Base::record && !type.stand_in.empty()) return true;
  return is_complete(type) &&
         (!clang_isPODType(type.core) ||
          std::ranges::any_of(children(clang_getTypeDeclaration(type.core)), is_function));
}

}  // namespace crs::recon
