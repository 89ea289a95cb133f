#include <algorithm>
#include <crs/toolkit/source_index.hpp>
#include <crs/toolkit/text.hpp>
#include <numeric>
#include <tuple>

namespace crs {
namespace {

constexpr size_t kUnseen = static_cast<size_t>(-1);

/// A breadth-first search: the nodes in order, and for each the node it was reached from.
struct Search {
  std::vector<size_t> order;
  std::vector<size_t> parent;
};

template <class Edges>
Search search_from(size_t start, size_t count, Edges edges) {
  Search search{{start}, std::vector<size_t>(count, kUnseen)};
  search.parent[start] = start;
  for (size_t next = 0; next < search.order.size(); ++next) {
    const size_t node = search.order[next];
    for (size_t neighbour : edges(node)) {
      if (search.parent[neighbour] != kUnseen) continue;
      search.parent[neighbour] = node;
      search.order.push_back(neighbour);
    }
  }
  return search;
}

Search search_calls(const std::vector<SourceFunction>& functions, size_t start) {
  return search_from(start, functions.size(),
                     [&](size_t node) -> const auto& { return functions[node].calls; });
}

int int_at(const json::value& value, std::string_view name) {
  return static_cast<int>(integer_at(value, name));
}

std::vector<SourceFunction> functions_in(const json::value& document) {
  std::vector<SourceFunction> functions;
  for (const json::value& item : array_at(document, "functions")) {
    SourceFunction function{.name = text_at(item, "name"),
                            .file = text_at(item, "file"),
                            .line = int_at(item, "line"),
                            .last_line = int_at(item, "last_line"),
                            .signature = text_at(item, "signature"),
                            .is_library = flag_at(item, "library", true),
                            .is_public = flag_at(item, "public"),
                            .branches = int_at(item, "branches"),
                            .words = texts_at(item, "words")};
    for (const json::value& callee : array_at(item, "calls"))
      function.calls.push_back(callee.to_number<size_t>());
    for (const json::value& risk : array_at(item, "risks"))
      function.risks.push_back(
          {text_at(risk, "kind"), int_at(risk, "line"), text_at(risk, "code")});
    functions.push_back(std::move(function));
  }
  return functions;
}

std::vector<EntryPoint> entry_points_in(const json::value& document) {
  std::vector<EntryPoint> entries;
  for (const json::value& item : array_at(document, "entry_points"))
    entries.push_back({static_cast<size_t>(integer_at(item, "function")), text_at(item, "input"),
                       text_at(item, "reason"), number_at(item, "score")});
  return entries;
}

std::vector<IndexedFile> files_in(const json::value& document) {
  std::vector<IndexedFile> files;
  for (const json::value& item : array_at(document, "files"))
    files.push_back({text_at(item, "path"), int_at(item, "lines"), text_at(item, "problem")});
  return files;
}

json::object json_of(const SourceFunction& function) {
  json::array risks;
  for (const RiskyOperation& risk : function.risks)
    risks.push_back(json::object{{"kind", risk.kind}, {"line", risk.line}, {"code", risk.code}});
  return {{"name", function.name},
          {"file", function.file},
          {"line", function.line},
          {"last_line", function.last_line},
          {"signature", function.signature},
          {"library", function.is_library},
          {"public", function.is_public},
          {"branches", function.branches},
          {"calls", json::array(function.calls.begin(), function.calls.end())},
          {"risks", std::move(risks)},
          {"words", json_array(function.words)}};
}

}  // namespace

SourceIndex::SourceIndex(std::vector<SourceFunction> functions,
                         std::vector<EntryPoint> entry_points, std::vector<IndexedFile> files)
    : functions_(std::move(functions)),
      entry_points_(std::move(entry_points)),
      files_(std::move(files)),
      callers_(functions_.size()),
      by_place_(functions_.size()) {
  const auto checked = [&](size_t index) {
    if (index >= functions_.size())
      throw Error("the source index refers to function " + std::to_string(index) +
                  ", which it does not have");
    return index;
  };
  for (size_t caller = 0; caller < functions_.size(); ++caller)
    for (size_t callee : functions_[caller].calls) callers_[checked(callee)].push_back(caller);
  for (const EntryPoint& entry : entry_points_) checked(entry.function);
  std::ranges::sort(entry_points_, {}, [](const EntryPoint& entry) {
    return std::pair(-entry.score, entry.function);
  });
  std::iota(by_place_.begin(), by_place_.end(), 0);
  std::ranges::sort(by_place_, {}, [&](size_t index) {
    return std::tuple<const std::string&, int, size_t>(functions_[index].file,
                                                       functions_[index].line, index);
  });
}

SourceIndex::SourceIndex(const json::value& document)
    : SourceIndex(functions_in(document), entry_points_in(document), files_in(document)) {}

json::value SourceIndex::to_json() const {
  json::array files, functions, entries;
  for (const IndexedFile& file : files_)
    files.push_back(
        json::object{{"path", file.path}, {"lines", file.lines}, {"problem", file.problem}});
  for (const SourceFunction& one : functions_) functions.push_back(json_of(one));
  for (const EntryPoint& entry : entry_points_)
    entries.push_back(json::object{{"function", entry.function},
                                   {"input", entry.input},
                                   {"reason", entry.reason},
                                   {"score", entry.score}});
  return json::object{{"files", std::move(files)},
                      {"functions", std::move(functions)},
                      {"entry_points", std::move(entries)}};
}

const SourceFunction* SourceIndex::function_at(std::string_view file, int line) const {
  auto after = std::ranges::upper_bound(by_place_, std::pair(file, line), {}, [&](size_t index) {
    return std::pair<std::string_view, int>(functions_[index].file, functions_[index].line);
  });
  while (after != by_place_.begin()) {
    const SourceFunction& candidate = functions_[*--after];
    if (candidate.file != file) break;
    if (candidate.last_line >= line) return &candidate;
  }
  return nullptr;
}

std::vector<const SourceFunction*> SourceIndex::functions_named(std::string_view name) const {
  std::string wanted = replace_all(std::string(name), "(anonymous namespace)::", "");
  wanted = std::string(trim(std::string_view(wanted).substr(0, wanted.find('('))));
  const std::string scoped = "::" + wanted;
  std::vector<const SourceFunction*> found;
  for (const SourceFunction& one : functions_)
    if (one.name == wanted || one.name.ends_with(scoped)) found.push_back(&one);
  return found;
}

std::vector<const SourceFunction*> SourceIndex::callers_of(const SourceFunction& callee) const {
  std::vector<const SourceFunction*> found;
  for (size_t caller : callers_[index_of(callee)]) found.push_back(&functions_[caller]);
  return found;
}

std::vector<const SourceFunction*> SourceIndex::reachable_from(const SourceFunction& start) const {
  const Search search = search_calls(functions_, index_of(start));
  std::vector<const SourceFunction*> found;
  for (size_t index : search.order) found.push_back(&functions_[index]);
  return found;
}

std::vector<const EntryPoint*> SourceIndex::entry_points_reaching(
    const SourceFunction& callee) const {
  const Search search = search_from(index_of(callee), functions_.size(),
                                    [&](size_t node) -> const auto& { return callers_[node]; });
  std::vector<const EntryPoint*> found;
  for (const EntryPoint& entry : entry_points_)
    if (search.parent[entry.function] != kUnseen) found.push_back(&entry);
  return found;
}

std::vector<const SourceFunction*> SourceIndex::call_path(const SourceFunction& from,
                                                          const SourceFunction& to) const {
  const Search search = search_calls(functions_, index_of(from));
  size_t node = index_of(to);
  if (search.parent[node] == kUnseen) return {};
  std::vector<const SourceFunction*> path{&to};
  while (node != index_of(from)) {
    node = search.parent[node];
    path.push_back(&functions_[node]);
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace crs
