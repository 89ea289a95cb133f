#include "survey/threats/areas.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <map>

#include "survey/source/names.hpp"
#include "survey/source/rank.hpp"
#include "survey/threats/draft_model.hpp"
#include "survey/threats/surfaces.hpp"

namespace crs::recon {
namespace {

using Functions = std::vector<const SourceFunction*>;

constexpr size_t kMostWords = 500;

/// A name that is also a plain word, such as `read`, counts only between backticks.
Functions named_in(const SourceIndex& index, const std::string& text) {
  static const RE2 code_like(R"([_:/.*]\w|\w[/*]|[a-z][A-Z]|^`)");
  static const RE2 token(R"((`?[\w:./*~+-]+))");
  std::vector<std::string> names;
  re2::StringPiece rest(text);
  for (std::string word; RE2::FindAndConsume(&rest, token, &word);)
    if (RE2::PartialMatch(word, code_like) || word == trim(text)) names.push_back(word);
  const std::string wanted = join(names, " ");
  Functions found;
  for (const SourceFunction& function : index.functions())
    if (function.is_library && (mentions(wanted, function.name) || mentions(wanted, function.file)))
      found.push_back(&function);
  return found;
}

Functions with_callees(const SourceIndex& index, const Functions& starts) {
  Functions all;
  FunctionSet seen;
  for (const SourceFunction* start : starts)
    if (!seen.contains(start))
      for (const SourceFunction* function : index.reachable_from(*start))
        if (function->is_library && seen.insert(function).second) all.push_back(function);
  return all;
}

double threat_weight(const Threat& threat) {
  const double status = threat.status == "mitigated" || threat.status == "risk_accepted" ? 0.05
                        : threat.status == "partially_mitigated"                         ? 0.6
                                                                                         : 1;
  const int impact = impact_level(threat), likelihood = likelihood_level(threat);
  return status * (impact ? impact : 2) * (1 << (likelihood ? likelihood : 3));
}

/// What a surface names, itself or through its row among the entry points.
Functions behind_surface(const SourceIndex& index, const ThreatModel& model,
                         const std::string& surface) {
  std::string text = surface;
  for (const TrustBoundary& row : model.entry_points) {
    if (row.entry_point.empty() || !contains(lower(surface), lower(row.entry_point))) continue;
    // A file that a description cites is where the entry point is, not a further surface.
    static const RE2 citation(R"(\S+:\d+)");
    std::string description = row.description;
    RE2::GlobalReplace(&description, citation, "");
    text += " " + description;
  }
  Functions named = named_in(index, surface);
  for (const SourceFunction* more : text == surface ? Functions() : named_in(index, text))
    if (std::ranges::count(named, more) == 0) named.push_back(more);
  return named;
}

Functions named_by(const SourceIndex& index, const ThreatModel& model, const Threat& threat) {
  const Functions named = behind_surface(index, model, threat.surface);
  return named.empty() ? named_in(index, threat.threat + " " + threat.evidence) : named;
}

std::vector<Area> areas_of_code(const SourceIndex& index) {
  std::vector<Area> areas;
  for (const Surface& surface : surfaces_of(index)) {
    const EntryPoint& lead = *surface.entries.front();
    areas.push_back({index.function(lead).name, "It " + lead.reason + ".", "code", lead.score,
                     surface.reach, entry_names(index, surface)});
  }
  return areas;
}

void drop_deprioritized(std::vector<Area>& areas, const SourceIndex& index,
                        const ThreatModel& model) {
  FunctionSet aside;
  for (const Deprioritized& row : model.deprioritized)
    for (const SourceFunction* function : named_in(index, row.threat)) aside.insert(function);
  for (Area& area : areas) {
    std::erase_if(area.entry_points, [&](const std::string& name) {
      const Functions named = index.functions_named(name);
      return !named.empty() && aside.contains(named.front());
    });
    if (area.entry_points.empty()) area.functions.clear();
    std::erase_if(area.functions, [&](const auto* function) { return aside.contains(function); });
  }
  std::erase_if(areas, [](const Area& area) { return area.functions.empty(); });
}

}  // namespace

std::vector<Area> areas_of_diff(const SourceIndex& index, const std::vector<FileDiff>& diff) {
  std::vector<Area> areas;
  for (const FileDiff& file : diff) {
    Area area{"change to " + file.path, "", "diff"};
    std::vector<std::string> names;
    for (const LineChange& change : file.changes()) {
      // Lines that were only removed leave a gap, which lies between two lines.
      const int first = change.new_first - (change.new_count == 0);
      for (int line = first; line < change.new_first + std::max(change.new_count, 1); ++line) {
        const SourceFunction* function = index.function_at(file.path, line);
        if (!function || !function->is_library || std::ranges::count(area.functions, function))
          continue;
        area.functions.push_back(function);
        names.push_back(function->name);
      }
    }
    area.why = "The diff changes " + code_list(names, 6) + ".";
    if (area.functions.empty()) {  // A macro, a table or a type: any of the file may depend on it.
      area.why = "The diff changes this file outside its functions.";
      for (const SourceFunction& function : index.functions())
        if (function.file == file.path && function.is_library) area.functions.push_back(&function);
    }
    area.weight = weight_beyond(area.functions);
    if (!area.functions.empty()) areas.push_back(std::move(area));
  }
  return areas;
}

std::vector<Area> areas_of_threats(const SourceIndex& index, const ThreatModel& model) {
  std::vector<Area> areas;
  for (const Threat& threat : model.threats) {
    const std::string name =
        replace_all(threat.surface.empty() ? threat.id : threat.surface, "`", "");
    auto area = std::ranges::find(areas, name, &Area::name);
    if (area == areas.end()) {
      const Functions named = named_by(index, model, threat);
      area =
          areas.insert(areas.end(), {name, threat.threat, "threat", 0, with_callees(index, named)});
      for (const SourceFunction* function : named)
        if (std::ranges::count(area->entry_points, function->name) == 0)
          area->entry_points.push_back(function->name);
    }
    area->weight += threat_weight(threat);
    area->threats.push_back(threat.id);
  }
  std::erase_if(areas, [](const Area& area) { return area.functions.empty(); });
  if (areas.empty()) areas = areas_of_code(index);
  drop_deprioritized(areas, index, model);
  return areas;
}

Functions functions_behind(const SourceIndex& index, const ThreatModel& model,
                           const Threat& threat) {
  return with_callees(index, named_by(index, model, threat));
}

Area area_of_text(const SourceIndex& index, const std::string& text) {
  Functions named = named_in(index, text);
  if (named.empty()) {  // "Chunk decoding" finds decode_chunk, by the starts of its words.
    std::vector<std::string> stems;
    for (const std::string& word : words_of(text))
      if (word.size() >= 4) stems.push_back(word.substr(0, 4) + "*");
    size_t best = 1;
    for (const SourceFunction& function : index.functions()) {
      const size_t hits = std::ranges::count_if(
          stems, [&](const std::string& stem) { return has_word(function.name, stem); });
      if (!function.is_library || hits < best) continue;
      if (hits > best) named.clear();
      best = hits;
      named.push_back(&function);
    }
  }
  return {text, "", "", 1, with_callees(index, named)};
}

void share_out(std::vector<Area>& areas, double total) {
  double sum = 0;
  for (const Area& area : areas) sum += area.weight;
  for (Area& area : areas) area.weight = total * (sum > 0 ? area.weight / sum : 1.0 / areas.size());
}

std::string dictionary_of(const Functions& functions) {
  std::set<std::string> seen;
  std::string dictionary;
  for (const SourceFunction* function : functions)
    for (const std::string& word : function->words)
      if (function->is_library && seen.size() < kMostWords && seen.insert(word).second)
        dictionary += "\"" + word + "\"\n";
  return dictionary;
}

}  // namespace crs::recon
