// When the ladder holds two crashes to be one fault. It errs towards "yes": a patch that leaves a
// related crash is refused, which costs less than passing half a fix.
#pragma once

#include <crs/toolkit/build.hpp>
#include <crs/toolkit/crash_report.hpp>
#include <map>
#include <string>
#include <utility>

namespace crs {

/// Crashes this many lines apart in one function, on one object, are taken for one fault.
constexpr int kNearLines = 30;

/// All reports have the line numbers of the unpatched code.
class Faults {
 public:
  explicit Faults(Build unpatched) : build_(std::move(unpatched)) {}

  /// At one statement, or with one cause by triage's rules.
  bool same(const CrashReport& a, const CrashReport& b);
  /// The same, or near each other on one object.
  bool related(const CrashReport& a, const CrashReport& b);
  bool in_one_function(const Frame& frame, int line) const;

 private:
  /// The innermost library frame that is not in a helper of a few lines.
  const Frame* place_of(const CrashReport& report);
  bool is_in_helper(const Frame& frame);

  Build build_;
  std::map<std::pair<std::string, int>, bool> helpers_;
};

/// One variable, blocks from one allocation site, or a null pointer both times.
bool same_object(const CrashReport& a, const CrashReport& b);

/// Equal for reports that nothing here tells apart.
std::string signature(const CrashReport& report);

}  // namespace crs
