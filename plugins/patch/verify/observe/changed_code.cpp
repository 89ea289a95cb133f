#include "verify/observe/changed_code.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/ast.hpp>
#include <crs/toolkit/text.hpp>

#include "verify/observe/guards.hpp"

namespace crs::verify {
namespace {

using Lines = std::vector<std::string_view>;

bool is_function(CXCursor cursor) {
  const CXCursorKind kind = cursor.kind;
  return kind == CXCursor_FunctionDecl || kind == CXCursor_CXXMethod ||
         kind == CXCursor_Constructor || kind == CXCursor_Destructor ||
         kind == CXCursor_ConversionFunction || kind == CXCursor_FunctionTemplate;
}

bool holds(const LineRange& range, int line) { return range.first <= line && line <= range.last; }

/// Braces and directives have no code of their own.
bool has_code(std::string_view line) {
  static const RE2 idle(R"(#.*|(?:[{};\s]|\belse\b)*)", RE2::Latin1);
  return !RE2::FullMatch({line.data(), line.size()}, idle);
}

std::string analyzer_name_of(CXCursor function) {
  if (clang_getCursorLanguage(function) == CXLanguage_C &&
      to_string(clang_Cursor_getMangling(function)) == spelling(function))
    return spelling(function);
  std::vector<std::string> types;
  for (int index = 0; index < clang_Cursor_getNumArguments(function); ++index)
    types.push_back(spelling(clang_getCursorType(clang_Cursor_getArgument(function, index))));
  return fmt::format("{}({})", qualified_name(function), join(types, ", "));
}

bool is_unchecked(CXCursor function) {
  if (!clang_Cursor_hasAttrs(function)) return false;
  CXPrintingPolicy policy = clang_getCursorPrintingPolicy(function);
  clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, 1);
  const std::string declaration = to_string(clang_getCursorPrettyPrinted(function, policy));
  clang_PrintingPolicy_dispose(policy);
  return contains(declaration, "no_sanitize") || contains(declaration, "disable_sanitizer");
}

/// The sources through which the compiler reads a file: itself, or for a header, a few that
/// include it. Those of the library come first.
std::vector<std::string> readers_of(const Build& build, const std::string& path) {
  constexpr size_t kMost = 3;
  const std::string full = "/src/project/" + path;
  std::vector<std::string> readers;
  for (const bool is_library : {true, false}) {
    for (const Unit& unit : build.units()) {
      if (unit.source == full) return {full};
      if (readers.size() < kMost &&
          (build.role_of(unit.source) == FileRole::library) == is_library &&
          std::ranges::binary_search(unit.includes, full))
        readers.push_back(unit.source);
    }
  }
  return readers.empty() ? std::vector{full} : readers;
}

/// One version of one file, as one source sees it.
class Outline {
 public:
  Outline(const Build& build, const std::string& path, const std::string& reader)
      : path_(path),
        ast_(SourceParser(build).parse(build, reader,
                                       CXTranslationUnit_DetailedPreprocessingRecord)) {
    const CXFile file = clang_getFile(ast_.unit(), (build.source_folder() / path).c_str());
    walk(ast_.root(), [&](CXCursor cursor) {
      if (!file || !clang_File_isEqual(start_of(cursor).file, file)) return false;
      if (is_function(cursor) && clang_isCursorDefinition(cursor)) functions.push_back(cursor);
      const bool is_scope = cursor.kind == CXCursor_Namespace ||
                            cursor.kind == CXCursor_LinkageSpec ||
                            cursor.kind == CXCursor_UnexposedDecl;
      if (!is_scope && cursor.kind != CXCursor_MacroExpansion)
        declarations_.push_back(lines_of(cursor));
      return !is_function(cursor);
    });
    CXSourceRangeList* ranges = clang_getSkippedRanges(ast_.unit(), file);
    for (unsigned index = 0; index < ranges->count; ++index)
      skipped_.push_back({path, position_of(clang_getRangeStart(ranges->ranges[index])).line,
                          position_of(clang_getRangeEnd(ranges->ranges[index])).line});
    clang_disposeSourceRangeList(ranges);
  }

  LineRange lines_of(CXCursor cursor) const {
    return {path_, start_of(cursor).line, end_of(cursor).line};
  }

  std::optional<CXCursor> function_at(int line) const {
    for (const CXCursor function : functions)
      if (holds(lines_of(function), line)) return function;
    return std::nullopt;
  }

  /// A header that is included twice is also skipped once, so what was declared counts as read.
  bool is_skipped(int line) const {
    const auto holder =
        std::ranges::find_if(declarations_, [&](const LineRange& one) { return holds(one, line); });
    return std::ranges::any_of(skipped_, [&](const LineRange& one) {
      return holds(one, line) && (holder == declarations_.end() || one.first > holder->first);
    });
  }

  std::vector<CXCursor> functions;

 private:
  std::string path_;
  Ast ast_;
  std::vector<LineRange> declarations_;
  std::vector<LineRange> skipped_;
};

/// The macro whose definition holds a line; empty when none does.
std::string macro_at(const Lines& code, int line) {
  static const RE2 definition(R"(^#\s*define\s+(\w+))", RE2::Latin1);
  while (line > 1 && code[line - 2].ends_with('\\')) --line;
  std::string name;
  RE2::PartialMatch(std::string(code[line - 1]), definition, &name);
  return name;
}

class Finder {
 public:
  Finder(const Change& change, const Build& unpatched, const Build& patched)
      : change_(change), unpatched_(unpatched), patched_(patched) {}

  ChangedCode find() {
    for (const auto& [path, source] : change_.sources)
      if (patched_.read(path) && !source.code_changes.empty()) read_file(path, source);
    for (const auto& [name, place] : macros_)
      found_.stretches.push_back({place, uses_of(name, place.file)});
    for (const auto& [callee, more] : new_calls_)
      if (more < 0) found_.dropped_calls.insert(callee);
    return std::move(found_);
  }

 private:
  void read_file(const std::string& path, const Change::Source& source) {
    const auto [reader, outline] = best_outline(path, source);
    const Lines code = lines_of(source.code_after);
    bool removes_lines = false;
    for (const LineChange& change : source.code_changes) {
      bool has_new_code = false;
      for (int line = change.new_first; line < change.new_first + change.new_count; ++line)
        has_new_code |= read_line(outline, code, {path, line});
      if (!has_new_code && removes_code(source, change)) read_gap(outline, code, path, change);
      removes_lines |= change.old_count > 0;
    }
    if (removes_lines || !found_.unchecked.empty()) compare_with_old(path, source, reader);
  }

  /// One source may see only a header's declarations, and another its code.
  std::pair<std::string, Outline> best_outline(const std::string& path,
                                               const Change::Source& source) const {
    std::optional<std::pair<std::string, Outline>> first;
    for (const std::string& reader : readers_of(patched_, path)) {
      Outline outline(patched_, path, reader);
      if (std::ranges::none_of(source.code_changes, [&](const LineChange& change) {
            return outline.is_skipped(change.new_first);
          }))
        return {reader, std::move(outline)};
      if (!first || outline.functions.size() > first->second.functions.size())
        first.emplace(reader, std::move(outline));
    }
    return std::move(*first);
  }

  static bool removes_code(const Change::Source& source, const LineChange& change) {
    const Lines code = lines_of(source.code_before);
    const auto first = code.begin() + change.old_first - 1;
    return std::any_of(first, first + change.old_count, has_code);
  }

  bool read_line(const Outline& outline, const Lines& code, const Place& place) {
    const std::string macro = macro_at(code, place.line);
    if (macro.empty() && !has_code(code[place.line - 1])) return false;
    if (outline.is_skipped(place.line))
      found_.stretches.push_back({place, {}, {}, false});
    else if (!macro.empty())
      macros_.emplace(macro, place);
    else if (const auto function = outline.function_at(place.line))
      found_.stretches.push_back({place, {place}, note_function(outline, code, *function)});
    return true;
  }

  /// The code on either side of the gap stands for what is gone.
  void read_gap(const Outline& outline, const Lines& code, const std::string& path,
                const LineChange& change) {
    const int next = std::min<int>(change.new_first, static_cast<int>(code.size()));
    if (const std::string macro = macro_at(code, next);
        !macro.empty() && next > 1 && macro == macro_at(code, next - 1))
      macros_.emplace(macro, Place{path, next});
    const auto function = outline.function_at(next);
    if (!function || outline.lines_of(*function).first == next) return;
    const LineRange range = note_function(outline, code, *function);
    int above = next - 1;
    int below = next;
    while (above > range.first && !has_code(code[above - 1])) --above;
    while (below < range.last && !has_code(code[below - 1])) ++below;
    found_.stretches.push_back({{path, next}, {{path, above}, {path, below}}, range});
  }

  LineRange note_function(const Outline& outline, const Lines& code, CXCursor function) {
    LineRange range = outline.lines_of(function);
    if (!noted_.insert({range.file, range.first}).second) return range;
    found_.functions.push_back({qualified_name(function), analyzer_name_of(function), range});
    if (is_unchecked(function)) found_.unchecked.push_back(qualified_name(function));
    for (int line = range.first; line <= std::min<long>(range.last, std::ssize(code)); ++line)
      if (!has_code(code[line - 1])) found_.idle.insert({range.file, line});
    count_calls(function, 1);
    note_refusals(function, range.file);
    walk(function, [&](CXCursor cursor) {
      if (cursor.kind == CXCursor_ReturnStmt || cursor.kind == CXCursor_GotoStmt)
        note_exit(cursor, range.file);
      return true;
    });
    return range;
  }

  void note_refusals(CXCursor function, const std::string& path) {
    const std::vector<Guard> guards = guards_in(function);
    const auto is_old = [&](const Guard& guard) {
      return std::ranges::none_of(change_.sources.at(path).code_changes,
                                  [&](const LineChange& one) {
                                    return one.old_count == 0 && one.new_first <= guard.exit_line &&
                                           guard.exit_line < one.new_first + one.new_count;
                                  });
    };
    for (const Guard& guard : guards)
      if (std::ranges::any_of(guards, [&](const Guard& other) {
            return other.failure == guard.failure && is_old(other);
          }))
        for (int line = guard.first_line; line <= guard.last_line; ++line)
          found_.refusals.insert({path, line});
  }

  /// A line that only widens the test before an old return has as many returns as it replaces.
  void note_exit(CXCursor statement, const std::string& path) {
    const Place place{path, start_of(statement).line};
    const Change::Source& source = change_.sources.at(path);
    const auto returns = [](const std::string& code, int first, int count) {
      static const RE2 word(R"(\breturn\b)");
      const Lines lines = lines_of(code);
      return std::count_if(lines.begin() + first - 1, lines.begin() + first - 1 + count,
                           [](std::string_view line) {
                             return RE2::PartialMatch({line.data(), line.size()}, word);
                           });
    };
    const bool is_new = std::ranges::any_of(source.code_changes, [&](const LineChange& one) {
      return one.new_first <= place.line && place.line < one.new_first + one.new_count &&
             returns(source.code_after, one.new_first, one.new_count) >
                 returns(source.code_before, one.old_first, one.old_count);
    });
    const bool has_value = statement.kind == CXCursor_ReturnStmt && !children(statement).empty();
    found_.exits[place] = is_new && has_value ? Line::Exit::new_value : Line::Exit::plain;
  }

  void count_calls(CXCursor function, int sign) {
    walk(function, [&](CXCursor cursor) {
      if (cursor.kind == CXCursor_CallExpr) new_calls_[spelling(cursor)] += sign;
      if (cursor.kind == CXCursor_CXXDeleteExpr) new_calls_["operator delete"] += sign;
      return true;
    });
  }

  void compare_with_old(const std::string& path, const Change::Source& source,
                        const std::string& reader) {
    if (source.code_before.size() <= 1 || !unpatched_.read(reader)) return;
    const Outline old(unpatched_, path, reader);
    for (const CXCursor function : old.functions) {
      const std::string name = qualified_name(function);
      if (is_unchecked(function)) std::erase(found_.unchecked, name);
      for (ChangedCode::Function& changed : found_.functions) {
        const int last = change_.unpatched(Place{path, changed.lines.last}).line;
        if (changed.name != name || changed.lines.file != path ||
            !holds(old.lines_of(function), last))
          continue;
        changed.old_analyzer_name = analyzer_name_of(function);
        count_calls(function, -1);
      }
    }
  }

  /// The library's files that the compiler reads together with this one.
  std::set<std::string> files_with(const std::string& path) const {
    std::set<std::string> files;
    for (const Unit& unit : patched_.units()) {
      if (!std::ranges::binary_search(unit.includes, "/src/project/" + path)) continue;
      for (const std::string& include : unit.includes)
        if (const auto file = patched_.target_path(include)) files.insert(*file);
    }
    return files;
  }

  /// Uses through other macros count too.
  std::vector<Place> uses_of(const std::string& macro, const std::string& path) const {
    std::map<std::string, std::string> codes;
    for (const std::string& file : files_with(path))
      codes[file] = code_of(patched_.read(file).value_or(""));
    std::vector<Place> uses;
    std::vector<std::string> names = {macro};
    for (size_t next = 0; next < names.size(); ++next) {
      const RE2 word("\\b" + names[next] + "\\b", RE2::Latin1);
      for (const auto& [file, text] : codes) {
        const Lines code = lines_of(text);
        for (int line = 1; line <= std::ssize(code); ++line) {
          if (!RE2::PartialMatch({code[line - 1].data(), code[line - 1].size()}, word)) continue;
          const std::string outer = macro_at(code, line);
          if (outer.empty()) uses.push_back({file, line});
          if (!outer.empty() && std::ranges::count(names, outer) == 0) names.push_back(outer);
        }
      }
    }
    return uses;
  }

  const Change& change_;
  const Build& unpatched_;
  const Build& patched_;
  ChangedCode found_;
  std::set<Place> noted_;
  std::map<std::string, Place> macros_;
  std::map<std::string, int> new_calls_;
};

}  // namespace

ChangedCode find_changed_code(const Change& change, const Build& unpatched, const Build& patched) {
  return Finder(change, unpatched, patched).find();
}

}  // namespace crs::verify
