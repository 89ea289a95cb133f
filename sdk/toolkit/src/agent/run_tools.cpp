// The tools that run the target, always in the sandbox.
#include <fmt/format.h>

#include <charconv>
#include <crs/toolkit/agent_tools.hpp>
#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

constexpr size_t kInputBytes = 1 << 20;
constexpr size_t kShownInputBytes = 2048;
constexpr size_t kShownOutputBytes = 6 << 10;
constexpr size_t kShownHarnesses = 4;
constexpr size_t kShownFrames = 16;
constexpr double kShellSeconds = 30;

constexpr const char* kInputSchema = R"({
  "type": "object", "required": ["parts"],
  "properties": {
    "harness": {"type": "string", "description": "May be left out when there is only one."},
    "parts": {"type": "array", "description": "Joined in order. Each has text or hex.",
      "items": {"type": "object", "properties": {
        "text": {"type": "string"}, "hex": {"type": "string"},
        "repeat": {"type": "integer", "minimum": 1}}}}}})";

std::string from_hex(std::string hex) {
  std::erase_if(hex, [](char c) { return c == ' ' || c == '\n'; });
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    unsigned char byte = 0;
    const char* end = hex.data() + i + 2;
    if (i + 2 > hex.size() || std::from_chars(hex.data() + i, end, byte, 16).ptr != end)
      throw Error("`hex` must be pairs of hexadecimal digits.");
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::string input_of(const json::array& parts) {
  std::string input;
  for (const json::value& part : parts) {
    const std::string piece = text_at(part, "text") + from_hex(text_at(part, "hex"));
    const double repeat = piece.empty() ? 0 : number_at(part, "repeat", 1);
    if (repeat * static_cast<double>(piece.size()) > static_cast<double>(kInputBytes - input.size()))
      throw Error("An input may have at most 1 MiB.");
    for (auto left = static_cast<size_t>(repeat); left > 0; --left) input += piece;
  }
  return input;
}

std::string stack_in_words(const char* title, const Stack& stack) {
  std::string text;
  const Stack frames = folded(stack);
  for (size_t i = 0; i < frames.size() && i < kShownFrames; ++i)
    text += fmt::format("  {} {}:{}\n", short_function(frames[i].function), frames[i].file,
                        frames[i].line);
  return text.empty() ? text : fmt::format("{}:\n{}", title, text);
}

}  // namespace

Tool shell_tool(const Build& build) {
  return {"run",
          "Runs a bash command for up to 30 s in a new sandbox with no network. It starts in the "
          "project, which is read-only. /tmp is writable, and is not kept.",
          R"({"type": "object", "required": ["command"],
              "properties": {"command": {"type": "string"}}})",
          [build](const json::value& call) {
            // Without isolation, nothing would keep a model's command inside the target.
            if (!build.task().service<crs_sandbox_t>(CRS_SANDBOX).isolated)
              throw Error("This run has no sandbox, so commands are not run.");
            Command command = build.command({"bash", "-c", text_at(call, "command")});
            command.folder = build.locate("/src/project");
            command.seconds = kShellSeconds;
            command.output_mb = 1;
            const Outcome outcome = run(build.task(), command);
            return fmt::format("{}{}\n(It {}.)", head(outcome.out, kShownOutputBytes),
                               tail(outcome.err, kShownOutputBytes), outcome.reason);
          }};
}

Tool try_input_tool(const Build& build, CrashHandler on_crash) {
  const auto run = [build, on_crash = std::move(on_crash)](const json::value& call) {
    std::string name = text_at(call, "harness");
    if (name.empty() && build.harnesses().size() == 1) name = build.harnesses().front().name;
    const std::string input = input_of(array_at(call, "parts"));
    const Replay replay = Replayer(build, build.harness(name).name).run_fresh(input);
    return replay_in_words(replay) + (replay.crashed() ? on_crash(name, input, replay.report) : "");
  };
  return {"try_input", "Runs an input through a harness under the sanitizer.", kInputSchema, run,
          true};
}

std::string harnesses_in_words(const Build& build) {
  std::vector<std::string> names;
  std::string sources;
  for (const Harness& harness : build.harnesses()) {
    names.push_back(harness.name + " " + build.target_path(harness.source).value_or("(generated)"));
    // Agents can read the project's own harnesses for themselves.
    if (names.size() <= kShownHarnesses || harness.is_generated)
      sources += fence("harness", fmt::format("// {}\n{}", harness.name,
                                              head(build.read(harness.source).value_or(""),
                                                   kShownOutputBytes)));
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
