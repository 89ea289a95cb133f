// Turns a harness's raw output into reports with functions, target paths and lines.
#pragma once

#include <crs/toolkit/build.hpp>
#include <crs/toolkit/crash_report.hpp>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace crs {

/// Asks one llvm-symbolizer, in the sandbox, about each address once. For one thread at a time.
class Symbolizer {
 public:
  Symbolizer(Build build, const Harness& harness)
      : build_(std::move(build)), program_(build_.locate(harness.program)) {}

  std::vector<CrashReport> reports_in(std::string_view output);

 private:
  /// "FUNCTION FILE:LINE:COLUMN" for each frame at an address, the innermost first.
  using Places = std::vector<std::string>;

  /// Its paths are those of the machine that built it.
  bool is_prebuilt() const { return build_.system() == "prebuilt"; }
  const Places& places_at(const Frame& frame);
  Places look_up(const Frame& frame);
  std::string ask(const std::string& question);
  std::string symbolized(std::string_view output);
  Code code_of(const std::string& file) const;
  void locate(Frame& frame);

  struct File {
    std::string path;
    Code code = Code::runtime;
  };

  Build build_;
  std::string program_;
  std::unique_ptr<Process> process_;
  std::map<std::pair<uint64_t, std::string>, Places> places_;
  std::map<std::string, File> files_;
};

}  // namespace crs
