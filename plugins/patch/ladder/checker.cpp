#include "ladder/checker.hpp"

namespace crs {
namespace {

constexpr double kSeconds = 5;

/// Unoptimised code is slower and has larger frames, so running out of either proves nothing.
bool is_telling(const Replay& plain) {
  return plain.crashed() && !plain.report.is_exhaustion() && plain.report.kind != "stack-overflow";
}

}  // namespace

std::optional<Build> unoptimised(const Build& build) {
  try {
    return build.rebuild({.flags = {"-O0"}});
  } catch (const BuildError&) {
    return std::nullopt;
  }
}

Checker::Checker(const Build& build, const std::optional<Build>& plain, const std::string& harness)
    : as_built_(build, harness, {.leaks = true, .seconds = kSeconds}) {
  if (plain) plain_.emplace(*plain, harness, ReplayOptions{.seconds = kSeconds});
}

Replay Checker::run(const std::string& input) {
  if (plain_)
    if (Replay plain = plain_->run(input); is_telling(plain)) return plain;
  return as_built_.run(input);
}

std::vector<Replay> Checker::screen(const Inputs& inputs) {
  std::vector<Replay> replays = screen_until_hung(as_built_, inputs);
  if (!plain_) return replays;
  std::vector<Replay> plain = screen_until_hung(*plain_, inputs);
  for (size_t index = 0; index < inputs.size(); ++index)
    if (is_telling(plain[index])) replays[index] = std::move(plain[index]);
  return replays;
}

}  // namespace crs
