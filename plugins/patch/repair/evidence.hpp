// The inputs that edits are judged on: those given, and many more like them.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "repair/lab.hpp"

namespace crs::repair {

/// Inputs for one harness.
struct Given {
  /// The bug's own. The first is the one to be fixed; the others may have other faults.
  std::vector<std::string> members;
  std::vector<std::string> other_bugs;
  std::vector<std::string> seeds;
  std::vector<std::string> corpus;
};

struct Example {
  const std::string* bytes;
  std::vector<Place> stack = {};  ///< Where it crashes without an edit.
};

class Evidence {
 public:
  /// Runs the given inputs and mutants of the members through unedited code. `first` is the run of
  /// the first member.
  Evidence(const Given& given, const Run& first, const std::string& kind, Lab& lab);
  Evidence(const Evidence&) = delete;

  /// Takes in inputs that refused a patch. Those that crash unedited code must now be fixed too,
  /// and the others must keep their result. `were_rejected` says that the result was an error.
  void learn(const std::vector<std::string>& inputs, bool were_rejected, Lab& lab);

  /// Whether a run shows a fault, which for a leak need not be a crash.
  bool fails(const Run& run) const {
    return !run.ended() || (is_leak_ && run.state == Run::leaked);
  }
  /// Whether a crash is one of another known bug, and so not for this fix to stop.
  bool is_other_fault(const Run& run) const;
  /// The required, the variants and the neighbours, in that order.
  std::vector<const std::string*> crashing() const;

  /// Indexes into Given::members of those that crash as the first does, from the same caller.
  std::vector<size_t> alike_members = {0};
  std::vector<Example> required;
  std::vector<Example> variants;    ///< They crash at the same line.
  std::vector<Example> neighbours;  ///< They crash at other lines of that file.
  std::vector<const std::string*> valid;
  /// Those of `valid` whose result to keep is an error.
  std::set<const std::string*> rejected;
  /// Mutants that just miss the crash, mixed with the corpus.
  std::vector<const std::string*> clean;

 private:
  std::vector<const std::string*> keep(const std::vector<std::string>& inputs);
  bool is_variant(const Run& run) const;
  void sort_crash(const std::string* input, const Run& run);

  std::deque<std::string> kept_;
  std::set<std::vector<Place>> other_faults_;
  std::map<Place, int> neighbours_at_;
  bool is_leak_;
  bool is_recursion_;
};

/// Distinct inputs that differ a little from `parents`, the same on every call.
std::vector<std::string> mutants_of(const std::vector<std::string>& parents,
                                    const std::vector<std::string>& donors, size_t count);

}  // namespace crs::repair
