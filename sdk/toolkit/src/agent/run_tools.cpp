// The tools that run the target, always in the sandbox.
#include <fmt/format.h>

#include <charconv>
#include <crs/toolkit/agent_tools.hpp>
#include <crs/toolkit/text.hpp>

namespace crs {
namespace {

constexpr size_t kInputBytes = 1 << 20;
constexpr size_t kShownOutputBytes = 6 << 10;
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
    if (repeat * static_cast<double>(piece.size()) >
        static_cast<double>(kInputBytes - input.size()))
      throw Error("An input may have at most 1 MiB.");
    for (auto left = static_cast<size_t>(repeat); left > 0; --left) input += piece;
  }
  return input;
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

}  // namespace crs
