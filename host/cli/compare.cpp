// crs compare
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "cli/commands.hpp"
#include "results/comparison.hpp"
#include "results/view.hpp"
#include "ui/terminal.hpp"

namespace crs::host {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr size_t kMostRows = 12;

class Printer {
 public:
  explicit Printer(const std::vector<std::string>& folders)
      : first_(folders[0]), second_(folders[1]) {}

  void print(const json::value& comparison) const {
    std::vector<std::string> same;
    for (const json::value& type : array_at(comparison, "types"))
      if (!print_type(type)) same.push_back(text_at(type, "type"));
    if (!same.empty())
      out_.line(Style::kPlain, fmt::format("The same in both: {}.\n", join(same, ", ")));
    Rows rows;
    for (const auto& step : object_at(comparison, "seconds")) {
      const auto time = [&](const char* side) {
        return member(step.value(), side).is_null() ? "-"
                                                    : duration_text(number_at(step.value(), side));
      };
      rows.push_back({step.key(), time("first"), time("second")});
    }
    out_.line(Style::kBold, "Time in tasks");
    out_.table({"Step", first_, second_}, rows);
  }

 private:
  /// False when there is no difference to print.
  bool print_type(const json::value& type) const {
    const json::value& groups = member(type, "groups");
    Rows regrouped;
    add_groups(regrouped, array_at(groups, "split"), first_, second_);
    add_groups(regrouped, array_at(groups, "merged"), second_, first_);
    Rows alone;
    for (const std::string& identity : texts_at(type, "only_first"))
      alone.push_back({identity, first_});
    for (const std::string& identity : texts_at(type, "only_second"))
      alone.push_back({identity, second_});
    const Rows changed = changes(array_at(type, "changes"));
    if (regrouped.empty() && alone.empty() && changed.empty()) return false;

    const auto size = [&](const char* side) {
      const std::string records = counted(static_cast<size_t>(integer_at(type, side)), "record");
      return groups.is_null() ? records
                              : records + " in " +
                                    counted(static_cast<size_t>(integer_at(groups, side)), "group");
    };
    out_.line(Style::kBold, fmt::format("{}: {} has {}, {} has {}", text_at(type, "type"), first_,
                                        size("first"), second_, size("second")));
    table({"Column", first_, second_, "Records", "Such as"}, changed);
    table({"Group", "In", "Is divided"}, regrouped);
    table({"Record", "Only in"}, alone);
    return true;
  }

  /// One row for each kind of change, since thousands of records may share it.
  static Rows changes(const json::array& list) {
    std::map<std::vector<std::string>, std::pair<size_t, std::string>> kinds;
    for (const json::value& change : list) {
      auto& [count, example] =
          kinds[{text_at(change, "column"), text_at(change, "first"), text_at(change, "second")}];
      if (count++ == 0) example = text_at(change, "identity");
    }
    std::vector<std::pair<size_t, std::vector<std::string>>> ranked;
    for (const auto& [kind, seen] : kinds)
      ranked.push_back({seen.first,
                        {kind[0], head(kind[1], 60), head(kind[2], 60), std::to_string(seen.first),
                         seen.second}});
    std::ranges::sort(ranked, std::greater());
    // Every column gets its turn, however noisy another one is.
    std::map<std::string, size_t> shown;
    Rows leading;
    Rows rest;
    for (const auto& [count, row] : ranked) (++shown[row[0]] <= 3 ? leading : rest).push_back(row);
    leading.insert(leading.end(), rest.begin(), rest.end());
    return leading;
  }

  static void add_groups(Rows& rows, const json::array& groups, const std::string& whole,
                         const std::string& divided) {
    for (const json::value& group : groups) {
      std::vector<std::string> parts;
      for (const auto& part : object_at(group, "parts"))
        parts.push_back(
            fmt::format("{} ({})", std::string_view(part.key()), cell_text(part.value())));
      rows.push_back(
          {text_at(group, "group"), whole, fmt::format("in {}: {}", divided, join(parts, ", "))});
    }
  }

  void table(const std::vector<std::string>& headings, Rows rows) const {
    if (rows.empty()) return;
    const size_t all = rows.size();
    rows.resize(std::min(all, kMostRows));
    out_.table(headings, rows);
    if (all > rows.size())
      out_.line(Style::kDim, fmt::format("  and {} more, which --json lists", all - rows.size()));
    out_.write("\n");
  }

  const Terminal out_{stdout};
  std::string first_;
  std::string second_;
};

}  // namespace

int compare_command(const Arguments& arguments) {
  if (arguments.has("labels")) return score_command(arguments);
  if (arguments.operands.size() < 2)
    throw Error("something is missing. Give a second results folder, or --labels FILE.");
  Store first(arguments.operands[0], Store::kRead);
  Store second(arguments.operands[1], Store::kRead);
  const json::value comparison = compare_runs(first, second);
  if (arguments.has("json")) return print_json(comparison);
  Printer(arguments.operands).print(comparison);
  return kExitDone;
}

}  // namespace crs::host
