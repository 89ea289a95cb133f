#include "survey/threats/draft_model.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <map>

#include "survey/source/rank.hpp"
#include "survey/threats/describe_input.hpp"
#include "survey/threats/hazards.hpp"

namespace crs::recon {
namespace {

constexpr size_t kMostThreats = 30;
constexpr size_t kCitations = 3;

std::vector<const Commit*> fixes_in(const History& history, const std::vector<Hotspot>& spots,
                                    const Hazard& hazard) {
  std::set<std::string> files;
  for (const Hotspot& spot : spots) files.insert(spot.function->file);
  const RE2 pattern(std::string("(?i)") + hazard.history);
  std::vector<const Commit*> found;
  for (const Commit& fix : history.fixes)
    if (RE2::PartialMatch(fix.subject + " " + fix.body, pattern) &&
        std::ranges::any_of(fix.files,
                            [&](const std::string& file) { return files.contains(file); }))
      found.push_back(&fix);
  return found;
}

std::string evidence_of(const std::vector<Hotspot>& spots,
                        const std::vector<const Commit*>& fixes) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < spots.size() && i < kCitations; ++i)
    parts.push_back(fmt::format("{} in `{}` ({})", spots[i].risks[0]->kind, spots[i].function->name,
                                place_of(*spots[i].function, spots[i].risks[0]->line)));
  static const RE2 advisory(R"((CVE-\d{4}-\d+))");
  for (size_t i = 0; i < fixes.size() && i < kCitations; ++i) {
    std::string id;
    RE2::PartialMatch(fixes[i]->subject + " " + fixes[i]->body, advisory, &id);
    parts.push_back("commit " + fixes[i]->hash.substr(0, 10) + (id.empty() ? "" : " (" + id + ")"));
  }
  return join(parts, ", ");
}

bool is_local(const EntryPoint& entry) { return entry.input == "arguments"; }

class Drafter {
 public:
  Drafter(const SourceIndex& index, const History& history) : index_(index), history_(history) {
    for (const EntryPoint& entry : index.entry_points())
      if (entry.input == "harness")
        for (const SourceFunction* function : index.reachable_from(index.function(entry)))
          fuzzed_.emplace(function, index.function(entry).file);
  }

  ThreatModel draft() {
    model_.assets = {
        {kIntegrity, "The memory and control flow of every program that runs this code",
         "critical"},
        {kSecrets, "Whatever else such a program holds: keys, tokens, other users' data", "high"},
        {kAvailability, "Such a program staying up and answering", "medium"}};
    for (const Surface& surface : surfaces_of(index_)) add_surface(surface);
    sort_threats(model_.threats);
    for (size_t i = 0; i < model_.threats.size(); ++i)
      model_.threats[i].id = "T" + std::to_string(i + 1);
    for (const Hazard& hazard : hazards()) add_mitigation(hazard);
    return std::move(model_);
  }

 private:
  void add_surface(const Surface& surface) {
    const EntryPoint& lead = *surface.entries.front();
    const SourceFunction& function = index_.function(lead);
    std::vector<std::string> assets;
    for (const Hazard& hazard : hazards()) {
      if (std::ranges::count(assets, hazard.asset) == 0 && !hotspots(surface.reach, hazard).empty())
        assets.emplace_back(hazard.asset);
      if (const auto spots = hotspots(surface.own, hazard); !spots.empty())
        add_threat(surface, hazard, spots);
    }
    size_t risks = 0;
    for (const SourceFunction* reached : surface.reach) risks += reached->risks.size();
    std::vector<std::string> others = entry_names(index_, surface);
    others.erase(others.begin());
    model_.entry_points.push_back(
        {"`" + function.name + "`",
         fmt::format(
             "At {}; {}. Reaches {} with {}.{}", place_of(function), lead.reason,
             counted(surface.reach.size(), "function"), counted(risks, "risky operation"),
             others.empty() ? "" : " The same code is behind " + code_list(others, 8) + "."),
         boundary_of(index_, surface), assets.empty() ? kAvailability : join(assets, ", ")});
  }

  void add_threat(const Surface& surface, const Hazard& hazard, const std::vector<Hotspot>& spots) {
    const EntryPoint& lead = *surface.entries.front();
    const std::vector<const Commit*> fixes = fixes_in(history_, spots, hazard);
    size_t operations = 0;
    for (const Hotspot& spot : spots) operations += spot.risks.size();
    // A lone allocation or index behind a minor entry point would only bury the real threats.
    const bool is_slight = lead.score < 0.15 || (lead.score < 0.5 && operations < 3);
    if (model_.threats.size() == kMostThreats ||
        (is_slight && fixes.empty() && hazard.risks[0] != "command"))
      return;

    static const std::vector<std::string> likelihoods{"very_rare", "rare", "possible", "likely",
                                                      "almost_certain"};
    const size_t level = (lead.score >= 0.2) + (lead.score >= 0.5 && operations >= 3) +
                         !fixes.empty() + (fixes.size() >= 3);
    const auto harness = fuzzed_.find(spots.front().function);
    const std::string& name = index_.function(lead).name;
    std::vector<std::string> holders;
    for (const Hotspot& spot : spots) holders.push_back(spot.function->name);
    model_.threats.push_back(
        {.threat =
             fmt::format("{} through `{}`: {}, at {} in {}", hazard.effect, name, hazard.cause,
                         counted(operations, "place"), code_list(holders, kCitations)),
         .actor = is_local(lead) ? "local_user" : "remote_unauth",
         .surface = "`" + name + "`",
         .asset = hazard.asset,
         .impact = hazard.impact,
         .likelihood = likelihoods[level],
         .status = "unmitigated",
         .controls = harness == fuzzed_.end() ? "none found" : "fuzzed by " + harness->second,
         .evidence = evidence_of(spots, fixes)});
  }

  void add_mitigation(const Hazard& hazard) {
    std::vector<std::string> ids;
    for (const Threat& threat : model_.threats)
      if (threat.threat.starts_with(hazard.effect)) ids.push_back(threat.id);
    if (!ids.empty())
      model_.mitigations.push_back(
          {hazard.mitigation, join(ids, ", "), hazard.closes_class, hazard.effort});
  }

  const SourceIndex& index_;
  const History& history_;
  std::map<const SourceFunction*, std::string> fuzzed_;
  ThreatModel model_;
};

}  // namespace

std::string counted(size_t count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string code_list(std::vector<std::string> names, size_t most) {
  const size_t more = names.size() - std::min(most, names.size());
  keep_first(names, most);
  return "`" + join(names, "`, `") + "`" + (more ? fmt::format(" and {} more", more) : "");
}

ThreatModel draft_threat_model(const SourceIndex& index, const History& history) {
  return Drafter(index, history).draft();
}

}  // namespace crs::recon
