// What follows from results when they are read together.
#include "outcome/verdicts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace crs {
namespace {

/// Members that are true of the diff whichever verifier states them.
constexpr const char* kOfThePatch[] = {"id",        "findings",        "patch_source",  "proposer",
                                       "rationale", "already_applied", "counterexample"};
/// And those that hold as long as no verifier refuses it.
constexpr const char* kOfAPass[] = {"silenced", "answers", "gives_old_result"};

bool is_refused(const JudgedPatch& patch) {
  return text_at(patch.result, "verified") == "ladder_failed";
}

void append_new(json::object& result, std::string_view name, const json::value& item) {
  json::value& list = result[name];
  json::array& items = list.is_array() ? list.get_array() : list.emplace_array();
  if (std::ranges::find(items, item) == items.end()) items.push_back(item);
}

void fill_in(json::object& result, const json::object& other, const char* name) {
  const json::value* own = result.if_contains(name);
  const bool is_blank = !own || own->is_null() || *own == "" || *own == json::array();
  if (is_blank && other.contains(name)) result[name] = other.at(name);
}

void absorb(JudgedPatch& verdict, const JudgedPatch& other) {
  for (const char* name : kOfThePatch) fill_in(verdict.result, other.result, name);
  if (verdict.passed() && other.passed())
    for (const char* name : kOfAPass) fill_in(verdict.result, other.result, name);
  for (const std::string& doubt : other.doubts())
    append_new(verdict.result, "doubts", json::string(doubt));
  if (!is_refused(other)) return;
  const json::value refusal = other.result;
  for (const json::value& tier : array_at(refusal, "tiers"))
    if (text_at(tier, "state") == "failed") append_new(verdict.result, "tiers", tier);
}

/// The verdict is that of a refusal, else of a pass, and of several that of the fullest.
JudgedPatch united(std::vector<JudgedPatch> results) {
  if (results.size() == 1) return std::move(results.front());
  std::ranges::sort(results, std::greater(), [](const JudgedPatch& patch) {
    const json::value result = patch.result;
    return std::tuple(is_refused(patch), patch.passed(), array_at(result, "tiers").size(),
                      compact_json(result), patch.diff);
  });
  JudgedPatch verdict = results.front();
  for (size_t index = 1; index < results.size(); ++index) absorb(verdict, results[index]);
  return verdict;
}

std::string name_of(const json::value& result) {
  if (const std::string source = text_at(result, "patch_source"); !source.empty()) return source;
  const std::string proposer = text_at(result, "proposer");
  return proposer.empty() ? "another patch" : "another patch from " + proposer;
}

/// Empty when the two treat alike each input that both have an answer for.
std::string disagreement(const json::value& own, const json::value& other) {
  for (const auto& [input, answer] : object_at(own, "answers")) {
    const json::value& others = member(member(other, "answers"), input);
    if (others.is_null() || others == answer) continue;
    const char* difference = answer == "rejected" ? "rejects a crashing input that {} accepts"
                             : others == "rejected"
                                 ? "accepts a crashing input that {} rejects"
                                 : "and {} give different results for a crashing input";
    return fmt::format("This patch {}. Both pass, so one of them may be wrong.",
                       fmt::format(fmt::runtime(difference), name_of(other)));
  }
  return {};
}

void doubt_disagreements(std::vector<JudgedPatch>& patches) {
  // Copies, so that a doubt given here does not take a patch out of the comparison.
  std::vector<std::pair<JudgedPatch*, json::value>> verified;
  for (JudgedPatch& patch : patches)
    if (patch.is_verified()) verified.emplace_back(&patch, patch.result);
  for (const auto& [patch, own] : verified) {
    if (flag_at(own, "gives_old_result")) continue;
    for (const auto& other : verified)
      if (const std::string doubt = disagreement(own, other.second); !doubt.empty())
        append_new(patch->result, "doubts", json::string(doubt));
  }
}

}  // namespace

std::vector<JudgedPatch> settle_verdicts(std::vector<JudgedPatch> results) {
  std::map<std::string, std::vector<JudgedPatch>> by_patch;
  for (JudgedPatch& result : results) by_patch[result.patch].push_back(std::move(result));
  std::vector<JudgedPatch> patches;
  for (auto& [id, own] : by_patch) patches.push_back(united(std::move(own)));
  std::ranges::sort(patches, {}, [](const JudgedPatch& patch) {
    const json::value* source = patch.result.if_contains("patch_source");
    return std::pair(source ? compact_json(*source) : "", patch.patch);
  });
  doubt_disagreements(patches);
  return patches;
}

}  // namespace crs
