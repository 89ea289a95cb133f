#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/addresses.hpp>
#include <crs/toolkit/files.hpp>
#include <crs/toolkit/text.hpp>

#include "triage/frames.hpp"

namespace crs {
namespace {

/// A sanitizer's runtime is linked into the program, and stands in for the C library there.
bool is_runtime(const std::string& function) {
  static void* const c_library = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  const std::string name = short_function(function);
  return is_runtime_function(function) || name.starts_with("__") || name == "_start" ||
         contains(name, "Interceptor") || name == "printf_common" || name == "scanf_common" ||
         (!name.empty() && c_library && dlsym(c_library, name.c_str()));
}

void place(Stack& stack) {
  for (Frame& frame : stack) {
    if (frame.module.empty() || is_system_path(frame.module) || is_runtime(frame.function))
      continue;
    frame.file = fmt::format("{}+{:#x}", fs::path(frame.module).filename().native(), frame.offset);
    frame.code = frame.function.starts_with("LLVMFuzzer") ? Code::harness : Code::library;
    // What calls a harness is the fuzzer.
    if (frame.code == Code::harness) return;
  }
}

}  // namespace

void place_by_address(CrashReport& report) {
  if (std::ranges::count(report.stack, Code::library, &Frame::code) > 0) return;
  for (Stack* stack : {&report.stack, &report.allocated, &report.freed, &report.conflicting})
    place(*stack);
}

bool is_placed_by_address(const Frame& frame) {
  return frame.line == 0 && contains(frame.file, "+0x");
}

}  // namespace crs
