#include "triage/frames.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <crs/toolkit/text.hpp>
#include <utility>

namespace crs {
namespace {

constexpr size_t npos = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// What follows "#N " in the line.
std::optional<std::string_view> after_frame_number(std::string_view line) {
  for (size_t mark = line.find('#'); mark != npos; mark = line.find('#', mark + 1)) {
    size_t end = mark + 1;
    while (end < line.size() && is_digit(line[end])) ++end;
    if (end > mark + 1 && end < line.size() && line[end] == ' ') return trim(line.substr(end));
  }
  return std::nullopt;
}

/// Removes a final ":NUMBER" and returns the number.
std::optional<int> take_number(std::string_view& text) {
  const size_t colon = text.find_last_not_of("0123456789");
  if (colon == npos || text[colon] != ':' || colon + 1 == text.size()) return std::nullopt;
  int number = 0;
  std::from_chars(text.data() + colon + 1, text.data() + text.size(), number);
  text = text.substr(0, colon);
  return number;
}

/// Where the function ends and the file begins. Both may hold spaces.
size_t end_of_function(std::string_view text) {
  if (const size_t absolute = text.find(" /"); absolute != npos) return absolute;
  size_t end = text.rfind(')');
  if (end == npos || text.find(" (") < text.find_first_of("(<:")) {
    const bool is_cxx = text.find_first_of("<:") != npos || text.starts_with("operator");
    return is_cxx ? text.rfind(' ') : text.find(' ');
  }
  end = text.find(' ', end);
  for (std::string_view qualifier : {" const", " volatile", " &&", " &"}) {
    if (end == npos || !text.substr(end).starts_with(qualifier)) continue;
    const size_t after = end + qualifier.size();
    if (after == text.size() || text[after] == ' ') end = after;
  }
  return end;
}

void take_place(std::string_view text, Frame& frame) {
  frame.line = take_number(text).value_or(0);
  if (const auto line = take_number(text)) frame.column = std::exchange(frame.line, *line);
  const size_t end = std::min(end_of_function(text), text.size());
  frame.function = trim(text.substr(0, end));
  frame.file = trim(text.substr(end));
  if (frame.file == "<null>" || frame.file == "??") frame.file.clear();
  if (frame.function == "<null>" || frame.function == "??") frame.function.clear();
}

Code code_by_name(const Frame& frame) {
  // The runtimes of Debian's clang have file names but no lines, and glibc has relative paths.
  if (frame.line == 0 || is_system_path(frame.file) || is_runtime_function(frame.function))
    return Code::runtime;
  static constexpr std::array<std::string_view, 8> libc = {
      "abort", "raise", "gsignal", "_start", "start_thread", "clone", "clone3", "exit"};
  if (std::ranges::find(libc, frame.function) != libc.end()) return Code::runtime;
  return frame.function.starts_with("LLVMFuzzer") ? Code::harness : Code::library;
}

}  // namespace

bool is_runtime_function(std::string_view name) {
  static constexpr std::array<std::string_view, 18> prefixes = {
      "__asan",        "__msan",         "__tsan",          "__lsan",   "__ubsan",  "__sanitizer",
      "__interceptor", "___interceptor", "__libc_",         "__GI_",    "__assert", "__cxa_",
      "__pthread_",    "operator new",   "operator delete", "fuzzer::", "std::",    "__gnu_cxx::"};
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

bool is_system_path(std::string_view path) {
  for (std::string_view start : {"/usr/include/", "/usr/lib", "/usr/bin/", "/lib/", "/lib64/"})
    if (path.starts_with(start)) return true;
  for (std::string_view part : {"compiler-rt/", "libsanitizer/", "sysdeps/", "include/c++/"})
    if (contains(path, part)) return true;
  return false;
}

bool take_module(std::string_view& text, Frame& frame) {
  text = trim(text.substr(0, text.rfind("(BuildId: ")));
  const size_t plus = text.rfind("+0x");
  if (plus == npos || !text.ends_with(')')) return false;
  size_t open = text.rfind("(/", plus);
  if (open == npos) open = text.rfind('(', plus);
  if (open == npos) return false;
  frame.module = text.substr(open + 1, plus - open - 1);
  std::from_chars(text.data() + plus + 3, text.data() + text.size(), frame.offset, 16);
  text = trim(text.substr(0, open));
  return true;
}

std::optional<Frame> parse_frame(std::string_view line) {
  const auto numbered = after_frame_number(line);
  if (!numbered) return std::nullopt;
  std::string_view text = *numbered;
  Frame frame;
  const bool has_address = text.starts_with("0x");
  if (has_address) {
    std::from_chars(text.data() + 2, text.data() + text.size(), frame.offset, 16);
    text = trim(text.substr(std::min(text.find(' '), text.size())));
    if (text.starts_with("in ")) text.remove_prefix(3);
  }
  // ThreadSanitizer prints no address, but always a module.
  if (!take_module(text, frame) && !has_address) return std::nullopt;
  if (text != "(<unknown module>)") take_place(text, frame);
  frame.code = code_by_name(frame);
  return frame;
}

}  // namespace crs
