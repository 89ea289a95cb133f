#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "survey/source/api.hpp"
#include "survey/source/unit_facts.hpp"

namespace crs::recon {
namespace {

struct FileInfo {
  std::string path;
  bool is_library = false;
  std::string public_header;  ///< The outermost public header that it is, or was included by.
  std::string_view text;
  size_t body_start = std::string_view::npos;  ///< In a header that holds its own implementation.
};

size_t body_start_in(std::string_view header) {
  static const RE2 body_switch(R"((?m)^[ \t]*#[ \t]*if.*\w_IMPL(EMENTATION)?\b)", RE2::Latin1);
  size_t start = std::string_view::npos;
  const re2::StringPiece text(header.data(), header.size());
  re2::StringPiece found;
  for (size_t at = 0; body_switch.Match(text, at, text.size(), RE2::UNANCHORED, &found, 1);
       at = start + found.size())
    start = found.data() - text.data();
  return start;
}

std::pair<std::string, std::string> input_of(const Parameter* input) {
  if (!input) return {};
  const std::string name = input->name.empty() ? "its argument" : "`" + input->name + "`";
  switch (input->role) {
    case Role::buffer:
      return {"buffer", "takes a buffer, " + name + ", and its length"};
    case Role::text:
      return {"string", "takes the string " + name};
    case Role::container:
      return {"string", "takes the bytes in " + name};
    case Role::stream:
      return {"stream", "reads the stream " + name};
    case Role::file:
      return {"file", "reads the open file " + name};
    case Role::path:
      return {"path", "reads the file named by " + name};
    case Role::descriptor:
      return {"descriptor", "reads the descriptor " + name};
    default:
      return {"callback", "pulls its input through the callback " + name};
  }
}

Declaration declaration_of(const ApiFunction& function, const std::string& header,
                           bool is_defined) {
  Declaration declaration{.header = header,
                          .parameters = function.parameters.size(),
                          .is_deprecated = function.is_deprecated};
  std::tie(declaration.input, declaration.reason) = input_of(function.input());
  if (function.input()) declaration.input_parameter = function.input() - function.parameters.data();
  // Reading a struct is too slow to repeat in every unit that includes the header.
  const auto [holder, fields] = is_defined ? input_fields(function) : InputFields();
  for (const Parameter& field : fields) {
    if (!field.is_input()) continue;
    declaration.input_holder = function.parameters[holder].type.name;
    std::tie(declaration.input, declaration.reason) = input_of(&field);
    declaration.reason += ", in a field";
    declaration.input_field = field.name.substr(field.name.find('.') + 1);
  }
  if (function.is_method()) declaration.takes.insert(function.owner.name);
  if (function.owner.base == Base::record && !function.is_const)
    declaration.fills.insert(function.owner.name);
  if (function.result.base == Base::record) declaration.fills.insert(function.result.name);
  for (const Parameter& parameter : function.parameters) {
    if (parameter.type.base != Base::record) continue;
    if (declaration.takes.empty()) declaration.takes.insert(parameter.type.name);
    if (!parameter.type.is_const) declaration.fills.insert(parameter.type.name);
  }
  return declaration;
}

std::string signature_of(CXCursor function, const std::string& name) {
  std::vector<std::string> parameters;
  for (CXCursor child : children(function)) {
    if (child.kind != CXCursor_ParmDecl) continue;
    const std::string type = spelling(clang_getCursorType(child));
    const char* gap = type.ends_with('*') || type.ends_with('&') ? "" : " ";
    parameters.emplace_back(trim(type + gap + spelling(child)));
  }
  const bool has_result =
      function.kind != CXCursor_Constructor && function.kind != CXCursor_Destructor;
  return (has_result ? spelling(clang_getCursorResultType(function)) + " " : "") + name + "(" +
         join(parameters, ", ") + ")";
}

class UnitReader {
 public:
  UnitReader(const Sources& sources, const Ast& ast, const SourceUnit& unit,
             const std::set<std::string>& headers)
      : sources_(sources), ast_(ast), unit_(unit), headers_(headers) {}

  UnitFacts read() {
    facts_.problem = ast_.first_error();
    const auto on_file = [](CXFile file, CXSourceLocation* stack, unsigned depth, void* self) {
      auto& reader = *static_cast<UnitReader*>(self);
      reader.included_.emplace_back(file, depth > 0 ? position_of(stack[0]).file : nullptr);
    };
    clang_getInclusions(ast_.unit(), on_file, this);
    for (const auto& [file, parent] : included_) add_file(file, parent);
    walk(ast_.root(), [&](CXCursor cursor) { return visit(cursor); });
    return std::move(facts_);
  }

 private:
  void add_file(CXFile file, CXFile parent) {
    const auto path = sources_.path_of(to_string(clang_getFileName(file)));
    if (!path || files_.contains(file)) return;
    FileInfo info{*path, sources_.is_library(*path), "", ast_.text(file)};
    if (const auto above = files_.find(parent); above != files_.end())
      info.public_header = above->second.public_header;
    if (info.public_header.empty() && headers_.contains(*path)) info.public_header = *path;
    if (!info.public_header.empty()) info.body_start = body_start_in(info.text);
    if (unit_.is_library == info.is_library)
      facts_.lines[*path] = static_cast<int>(std::ranges::count(info.text, '\n'));
    files_.emplace(file, std::move(info));
  }

  bool visit(CXCursor cursor) {
    const auto found = files_.find(position_of(clang_getCursorLocation(cursor)).file);
    // A test sees the library's headers again, and has nothing to add about them.
    if (found == files_.end() || (!unit_.is_library && found->first != ast_.file())) return false;
    const FileInfo& file = found->second;
    if (is_function(cursor)) {
      read_function(cursor, file);
    } else if (cursor.kind == CXCursor_VarDecl) {
      read_variable(cursor, file);
    }
    return clang_isDeclaration(cursor.kind) && !is_function(cursor) &&
           cursor.kind != CXCursor_VarDecl;
  }

  void read_function(CXCursor cursor, const FileInfo& file) {
    const std::string symbol = symbol_of(cursor);
    const bool is_internal = clang_getCursorLinkage(cursor) == CXLinkage_Internal &&
                             start_of(cursor).offset > file.body_start;
    if (!file.public_header.empty() && !is_internal && !facts_.declarations.contains(symbol) &&
        is_accessible(cursor)) {
      const CXCursor definition = clang_getCursorDefinition(cursor);
      std::vector<std::string> names;
      for (int i = 0; i < clang_Cursor_getNumArguments(definition); ++i)
        names.push_back(spelling(clang_Cursor_getArgument(definition, i)));
      facts_.declarations[symbol] = declaration_of(
          describe_function(cursor, names), file.public_header, !clang_Cursor_isNull(definition));
      facts_.declarations[symbol].is_direct = file.public_header == file.path;
    }
    link_implicit_calls(cursor, symbol);
    if (!clang_isCursorDefinition(cursor)) return;
    Definition definition{.function = {.name = qualified_name(cursor),
                                       .file = file.path,
                                       .line = position_of(clang_getCursorLocation(cursor)).line,
                                       .last_line = end_of(cursor).line,
                                       .is_library = file.is_library},
                          .symbol = symbol};
    definition.function.signature = signature_of(cursor, definition.function.name);
    read_body(cursor, file.text, definition, facts_.links);
    if (file.is_library) definition.pool = read_pool(cursor, file.text);
    facts_.definitions.push_back(std::move(definition));
  }

  void link_implicit_calls(CXCursor cursor, const std::string& symbol) {
    CXCursor* overridden = nullptr;
    unsigned count = 0;
    clang_getOverriddenCursors(cursor, &overridden, &count);
    for (unsigned i = 0; i < count; ++i) facts_.links[symbol_of(overridden[i])].insert(symbol);
    if (overridden) clang_disposeOverriddenCursors(overridden);
    if (cursor.kind != CXCursor_Destructor) return;
    for (CXCursor sibling : children(clang_getCursorSemanticParent(cursor)))
      if (sibling.kind == CXCursor_Constructor) facts_.links[symbol_of(sibling)].insert(symbol);
  }

  /// A table lends its functions, and its strings, to whoever uses it.
  void read_variable(CXCursor cursor, const FileInfo& file) {
    constexpr size_t kLargestTable = 200'000;
    if (end_of(cursor).offset > start_of(cursor).offset + kLargestTable) return;
    Definition table{.function = {.is_library = file.is_library}};
    read_body(cursor, file.text, table, facts_.links);
    if (table.uses.empty() && table.function.words.empty()) return;
    facts_.links[symbol_of(cursor)].insert(table.uses.begin(), table.uses.end());
    facts_.table_words[symbol_of(cursor)] = std::move(table.function.words);
  }

  const Sources& sources_;
  const Ast& ast_;
  const SourceUnit& unit_;
  const std::set<std::string>& headers_;
  std::vector<std::pair<CXFile, CXFile>> included_;
  std::map<CXFile, FileInfo> files_;
  UnitFacts facts_;
};

}  // namespace

UnitFacts read_unit(const Sources& sources, const UnitParser& parser, const SourceUnit& unit,
                    const std::set<std::string>& headers) {
  try {
    const Ast ast = parser.parse(unit);
    return UnitReader(sources, ast, unit, headers).read();
  } catch (const Error& error) {
    return {.problem = error.what(), .lines = {{unit.path, 0}}};
  }
}

}  // namespace crs::recon
