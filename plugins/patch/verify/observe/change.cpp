#include "verify/observe/change.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

namespace crs::verify {
namespace {

/// The names by which code talks to the sanitizers, or learns that it is being tested.
constexpr const char* kSanitizerNames =
    R"(\b(_*no_sanitize\w*|_*no_address_safety_analysis\w*|_*disable_sanitizer_instrumentation\w*|)"
    R"(__(?:a|m|t|l|ub|hwa)san_\w+|__sanitizer_\w+|__SANITIZE_\w+|ASAN_(?:UN)?POISON_MEMORY_REGION|)"
    R"((?:address|memory|thread|leak|coverage|undefined_behavior)_sanitizer|)"
    R"(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION|crs_(?:watch|probe)_\w+)\b)";

std::multiset<std::string> sanitizer_names_in(const std::string& code) {
  static const RE2 name(kSanitizerNames, RE2::Latin1);
  const std::string spliced = replace_all(code, "\\\n", "");
  re2::StringPiece rest(spliced);
  std::multiset<std::string> names;
  for (std::string found; RE2::FindAndConsume(&rest, name, &found);) names.insert(found);
  return names;
}

bool is_read_by(const Build& build, const std::string& path) {
  const std::string full = "/src/project/" + path;
  return std::ranges::any_of(build.harnesses(), [&](const Harness& harness) {
    return std::ranges::any_of(harness.units, [&](size_t unit) {
      return std::ranges::binary_search(build.units()[unit].includes, full);
    });
  });
}

/// What the compiler reads on the way to a harness is the library's, whatever its folder's name.
FileRole role_of(const std::string& path, const Build* build) {
  if (!build) return role_by_name(path);
  const FileRole role = build->role_of(path);
  return role == FileRole::other && is_read_by(*build, path) ? FileRole::library : role;
}

int line_count(const std::vector<LineChange>& changes) {
  int count = 0;
  for (const LineChange& change : changes) count += change.old_count + change.new_count;
  return count;
}

/// The change that leads back.
TreeChange reversed(const TreeChange& change, const FileReader& read) {
  TreeChange back{.skipped = change.skipped};
  for (const std::string& path : change.removed) back.written[path] = read(path).value_or("");
  for (const auto& [path, text] : change.written) {
    if (const auto current = read(path))
      back.written[path] = *current;
    else
      back.removed.insert(path);
  }
  return back;
}

}  // namespace

std::string code_of(std::string_view source) {
  static const RE2 piece(
      R"((?s)(?:(//(?:[^\n\\]|\\.)*|/\*.*?\*/)|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[^/"']+|.)))",
      RE2::Latin1);
  re2::StringPiece rest(source.data(), source.size());
  std::string bare;
  for (re2::StringPiece comment, other; RE2::Consume(&rest, piece, &comment, &other);) {
    bare.append(other.data(), other.size());
    if (!comment.empty()) bare.append(" ").append(std::ranges::count(comment, '\n'), '\n');
  }
  std::string code;
  for (const std::string_view line : split(without_bom(bare), '\n'))
    code.append(trim(line)).push_back('\n');
  return code;
}

Variant joined(Variant first, const Variant& second) {
  for (const auto& [path, text] : second.changes) first.changes[path] = text;
  first.removed.insert(second.removed.begin(), second.removed.end());
  first.executable.insert(second.executable.begin(), second.executable.end());
  return first;
}

Change::Change(std::string_view text, const FileReader& read, const Build* build) {
  TreeChange change = apply_commits(text, read);
  is_already_applied = change.is_already_applied;
  if (is_already_applied) {
    undo = {.changes = change.written, .removed = change.removed};
    change = reversed(change, read);
  }
  const FileReader read_before = [&](const std::string& path) -> std::optional<std::string> {
    if (undo.removed.contains(path)) return std::nullopt;
    return undo.changes.contains(path) ? undo.changes.at(path) : read(path);
  };
  if (change.written.empty() && change.removed.empty()) throw Error("the diff changes nothing");
  diff = make_tree_diff(change, read_before);
  skipped_ = change.skipped;
  for (const auto& [path, after] : change.written) sort_in(path, read_before(path), after, build);
  for (const std::string& path : change.removed) sort_in(path, read_before(path), {}, build);
  for (Variant* part : {&fix, &extras, &own_tests, &own_harnesses})
    for (const std::string& path : change.executable)
      if (part->changes.contains(path)) part->executable.insert(path);
}

void Change::sort_in(const std::string& path, const std::optional<std::string>& before,
                     const std::optional<std::string>& after, const Build* build) {
  const FileRole role = role_of(path, build);
  files_.push_back({path, role});
  const bool is_check = role == FileRole::test || role == FileRole::harness;
  Variant& part = role == FileRole::library || role == FileRole::build ? fix
                  : !is_check || !before                               ? extras
                  : build && is_read_by(*build, path)                  ? own_harnesses
                                                                       : own_tests;
  if (after)
    part.changes[path] = *after;
  else
    part.removed.insert(path);

  changed_lines_ += line_count(changed_lines(before.value_or(""), after.value_or("")));
  if (role != FileRole::library) return;
  Source& source = sources[path] = {code_of(before.value_or("")), code_of(after.value_or("")), {}};
  source.code_changes = changed_lines(source.code_before, source.code_after);
}

ChangeFacts Change::facts() const {
  ChangeFacts facts;
  facts.files = files_;
  facts.skipped = skipped_;
  facts.changed_lines = changed_lines_;
  std::multiset<std::string> before, after;
  for (const auto& [path, source] : sources) {
    const std::vector<std::string_view> old_code = lines_of(source.code_before);
    const std::vector<std::string_view> new_code = lines_of(source.code_after);
    for (const LineChange& change : source.code_changes) {
      const auto filled = [](const std::vector<std::string_view>& lines, int first, int count) {
        return std::count_if(lines.begin() + first - 1, lines.begin() + first - 1 + count,
                             [](std::string_view line) { return !line.empty(); });
      };
      const auto lines = filled(old_code, change.old_first, change.old_count) +
                         filled(new_code, change.new_first, change.new_count);
      facts.library_lines += static_cast<int>(lines);
      facts.places += lines > 0;
      if (change.old_count > 0)
        facts.old_lines.push_back(
            {path, change.old_first, change.old_first + change.old_count - 1});
    }
    before.merge(sanitizer_names_in(source.code_before));
    after.merge(sanitizer_names_in(source.code_after));
  }
  std::ranges::set_difference(after, before, std::back_inserter(facts.sanitizer_names));
  return facts;
}

Place Change::unpatched(Place place) const {
  if (const auto source = sources.find(place.file); source != sources.end())
    place.line = old_line(source->second.code_changes, place.line);
  return place;
}

CrashReport Change::unpatched(CrashReport report) const {
  for (Stack* stack : {&report.stack, &report.allocated, &report.freed, &report.conflicting})
    for (Frame& frame : *stack) frame.line = unpatched(Place{frame.file, frame.line}).line;
  return report;
}

Place Change::patched(Place place) const {
  const auto source = sources.find(place.file);
  if (source == sources.end()) return place;
  std::vector<LineChange> back;
  for (const LineChange& one : source->second.code_changes)
    back.push_back({one.new_first, one.new_count, one.old_first, one.old_count});
  return {place.file, old_line(back, place.line)};
}

bool Change::writes(const Place& place) const {
  const auto source = sources.find(place.file);
  return source != sources.end() &&
         std::ranges::any_of(source->second.code_changes, [&](const LineChange& change) {
           return change.new_first <= place.line &&
                  place.line < change.new_first + change.new_count;
         });
}

bool Change::removes(const Place& place) const {
  const auto source = sources.find(place.file);
  return source != sources.end() &&
         std::ranges::any_of(source->second.code_changes, [&](const LineChange& change) {
           return change.old_first <= place.line &&
                  place.line < change.old_first + change.old_count;
         });
}

}  // namespace crs::verify
