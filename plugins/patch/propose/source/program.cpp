#include "propose/source/program.hpp"

#include <algorithm>
#include <crs/toolkit/ast.hpp>

#include "propose/source/cursors.hpp"
#include "propose/source/tree_reader.hpp"

namespace crs::propose {
namespace {

constexpr size_t kMostUnits = 12;

class UnitReader {
 public:
  UnitReader(const Ast& unit, bool is_cxx, const LibraryPath& library_path, Program& program)
      : unit_(unit), is_cxx_(is_cxx), library_path_(library_path), program_(program) {}

  void read() {
    const std::vector<CXCursor> top = children(unit_.root());
    for (const CXCursor cursor : top) {
      OpenFile* open = clang_isPreprocessing(cursor.kind) ? file_of(cursor) : nullptr;
      if (!open) continue;
      const Span span{start_of(cursor).offset, end_of(cursor).offset};
      if (cursor.kind == CXCursor_MacroExpansion) open->macro_uses[span.begin] = span.end;
      if (cursor.kind == CXCursor_MacroDefinition)
        program_.macros[spelling(cursor)] = {open->file, span};
    }
    read_declarations(top);
  }

 private:
  /// Null for a file that is not the library's, or that another unit has brought in.
  OpenFile* file_of(CXCursor cursor) {
    const CXFile handle = position_of(clang_getCursorLocation(cursor)).file;
    const auto [entry, is_new] = files_.try_emplace(handle);
    if (is_new && handle) entry->second = open(handle);
    return entry->second.file ? &entry->second : nullptr;
  }

  OpenFile open(CXFile handle) {
    const std::optional<std::string> path = library_path_(to_string(clang_getFileName(handle)));
    if (!path) return {};
    SourceFile& file = program_.files[*path];
    // A single-header library shows its code only to the unit that asks for it.
    if (!file.functions.empty()) return {};
    file.path = *path;
    file.text = unit_.text(handle);
    file.line_starts = {0};
    for (size_t i = 0; i < file.text.size(); ++i)
      if (file.text[i] == '\n') file.line_starts.push_back(i + 1);
    return {&file, handle, {}};
  }

  void read_declarations(const std::vector<CXCursor>& cursors) {
    for (const CXCursor cursor : cursors) {
      if (!clang_isDeclaration(cursor.kind) ||
          clang_Location_isInSystemHeader(clang_getCursorLocation(cursor)))
        continue;
      if (is_function(cursor)) {
        read_function(cursor);
        continue;
      }
      const bool is_record =
          cursor.kind == CXCursor_StructDecl || cursor.kind == CXCursor_ClassDecl;
      if (is_record && clang_isCursorDefinition(cursor))
        program_.records.try_emplace(type_of(clang_getCursorType(cursor)).name, fields_of(cursor));
      if (const OpenFile* open = cursor.kind == CXCursor_FieldDecl ? file_of(cursor) : nullptr)
        program_.members[type_of(clang_getCursorType(clang_getCursorSemanticParent(cursor))).name +
                         "." + spelling(cursor)] = {
            open->file, {start_of(cursor).offset, end_of(cursor).offset}};
      if (cursor.kind != CXCursor_VarDecl) read_declarations(children(cursor));
    }
  }

  void read_function(CXCursor cursor) {
    OpenFile* open = file_of(cursor);
    if (!open) return;
    const Signature signature = read_signature(cursor, *open);
    std::vector<Signature>& known = program_.signatures[symbol_of(cursor)];
    if (std::ranges::none_of(known, [&](const Signature& one) {
          return one.file == signature.file && one.whole == signature.whole;
        }))
      known.push_back(signature);
    if (const Function* function = read_definition(cursor, signature, is_cxx_, *open))
      program_.functions[function->symbol] = function;
  }

  const Ast& unit_;
  bool is_cxx_;
  const LibraryPath& library_path_;
  Program& program_;
  std::map<CXFile, OpenFile> files_;
};

/// The unit that compiles a file, or else the smallest that includes it.
const Unit* unit_with(const Build& build, const Harness& harness, const std::string& path) {
  const auto is_it = [&](const std::string& file) { return build.target_path(file) == path; };
  std::vector<const Unit*> includers;
  for (const size_t index : harness.units) {
    const Unit& unit = build.units()[index];
    if (is_it(unit.source)) return &unit;
    if (std::ranges::any_of(unit.includes, is_it)) includers.push_back(&unit);
  }
  // The harness may see a header's declarations only, and another unit its code.
  const auto own = std::ranges::min_element(
      includers, {}, [&](const Unit* unit) { return unit->source == harness.source; });
  return own == includers.end() ? nullptr : *own;
}

/// libclang sees a build's changes only in the file that it is asked to parse.
bool is_changed(const Build& build, const std::string& path) {
  return build.read(path) != read_inside(build.source_folder(), path);
}

/// A header is parsed by itself when it has changed, or its unit is not in the target, as a
/// generated harness is not.
Ast parse(const SourceParser& parser, const Build& build, const Unit& unit,
          const std::string& path) {
  const std::optional<std::string> source = build.target_path(unit.source);
  if (source && build.read(*source) && (*source == path || !is_changed(build, path)))
    return parser.parse(build, *source, kSyntaxOptions);
  std::vector<std::string> flags = build.parse_flags(path);
  const std::string text = build.read(unit.source).value_or("");
  const std::string before = text.substr(0, text.find(fs::path(path).filename().string()));
  // What the unit defines ahead of the header decides how much of the header there is.
  const std::vector<std::string_view> tokens = tokens_of(before);
  for (size_t i = 2; i < tokens.size(); ++i)
    if (tokens[i - 2] == "#" && tokens[i - 1] == "define")
      flags.push_back("-D" + std::string(tokens[i]));
  return parser.parse(build.source_folder() / path, flags, build.read(path), kSyntaxOptions);
}

}  // namespace

const unsigned kSyntaxOptions = CXTranslationUnit_DetailedPreprocessingRecord;

const Function* Program::callee(const Node& call) const {
  const auto found = call.kind == Kind::call ? functions.find(call.symbol) : functions.end();
  return found == functions.end() ? nullptr : found->second;
}

const Function* Program::function_at(const std::string& path, int line) const {
  const auto found = files.find(path);
  return found == files.end() ? nullptr : found->second.function_at(line);
}

const std::vector<Field>& Program::fields(const std::string& record) const {
  static const std::vector<Field> kNone;
  const auto found = records.find(record);
  return found == records.end() ? kNone : found->second;
}

void read_unit(const Ast& unit, bool is_cxx, const LibraryPath& library_path, Program& program) {
  UnitReader(unit, is_cxx, library_path, program).read();
}

Program read_program(const Build& build, const std::string& harness,
                     const std::vector<std::string>& paths) {
  std::string wanted;
  const LibraryPath library_path = [&](const std::string& file) -> std::optional<std::string> {
    const std::string path = fs::path(file).lexically_normal().lexically_relative(
        build.source_folder().lexically_normal());
    if (path.empty() || path.starts_with("..") || build.role_of(path) != FileRole::library ||
        (path != wanted && is_changed(build, path)))
      return std::nullopt;
    return path;
  };
  Program program;
  const SourceParser parser(build);
  std::set<const Unit*> done;
  for (const std::string& path : paths) {
    const auto known = program.files.find(path);
    if (known != program.files.end() && !known->second.functions.empty()) continue;
    wanted = path;
    const Unit* unit = unit_with(build, build.harness(harness), path);
    if (unit && done.size() < kMostUnits && (done.insert(unit).second || is_changed(build, path)))
      read_unit(parse(parser, build, *unit, path), unit->is_cxx, library_path, program);
  }
  return program;
}

}  // namespace crs::propose
