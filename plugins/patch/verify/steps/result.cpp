#include "verify/steps/result.hpp"

#include <cmath>
#include <crs/toolkit/base64.hpp>
#include <crs/toolkit/text.hpp>

namespace crs::verify {
namespace {

constexpr size_t kLargestExample = size_t{64} << 10;

const char* name_of(TierState state) {
  return state == TierState::passed   ? "passed"
         : state == TierState::failed ? "failed"
                                      : "not_checked";
}

json::value passed_or_null(const Tier& tier) {
  return tier.state == TierState::not_checked ? json::value()
                                              : json::value(tier.state == TierState::passed);
}

/// Of a long input, only the start.
json::object example_of(const Sample& input) {
  const std::string text = to_base64(std::string_view(input.bytes).substr(0, kLargestExample));
  return {{"harness", input.harness}, {"size", input.bytes.size()}, {"base64", text}};
}

json::object tier_json(const Tier& tier) {
  json::object evidence;
  for (const auto& [name, count] : tier.counts) evidence[name] = count;
  for (const auto& [name, list] : tier.lists) evidence[name] = json_array(list);
  for (const auto& [name, text] : tier.texts) evidence[name] = text;
  json::array examples;
  for (const Sample& input : tier.examples) examples.push_back(example_of(input));
  if (!examples.empty()) evidence["examples"] = std::move(examples);
  return {{"name", name_of(tier.name)},
          {"state", name_of(tier.state)},
          {"summary", tier.summary},
          {"evidence", std::move(evidence)}};
}

json::object verdict_json(const Verdict& verdict, const json::value& review) {
  using enum TierName;
  json::object evidence, timings;
  for (const Tier& tier : verdict.tiers) {
    evidence[name_of(tier.name)] = tier.summary;
    timings[name_of(tier.name)] = std::round(tier.seconds * 100) / 100;
  }
  return {{"t0_builds", verdict.tier(build).state == TierState::passed},
          {"t1_poc_stops", verdict.tier(reproduce).state == TierState::passed},
          {"t2_tests_pass", passed_or_null(verdict.tier(regress))},
          {"behaviour_kept", passed_or_null(verdict.tier(behaviour))},
          {"re_attack_clean", passed_or_null(verdict.tier(reattack))},
          {"t3_style_score", member(review, "style_score")},
          {"passed", verdict.passed()},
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

void add_credit(json::object& result, const Verdict& verdict) {
  const Credit& credit = verdict.credit;
  json::array parts;
  for (const SplitOff& part : credit.split_off)
    parts.push_back({{"inputs", json_array(part.inputs)},
                     {"finding", part.finding},
                     {"moved", part.moved},
                     {"fault", fault_of(part.crash)}});
  result["minimal"] = credit.is_minimal;
  result["findings"] = json_array(credit.findings);
  result["silenced"] = json_array(credit.silenced);
  result["masked"] = json_array(credit.masked);
  result["split_off"] = std::move(parts);
  result["answers"] = json::value_from(credit.answers);
  result["gives_old_result"] = credit.gives_old_result;
  if (verdict.fault && !credit.split_off.empty()) result["fault"] = fault_of(*verdict.fault);
}

void add_evidence(json::object& result, const Verdict& verdict, const ResultContext& context) {
  json::array tiers;
  for (const Tier& tier : verdict.tiers) tiers.push_back(tier_json(tier));
  result["tiers"] = std::move(tiers);
  result["changed_lines"] = verdict.changed_lines;
  result["changed_inputs"] = verdict.changed_inputs;
  result["already_applied"] = verdict.is_already_applied;
  if (const std::optional<Counterexample>& example = verdict.counterexample)
    result["counterexample"] = {{"artifact", context.counterexample},
                                {"harness", example->input.harness},
                                {"size", example->input.bytes.size()},
                                {"flags", json_array(example->flags)},
                                {"environment", json::value_from(example->environment)}};
}

}  // namespace

json::object patch_result(const Verdict& verdict, const ResultContext& context) {
  const char* const if_passed = context.is_static ? "static_review_only" : "ladder_passed";
  const json::value& finding = context.finding;
  const json::value& review = context.review;
  const std::string source = context.patch.label("source");
  json::object result = {{"id", text_at(finding, "id")},
                         {"source", text_at(finding, "source")},
                         {"title", text_at(finding, "title")},
                         {"file", text_at(finding, "file")},
                         {"line", integer_at(finding, "line")},
                         {"category", text_at(finding, "category")},
                         {"severity", member(finding, "severity")},
                         {"owner_hint", member(finding, "owner_hint")},
                         {"mode", context.is_static ? "static" : "exec"},
                         {"verified", verdict.passed() ? if_passed : "ladder_failed"},
                         {"doubts", json_array(verdict.doubts)},
                         {"review", member(review, "review")},
                         {"style_score", member(review, "style_score")},
                         {"out_of_scope_hunks", array_at(review, "out_of_scope_hunks")},
                         {"rationale", context.patch.label("explanation")},
                         {"variants_checked", verdict.tier(TierName::behaviour).summary},
                         {"bypass_considered", verdict.tier(TierName::reattack).summary},
                         {"test_note", verdict.tier(TierName::regress).summary},
                         {"review_reason", text_at(review, "review_reason")},
                         {"proposer", source.empty() ? context.patch.label("proposer") : "user"}};
  if (!source.empty()) result["patch_source"] = source;
  if (const std::optional<Artifact> earlier = context.patch.follow("after"))
    result["after"] = earlier->id();
  if (!context.is_static) result["verdict"] = verdict_json(verdict, review);
  add_evidence(result, verdict, context);
  add_credit(result, verdict);
  return result;
}

}  // namespace crs::verify
