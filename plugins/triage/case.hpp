// A true positive on its way into TRIAGE.json.
#pragma once

#include <crs/toolkit/crash_report.hpp>
#include <crs/toolkit/json.hpp>
#include <deque>
#include <set>
#include <string>
#include <vector>

#include "ranking/fault_class.hpp"

namespace crs::triage {

struct Case {
  json::object* record = nullptr;
  std::string file = {};
  int line = 0;
  std::string function = {};
  FaultClass fault = {};
  bool is_reproduced = false;
  /// For a crash, the project's frames from the fault outwards.
  Stack stack = {};
  /// For a crash, the other places where its members fail, on either build.
  Stack sites = {};
  std::set<std::string> symptom_keys = {};
  /// What must hold besides an attacker's input reaching the entry point.
  std::vector<std::string> preconditions = {};
  /// Sentences of evidence, which ranking adds to.
  std::vector<std::string> reasoning = {};
};

using Cases = std::deque<Case>;

}  // namespace crs::triage
