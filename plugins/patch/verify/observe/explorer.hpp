// Makes the inputs that a patch is compared on: those that run its lines, and lie on either side of
// its comparisons and of the end of the object that was overrun.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "verify/observe/comparer.hpp"
#include "verify/observe/mutate.hpp"
#include "verify/observe/steer.hpp"

namespace crs::verify {

class Explorer {
 public:
  /// With `nests`, the fault is a recursion, and some inputs nest deeply.
  Explorer(Comparer& comparer, unsigned random_seed, bool nests);

  void add(const Inputs& inputs, Pair::Origin origin, double seconds);
  /// Ends at whichever limit comes first, once a few inputs have been steered.
  void explore(size_t executions, double seconds);
  /// Inputs that get to the patch in different ways, for a fuzzer to start from.
  Inputs inputs_near_patch() const;

 private:
  using Clock = std::chrono::steady_clock;
  /// What makes a pair worth varying. Of those with one trait, the shortest is kept.
  using Trait = std::array<int64_t, 4>;

  /// Reads a distance that should be brought to zero off an input's two runs.
  using Gauge = std::function<std::optional<int64_t>(const Run& before, const Run& after)>;

  std::vector<Comparer::Tried> run(const Inputs& inputs, Pair::Origin origin = Pair::Origin::made);
  void take_in(size_t index);
  void offer(std::map<Trait, size_t>& parents, const Trait& trait, size_t index) const;
  bool is_changed(const Comparison& comparison) const;

  std::optional<size_t> next_to_steer();
  std::vector<size_t> offsets_to_nudge(const Pair& pair);
  std::vector<Gauge> gauges_of(const Pair& pair) const;
  void steer(size_t index);
  bool steer_next();
  Inputs mutants(size_t count);
  Inputs deep_inputs();

  Comparer& comparer_;
  Study& study_;
  Mutator mutator_;
  bool nests_;
  Clock::time_point deadline_;

  std::map<Trait, size_t> at_boundary_;  ///< The values are indexes of pairs.
  std::map<Trait, size_t> near_patch_;
  std::vector<size_t> elsewhere_;
  std::set<size_t> steered_;
  std::map<int64_t, size_t> steered_by_outcome_;
};

}  // namespace crs::verify
