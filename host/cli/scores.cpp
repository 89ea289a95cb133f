// crs compare --labels
#include <fmt/format.h>

#include <crs/toolkit/text.hpp>
#include <set>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "cli/commands.hpp"
#include "results/labels.hpp"
#include "ui/terminal.hpp"

namespace crs::host {
namespace {

using Rows = std::vector<std::vector<std::string>>;

void print_confusion(const Terminal& out, const std::string& title, const json::object& table) {
  std::set<std::string> found;
  for (const auto& row : table)
    for (const auto& cell : row.value().as_object()) found.emplace(cell.key());
  std::vector<std::string> headings = {"Label"};
  for (const std::string& value : found) headings.push_back(value.empty() ? "(none)" : value);
  Rows rows;
  for (const auto& row : table) {
    rows.push_back({row.key()});
    for (const std::string& value : found)
      rows.back().push_back(std::to_string(integer_at(row.value(), value)));
  }
  out.write("\n");
  out.line(Style::kBold, title);
  out.table(headings, rows);
}

void print_scores(const json::array& runs) {
  const Terminal out(stdout);
  Rows rows;
  for (const json::value& run : runs) {
    const json::value& groups = member(run, "groups");
    if (groups.is_null()) continue;
    rows.push_back(
        {text_at(run, "results"), std::to_string(integer_at(run, "labelled")),
         fmt::format("{} of {}", integer_at(groups, "found"), integer_at(groups, "known"))});
    for (const char* figure : {"precision", "recall", "f1"})
      rows.back().push_back(fmt::format("{:.3f}", number_at(groups, figure)));
  }
  if (!rows.empty()) {
    out.line(Style::kBold, fmt::format("Pairs in one group, by the column \"{}\"",
                                       text_at(member(runs[0], "groups"), "column")));
    out.table({"Run", "Labelled", "Groups", "Precision", "Recall", "F1"}, rows);
  }
  for (const json::value& run : runs) {
    for (const auto& table : object_at(run, "confusion"))
      print_confusion(out,
                      fmt::format("{} in {}", std::string(table.key()), text_at(run, "results")),
                      table.value().as_object());
    if (const auto names = texts_at(run, "unmatched"); !names.empty())
      out.line(Style::kWarning, fmt::format("Not scored in {}, for want of one record: {}: {}",
                                            text_at(run, "results"), counted(names.size(), "label"),
                                            head(join(names, ", "), 200)));
  }
}

}  // namespace

int score_command(const Arguments& arguments) {
  const Labels labels = read_labels(arguments.text("labels"));
  json::array runs;
  for (const std::string& folder : arguments.operands) {
    Store store(folder, Store::kRead);
    runs.push_back(score_run(store, labels));
    runs.back().as_object()["results"] = folder;
  }
  if (arguments.has("json")) return print_json(json::object{{"runs", runs}});
  print_scores(runs);
  return kExitDone;
}

}  // namespace crs::host
