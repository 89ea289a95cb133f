// Wording for messages, and text that is safe to print.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace crs::host {

/// A sentence to follow "unknown name": the nearest choice, or else the choices.
std::string suggest(std::string_view name, const std::vector<std::string>& choices);

/// Spells out control characters and changes of writing direction, so that text from a plugin or
/// a target cannot drive the terminal.
std::string printable(std::string_view text, bool keep_lines = false);

/// "1 task", "2 tasks".
std::string counted(size_t count, std::string_view noun);
/// "0.4 s", "12 s", "3 min 05 s".
std::string duration_text(double seconds);
/// "950", "12.3k", "4.1M".
std::string short_number(double value);
/// How a process ended, from its wait status: "was killed by SIGSEGV".
std::string ending_text(int wait_status);

}  // namespace crs::host
