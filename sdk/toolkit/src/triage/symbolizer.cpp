#include "triage/symbolizer.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <crs/toolkit/addresses.hpp>
#include <crs/toolkit/text.hpp>
#include <crs/toolkit/toolchain.hpp>
#include <iterator>
#include <mutex>
#include <utility>

#include "triage/fork_server.hpp"
#include "triage/frames.hpp"

namespace crs {
namespace {

constexpr int patience_seconds = 300;
constexpr size_t max_known = 100000;

std::string place_of(const json::value& symbol) {
  std::string place = text_at(symbol, "FunctionName");
  // Wrapping a program as a harness renames its main.
  if (place.starts_with("crs_program_main")) place = "main";
  const int64_t line = integer_at(symbol, "Line");
  const std::string file = fs::path(text_at(symbol, "FileName")).lexically_normal();
  // The compiler gives line 0 to code that it merged from several lines; the file still counts.
  if (!place.empty() && (line > 0 || file.starts_with('/')))
    place += fmt::format(" {}:{}:{}", file, line, integer_at(symbol, "Column"));
  return place;
}

/// A harness's file is also the code under test when it is a program's, or all the code there is.
bool is_under_test(const Build& build, const std::string& file) {
  for (const Harness& harness : build.harnesses())
    if (harness.arguments && harness.source == file) return true;
  const auto is_library = [&](const std::string& path) {
    return build.role_of(path) == FileRole::library;
  };
  return std::ranges::none_of(build.units(), [&](const Unit& unit) {
    return is_library(unit.source) || std::ranges::any_of(unit.includes, is_library);
  });
}

/// Names the project's frame, where the sanitizer would name its own interceptor.
void rewrite_summary(CrashReport& report) {
  const size_t start = report.text.rfind("SUMMARY: ");
  const size_t module = start == std::string::npos ? start : report.text.find(" (/", start);
  const Frame* site = report.site();
  if (module == std::string::npos || !site) return;
  report.text.resize(module);
  report.text += fmt::format(" {}:{} in {}\n", site->file, site->line, site->function);
}

}  // namespace

std::string Symbolizer::ask(const std::string& question) {
  if (!process_) {
    Command command = build_.command({toolchain().symbolizer, "--output-style=JSON"});
    keep_running(command);
    process_ = std::make_unique<Process>(build_.task(), command);
  }
  process_->write(question);
  Outcome& outcome = process_->outcome();
  for (int waited = 0; !outcome.out.ends_with('\n'); ++waited) {
    if (process_->poll(1) && waited < patience_seconds) continue;
    const std::string cause = outcome.reason + " " + tail(outcome.err, 300);
    process_.reset();
    throw Error("llvm-symbolizer did not answer: " + cause);
  }
  return std::exchange(outcome.out, {});
}

Symbolizer::Places Symbolizer::look_up(const Frame& frame) {
  // Shared by the process, so that a second Replayer of a program starts no symbolizer at all.
  static std::mutex mutex;
  static std::map<std::string, Places> known;
  struct stat file = {};
  if (stat(build_.outside(frame.module).c_str(), &file) != 0) return {};
  const std::string key = fmt::format("{} {} {}.{} {}", file.st_ino, file.st_size,
                                      file.st_ctim.tv_sec, file.st_ctim.tv_nsec, frame.offset);
  if (const std::lock_guard lock(mutex); known.contains(key)) return known[key];

  const json::value answer =
      parse_json(valid_utf8(ask(fmt::format("\"{}\" {:#x}\n", frame.module, frame.offset))));
  Places places;
  for (const json::value& symbol : array_at(answer, "Symbol"))
    if (std::string place = place_of(symbol); !place.empty()) places.push_back(place);
  const std::lock_guard lock(mutex);
  if (known.size() > max_known) known.clear();
  return known[key] = places;
}

const Symbolizer::Places& Symbolizer::places_at(const Frame& frame) {
  const auto [entry, is_new] = places_.try_emplace({frame.offset, frame.module});
  if (is_new && frame.module.starts_with('/') && !is_system_path(frame.module) &&
      !contains(frame.module, "\""))
    entry->second = look_up(frame);
  return entry->second;
}

/// Frames show their offset as their address, which is the same in every run.
std::string Symbolizer::symbolized(std::string_view output) {
  std::string text;
  auto out = std::back_inserter(text);
  size_t number = 0;
  for (const std::string_view line : lines_of(output)) {
    auto frame = parse_frame(line);
    if (!frame || frame->module.empty()) {
      text.append(line).push_back('\n');
      number = 0;
      continue;
    }
    if (frame->module.ends_with(server_library)) continue;
    // ThreadSanitizer leaves out a module's folder.
    if (frame->module == program_.substr(program_.rfind('/') + 1)) frame->module = program_;
    const auto& places = places_at(*frame);
    for (const std::string& place : places)
      fmt::format_to(out, "    #{} {:#x} in {}{}\n", number++, frame->offset, place,
                     is_prebuilt() && !contains(place, " /")
                         ? fmt::format(" ({}+{:#x})", frame->module, frame->offset)
                         : "");
    if (places.empty())
      fmt::format_to(out, "    #{0} {1:#x} ({2}+{1:#x})\n", number++, frame->offset, frame->module);
  }
  return text;
}

Code Symbolizer::code_of(const std::string& file) const {
  const FileRole role = build_.role_of(file);
  const bool in_target = build_.target_path(file).has_value();
  if (role == FileRole::harness || role == FileRole::test)
    return in_target && is_under_test(build_, file) ? Code::library : Code::harness;
  return in_target || role == FileRole::library ? Code::library : Code::runtime;
}

void Symbolizer::locate(Frame& frame) {
  const auto [entry, is_new] = files_.try_emplace(frame.file);
  if (is_new && !frame.file.empty())
    entry->second = {build_.target_path(frame.file).value_or(frame.file), code_of(frame.file)};
  frame.file = entry->second.path;
  frame.code = frame.function.starts_with("LLVMFuzzer") ? Code::harness : entry->second.code;
}

std::vector<CrashReport> Symbolizer::reports_in(std::string_view output) {
  std::vector<CrashReport> reports = parse_crash_reports(symbolized(output));
  for (CrashReport& report : reports) {
    for (Stack* stack : {&report.stack, &report.allocated, &report.freed, &report.conflicting})
      for (Frame& frame : *stack)
        if (!is_prebuilt()) locate(frame);
    if (is_prebuilt()) place_by_address(report);
    rewrite_summary(report);
    report.text = replace_all(std::move(report.text), " /src/project/", " ");
  }
  return reports;
}

}  // namespace crs
