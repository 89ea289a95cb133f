#include "survey/source/unit_parser.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/parallel.hpp>
#include <crs/toolkit/text.hpp>

namespace crs::recon {
namespace {

/// Preparing the headers costs as much as parsing a few units.
constexpr size_t kFewestUnits = 6;
constexpr int kFewestIncludes = 2;

/// Those between angle brackets that several sources or any header includes, and that the target
/// has no copy of.
std::vector<std::string> common_system_headers(const Sources& sources) {
  static const RE2 include(R"((?m)^#[ \t]*include[ \t]*<([\w./+-]+)>)", RE2::Latin1);
  std::map<std::string, int> counts;
  std::multimap<std::string, std::string> by_name;
  for (const std::string& path : sources.files()) {
    by_name.emplace(fs::path(path).filename(), "/" + path);
    if ((!is_header(path) && !is_cxx_file(path)) || !sources.is_library(path)) continue;
    const std::string text = read_inside(sources.root(), path).value_or("");
    re2::StringPiece rest(text);
    for (std::string name; RE2::FindAndConsume(&rest, include, &name);)
      counts[name] += is_header(path) ? kFewestIncludes : 1;
  }
  std::vector<std::string> headers;
  for (const auto& [name, count] : counts) {
    const auto [first, last] = by_name.equal_range(fs::path(name).filename());
    const std::string ending = "/" + name;
    const auto is_copy = [&](const auto& file) { return file.second.ends_with(ending); };
    if (count >= kFewestIncludes && std::none_of(first, last, is_copy)) headers.push_back(name);
  }
  return headers;
}

/// Where the headers of other libraries do not go together, the standard's still do.
std::optional<SourceParser> prepare(const Task& task, const SourceParser& plain,
                                    std::vector<std::string> headers,
                                    const std::vector<std::string>& flags) {
  while (!headers.empty()) {
    try {
      return plain.with_system_headers(headers, flags);
    } catch (const Error& error) {
      task.log(std::string("the system's headers cannot all be shared: ") + error.what());
    }
    if (std::erase_if(headers, [](const std::string& name) { return contains(name, "."); }) == 0)
      break;
  }
  return std::nullopt;
}

/// More headers never make a file or a name go missing.
bool may_be_clash(const std::string& error) {
  return !error.empty() && !contains(error, "file not found") && !contains(error, "undeclared");
}

bool may_share_headers(const SourceUnit& unit) {
  // A forced include may hold the macros that configure the system's headers.
  return is_cxx_file(unit.path) && std::ranges::none_of(unit.flags, [](const std::string& flag) {
           return flag.starts_with("-Wp,") || flag == "-include" || flag == "-imacros";
         });
}

}  // namespace

UnitParser::UnitParser(const Task& task, const Sources& sources,
                       const std::vector<SourceUnit>& units)
    : sources_(sources), plain_(task.scratch(), sources.folders()) {
  std::map<Flags, size_t> counts;
  for (const SourceUnit& unit : units)
    if (may_share_headers(unit)) ++counts[system_flags(unit)];
  std::erase_if(counts, [](const auto& entry) { return entry.second < kFewestUnits; });
  if (counts.empty()) return;
  const std::vector<std::string> headers = common_system_headers(sources);
  for (const auto& entry : counts) prepared_.emplace(entry.first, std::nullopt);
  parallel_for(prepared_.size(), task.cores(), [&](size_t i) {
    task.throw_if_stopped();
    auto& [flags, parser] = *std::next(prepared_.begin(), static_cast<ptrdiff_t>(i));
    parser = prepare(task, plain_, headers, flags);
  });
}

/// Without the target's own include folders, which is all that many units differ in.
UnitParser::Flags UnitParser::system_flags(const SourceUnit& unit) const {
  static const RE2 folder_flag("-(?:I|isystem|iquote|idirafter)(.*)");
  Flags flags = safe_flags(unit.flags);
  std::erase_if(flags, [&](const std::string& flag) {
    std::string folder;
    return RE2::FullMatch(flag, folder_flag, &folder) && sources_.path_of(fs::path(folder) / "x");
  });
  return flags;
}

/// A header that the unit never asked for may clash with it, so an error is checked without them.
Ast UnitParser::parse(const SourceUnit& unit) const {
  const fs::path file = sources_.file(unit.path);
  const auto prepared = prepared_.find(system_flags(unit));
  if (prepared != prepared_.end() && prepared->second && may_share_headers(unit)) {
    try {
      Ast ast = prepared->second->parse(file, unit.flags, {}, CXTranslationUnit_Incomplete);
      if (!may_be_clash(ast.first_error())) return ast;
    } catch (const Error&) {
      return plain_.parse(file, unit.flags);
    }
  }
  return plain_.parse(file, unit.flags);
}

}  // namespace crs::recon
