// The places where an edit can go, and how much suspicion falls on each.
#pragma once

#include <crs/toolkit/crash_report.hpp>
#include <map>
#include <string>
#include <vector>

#include "repair/lab.hpp"
#include "repair/syntax.hpp"
#include "repair/weave.hpp"

namespace crs::repair {

/// A gap between statements, or a condition or an operand of its && and ||.
struct Site {
  const Function* function = nullptr;
  const Node* previous = nullptr;
  const Node* next = nullptr;  ///< For a condition, the statement that holds it.
  const Node* condition = nullptr;

  size_t number = 0;  ///< In Run::visits.
  double cost = 0;
  /// Added for a new condition. One that avoids freed memory mostly turns good input away.
  double check_cost = 0;
  std::string reason = {};
  /// The names that the faulty access depends on, as far as this function shows.
  Names focus = {};
  bool allocates = false;  ///< It makes the block that was misused, or works out its size.
  bool frees = false;      ///< Its next statement freed that block.

  const SourceFile& file() const { return *function->file; }
  size_t offset() const;
  int line() const { return file().line_of(offset()); }
  /// A gap before a body that has no braces.
  bool needs_braces() const;
  /// Runs `pieces`, which are statements, whenever the site is reached.
  Wrap wrap(std::vector<Piece> pieces) const;
};

std::vector<Site> sites_in(const Function& function);

/// The sites that the crashing `run` visited, the likeliest first.
std::vector<Site> rank_sites(const std::vector<Site>& sites, const Run& run,
                             const CrashReport& crash);

}  // namespace crs::repair
