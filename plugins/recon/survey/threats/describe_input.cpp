#include "survey/threats/describe_input.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/build.hpp>
#include <crs/toolkit/text.hpp>
#include <map>

#include "survey/source/rank.hpp"
#include "survey/threats/draft_model.hpp"

namespace crs::recon {
namespace {

constexpr size_t kShownSurfaces = 3;
constexpr size_t kShownKinds = 4;
constexpr size_t kShownKeywords = 10;
constexpr size_t kShownSuppliers = 3;
constexpr size_t kLongestPurpose = 300;
constexpr long kFewestWords = 5;

/// The text under the title. What follows the next heading is about building or using the code.
std::vector<std::string> opening_of(const std::string& readme) {
  static const RE2 underline("(===+|---+)\\s*");
  const std::vector<std::string_view> lines = lines_of(without_bom(readme));
  std::vector<std::string> opening;
  int headings = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    const bool is_underlined =
        i + 1 < lines.size() && RE2::FullMatch(std::string(lines[i + 1]), underline);
    const bool is_heading = lines[i].starts_with('#') || (is_underlined && !trim(lines[i]).empty());
    if (is_heading && ++headings > 1) break;
    if (!is_heading) {
      opening.emplace_back(lines[i]);
      continue;
    }
    opening.emplace_back(
        lines[i].substr(std::min(lines[i].find_first_not_of("# "), lines[i].size())));
    opening.emplace_back();
  }
  return opening;
}

/// The first paragraph of some length, or else the title. Badges, lists and legal notices say
/// nothing of what the code does.
std::string first_prose(const std::string& readme) {
  static const RE2 markup(R"(^(\s{4}|\s*([=<>|*+\[!`~.:-]|$))|https?://\S+$|\w@\w|)"
                          R"((?i:copyright|rights reserved|licen[cs]e[ d]|\(c\)))",
                          RE2::Latin1);
  static const RE2 link(R"(\[([^\]]*)\](\([^)]*\)|\[[^\]]*\]))", RE2::Latin1);
  std::vector<std::string> paragraphs(1);
  for (const std::string& line : opening_of(readme)) {
    if (!RE2::PartialMatch(line, markup))
      paragraphs.back() += std::string(trim(line)) + " ";
    else if (!paragraphs.back().empty())
      paragraphs.emplace_back();
  }
  const auto is_prose = [](const std::string& one) {
    return std::ranges::count(one, ' ') >= kFewestWords;
  };
  const auto found = std::ranges::find_if(paragraphs, is_prose);
  std::string prose = found == paragraphs.end() ? paragraphs.front() : *found;
  if (std::ranges::count(prose, ' ') < 2) return "";
  RE2::GlobalReplace(&prose, link, R"(\1)");
  if (const size_t stop = prose.rfind(". ", kLongestPurpose); stop != std::string::npos)
    prose.resize(stop + 1);
  return valid_utf8(head(trim(prose), kLongestPurpose));
}

std::string sample_kinds(const Tree& tree) {
  std::map<std::string, std::vector<std::string>> by_ending;
  for (const std::string& file : tree.samples())
    if (fs::path(file).has_extension())
      by_ending[lower(fs::path(file).extension().string())].push_back(file);
  std::vector<std::pair<std::string, std::vector<std::string>>> kinds(by_ending.begin(),
                                                                      by_ending.end());
  rank_by(kinds, [](const auto& kind) { return kind.second.size(); });
  keep_first(kinds, kShownKinds);
  std::vector<std::string> parts;
  for (const auto& [ending, files] : kinds)
    parts.push_back(
        fmt::format("{} (as `{}`)", counted(files.size(), "`" + ending + "` file"), files.front()));
  return parts.empty() ? "" : "Its sample data is " + join(parts, ", ") + ".";
}

/// The nearest to the entry point come first, and there a format's signature is tested.
std::vector<std::string> keywords_of(const SourceIndex& index, const Surface& surface) {
  static const RE2 keyword(R"([!-#&-\[\]-_a-~]{3,16})");
  std::vector<std::string> keywords;
  for (const SourceFunction* function : index.reachable_from(index.function(*surface.entries[0])))
    for (const std::string& word : function->words)
      if (keywords.size() < kShownKeywords && RE2::FullMatch(word, keyword) &&
          std::ranges::count(keywords, word) == 0)
        keywords.push_back(word);
  return keywords;
}

/// Formats and suppliers are told for where bytes enter the library, or else for its program.
bool is_worth_naming(const std::vector<Surface>& surfaces, size_t place) {
  return place == 0 ||
         (surfaces[place].entries[0]->input != "arguments" &&
          surfaces[place].entries[0]->input != "object" && !surfaces[place].own.empty());
}

std::string some_of(std::vector<std::string> places) {
  keep_first(places, kShownSuppliers);
  return join(places, ", ");
}

std::string form_of(const EntryPoint& entry) {
  static const std::map<std::string, std::string> forms{
      {"file", "an open file"},
      {"path", "a named file"},
      {"descriptor", "what a descriptor yields"},
      {"stream", "a stream"},
      {"string", "a string"},
      {"callback", "what a callback yields"},
      {"object", "data held in an object"},
      {"network", "what a socket receives"},
      {"arguments", "a command line and its files"}};
  return forms.contains(entry.input) ? forms.at(entry.input) : "bytes in memory";
}

}  // namespace

std::string purpose_of(const Tree& tree) {
  for (const std::string& file : tree.files()) {
    if (!lower(file).starts_with("readme") || contains(file, "/")) continue;
    const std::string prose = first_prose(tree.text(file));
    if (!prose.empty()) return fmt::format("{} says: \"{}\"", file, prose);
  }
  return "";
}

std::string formats_of(const Tree& tree, const SourceIndex& index,
                       const std::vector<Surface>& surfaces) {
  std::string text = sample_kinds(tree);
  for (size_t i = 0; i < surfaces.size() && i < kShownSurfaces; ++i)
    if (const auto keywords = keywords_of(index, surfaces[i]);
        !keywords.empty() && is_worth_naming(surfaces, i))
      text += fmt::format(" The code behind `{}` has the keywords {}.",
                          index.function(*surfaces[i].entries[0]).name,
                          code_list(keywords, kShownKeywords));
  return text.empty() ? "" : "Formats. " + std::string(trim(text));
}

Suppliers suppliers_of(const SourceIndex& index, const Surface& surface) {
  FunctionSet callers;
  std::vector<const SourceFunction*> waiting;
  for (const EntryPoint* entry : surface.entries) waiting.push_back(&index.function(*entry));
  for (size_t i = 0; i < waiting.size(); ++i)
    if (callers.insert(waiting[i]).second)
      for (const SourceFunction* caller : index.callers_of(*waiting[i])) waiting.push_back(caller);
  Suppliers suppliers;
  for (const EntryPoint& entry : index.entry_points()) {
    const SourceFunction& function = index.function(entry);
    if (!callers.contains(&function)) continue;
    if (entry.input == "network") suppliers.sockets.push_back(place_of(function));
    if (entry.input == "arguments") suppliers.programs.push_back(place_of(function));
  }
  return suppliers;
}

std::string boundary_of(const SourceIndex& index, const Surface& surface) {
  const EntryPoint& lead = *surface.entries.front();
  const Suppliers suppliers = suppliers_of(index, surface);
  std::vector<std::string> sources;
  if (!suppliers.sockets.empty())
    sources.push_back("a network peer (" + some_of(suppliers.sockets) + ")");
  if (!suppliers.programs.empty())
    sources.push_back("a program's user (" + some_of(suppliers.programs) + ")");
  if (index.function(lead).is_public) sources.emplace_back("any program that links the library");
  return fmt::format("{}{} → process memory", form_of(lead),
                     sources.empty() ? "" : ", from " + join(sources, " or "));
}

std::string supply_of(const SourceIndex& index, const std::vector<Surface>& surfaces) {
  std::string text;
  for (size_t i = 0; i < surfaces.size() && i < kShownSurfaces; ++i) {
    const EntryPoint& lead = *surfaces[i].entries.front();
    const Suppliers suppliers = suppliers_of(index, surfaces[i]);
    if (!is_worth_naming(surfaces, i)) continue;
    text += fmt::format(" `{}` takes {}", index.function(lead).name, form_of(lead));
    if (!suppliers.sockets.empty())
      text += ", and its code is reached from a socket, read at " + some_of(suppliers.sockets);
    else if (!suppliers.programs.empty())
      text += ", and its code is reached from the command line of " + some_of(suppliers.programs);
    else
      text += ", and no program in this tree feeds it, so its callers decide whose data that is";
    text += ".";
  }
  return text.empty() ? "" : "Suppliers." + text;
}

}  // namespace crs::recon
