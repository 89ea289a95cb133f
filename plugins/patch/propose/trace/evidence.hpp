// What traced runs saw: for each site, its first and last visits with the values of its terms.
#pragma once

#include <crs/toolkit/crash_report.hpp>
#include <deque>
#include <unordered_map>

#include "propose/logic/claim.hpp"
#include "propose/trace/terms.hpp"

namespace crs::propose {

/// The moment before a statement, or before one test of a condition.
struct Site {
  const Node* node = nullptr;
  std::vector<Term> terms;
  size_t record = 0;  ///< Its first word in the trace file.

  std::optional<size_t> index_of(const std::string& term) const;
};

struct Value {
  Number number = 0;
  /// The object that a pointer is in or nearest to. Both are zero when that is not known.
  uint64_t begin = 0;
  uint64_t end = 0;
  bool is_known = false;
  bool is_freed = false;
  bool ends_in_nul = false;
};

struct Visit {
  const Site* site = nullptr;
  uint64_t tick = 0;
  std::vector<Value> values;

  /// Null unless it was recorded.
  const Value* find(const std::string& term) const;
  std::optional<Number> value_of(const Sum& sum) const;
  /// Nothing when it depends on what was not recorded.
  std::optional<bool> holds(const Claims& claims) const;
};

struct Run {
  enum Outcome { clean, faulty, other_crash };
  struct Visits {
    uint64_t count = 0;
    std::vector<Visit> kept;  ///< In order.
  };

  std::string input;
  Outcome outcome = clean;
  bool is_seed = false;
  uint64_t ticks = 0;
  std::map<const Site*, Visits> sites;
  std::set<uint64_t> live_blocks;  ///< Those that it allocated and never freed.
};

class Evidence {
 public:
  Site& add_site(const Node& node, std::vector<Term> terms);

  /// The site of `node` itself, or null.
  const Site* site_at(const Node& node) const;
  /// The site that comes right before `node` is evaluated, or null.
  const Site* site_of(const Node& node) const;

  /// Of the crashing input that the repair started from.
  const std::vector<Visit>& crash_visits(const Node& node) const;
  const Visit* last_visit(const Node& node) const;
  uint64_t crash_count(const Node& node) const;
  /// The last visit to each site in that run, the latest first.
  std::vector<const Visit*> latest_visits() const;
  /// All that were kept of that run, the latest first.
  std::vector<const Visit*> history() const;

  std::vector<const Visit*> visits(const Node& node, Run::Outcome outcome) const;
  /// Those of clean runs, and of runs with the fault.
  std::vector<const Visit*> visits(const Node& node) const;
  /// The last one of each run with the fault.
  std::vector<const Visit*> fatal_visits(const Node& node) const;
  bool is_visited_by_seed(const Node& node) const;
  /// The clean runs in which the claims were false at `node`.
  std::set<const Run*> contradictions(const Claims& claims, const Node& node) const;

  std::deque<Site> sites;
  std::deque<Run> runs;  ///< The crashing input's first. Empty when nothing could be traced.

 private:
  std::unordered_map<const Node*, const Site*> by_node_;
};

}  // namespace crs::propose
