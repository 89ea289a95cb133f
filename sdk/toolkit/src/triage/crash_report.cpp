#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <crs/toolkit/crash_report.hpp>
#include <crs/toolkit/text.hpp>
#include <set>
#include <tuple>

namespace crs {
namespace {

constexpr std::array<std::string_view, 3> code_names = {"runtime", "harness", "library"};

constexpr std::array<std::pair<std::string_view, Stack CrashReport::*>, 4> stacks = {
    {{"stack", &CrashReport::stack},
     {"allocated", &CrashReport::allocated},
     {"freed", &CrashReport::freed},
     {"conflicting", &CrashReport::conflicting}}};

json::array stack_to_json(const Stack& stack) {
  json::array frames;
  for (const Frame& frame : stack) {
    frames.push_back(json::object{{"function", frame.function},
                                  {"file", frame.file},
                                  {"line", frame.line},
                                  {"column", frame.column},
                                  {"code", code_names.at(static_cast<size_t>(frame.code))}});
  }
  return frames;
}

Stack stack_from_json(const json::array& frames) {
  Stack stack;
  for (const json::value& frame : frames) {
    const std::string code = text_at(frame, "code", "library");
    stack.push_back({.function = text_at(frame, "function"),
                     .file = text_at(frame, "file"),
                     .line = static_cast<int>(integer_at(frame, "line")),
                     .column = static_cast<int>(integer_at(frame, "column")),
                     .code = code == "library"   ? Code::library
                             : code == "harness" ? Code::harness
                                                 : Code::runtime});
  }
  return stack;
}

/// The length of the operator's name at the start of `text`, whose brackets are not nesting.
size_t operator_length(std::string_view text) {
  constexpr std::string_view word = "operator";
  if (!text.starts_with(word)) return 0;
  if (text.substr(word.size()).starts_with("()")) return word.size() + 2;
  const bool is_named = text.substr(word.size()).starts_with(' ');
  const size_t end = is_named ? text.find('(') : text.find_first_not_of("<>=-", word.size());
  return std::min(end, text.size());
}

}  // namespace

const Frame* CrashReport::site() const {
  const auto frame = std::ranges::max_element(stack, {}, &Frame::code);
  return frame == stack.end() || frame->code == Code::runtime ? nullptr : &*frame;
}

bool CrashReport::is_exhaustion() const { return kind == "timeout" || kind == "out-of-memory"; }

bool CrashReport::is_sampled() const { return is_exhaustion() && message.ends_with("(sampled)"); }

std::string short_function(std::string_view function) {
  const std::string text = replace_all(std::string(function), "(anonymous namespace)::", "");
  std::string name;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = std::string_view(text).substr(i);
    if (const size_t length = depth == 0 ? operator_length(rest) : 0) {
      name += rest.substr(0, length);
      i += length - 1;
    } else if (rest[0] == '(' || rest[0] == '<') {
      ++depth;
    } else if (rest[0] == ')' || rest[0] == '>') {
      depth = std::max(depth - 1, 0);
    } else if (depth > 0) {
      continue;
    } else if (rest.starts_with(" const") && i > 0 && text[i - 1] == ')') {
      i += 5;
    } else if (rest.starts_with(" &") || rest.starts_with(" [")) {
      break;
    } else if (rest[0] == ' ') {
      name.clear();  // What came before was the return type.
    } else if (!name.empty() || rest[0] != '*') {
      name += rest[0];
    }
  }
  return name;
}

Stack folded(const Stack& stack) {
  Stack kept;
  std::set<std::tuple<std::string_view, int, std::string_view>> seen;
  for (const Frame& frame : stack)
    if (frame.code != Code::runtime && seen.emplace(frame.file, frame.line, frame.function).second)
      kept.push_back(frame);
  return kept;
}

std::string describe(const CrashReport& report) {
  std::string text = report.kind;
  if (!report.access.empty()) text += " " + report.access;
  const Frame* site = report.site();
  if (!site) return text;
  if (!site->function.empty()) text += " in " + short_function(site->function);
  if (site->line == 0) return text + " at " + site->file;
  return fmt::format("{} at {}:{}", text, site->file, site->line);
}

json::object crash_to_json(const CrashReport& report) {
  json::object crash = {{"tool", report.tool}, {"kind", report.kind}, {"message", report.message}};
  if (!report.access.empty()) crash["access"] = report.access;
  if (report.size > 0) crash["size"] = report.size;
  if (const auto& object = report.object) {
    crash["object"] = {{"region", object->region},
                       {"name", object->name},
                       {"size", object->size},
                       {"offset", object->offset}};
  }
  for (const auto& [name, stack] : stacks)
    if (!(report.*stack).empty()) crash[name] = stack_to_json(report.*stack);
  return crash;
}

CrashReport crash_from_json(const json::value& value) {
  CrashReport report;
  report.tool = text_at(value, "tool");
  report.kind = text_at(value, "kind");
  report.message = text_at(value, "message");
  report.access = text_at(value, "access");
  report.size = integer_at(value, "size");
  if (const json::value& object = member(value, "object"); object.is_object()) {
    report.object = {text_at(object, "region"), text_at(object, "name"),
                     static_cast<uint64_t>(integer_at(object, "size")),
                     integer_at(object, "offset")};
  }
  for (const auto& [name, stack] : stacks) report.*stack = stack_from_json(array_at(value, name));
  return report;
}

}  // namespace crs
