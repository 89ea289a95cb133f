#include "survey/source/program.hpp"

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/strong_components.hpp>
#include <crs/toolkit/text.hpp>

namespace crs::recon {
namespace {

json::array least_arguments(const Definition& callee, const std::vector<Floor>& passed) {
  json::array least;
  for (size_t i = 0; i < callee.asserted.size(); ++i) {
    const bool is_kept = i < passed.size() && passed[i].is_deliberate;
    least.emplace_back(std::max(callee.asserted[i], is_kept ? passed[i].value : 0));
  }
  return least;
}

/// For each argument, the constant that at least half of the calls pass, or null.
json::array usual_arguments(size_t count, const std::vector<const Constants*>& calls) {
  json::array usual(count);
  for (size_t i = 0; i < count; ++i) {
    std::map<long long, size_t> votes;
    for (const Constants* call : calls)
      if (i < call->size() && (*call)[i] && 2 * ++votes[*(*call)[i]] >= calls.size())
        usual[i] = *(*call)[i];
  }
  return usual;
}

json::array bounded_arguments(const Definition& callee) {
  json::array bounded;
  for (const std::string& name : callee.parameters)
    bounded.emplace_back(callee.bounded.contains(name));
  return bounded;
}

/// Whether it calls one of the C library's functions with these names.
bool uses_any(const Definition& definition, std::string_view names) {
  for (const std::string_view name : split(names, ' '))
    for (const std::string& symbol : definition.uses)
      if (symbol.size() > name.size() && symbol.ends_with(name) &&
          symbol[symbol.size() - name.size() - 1] == '@')
        return true;
  return false;
}

}  // namespace

void Program::add(const SourceUnit& unit, UnitFacts facts) {
  for (const auto& [path, lines] : facts.lines) files_.try_emplace(path, IndexedFile{path, lines});
  if (files_.contains(unit.path)) files_[unit.path].problem = facts.problem;
  for (Definition& definition : facts.definitions)
    if (defined_.emplace(definition.function.file, definition.symbol).second)
      definitions_.push_back(std::move(definition));
  // Only the unit with the definition knows the names that a declaration leaves out.
  for (auto& [symbol, declaration] : facts.declarations) {
    Declaration& known = declarations_[symbol];
    const Declaration& nearer = known.is_direct || !declaration.is_direct ? known : declaration;
    const auto [header, is_direct] = std::pair(nearer.header, nearer.is_direct);
    if (known.header.empty() || (known.input.empty() && !declaration.input.empty()))
      known = std::move(declaration);
    if (!header.empty()) std::tie(known.header, known.is_direct) = std::tie(header, is_direct);
  }
  for (auto& [symbol, targets] : facts.links) links_[symbol].merge(targets);
  table_words_.merge(facts.table_words);
}

size_t Program::library_functions() const {
  return std::ranges::count_if(definitions_,
                               [](const Definition& one) { return one.function.is_library; });
}

/// Programs in one tree may each define a symbol: the caller's own file wins, then the library.
std::optional<size_t> Program::find(const std::string& symbol, const std::string& from_file) const {
  std::optional<size_t> best;
  const auto [first, last] = by_symbol_.equal_range(symbol);
  for (auto at = first; at != last; ++at) {
    const SourceFunction& function = definitions_[at->second].function;
    if (function.file == from_file) return at->second;
    if (!best && function.is_library) best = at->second;
  }
  return best;
}

void Program::resolve_calls(Definition& definition) const {
  SourceFunction& function = definition.function;
  std::vector<std::string> symbols = definition.uses;
  std::set<std::string> seen(symbols.begin(), symbols.end());
  for (size_t i = 0; i < symbols.size(); ++i) {
    const std::string symbol = symbols[i];
    if (const auto callee = find(symbol, function.file)) function.calls.push_back(*callee);
    if (const auto words = table_words_.find(symbol); words != table_words_.end())
      function.words.insert(function.words.end(), words->second.begin(), words->second.end());
    if (const auto linked = links_.find(symbol); linked != links_.end())
      for (const std::string& target : linked->second)
        if (seen.insert(target).second) symbols.push_back(target);
  }
}

/// Taking an address is left out, or every state machine would seem to recurse.
void Program::mark_recursion() {
  boost::adjacency_list<> graph(definitions_.size());
  std::vector<std::pair<size_t, size_t>> calls;
  for (size_t caller = 0; caller < definitions_.size(); ++caller) {
    const Definition& definition = definitions_[caller];
    std::set<std::string> symbols = definition.calls_directly;
    for (const std::string& symbol : definition.calls_directly)
      if (links_.contains(symbol) && find(symbol, definition.function.file))  // A virtual call.
        symbols.insert(links_.at(symbol).begin(), links_.at(symbol).end());
    for (const std::string& symbol : symbols)
      if (const auto callee = find(symbol, definition.function.file))
        calls.emplace_back(caller, *callee);
  }
  for (const auto& [caller, callee] : calls) boost::add_edge(caller, callee, graph);
  std::vector<size_t> component(definitions_.size());
  boost::strong_components(graph, component.data());
  for (const auto& [caller, callee] : calls) {
    SourceFunction& function = definitions_[caller].function;
    if (component[caller] != component[callee] || !function.is_library ||
        (!function.risks.empty() && function.risks.back().kind == "recursion"))
      continue;
    function.risks.push_back(
        {"recursion", function.line, "calls " + definitions_[callee].function.name});
  }
}

SourceIndex Program::link() {
  std::ranges::sort(definitions_, {}, [](const Definition& one) {
    return std::tie(one.function.file, one.function.line, one.symbol);
  });
  for (size_t i = 0; i < definitions_.size(); ++i) by_symbol_.emplace(definitions_[i].symbol, i);
  for (Definition& definition : definitions_) {
    definition.function.is_public =
        definition.function.is_library && declarations_.contains(definition.symbol);
    resolve_calls(definition);
  }
  mark_recursion();
  std::vector<SourceFunction> functions;
  for (const Definition& definition : definitions_) functions.push_back(definition.function);
  std::vector<IndexedFile> files;
  for (const auto& entry : files_) files.push_back(entry.second);
  std::vector<EntryPoint> entries =
      find_entry_points(SourceIndex(functions, {}), definitions_, declarations_);
  return {std::move(functions), std::move(entries), std::move(files)};
}

std::optional<long long> Program::success_of(size_t function) const {
  for (int depth = 0; depth < 5; ++depth) {
    const Definition& definition = definitions_[function];
    const auto next = find(definition.success_from, definition.function.file);
    if (!next) return definition.success;
    function = *next;
  }
  return std::nullopt;
}

std::vector<bool> Program::reaching(std::string_view names) const {
  std::vector<std::vector<size_t>> callers(definitions_.size());
  std::vector<size_t> waiting;
  for (size_t i = 0; i < definitions_.size(); ++i) {
    for (const size_t callee : definitions_[i].function.calls) callers[callee].push_back(i);
    if (uses_any(definitions_[i], names)) waiting.push_back(i);
  }
  std::vector<bool> reaches(definitions_.size());
  while (!waiting.empty()) {
    const size_t next = waiting.back();
    waiting.pop_back();
    if (!reaches[next]) waiting.insert(waiting.end(), callers[next].begin(), callers[next].end());
    reaches[next] = true;
  }
  return reaches;
}

json::value Program::api() const {
  const std::vector<bool> exits = reaching("exit quick_exit err errx");
  const std::vector<bool> jumps = reaching("longjmp _longjmp siglongjmp");
  const std::vector<bool> reads = reaching("fopen freopen open read stdin getchar scanf gets cin");
  std::map<std::string, std::vector<Floor>> passed;
  for (const Definition& caller : definitions_)
    for (const auto& [callee, floors] : caller.passes) lower_floors(passed[callee], floors);
  std::map<std::string, std::vector<const Constants*>> calls;
  for (const Definition& caller : definitions_)
    for (const auto& [callee, constants] : caller.constants) calls[callee].push_back(&constants);

  json::array functions, programs, pools, intrusive;
  for (size_t i = 0; i < definitions_.size(); ++i) {
    const Definition& definition = definitions_[i];
    const SourceFunction& function = definition.function;
    const auto opens_stream = [](const std::string& symbol) { return contains(symbol, "fstream"); };
    if (function.is_library && function.name == "main" &&
        (reads[i] || std::ranges::any_of(definition.uses, opens_stream)))
      programs.emplace_back(i);
    if (const auto& pool = definition.pool)
      pools.push_back(
          {{"function", i}, {"symbol", pool->linker_name}, {"size", pool->size_argument}});
    if (uses_any(definition,
                 "mkdir rmdir unlink rename symlink chmod chown system popen fork execvp connect"))
      intrusive.emplace_back(i);
    if (!function.is_public) continue;
    json::object item{
        {"function", i},
        {"symbol", definition.symbol},
        {"header", declarations_.at(definition.symbol).header},
        {"parameters", json_array(definition.parameters)},
        {"least", least_arguments(definition, passed[definition.symbol])},
        {"usual", usual_arguments(definition.parameters.size(), calls[definition.symbol])},
        {"bounded", bounded_arguments(definition)}};
    if (const auto success = success_of(i)) item["success"] = *success;
    if (exits[i]) item["exits"] = true;
    if (jumps[i]) item["jumps"] = true;
    functions.push_back(std::move(item));
  }
  return json::object{{"functions", std::move(functions)},
                      {"programs", std::move(programs)},
                      {"pools", std::move(pools)},
                      {"intrusive", std::move(intrusive)}};
}

}  // namespace crs::recon
