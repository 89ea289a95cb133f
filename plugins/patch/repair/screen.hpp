// Compiles many candidates into one program, and finds the best by running them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "repair/edits.hpp"
#include "repair/evidence.hpp"

namespace crs::repair {

struct Finalist {
  const Candidate* candidate = nullptr;
  int edit = 0;
  /// The candidate's cost, and what running it showed against it.
  double cost = 0;
  /// Why it is no fix. Empty when it may be one.
  std::string objection = {};
  bool moves_the_crash = false;  ///< To another known fault.
};

class Screen {
 public:
  /// `build` comes from prepare_lab. `candidates` are in the order in which to try them, and like
  /// `evidence` must outlive this.
  Screen(const Build& build, const std::string& harness, const Candidates& candidates,
         const Evidence& evidence, std::vector<const std::string*> clean, double seconds);

  /// The best of those that have not been taken yet, judged on the evidence as it is now.
  /// Nothing when it costs more than `ceiling`.
  std::optional<Finalist> take_best(double ceiling);
  /// Those that stop the crash, and have been neither taken nor refused.
  std::vector<const Candidate*> remaining() const;

  size_t compiled() const { return compiled_; }
  size_t stopped_the_crash() const { return stopped_; }
  /// Those that stop the crash and are no fix, the likeliest first.
  const std::vector<Finalist>& refused() const { return refused_; }

 private:
  void drop_those_that_crash();
  void judge_more();
  void judge_crashes(Finalist& finalist, const std::vector<Run>& runs) const;
  void judge_clean_runs(Finalist& finalist, const std::vector<Run>& runs) const;

  const Task& task_;
  const Evidence& evidence_;
  std::optional<Lab> lab_;
  std::vector<const std::string*> clean_;
  /// The valid and the clean inputs, and how they run without an edit.
  std::vector<const std::string*> inputs_;
  std::vector<Run> before_;
  size_t evidence_size_ = 0;
  bool leaks_anyway_ = false;
  std::vector<Finalist> waiting_, judged_, refused_;
  size_t compiled_ = 0;
  size_t stopped_ = 0;
};

}  // namespace crs::repair
