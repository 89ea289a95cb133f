// Checks a document against compiled nodes.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "schema/node.hpp"

namespace crs::host::schema {
namespace {

constexpr size_t kMaxProblems = 5;
constexpr size_t kMaxDepth = 1000;
constexpr size_t kFreeWork = 1'000'000;
constexpr size_t kWorkPerValue = 1000;

/// A value and the way to it, which is spelled out only for a problem.
struct Place {
  const json::value& value;
  const Place* parent = nullptr;
  size_t index = 0;  ///< Among the parent's items or members.

  std::string path() const {
    if (!parent) return "$";
    if (parent->value.is_array()) return fmt::format("{}[{}]", parent->path(), index);
    static const RE2 plain("[A-Za-z_][A-Za-z0-9_-]{0,59}");
    const std::string name = parent->value.get_object().begin()[index].key();
    if (RE2::FullMatch(name, plain)) return parent->path() + "." + name;
    return fmt::format("{}[{}]", parent->path(), shown(json::value(name)));
  }
};

/// Which of a value's items or members some keyword has dealt with.
using Marks = std::vector<bool>;

/// The outcome of applying nodes. With no room for problems it only tells valid from invalid.
struct Report {
  size_t room = 0;
  bool valid = true;
  std::vector<std::string> problems = {};

  bool is_settled() const { return !valid && problems.size() >= room; }

  /// `words` gives what was expected and what was found, and is called only when that is wanted.
  template <class Words>
  void expect(bool holds, const Place& place, const Words& words) {
    if (holds) return;
    valid = false;
    if (!is_settled()) problems.push_back(place.path() + ": expected " + words());
  }

  void expect_count(const Range& range, size_t count, const Place& place, const char* nouns) {
    expect(range.has(count), place, [&] {
      const bool few = count < range.least;
      return fmt::format("the number of {} to be at {} {}, found {}", nouns, few ? "least" : "most",
                         few ? range.least : range.most, count);
    });
  }
};

size_t width_of(const json::value& value) {
  if (value.is_array()) return value.get_array().size();
  return value.is_object() ? value.get_object().size() : 0;
}

/// What applying one node to a value costs, apart from its children.
size_t cost_of(const json::value& value) {
  return 1 + (value.is_string() ? value.get_string().size() / 64 : width_of(value));
}

size_t total_cost_of(const json::value& value) {
  size_t cost = cost_of(value);
  if (const json::array* items = value.if_array())
    for (const json::value& item : *items) cost += total_cost_of(item);
  if (const json::object* members = value.if_object())
    for (const auto& entry : *members) cost += total_cost_of(entry.value());
  return cost;
}

bool matches(const Pattern& pattern, std::string_view text) {
  return RE2::PartialMatch({text.data(), text.size()}, *pattern.regex);
}

std::string known_members(const Node& node) {
  std::vector<std::string> names;
  for (const auto& entry : node.properties) names.emplace_back(entry.first);
  std::ranges::sort(names);
  return names.empty() ? "" : fmt::format(" (known: {})", head(join(names, ", "), 300));
}

void check_value(const Node& node, const Place& place, Report& report) {
  const json::value& value = place.value;
  const auto found = [&](const std::string& wanted) { return wanted + ", found " + shown(value); };
  report.expect(!node.refuses_all, place, [&] { return found("nothing here"); });
  report.expect(node.kinds & kind_of(value), place, [&] { return found(kinds_text(node.kinds)); });
  report.expect(!node.constant || SameValue()(node.constant, &value), place,
                [&] { return found(head(compact_json(*node.constant), 300)); });
  report.expect(!node.choices || node.choice_set.contains(&value), place,
                [&] { return found("one of " + head(compact_json(*node.choices), 300)); });
  if (value.is_number())
    for (const NumberRule& rule : node.number_rules)
      report.expect(rule.holds(number_of(value), rule.bound), place,
                    [&] { return found(rule.expected); });
  if (!value.is_string()) return;
  if (!node.length.is_open())
    report.expect_count(node.length, character_count(value.get_string()), place, "characters");
  report.expect(!node.pattern || matches(*node.pattern, value.get_string()), place,
                [&] { return found("a match for " + node.pattern->text); });
}

void check_unique(const Place& place, Report& report) {
  const json::array& items = place.value.get_array();
  std::unordered_set<const json::value*, HashValue, SameValue> earlier;
  for (size_t i = 0; i < items.size() && !report.is_settled(); ++i) {
    const auto insertion = earlier.insert(&items[i]);
    report.expect(insertion.second, {items[i], &place, i}, [&] {
      return fmt::format("a unique item, found a copy of item {}", *insertion.first - items.data());
    });
  }
}

void check_required(const Node& node, const Place& place, Report& report) {
  const json::object& members = place.value.get_object();
  for (const std::string_view name : node.required)
    report.expect(members.contains(name), place,
                  [&] { return fmt::format("the member \"{}\", found none", name); });
  for (const auto& pair : node.dependent_required)
    report.expect(!members.contains(pair.first) || members.contains(pair.second), place, [&] {
      return fmt::format("the member \"{}\" beside \"{}\", found none", pair.second, pair.first);
    });
}

class Evaluator {
 public:
  explicit Evaluator(const json::value& document) : document_(document) {}

  /// Adds to `marks`, when there are any, unless the value turns out to be invalid.
  void apply(const Node& node, const Place& place, Report& report, Marks* marks = nullptr) {
    if (report.is_settled()) return;
    spend(cost_of(place.value));
    if (++depth_ > kMaxDepth) throw Error(fmt::format("over {} nested schemas", kMaxDepth));
    const bool tracks = marks || node.unevaluated_items || node.unevaluated_properties;
    Marks own(tracks ? width_of(place.value) : 0);
    Marks* const tracked = tracks ? &own : nullptr;

    check_value(node, place, report);
    apply_in_place(node, place, report, tracked);
    if (place.value.is_array()) check_array(node, place, report, tracked);
    if (place.value.is_object()) check_object(node, place, report, tracked);

    for (size_t i = 0; marks && !report.is_settled() && i < own.size(); ++i)
      if (own[i]) (*marks)[i] = true;
    --depth_;
  }

 private:
  /// A few alternatives that refer to one another can take exponential time.
  void spend(size_t cost) {
    work_ += cost;
    if (work_ <= allowance_) return;
    allowance_ = kFreeWork + kWorkPerValue * total_cost_of(document_);
    if (work_ > allowance_) throw Error(fmt::format("over {} checks a value", kWorkPerValue));
  }

  bool holds(const Node& node, const Place& place, Marks* marks = nullptr) {
    Report report;
    apply(node, place, report, marks);
    return report.valid;
  }

  void apply_in_place(const Node& node, const Place& place, Report& report, Marks* marks) {
    for (const Node* part : node.all_of) apply(*part, place, report, marks);
    if (!node.any_of.empty()) apply_choice(node.any_of, false, place, report, marks);
    if (!node.one_of.empty()) apply_choice(node.one_of, true, place, report, marks);
    if (node.negated)
      report.expect(!holds(*node.negated, place), place, [&] {
        return fmt::format("no match for #{}, found {}", node.negated->place, shown(place.value));
      });
    if (node.condition) {
      const Node* branch = holds(*node.condition, place, marks) ? node.then : node.otherwise;
      if (branch) apply(*branch, place, report, marks);
    }
    for (const auto& [name, dependent] : node.dependent_schemas)
      if (place.value.is_object() && place.value.get_object().contains(name))
        apply(*dependent, place, report, marks);
  }

  void apply_choice(const std::vector<const Node*>& choices, bool only_one, const Place& place,
                    Report& report, Marks* marks) {
    size_t count = 0;
    for (const Node* choice : choices) {
      count += holds(*choice, place, marks);
      if (count > 0 && !only_one && !marks) return;
    }
    report.expect(count > 0, place, [&] {
      return "an alternative to hold, found that none does: " + objections(choices, place);
    });
    report.expect(count <= 1 || !only_one, place, [&] {
      return fmt::format("exactly one alternative to hold, found that {} do", count);
    });
  }

  std::string objections(const std::vector<const Node*>& choices, const Place& place) {
    std::vector<std::string> firsts;
    for (size_t i = 0; i < std::min(choices.size(), kMaxProblems); ++i) {
      Report report{.room = 1};
      apply(*choices[i], place, report);
      firsts.push_back("(" + head(report.problems.at(0), 300) + ")");
    }
    return join(firsts, " or ");
  }

  void check_array(const Node& node, const Place& place, Report& report, Marks* marks) {
    const json::array& items = place.value.get_array();
    report.expect_count(node.item_count, items.size(), place, "items");
    if (node.unique_items) check_unique(place, report);
    size_t match_count = 0;
    for (size_t i = 0; i < items.size() && !report.is_settled(); ++i) {
      const Place item{items[i], &place, i};
      const bool is_match = node.contains && holds(*node.contains, item);
      match_count += is_match;
      const Node* rule = i < node.prefix_items.size() ? node.prefix_items[i] : node.items;
      if (!rule && !is_match && marks && !(*marks)[i]) rule = node.unevaluated_items;
      if (rule) apply(*rule, item, report);
      if (marks && (rule || is_match)) (*marks)[i] = true;
    }
    if (node.contains)
      report.expect_count(node.match_count, match_count, place, "items that match \"contains\"");
  }

  void check_object(const Node& node, const Place& place, Report& report, Marks* marks) {
    const json::object& members = place.value.get_object();
    report.expect_count(node.member_count, members.size(), place, "members");
    check_required(node, place, report);
    for (size_t i = 0; i < members.size() && !report.is_settled(); ++i) {
      const std::string_view name = members.begin()[i].key();
      const Place child{members.begin()[i].value(), &place, i};
      if (node.property_names) apply(*node.property_names, {json::value(name), &place, i}, report);
      const bool is_named = apply_by_name(node, name, child, report);
      const Node* rest = is_named ? nullptr : node.additional_properties;
      if (!is_named && !rest && marks && !(*marks)[i]) rest = node.unevaluated_properties;
      report.expect(!rest || !rest->refuses_all, child, [&] {
        return fmt::format("no such member{}, found {}", known_members(node), shown(child.value));
      });
      if (rest && !rest->refuses_all) apply(*rest, child, report);
      if (marks && (is_named || rest)) (*marks)[i] = true;
    }
  }

  /// False when neither `properties` nor `patternProperties` speaks of this member.
  bool apply_by_name(const Node& node, std::string_view name, const Place& child, Report& report) {
    const auto property = node.properties.find(name);
    bool is_named = property != node.properties.end();
    if (is_named) apply(*property->second, child, report);
    for (const auto& [pattern, rule] : node.pattern_properties) {
      if (!matches(pattern, name)) continue;
      apply(*rule, child, report);
      is_named = true;
    }
    return is_named;
  }

  const json::value& document_;
  size_t depth_ = 0;
  size_t work_ = 0;
  size_t allowance_ = kFreeWork;
};

}  // namespace

std::vector<std::string> evaluate(const Node& root, const json::value& document) {
  Report report{.room = kMaxProblems};
  try {
    Evaluator(document).apply(root, {document}, report);
  } catch (const Error& limit) {
    report.problems.push_back(
        fmt::format("$: not checked, as the schema needs {}; simplify it", limit.what()));
  }
  return std::move(report.problems);
}

}  // namespace crs::host::schema
