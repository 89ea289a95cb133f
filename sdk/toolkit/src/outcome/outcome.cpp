#include <algorithm>
#include <crs/toolkit/outcome.hpp>
#include <crs/toolkit/text.hpp>
#include <map>
#include <set>
#include <tuple>

#include "outcome/groups.hpp"
#include "outcome/verdicts.hpp"

namespace crs {
namespace {

size_t tiers_climbed(const json::value& result) {
  const json::array& tiers = array_at(result, "tiers");
  const auto failed = [](const json::value& tier) { return text_at(tier, "state") == "failed"; };
  return std::find_if(tiers.begin(), tiers.end(), failed) - tiers.begin();
}

/// A patch's result, read once. Copying a json::object into a json::value for each look is costly.
struct Claim {
  explicit Claim(const JudgedPatch& patch)
      : result(patch.result), passed(patch.passed()), is_verified(patch.is_verified()) {
    findings = texts_at(result, "findings");
    if (findings.empty()) findings.push_back(text_at(result, "id"));
    for (std::string& input : texts_at(result, "silenced")) silenced.insert(std::move(input));
    for (const json::value& part : array_at(result, "split_off"))
      if (flag_at(part, "moved"))
        for (std::string& input : texts_at(part, "inputs")) moved.insert(std::move(input));
  }

  size_t silences(const std::vector<std::string>& inputs) const {
    return std::count_if(inputs.begin(), inputs.end(),
                         [&](const std::string& input) { return silenced.contains(input); });
  }

  /// The greater is the better patch for these inputs.
  auto merit(const std::vector<std::string>& inputs) const {
    const bool is_minimal = flag_at(result, "minimal");
    const size_t stopped = silences(inputs);
    // A patch that goes on top of another is for the inputs that that one splits off.
    return std::tuple(
        passed, passed && text_at(result, "after").empty(), passed && stopped > 0, is_verified,
        passed && !flag_at(result, "already_applied"),
        text_at(result, "verified") == "static_review_only",
        text_at(result, "review") != "REJECT" || passed, passed ? 0 : tiers_climbed(result),
        flag_at(member(result, "verdict"), "behaviour_kept"), is_minimal ? findings.size() : 0,
        stopped, -integer_at(result, "changed_inputs"), -integer_at(result, "changed_lines"));
  }

  json::value result;
  bool passed;
  bool is_verified;
  std::vector<std::string> findings;
  std::set<std::string> silenced;
  std::set<std::string> moved;  ///< Inputs that get past their fault, and then meet another.
};

class Concluder {
 public:
  Concluder(json::value triage, const std::vector<JudgedPatch>& patches)
      : groups_(std::move(triage)), claims_(patches.begin(), patches.end()) {
    for (size_t index = 0; index < claims_.size(); ++index)
      for (const std::string& finding : claims_[index].findings) about_[finding].insert(index);
  }

  /// Splits first, so that a merge never drags a second fault along.
  json::object regroup() {
    std::vector<std::string> ids = groups_.ids();
    for (size_t next = 0; next < ids.size(); ++next) {
      const std::vector<std::string> added = split(ids[next]);
      ids.insert(ids.end(), added.begin(), added.end());
    }
    std::map<size_t, std::string> first_fixed;
    for (const std::string& id : groups_.ids()) {
      const std::optional<size_t> best = best_for(id);
      if (!best || !claims_[*best].is_verified || !flag_at(claims_[*best].result, "minimal"))
        continue;
      const auto [first, is_new] = first_fixed.emplace(*best, id);
      if (is_new) continue;
      groups_.merge(id, first->second);
      about_[first->second].merge(about_[id]);
    }
    choose_examples();
    return groups_.take_triage();
  }

  /// The patches that fix a bug, or failed in trying to.
  std::vector<size_t> patches_about(const std::string& id) {
    const std::vector<std::string> inputs = groups_.inputs(id);
    std::vector<size_t> indexes;
    for (const size_t index : about_[id]) {
      const Claim& claim = claims_[index];
      const bool failed = text_at(claim.result, "verified") == "ladder_failed";
      if (claim.passed ? mends(claim, inputs) : failed || inputs.empty()) indexes.push_back(index);
    }
    return indexes;
  }

  std::optional<size_t> best_for(const std::string& id) {
    const std::vector<std::string> inputs = groups_.inputs(id);
    std::optional<size_t> best;
    for (const size_t index : patches_about(id))
      if (!best || claims_[*best].merit(inputs) < claims_[index].merit(inputs)) best = index;
    return best;
  }

 private:
  /// A fault can hide another from every one of its inputs, and then its fix silences none. An
  /// input that has left for the second fault no longer speaks for the first.
  bool mends(const Claim& claim, const std::vector<std::string>& inputs) const {
    return std::ranges::any_of(inputs, [&](const std::string& input) {
      return claim.silenced.contains(input) ||
             (claim.moved.contains(input) && !settled_.contains(input));
    });
  }

  const Claim* fix_of(const std::string& id) {
    const std::optional<size_t> best = best_for(id);
    return best && claims_[*best].passed ? &claims_[*best] : nullptr;
  }

  /// Two faults can end in one crash. An input that another bug's fix stops too may be that bug's,
  /// so a bug is shown by one that needs its own fix.
  void choose_examples() {
    std::set<std::string> doubtful;
    for (const std::string& id : groups_.ids())
      if (const Claim* fix = fix_of(id))
        for (std::string& input : texts_at(fix->result, "masked"))
          doubtful.insert(std::move(input));
    for (const std::string& id : groups_.ids()) {
      const Claim* fix = fix_of(id);
      if (!fix || !doubtful.contains(groups_.shown_by(id))) continue;
      const std::vector<std::string> held = groups_.inputs(id);
      const std::set<std::string> members(held.begin(), held.end());
      for (const std::string& input : texts_at(fix->result, "silenced")) {
        if (!members.contains(input) || doubtful.contains(input)) continue;
        groups_.show_by(id, input);
        break;
      }
    }
  }

  /// Takes the inputs that the bug's best patch leaves crashing out of it. Returns the new bugs.
  std::vector<std::string> split(const std::string& id) {
    const Claim* fix = fix_of(id);
    if (!fix) return {};
    const Claim& claim = *fix;
    std::vector<std::string> added;
    std::string fixed = id;
    for (const json::value& part : array_at(claim.result, "split_off")) {
      const std::vector<std::string> leaving = leavers(fixed, part);
      if (leaving.empty()) continue;
      const std::string other = text_at(part, "finding");
      if (groups_.holds_example(fixed, leaving)) {
        // A record describes its own input, so it stays with that, and the fixed inputs leave.
        added.push_back(fixed);
        fixed = groups_.split(fixed, groups_.inputs_but(fixed, leaving),
                              object_at(claim.result, "fault"));
        about_[fixed] = about_[id];
      } else if (other != id && !groups_.inputs(other).empty()) {
        groups_.move(leaving, fixed, other);
      } else {
        added.push_back(groups_.split(fixed, leaving, object_at(part, "fault")));
        about_[added.back()] = about_[id];
      }
    }
    return added;
  }

  /// An input with two faults in a row leaves only once, or it would go back and forth.
  std::vector<std::string> leavers(const std::string& id, const json::value& part) {
    const std::vector<std::string> held = groups_.inputs(id);
    const std::set<std::string> members(held.begin(), held.end());
    const bool moved = flag_at(part, "moved");
    std::vector<std::string> leaving;
    for (const std::string& input : texts_at(part, "inputs"))
      if (members.contains(input) && !settled_.contains(input) &&
          !(moved && groups_.holds_example(id, {input})))
        leaving.push_back(input);
    if (moved) settled_.insert(leaving.begin(), leaving.end());
    if (leaving.size() == members.size()) leaving.clear();
    return leaving;
  }

  Groups groups_;
  std::vector<Claim> claims_;
  std::map<std::string, std::set<size_t>> about_;  ///< Indexes of claims, by finding.
  std::set<std::string> settled_;
};

void assign(JudgedPatch& patch, const Bug& bug) {
  if (!patch.bug.empty()) return;
  patch.bug = bug.id;
  for (const char* name :
       {"id", "source", "title", "file", "line", "category", "severity", "owner_hint"})
    if (const json::value* value = bug.finding.if_contains(name); value && !value->is_null())
      patch.result[name] = *value;
}

/// A result that names no finding is about the bug of the first input that it silences. One that
/// passes and lists no inputs speaks for all of its finding's.
void tie_by_inputs(const json::value& triage, std::vector<JudgedPatch>& patches) {
  std::map<std::string, std::string> bug_of;
  for (JudgedPatch& patch : patches) {
    const std::vector<std::string> silenced = texts_at(patch.result, "silenced");
    if (patch.passed() && !patch.result.contains("silenced"))
      for (const json::value& finding : array_at(triage, "findings"))
        if (text_at(finding, "id") == text_at(patch.result, "id"))
          patch.result["silenced"] = array_at(finding, "inputs");
    if (silenced.empty() || !text_at(patch.result, "id").empty()) continue;
    for (const Bug& bug : bug_of.empty() ? bugs_in(triage) : std::vector<Bug>())
      for (const BugInput& input : bug.inputs) bug_of[input.artifact] = bug.id;
    patch.result["id"] = bug_of[silenced[0]];
  }
}

}  // namespace

std::string claimed_finding(const Artifact& patch) {
  const std::optional<Artifact> job = patch.follow("job");
  return job ? text_at(member(parse_json(*job), "finding"), "id") : patch.label("finding");
}

std::vector<JudgedPatch> judged_patches(const std::vector<Artifact>& results) {
  std::vector<JudgedPatch> patches;
  for (const Artifact& result : results) {
    const json::value document = parse_json(result);
    const std::optional<Artifact> patch = result.follow("patch");
    if (!patch || !document.is_object()) continue;
    patches.push_back({.patch = patch->id(),
                       .diff = std::string(result.follow("diff").value_or(*patch).read()),
                       .result = document.as_object(),
                       .bug = {},
                       .is_given = !patch->label("source").empty()});
    // A verifier need say no more than its verdict. The rest is known from the patch.
    json::object& known = patches.back().result;
    if (!known.contains("id")) known["id"] = claimed_finding(*patch);
    if (patches.back().is_given) known.emplace("patch_source", patch->label("source"));
    if (const auto after = patch->follow("after")) known.emplace("after", after->id());
    known.emplace("rationale", patch->label("explanation"));
  }
  return patches;
}

Conclusion conclude(json::value triage, std::vector<JudgedPatch> patches) {
  tie_by_inputs(triage, patches);
  patches = settle_verdicts(std::move(patches));
  Concluder concluder(std::move(triage), patches);
  json::value regrouped = concluder.regroup();
  std::vector<Bug> bugs = bugs_in(regrouped);
  Conclusion conclusion{std::move(regrouped.as_object()), {}, std::move(patches)};
  for (Bug& bug : bugs) {
    const std::optional<size_t> best = concluder.best_for(bug.id);
    if (best) assign(conclusion.patches[*best], bug);
    conclusion.bugs.push_back({std::move(bug), best});
  }
  for (const FinalBug& final : conclusion.bugs)
    for (const size_t index : concluder.patches_about(final.bug.id))
      assign(conclusion.patches[index], final.bug);
  return conclusion;
}

}  // namespace crs
