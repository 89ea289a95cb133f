// Classes of fault, as sanitizers, scanners and people name them.
#pragma once

#include <crs/toolkit/crash_report.hpp>
#include <set>
#include <string>
#include <string_view>

namespace crs::triage {

enum class Level { low = 1, medium, high };

/// Classes that are names for the same kind of mistake.
enum class Family {
  other,
  bounds,
  lifetime,
  null,
  uninitialised,
  arithmetic,
  leak,
  race,
  assertion,
  recursion,
  exhaustion,
  injection
};

/// Part of each bug's identity, so these names never change.
std::string_view family_name(Family family);

struct FaultClass {
  Family family = Family::other;
  int cwe = 0;
  Level level = Level::low;
  std::string_view effect;  ///< Completes "It ...".
};

FaultClass class_of(const CrashReport& report);

/// By a claim's CWE, else its category, else its title.
FaultClass class_of(int cwe, std::string_view category, std::string_view title);

/// Every family that prose speaks of, by name or by effect, as in "denial of service".
std::set<Family> families_in(std::string_view text);

/// Whether what prose says of a kind of threat, if anything, is true of this fault. It is narrower
/// than a family: disclosure is no write, and a division by zero no overflow.
bool describes(std::string_view prose, const FaultClass& fault);

/// The number of the first "CWE-N", or 0.
int cwe_in(std::string_view text);

/// Lower-case letters and digits alone.
std::string squeezed(std::string_view text);

}  // namespace crs::triage
