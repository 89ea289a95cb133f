#include "ladder/result.hpp"

#include <algorithm>
#include <cmath>
#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

const char* name_of(TierState state) {
  return state == TierState::passed   ? "passed"
         : state == TierState::failed ? "failed"
                                      : "not_checked";
}

const Tier& tier_named(const Climb& climb, const std::string& name) {
  return *std::ranges::find(climb.tiers, name, &Tier::name);
}

json::value passed_or_null(const Tier& tier) {
  return tier.state == TierState::not_checked ? json::value()
                                              : json::value(tier.state == TierState::passed);
}

json::object verdict_of(const Climb& climb, const json::value& review) {
  json::object evidence, timings;
  for (const Tier& tier : climb.tiers) {
    evidence[tier.name] = tier.summary;
    timings[tier.name] = std::round(tier.seconds * 100) / 100;
  }
  return {{"t0_builds", tier_named(climb, "build").state == TierState::passed},
          {"t1_poc_stops", tier_named(climb, "reproduce").state == TierState::passed},
          {"t2_tests_pass", passed_or_null(tier_named(climb, "regress"))},
          {"behaviour_kept", passed_or_null(tier_named(climb, "behaviour"))},
          {"re_attack_clean", passed_or_null(tier_named(climb, "re-attack"))},
          {"t3_style_score", member(review, "style_score")},
          {"passed", climb.passed()},
          {"evidence", evidence},
          {"timings", timings}};
}

/// The members of a finding that describe a crash.
json::object fault_of(const CrashReport& crash) {
  json::object fault = {{"title", describe(crash)},
                        {"category", crash.kind},
                        {"crash", crash_to_json(crash)},
                        {"sanitizer_output", crash.text}};
  if (const Frame* site = crash.site()) {
    fault["file"] = site->file;
    fault["line"] = site->line;
    fault["function"] = short_function(site->function);
  }
  return fault;
}

void add_evidence(json::object& result, const Climb& climb) {
  json::array tiers, parts;
  for (const Tier& tier : climb.tiers)
    tiers.push_back({{"name", tier.name},
                     {"state", name_of(tier.state)},
                     {"summary", tier.summary},
                     {"evidence", tier.evidence}});
  for (const SplitOff& part : climb.split_off)
    parts.push_back({{"inputs", json_array(part.inputs)},
                     {"finding", part.finding},
                     {"moved", part.moved},
                     {"fault", fault_of(part.crash)}});
  result["tiers"] = std::move(tiers);
  result["changed_lines"] = climb.changed_lines;
  result["changed_inputs"] = climb.changed.size();
  result["minimal"] = climb.is_minimal;
  result["findings"] = json_array(climb.findings);
  result["silenced"] = json_array(climb.silenced);
  result["masked"] = json_array(climb.masked);
  result["split_off"] = std::move(parts);
  if (climb.fault && !climb.split_off.empty()) result["fault"] = fault_of(*climb.fault);
}

}  // namespace

json::object patch_result(const Climb& climb, bool is_static, const Artifact& patch,
                          const json::value& finding, const json::value& review) {
  const char* const if_passed = is_static ? "static_review_only" : "ladder_passed";
  const std::string source = patch.label("source");
  json::object result = {{"id", text_at(finding, "id")},
                         {"source", text_at(finding, "source")},
                         {"title", text_at(finding, "title")},
                         {"file", text_at(finding, "file")},
                         {"line", integer_at(finding, "line")},
                         {"category", text_at(finding, "category")},
                         {"severity", member(finding, "severity")},
                         {"owner_hint", member(finding, "owner_hint")},
                         {"mode", is_static ? "static" : "exec"},
                         {"verified", climb.passed() ? if_passed : "ladder_failed"},
                         {"review", member(review, "review")},
                         {"style_score", member(review, "style_score")},
                         {"out_of_scope_hunks", array_at(review, "out_of_scope_hunks")},
                         {"rationale", patch.label("explanation")},
                         {"variants_checked", tier_named(climb, "behaviour").summary},
                         {"bypass_considered", tier_named(climb, "re-attack").summary},
                         {"test_note", tier_named(climb, "regress").summary},
                         {"review_reason", text_at(review, "review_reason")},
                         {"proposer", source.empty() ? patch.label("proposer") : "user"}};
  if (!source.empty()) result["patch_source"] = source;
  if (!is_static) result["verdict"] = verdict_of(climb, review);
  add_evidence(result, climb);
  return result;
}

}  // namespace crs
