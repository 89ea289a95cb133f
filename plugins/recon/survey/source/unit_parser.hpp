// Parses many units without reading the system's C++ headers again for each.
#pragma once

#include <crs/toolkit/ast.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "survey/source/sources.hpp"

namespace crs::recon {

/// Safe to share between threads.
class UnitParser {
 public:
  UnitParser(const Task& task, const Sources& sources, const std::vector<SourceUnit>& units);

  /// Throws Error when there is no tree at all.
  Ast parse(const SourceUnit& unit) const;

 private:
  using Flags = std::vector<std::string>;

  Flags system_flags(const SourceUnit& unit) const;

  const Sources& sources_;
  SourceParser plain_;
  std::map<Flags, std::optional<SourceParser>> prepared_;  ///< By system_flags.
};

}  // namespace crs::recon
