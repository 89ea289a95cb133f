// One side of a patch: runs inputs through its probe build, and names what they did by the source.
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "verify/observe/change.hpp"
#include "verify/observe/probe.hpp"
#include "verify/observe/program_map.hpp"

namespace crs::verify {

/// Gives one id to one thing, whichever side saw it.
class Cataloguer {
 public:
  explicit Cataloguer(Catalog& filled) : catalog(filled) {}

  Id id_of(const Line& line, bool is_patched_side);
  Id id_of(const Misstep& misstep);
  Id id_of(Crash crash);
  /// The id of a function's first block; the others follow. `key` tells functions apart.
  Id id_of_blocks(const std::string& key, const std::vector<Line>& blocks, bool is_patched_side);

  Catalog& catalog;

 private:
  std::map<std::pair<Place, int>, Id> lines_;
  std::map<std::tuple<Misstep::Kind, Place, bool>, Id> missteps_;
  std::map<std::string, Id> crashes_;
  std::map<std::string, std::pair<Id, bool>> functions_;  ///< With the side that named it.
};

struct RunMode {
  Layout layout = Layout::usual;
  uint32_t flags = 0;  ///< PROBE_ALONE and the like.
  uint32_t failing_allocation = 0;
  uint64_t steps = 0;
  double seconds = 0;  ///< For all the inputs. Those that have not started by then are not run.
};

class Runner {
 public:
  /// Throws Error.
  Runner(Build probe, const Change& change, bool is_patched, Cataloguer& cataloguer);

  /// Runs report the lines of the functions that hold these lines, which have this side's numbers.
  /// The patched side also reports the comparisons of those that hold `changed`.
  void focus_on(const std::vector<LineRange>& changed, const std::vector<LineRange>& others);
  /// Lines of this side that have code and are in focus.
  const std::map<Place, Id>& lines() const { return line_ids_; }

  std::vector<Run> run(const std::vector<std::string_view>& inputs, const RunMode& mode);

 private:
  Probe& probe(Layout layout);
  std::set<const ProgramMap::Function*> functions_holding(const std::vector<LineRange>& ranges);
  void add_blocks(const ProgramMap::Function& function);
  void add_other_blocks(const std::set<const ProgramMap::Function*>& changed);
  Id line_id(const Place& place, const std::string& function);

  Run translate(const Record& record);
  void add_lines(const Record& record, Run& run) const;
  std::optional<Id> comparison_line(int32_t address);
  std::optional<Id> misstep_id(const probe_misstep& misstep);
  std::optional<Id> kept_id(const probe_kept& kept);
  Id crash_id(const probe_fault& fault);
  Stack stack_of(std::span<const int32_t> addresses) const;
  Crash crash_of(CrashReport report) const;

  Build build_;
  const Change& change_;
  bool is_patched_;
  Cataloguer& cataloguer_;
  ProgramMap map_;
  std::optional<Probe> usual_;
  std::optional<Probe> other_;

  std::vector<probe_range> compared_;
  std::vector<uint32_t> focus_;               ///< Indexes of blocks.
  std::vector<std::vector<Id>> block_lines_;  ///< For each of those.
  std::vector<uint32_t> wide_focus_;  ///< The same, and then every other block of the library.
  std::vector<Id> other_blocks_;      ///< For each of the latter.
  std::map<Place, Id> line_ids_;
  std::unordered_map<int32_t, std::optional<Id>> comparison_lines_;
  std::unordered_map<int32_t, std::optional<Id>> missteps_;
  std::unordered_map<std::string, std::optional<Id>> crashes_;  ///< By the probe's bytes.
};

}  // namespace crs::verify
