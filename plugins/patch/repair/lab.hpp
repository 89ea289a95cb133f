// Runs inputs through a woven program, thousands at a time. runtime/repair_server.c is its other
// half.
#pragma once

#include <compare>
#include <crs/toolkit/build.hpp>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace crs::repair {

/// As in repair_server.c.
constexpr size_t kMostSites = 1 << 15;
constexpr size_t kMostProbedSites = 256;
constexpr size_t kMostTerms = 256;

/// CPU seconds for one input through unedited code.
constexpr double kSlowestInput = 3;

/// A line of library code.
struct Place {
  std::string file;
  int line = 0;

  auto operator<=>(const Place&) const = default;
};

/// The values of a probed site's terms at one visit.
struct Snapshot {
  enum Outcome { is_false, is_true, unknown };
  /// What the site's own condition then came to. Unknown when it crashed, or there is none.
  Outcome outcome = unknown;
  std::vector<int64_t> values;
};

struct Run {
  enum State { clean, leaked, crashed, timed_out };
  State state = clean;
  /// A digest of the harness's own branches and of the bytes that it read.
  uint64_t result = 0;
  /// A digest of the calls that the library made.
  uint64_t path = 0;
  uint64_t address = 0;  ///< Of a bad access, when the sanitizer says.
  std::vector<Place> stack;
  /// The functions entered, the last one first.
  std::vector<Place> calls;
  /// By site: when it was last visited.
  std::map<size_t, uint64_t> visits;
  /// By site: its first visit and its last ones, in order.
  std::map<size_t, std::vector<Snapshot>> snapshots;

  bool ended() const { return state == clean || state == leaked; }
};

/// Inputs to run with one edit switched on. Edit 0 is the program as it was.
struct Trial {
  int edit = 0;
  std::vector<const std::string*> inputs;
  /// The failure after which the other inputs are not run. A hang counts as a crash.
  enum Stop { never, at_hang, at_crash } stop = never;
};

enum class Recording { nothing = 0, calls = 1, visits = 2 };

/// `build` with the server in place of libFuzzer, ready to be woven. Without optimisation, woven
/// code compiles several times faster.
Build prepare_lab(const Build& build, const std::string& harness, bool optimised);

class Lab {
 public:
  /// `build` comes from prepare_lab. An input that takes more CPU time than `seconds` timed out.
  Lab(Build build, std::string harness, double seconds);

  /// For each trial, a run for each input up to where it stopped.
  std::vector<std::vector<Run>> run(const std::vector<Trial>& trials,
                                    Recording recording = Recording::nothing);

  /// Whether evaluating a probed site's term has crashed.
  bool is_unsafe(size_t site, size_t term) const { return unsafe_.contains({site, term}); }

 private:
  std::string execute(const std::string& plan) const;
  void symbolize(const std::set<uint64_t>& offsets);
  std::vector<Place> places(const std::vector<uint64_t>& offsets) const;

  Build build_;
  std::string harness_;
  double seconds_;
  std::map<uint64_t, std::vector<Place>> symbols_;
  std::set<std::pair<size_t, size_t>> unsafe_;
};

}  // namespace crs::repair
