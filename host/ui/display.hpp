// Shows a run as it goes: redrawn in place on a terminal, as plain lines elsewhere, or as JSON.
#pragma once

#include <fstream>
#include <mutex>

#include "engine/observer.hpp"
#include "results/view.hpp"
#include "ui/terminal.hpp"

namespace crs::host {

class Display : public Observer {
 public:
  enum Mode { kNormal, kVerbose, kQuiet, kJson };

  /// Everything but progress is also appended to `log`.
  Display(Mode mode, const fs::path& log, bool several_targets);

  void event(const json::object& event) override;
  bool wants_tasks() const override { return mode_ == kJson; }
  void progress(const json::array& targets) override;
  std::string ask(const std::string& question, const std::atomic<bool>& cancelled) override;

  void warn(const std::string& text) {
    event({{"event", "log"}, {"level", "warning"}, {"text", text}});
  }
  /// Takes the live lines off the terminal.
  void clear();

 private:
  void show(const json::value& event);
  void show_step(const json::value& event);
  void say(const std::string& painted);
  std::string title_of(const json::value& event) const;
  std::vector<std::string> running_lines(const json::array& targets) const;
  void draw(const std::vector<std::string>& lines);

  const Mode mode_;
  const bool several_targets_;
  const Terminal terminal_{stderr};
  const double started_;
  std::ofstream log_;
  double next_report_;
  std::atomic<size_t> drawn_lines_ = 0;
  std::map<std::string, size_t> complaints_;  ///< By step, to keep a flood off the screen.
  std::mutex asking_;
};

/// "3 crashes, 12.3k execs/s".
std::string metrics_text(const json::object& metrics);

/// The closing tables, on standard output.
void print_summaries(const std::vector<Summary>& summaries, bool several_targets);

}  // namespace crs::host
