// Harnesses, inputs, crashes and findings, as a model is shown them.
#include <fmt/format.h>

#include <crs/toolkit/agent_tools.hpp>
#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

constexpr size_t kShownInputBytes = 2048;
constexpr size_t kShownHarnesses = 4;
constexpr size_t kShownHarnessBytes = 6 << 10;
constexpr size_t kShownFrames = 16;
constexpr size_t kShownThreatModelBytes = 8 << 10;

std::string stack_in_words(const char* title, const Stack& stack) {
  std::string text;
  const Stack frames = folded(stack);
  for (size_t i = 0; i < frames.size() && i < kShownFrames; ++i)
    text += fmt::format("  {} {}:{}\n", short_function(frames[i].function), frames[i].file,
                        frames[i].line);
  return text.empty() ? text : fmt::format("{}:\n{}", title, text);
}

}  // namespace

std::string subject_of(const Bug& bug) {
  return fmt::format("{} at {}:{}", bug.category, bug.file, bug.line);
}

std::string bug_in_words(const Bug& bug, size_t limit) {
  const json::value finding = bug.finding;
  std::string text = fmt::format("{}\n{}\n", subject_of(bug), bug.title);
  if (const json::value& crash = member(finding, "crash"); crash.is_object())
    text += replay_in_words({ReplayState::crashed, crash_from_json(crash), {}, {}});
  if (!bug.is_reproduced())
    text += fmt::format("No input reproduces it.\n{}\n{}", text_at(finding, "description"),
                        text_at(finding, "recommendation"));
  return fence("finding", head(text, limit));
}

/// Its provenance has a date, which would make every recording stale overnight.
std::string threat_model_in_words(const Task& task) {
  const auto artifact = task.optional_input("threat-model/1");
  if (!artifact) return "";
  const std::string_view text = artifact->read();
  return "The project's threat model:\n" +
         fence("threat model", head(text.substr(0, text.find("## 7.")), kShownThreatModelBytes));
}

std::string harnesses_in_words(const Build& build) {
  std::vector<std::string> names;
  std::string sources;
  for (const Harness& harness : build.harnesses()) {
    names.push_back(harness.name + " " + build.target_path(harness.source).value_or("(generated)"));
    // Agents can read the project's own harnesses for themselves.
    if (names.size() <= kShownHarnesses || harness.is_generated)
      sources +=
          fence("harness",
                fmt::format("// {}\n{}", harness.name,
                            head(build.read(harness.source).value_or(""), kShownHarnessBytes)));
  }
  return "The harnesses:\n" + fence("names and files", join(names, "\n")) + sources;
}

std::string input_in_words(std::string_view bytes) {
  std::string text = fmt::format("{} bytes, as a C string: \"", bytes.size());
  for (const char c : bytes.substr(0, kShownInputBytes)) {
    if (c == '\n')
      text += "\\n";
    else if (c >= ' ' && c <= '~' && c != '"' && c != '\\')
      text += c;
    else
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return text + (bytes.size() > kShownInputBytes ? "\" and more" : "\"");
}

/// Addresses and process ids are left out: they differ in every run, and would spoil a recording.
std::string replay_in_words(const Replay& replay) {
  if (replay.clean()) return "It ran cleanly.\n";
  if (!replay.crashed()) return fmt::format("It could not be run: {}\n", replay.reason);
  const CrashReport& report = replay.report;
  std::string text = fmt::format("It crashed: {}\n", describe(report));
  if (const auto& object = report.object)
    text += fmt::format("The access is of {} bytes at offset {} of the {}-byte {} object {}\n",
                        report.size, object->offset, object->size, object->region, object->name);
  return text + stack_in_words("Stack", report.stack) +
         stack_in_words("Allocated", report.allocated) + stack_in_words("Freed", report.freed);
}

}  // namespace crs
