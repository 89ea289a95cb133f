// The clang that builds targets, and the sanitizers it can build them with.
#pragma once

#include <crs/task.hpp>
#include <crs/toolkit/files.hpp>
#include <string>
#include <vector>

namespace crs {

/// Paths are absolute, and the same inside the sandbox.
struct Toolchain {
  int version = 0;
  std::string cc;
  std::string cxx;
  std::string symbolizer;
  /// Holds include/ with stddef.h and the like. libclang wants it as -resource-dir.
  std::string resource_folder;
  bool has_lld = false;
};

/// Finds clang 14 or later, preferring 19, without starting a process. Throws Error, naming the
/// package to install, when there is none with libFuzzer and a symbolizer.
const Toolchain& toolchain();

/// For a step's `prepare`: its tasks run again when the compiler changes.
void declare_toolchain(const Task& task);

/// CFLAGS for address, undefined, memory, thread or leak. Throws Error for any other name.
std::vector<std::string> sanitizer_flags(const std::string& sanitizer);

}  // namespace crs
