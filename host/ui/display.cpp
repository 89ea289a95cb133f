#include "ui/display.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <crs/toolkit/text.hpp>
#include <iostream>

#include "base/child.hpp"
#include "base/clock.hpp"
#include "base/words.hpp"

namespace crs::host {
namespace {

constexpr size_t kTitleColumns = 22;
constexpr size_t kMostComplaints = 5;
constexpr size_t kMostSummaryRows = 15;
constexpr double kPlainReportSeconds = 10;

std::string padded(const std::string& title) {
  return fit(title, std::max(kTitleColumns, columns_of(title)));
}

std::string indented(std::string_view text) {
  return replace_all(std::string(trim(text)), "\n", "\n    ");
}

std::string running_text(const json::value& step) {
  std::vector<std::string> parts;
  if (const double left = number_at(step, "seconds_left"); left > 0)
    parts.push_back(duration_text(left) + " left");
  if (const auto tasks = static_cast<size_t>(integer_at(step, "tasks")); tasks > 0)
    parts.push_back(counted(tasks, "task") + " done");
  if (!object_at(step, "metrics").empty())
    parts.push_back(metrics_text(object_at(step, "metrics")));
  return parts.empty() ? text_at(step, "description") : join(parts, ", ");
}

}  // namespace

Display::Display(Mode mode, const fs::path& log, bool several_targets)
    : mode_(mode),
      several_targets_(several_targets),
      started_(now()),
      log_(log, std::ios::app),
      next_report_(now() + (mode == kJson ? 1 : kPlainReportSeconds)) {}

void Display::event(const json::object& event) {
  json::value stamped = event;
  stamped.get_object()["at"] = std::round((now() - started_) * 1000) / 1000;
  const std::string line = compact_json(stamped) + "\n";
  log_ << line << std::flush;
  if (mode_ == kJson)
    Terminal(stdout).write(line);
  else
    show(stamped);
}

void Display::show(const json::value& event) {
  const std::string kind = text_at(event, "event");
  const std::string title = title_of(event);
  const bool failure = kind == "task" && text_at(event, "state") == "failed";
  const bool warning = kind == "log" && text_at(event, "level") == "warning";
  if (mode_ == kQuiet && !failure) return;
  if (failure || warning) {
    const size_t count = title.empty() || mode_ == kVerbose ? 0 : ++complaints_[title + kind];
    if (count == kMostComplaints + 1)
      say(terminal_.paint(Style::kDim, title + ": more like this are in .crs/logs/events.jsonl"));
    if (count > kMostComplaints) return;
  }
  if (failure) {
    const std::string task = text_at(event, "task");
    say(terminal_.paint(Style::kBad, fmt::format("error: {} failed{}: ", title,
                                                 task.empty() ? "" : " in task " + task)) +
        terminal_.paint(Style::kPlain, indented(text_at(event, "reason"))));
  } else if (warning || (kind == "log" && mode_ == kVerbose)) {
    say(terminal_.paint(warning ? Style::kWarning : Style::kDim, text_at(event, "level") + ": ") +
        terminal_.paint(Style::kPlain,
                        (title.empty() ? "" : title + ": ") + indented(text_at(event, "text"))));
  } else if (kind == "step") {
    show_step(event);
  } else if (kind == "stopping") {
    say(terminal_.paint(Style::kWarning,
                        "Stopping, and writing the results so far. Ctrl-C again quits at once."));
  }
}

void Display::show_step(const json::value& event) {
  const std::string state = text_at(event, "state");
  if (state == "running" || (state == "skipped" && mode_ != kVerbose) ||
      (state == "stopped" && integer_at(event, "tasks") == 0))
    return;
  const bool reused = state == "done" && integer_at(event, "reused") == integer_at(event, "tasks");
  const std::string time = reused               ? "reused"
                           : state == "skipped" ? ""
                                                : duration_text(number_at(event, "seconds"));
  std::string details =
      state == "skipped" ? text_at(event, "reason") : metrics_text(object_at(event, "metrics"));
  std::string line = fmt::format("{} {:>10}  {}", padded(title_of(event)), time, details);
  line.erase(line.find_last_not_of(' ') + 1);
  const Style style = state == "done"     ? Style::kGood
                      : state == "failed" ? Style::kBad
                                          : Style::kDim;
  say(terminal_.paint(style, fmt::format("{:<8}", state)) + printable(line));
}

std::string Display::title_of(const json::value& event) const {
  std::string title = text_at(event, "step");
  if (title.empty()) return title;
  if (several_targets_) title = text_at(event, "target") + ": " + title;
  if (const int64_t round = integer_at(event, "round"); round > 1)
    title += fmt::format(" (round {})", round);
  return title;
}

void Display::say(const std::string& painted) {
  clear();
  terminal_.write(painted + "\n");
}

void Display::clear() {
  if (const size_t lines = drawn_lines_.exchange(0))
    terminal_.write(fmt::format("\r\x1b[{}A\x1b[J", lines));
}

std::vector<std::string> Display::running_lines(const json::array& targets) const {
  std::vector<std::string> lines;
  for (const json::value& target : targets)
    for (const json::value& step : array_at(target, "steps"))
      if (integer_at(step, "running") > 0) {
        const json::value place{{"step", text_at(step, "name")},
                                {"target", text_at(target, "target")},
                                {"round", integer_at(target, "round")}};
        lines.push_back(printable(padded(title_of(place)) + " " + running_text(step)));
      }
  return lines;
}

void Display::progress(const json::array& targets) {
  const std::unique_lock nobody_asks(asking_, std::try_to_lock);
  if (mode_ == kQuiet || !nobody_asks) return;
  if (mode_ != kJson && terminal_.is_live()) return draw(running_lines(targets));
  if (now() < next_report_) return;
  next_report_ = now() + (mode_ == kJson ? 1 : kPlainReportSeconds);
  if (mode_ == kJson)
    return Terminal(stdout).write(
        compact_json({{"event", "progress"}, {"targets", targets}, {"at", now() - started_}}) +
        "\n");
  for (const std::string& line : running_lines(targets)) say("running " + line);
}

void Display::draw(const std::vector<std::string>& lines) {
  constexpr const char* kSpinner[] = {"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"};
  const double elapsed = now() - started_;
  const std::string mark =
      terminal_.paint(Style::kActive, fit(kSpinner[static_cast<size_t>(elapsed * 10) % 10], 8));
  // One write, and no line that wraps or scrolls away, so that nothing flickers or is left behind.
  std::string frame = drawn_lines_ > 0 ? fmt::format("\r\x1b[{}A", drawn_lines_.load()) : "";
  drawn_lines_ = std::min(lines.size(), std::max<size_t>(terminal_.height(), 3) - 2);
  for (size_t i = 0; i < drawn_lines_; ++i)
    frame += mark + fit(lines[i], std::max<size_t>(terminal_.width(), 10) - 9) + "\n";
  terminal_.write(frame + "\x1b[J");
}

std::string Display::ask(const std::string& question, const std::atomic<bool>& cancelled) {
  if (!isatty(STDIN_FILENO)) throw Error("the run has no terminal to ask on");
  const std::lock_guard lock(asking_);
  say(terminal_.paint(Style::kBold, question));
  terminal_.write("> ");
  while (!wait_readable(STDIN_FILENO, 0.1))
    if (cancelled) throw Error("the run was stopped");
  std::string answer;
  if (!std::getline(std::cin, answer)) throw Error("the terminal's input has ended");
  return answer;
}

std::string metrics_text(const json::object& metrics) {
  std::vector<std::string> parts;
  for (const auto& metric : metrics)
    if (metric.value().is_number())
      parts.push_back(fmt::format("{} {}", short_number(metric.value().to_number<double>()),
                                  std::string_view(metric.key())));
  return join(parts, ", ");
}

void print_summaries(const std::vector<Summary>& summaries, bool several_targets) {
  const Terminal out(stdout);
  for (const Summary& summary : summaries) {
    const std::string prefix = several_targets ? summary.target + ": " : "";
    out.write("\n");
    if (summary.rows.empty()) {
      out.line(Style::kBold, prefix + summary.empty);
      continue;
    }
    out.line(Style::kBold, fmt::format("{}{} ({})", prefix, summary.title, summary.rows.size()));
    auto rows = summary.rows;
    rows.resize(std::min(rows.size(), kMostSummaryRows));
    out.table(summary.headings, rows);
    if (rows.size() < summary.rows.size())
      out.line(Style::kDim, fmt::format("  and {} more", summary.rows.size() - rows.size()));
  }
}

}  // namespace crs::host
