#include "harness/headers.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "survey/source/names.hpp"
#include "survey/source/rank.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostInterfaces = 12;
constexpr size_t kMostCompanions = 6;
constexpr size_t kLongestPrelude = 16;

}  // namespace

std::vector<std::string> Interface::includes_for(const std::string& code) const {
  std::vector<std::string> includes = prelude;
  for (const auto& header : headers) {
    const auto is_called = [&](const Callable& function) {
      return function.header == header.first && contains(code, last_name(function.name));
    };
    if (&header == headers.data() || std::ranges::any_of(catalog.functions(), is_called))
      includes.push_back(header.second);
  }
  return includes;
}

Headers::Headers(const Task& task, const Sources& sources, const SourceIndex& index,
                 const json::value& api)
    : sources_(sources), index_(index), api_(api), parser_(task.scratch(), sources.folders()) {
  static const RE2 plain_path(R"([\w./+ -]+)");
  static const RE2 include(R"re(#\s*include\s*["<](?:\.\.?/)*([^">\n]+))re", RE2::Latin1);
  static const RE2 cxx(R"((?m)^\s*(namespace\s+\w+|template\s*<|class\s+\w+))", RE2::Latin1);
  std::set<std::string> all = public_headers(sources);
  std::erase_if(all, [](const std::string& path) { return !RE2::FullMatch(path, plain_path); });
  for (const std::string& path : all) {
    const std::string text = read_inside(sources.root(), path).value_or("");
    if (is_cxx_file(path) || RE2::PartialMatch(text, cxx)) cxx_only_.insert(path);
    Paths& included = included_[path];
    re2::StringPiece rest(text);
    for (std::string name; RE2::FindAndConsume(&rest, include, &name);)
      for (const std::string& other : all)
        if (other == name || other.ends_with("/" + name)) included.push_back(other);
  }
  for (const json::value& item : array_at(api, "functions")) {
    const SourceFunction& function = index.functions().at(integer_at(item, "function"));
    const std::string header = text_at(item, "header");
    if (!all.contains(header)) continue;
    header_of_[&function] = header;
    if (is_used_outside(index, function)) ++demand_[header];
  }
}

std::set<std::string> Headers::closure_of(const std::string& header) const {
  std::set<std::string> closure;
  for (Paths waiting{header}; !waiting.empty();) {
    const auto next = included_.find(waiting.back());
    waiting.pop_back();
    if (closure.insert(next->first).second)
      waiting.insert(waiting.end(), next->second.begin(), next->second.end());
  }
  return closure;
}

std::string Headers::umbrella_of(const std::string& header, bool is_cxx) const {
  std::string best = header;
  size_t most = closure_of(header).size();
  for (const auto& [path, included] : included_) {
    if (included.empty() || (!is_cxx && cxx_only_.contains(path))) continue;
    const std::set<std::string> closure = closure_of(path);
    if (closure.contains(header) && closure.size() > most) {
      best = path;
      most = closure.size();
    }
  }
  return best;
}

std::vector<Headers::Paths> Headers::choices_for(const std::string& header, bool is_cxx) const {
  // A C++ header often declares less than its callers need, and leaves the rest to an umbrella.
  const std::string umbrella = umbrella_of(header, is_cxx);
  const std::string& first = is_cxx ? umbrella : header;
  const std::set<std::string> closure = closure_of(first);
  Paths all;
  for (const auto& [path, count] : demand_)
    if (!closure.contains(path) && (is_cxx || !cxx_only_.contains(path)) &&
        fs::path(path).parent_path() == fs::path(first).parent_path())
      all.push_back(path);
  rank_by(all, [&](const std::string& path) { return demand_.at(path); });
  keep_first(all, kMostCompanions);
  all.insert(all.begin(), first);
  std::vector<Paths> choices{all, {first}, {umbrella}, {header}};
  choices.erase(std::unique(choices.begin(), choices.end()), choices.end());
  return choices;
}

Headers::Paths Headers::prelude_for(const std::string& header, const std::string& source,
                                    const Paths& flags) const {
  static const RE2 include(R"re((?m)^\s*#\s*include\s*["<]([\w./+-]+))re", RE2::Latin1);
  const auto compiles = [&](const Paths& prelude, const Paths& headers) {
    return parse(prelude, headers, flags).first_error().empty();
  };
  const std::string text = sources_.build()->read(source).value_or("");
  re2::StringPiece rest(text);
  Paths prelude;
  for (std::string name;
       prelude.size() < kLongestPrelude && RE2::FindAndConsume(&rest, include, &name);) {
    const std::string beside = (fs::path(source).parent_path() / name).lexically_normal();
    prelude.push_back(is_own(beside) ? beside : name);
    // Some are for other platforms.
    if (!compiles(prelude, {}))
      prelude.pop_back();
    else if (compiles(prelude, {header}))
      return compiles({prelude.back()}, {header}) ? Paths{prelude.back()} : prelude;
  }
  return {};
}

Ast Headers::parse(const Paths& prelude, const Paths& headers, const Paths& flags) const {
  std::string probe =
      "#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";
  for (const std::string& name : prelude)
    probe += "#include \"" + (is_own(name) ? sources_.file(name).string() : name) + "\"\n";
  for (const std::string& header : headers)
    probe += "#include \"" + sources_.file(header).string() + "\"\n";
  return parser_.parse(sources_.root() / "crs-probe.c", flags, probe,
                       CXTranslationUnit_SkipFunctionBodies);
}

const Interface* Headers::interface_of(const SourceFunction& function) {
  const auto header = header_of_.find(&function);
  if (header == header_of_.end()) return nullptr;
  const Paths flags = safe_flags(sources_.build()->parse_flags(function.file));
  const bool is_cxx = std::ranges::count(flags, "-xc++") > 0;
  for (const auto& [key, interface] : interfaces_)
    if (key.second == is_cxx &&
        (key.first == header->second ||
         (is_cxx && closure_of(interface.headers[0].first).contains(header->second))))
      return &interface;
  if (interfaces_.size() == kMostInterfaces) return nullptr;
  const std::vector<Paths> choices = choices_for(header->second, is_cxx);
  for (const Paths& choice : choices) {
    Ast ast = parse({}, choice, flags);
    const bool is_whole = ast.first_error().empty();
    if (&choice != &choices.back() && !is_whole) continue;
    const Paths prelude = is_whole ? Paths() : prelude_for(header->second, function.file, flags);
    Interface interface{
        .catalog = Catalog(prelude.empty() ? std::move(ast) : parse(prelude, choice, flags), index_,
                           api_, *sources_.build()),
        .is_cxx = is_cxx,
        .has_exceptions = is_cxx && throws(function)};
    for (const std::string& name : prelude)
      interface.prelude.push_back(is_own(name) ? spelling_of(name, flags) : name);
    for (const std::string& path : choice)
      interface.headers.emplace_back(path, spelling_of(path, flags));
    return &interfaces_.emplace(std::pair(header->second, is_cxx), std::move(interface))
                .first->second;
  }
  return nullptr;
}

bool Headers::is_own(const std::string& path) const {
  return std::ranges::count(sources_.files(), path) > 0;
}

bool Headers::throws(const SourceFunction& function) const {
  static const RE2 sign(R"(\bthrow\b|\bstd::)", RE2::Latin1);
  return std::ranges::count(sources_.build()->parse_flags(function.file), "-fno-exceptions") == 0 &&
         std::ranges::any_of(index_.files(), [&](const IndexedFile& file) {
           return RE2::PartialMatch(sources_.build()->read(file.path).value_or(""), sign);
         });
}

/// As short as the library's include folders allow.
std::string Headers::spelling_of(const std::string& header, const Paths& flags) const {
  static const RE2 folder_flag("-(?:I|isystem|iquote)(.+)");
  const std::string file = sources_.file(header).lexically_normal();
  std::string best;
  for (const std::string& flag : flags) {
    std::string folder;
    if (!RE2::FullMatch(flag, folder_flag, &folder)) continue;
    folder = (fs::path(folder) / "").lexically_normal();
    if (file.starts_with(folder) && (best.empty() || file.size() - folder.size() < best.size()))
      best = file.substr(folder.size());
  }
  // By its bare name, an installed copy of the library could answer instead.
  return best.empty() ? "../project/" + header : best;
}

}  // namespace crs::recon
