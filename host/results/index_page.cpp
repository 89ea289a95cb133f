#include "results/index_page.hpp"

#include <fmt/format.h>

#include <crs/toolkit/text.hpp>

#include "base/words.hpp"

namespace crs::host {
namespace {

constexpr size_t kMostRows = 25;

constexpr const char* kHead = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>crs campaign</title>
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
section { border-top: 1px solid #8886; margin-top: 1.5rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: .25rem .75rem .25rem 0; border-bottom: 1px solid #8883 }
nav a { margin-right: 1rem }
</style>
<h1>crs campaign</h1>
)html";

std::string escaped(std::string_view text) {
  return replace_all(replace_all(printable(text), "&", "&amp;"), "<", "&lt;");
}

std::string link(const std::string& path, const std::string& text) {
  std::string address;
  for (const unsigned char letter : path)
    address += std::isalnum(letter) || letter == '/' || letter == '.'
                   ? std::string(1, static_cast<char>(letter))
                   : fmt::format("%{:02X}", letter);
  return fmt::format("<a href=\"./{}\">{}</a>\n", address, escaped(text));
}

std::string table_row(const std::vector<std::string>& cells, const char* tag) {
  std::string row = "<tr>";
  for (const std::string& cell : cells) row += fmt::format("<{0}>{1}</{0}>", tag, escaped(cell));
  return row + "</tr>\n";
}

std::string table(const Summary& summary) {
  if (summary.rows.empty()) return fmt::format("<p>{}</p>\n", escaped(summary.empty));
  std::string html =
      fmt::format("<h3>{} ({})</h3>\n<table>\n", escaped(summary.title), summary.rows.size());
  html += table_row(summary.headings, "th");
  for (size_t i = 0; i < summary.rows.size() && i < kMostRows; ++i)
    html += table_row(summary.rows[i], "td");
  return html + "</table>\n";
}

std::string unfinished_steps(const LastRun& run, const std::string& name) {
  std::string html;
  for (const json::value& target : array_at(run.run, "targets"))
    for (const json::value& step : array_at(target, "steps"))
      if (const std::string state = text_at(step, "state");
          text_at(target, "target") == name && (state == "failed" || state == "stopped"))
        html += fmt::format("<p><strong>Partial:</strong> {} {}.</p>\n",
                            escaped(text_at(step, "name")), state);
  return html;
}

}  // namespace

std::string index_page(const LastRun& run, const std::vector<Summary>& summaries,
                       const ResultFiles& files) {
  std::string html = kHead;
  for (const TargetResults& target : run.targets) {
    html += fmt::format("<section>\n<h2>{}</h2>\n<nav>\n", escaped(target.name));
    for (const std::string& name : files.wanted_in(target.folder))
      html += link(target.folder + "/" + name, name);
    html += "</nav>\n" + unfinished_steps(run, target.name);
    for (const Summary& summary : summaries)
      if (summary.target == target.name) html += table(summary);
    html += "</section>\n";
  }
  return html + "</html>\n";
}

}  // namespace crs::host
