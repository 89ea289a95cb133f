// Runs clang's static analyzer on one file, in the sandbox.
#pragma once

#include <crs/task.hpp>
#include <string>
#include <vector>

#include "survey/source/sources.hpp"

namespace crs::recon {

struct Warning {
  std::string checker;
  std::string message;
  std::string file;
  int line = 0;
  std::vector<std::string> steps;  ///< The path to it, each as "file:line: what happens".
};

constexpr const char* kOutOfTime = "the time was up; raise recon.analyzer_seconds";

struct Analysis {
  std::vector<Warning> warnings;
  std::string problem;  ///< Why the file was not analyzed.
  double seconds = 0;   ///< Of CPU time.
};

/// `seconds` is CPU time, so that a busy machine gets the same answer.
Analysis analyze_unit(const Task& task, const Sources& sources, const SourceUnit& unit,
                      double seconds);

}  // namespace crs::recon
