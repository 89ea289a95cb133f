#include "verify/observe/explorer.hpp"

#include <algorithm>
#include <bit>

namespace crs::verify {
namespace {

constexpr size_t kNudgedOffsets = 48;
constexpr size_t kLeversOfAKind = 2;
constexpr size_t kSteeredGauges = 6;
constexpr size_t kWrappedOffsets = 4;
constexpr size_t kMutantsInARound = 900;
constexpr size_t kLongInput = 256;
constexpr size_t kShortenings = 60;
constexpr size_t kDeepInputs = 6;

/// This many inputs are steered even if that takes several times the budget.
constexpr size_t kFewestSteered = 4;
constexpr double kPatience = 4;

std::chrono::steady_clock::time_point after(std::chrono::steady_clock::time_point start,
                                            double seconds) {
  return start + std::chrono::milliseconds(static_cast<long>(seconds * 1000));
}

/// Exact near zero, and coarser further out.
int64_t bucket(int64_t value) {
  const uint64_t size = value < 0 ? -static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
  const auto rank = static_cast<int64_t>(size <= 3 ? size : 3 + std::bit_width(size) / 3);
  return value < 0 ? -rank : rank;
}

/// How the input fares on both sides.
int64_t outcome_of(const Pair& pair) {
  const auto of = [](const Run& run) { return run.crashed() ? 2 : run.is_rejected ? 1 : 0; };
  const bool is_changed =
      pair.before.accepted() && pair.after.accepted() && pair.before.differs_from(pair.after);
  return is_changed ? 9 : 3 * of(pair.before) + of(pair.after);
}

template <class Items>
int64_t hash_of(const Items& items, auto key) {
  uint64_t hash = 0;
  for (const auto& item : items) hash = (hash + key(item) + 1) * 0x9e3779b97f4a7c15U;
  return static_cast<int64_t>(hash);
}

std::vector<size_t> values_of(const auto& map) {
  std::set<size_t> values;
  for (const auto& entry : map) values.insert(entry.second);
  return {values.begin(), values.end()};
}

/// The gentlest few of each kind: a slope of one is most likely a number's lowest byte.
std::vector<Lever> best_levers(std::vector<Lever> levers) {
  std::ranges::sort(levers, {}, [](const Lever& lever) {
    return std::tuple(std::abs(bucket(lever.slope)), lever.nudge.at, lever.nudge.kind,
                      lever.nudge.step);
  });
  std::set<size_t> numbers, pieces;
  std::erase_if(levers, [&](const Lever& lever) {
    std::set<size_t>& taken = lever.nudge.kind == Nudge::Kind::repeat ? pieces : numbers;
    const size_t most = &taken == &numbers ? 2 * kLeversOfAKind : kLeversOfAKind;
    return taken.size() >= most || !taken.insert(lever.nudge.at).second;
  });
  return levers;
}

}  // namespace

Explorer::Explorer(Comparer& comparer, unsigned random_seed, bool nests)
    : comparer_(comparer), study_(comparer.study), mutator_(random_seed), nests_(nests) {}

std::vector<Comparer::Tried> Explorer::run(const Inputs& inputs, Pair::Origin origin) {
  const std::chrono::duration<double> left = deadline_ - Clock::now();
  std::vector<Comparer::Tried> tried = comparer_.add(inputs, origin, left.count());
  for (const Comparer::Tried& one : tried)
    if (one.pair) take_in(*one.pair);
  return tried;
}

void Explorer::add(const Inputs& inputs, Pair::Origin origin, double seconds) {
  deadline_ = after(Clock::now(), seconds);
  run(inputs, origin);
}

bool Explorer::is_changed(const Comparison& comparison) const {
  return study_.catalog.lines[comparison.line].is_changed;
}

void Explorer::offer(std::map<Trait, size_t>& parents, const Trait& trait, size_t index) const {
  size_t& kept = parents.emplace(trait, index).first->second;
  if (study_.pairs[index].input.size() < study_.pairs[kept].input.size()) kept = index;
}

void Explorer::take_in(size_t index) {
  const Pair& pair = study_.pairs[index];
  const Run& after = pair.after;
  const bool is_given = pair.origin != Pair::Origin::made;
  if (!study_.runs_change(after) && pair.origin != Pair::Origin::known) {
    if (after.returned()) elsewhere_.push_back(index);
    // A step towards a changed line that nothing has run yet.
    for (const Comparison& one : after.comparisons)
      if (after.returned()) offer(near_patch_, {0, one.site, bucket(one.nearest), -1}, index);
    return;
  }
  // Another bug's crash, which the patch leaves alone, leads nowhere.
  if (after.crashed() && pair.before.crashed() && after.crash == pair.before.crash &&
      std::ranges::none_of(after.comparisons, [&](const Comparison& one) {
        return is_changed(one) && std::abs(bucket(one.last)) <= 2;
      }))
    return;
  const int64_t outcome = outcome_of(pair);
  const auto position = static_cast<int64_t>(index);
  if (is_given || after.is_novel) offer(near_patch_, {1, position, 0, 0}, index);
  offer(at_boundary_, {2, hash_of(after.branches, std::identity()), 0, outcome}, index);
  offer(near_patch_, {3, hash_of(after.lines, [](auto line) { return line.first; }), 0, outcome},
        index);
  for (const Comparison& one : after.comparisons) {
    if (!is_changed(one)) continue;
    offer(at_boundary_, {4, one.site, bucket(one.last), outcome}, index);
    offer(near_patch_, {5, one.site, bucket(one.nearest), outcome}, index);
  }
  if (pair.before.crashed() && pair.before.object_size > 0)
    offer(at_boundary_, {6, pair.before.crash, bucket(pair.before.excess), outcome}, index);
}

/// Each outcome has its turn, so that the boundary is approached from valid and from crashing
/// inputs. Within one, those that the target came with go first.
std::optional<size_t> Explorer::next_to_steer() {
  std::vector<size_t> waiting = values_of(at_boundary_);
  for (const size_t index : values_of(near_patch_))
    if (study_.pairs[index].origin != Pair::Origin::made) waiting.push_back(index);
  std::erase_if(waiting, [&](size_t index) {
    return steered_.contains(index) || study_.pairs[index].input.empty();
  });
  if (waiting.empty()) return std::nullopt;
  const size_t chosen = *std::ranges::min_element(waiting, {}, [&](size_t index) {
    const Pair& pair = study_.pairs[index];
    const bool is_dull = pair.before.is_rejected && pair.after.is_rejected;
    const size_t turns = steered_by_outcome_[outcome_of(pair)];
    return std::tuple(is_dull || pair.after.crashed() ? 2 * turns + 2 : turns,
                      pair.input.size() > kLongInput, pair.origin != Pair::Origin::known,
                      pair.origin, pair.input.size());
  });
  steered_.insert(chosen);
  ++steered_by_outcome_[outcome_of(study_.pairs[chosen])];
  return chosen;
}

/// Of a long input, the bytes that look like an operand, its end, and others by chance.
std::vector<size_t> Explorer::offsets_to_nudge(const Pair& pair) {
  const size_t size = pair.input.size();
  std::set<size_t> offsets = {size - 1};
  for (const Comparison& one : pair.after.comparisons) {
    if (!is_changed(one)) continue;
    for (const uint64_t operand : {one.left, one.right}) {
      size_t at = pair.input.find(static_cast<char>(operand));
      for (size_t hits = 0; at < size && hits < 8 && offsets.size() < kNudgedOffsets / 2; ++hits) {
        offsets.insert(at);
        at = pair.input.find(static_cast<char>(operand), at + 1);
      }
    }
  }
  const size_t wanted = std::min(size, size > 16 * kLongInput ? size_t{8} : kNudgedOffsets);
  while (offsets.size() < wanted)
    offsets.insert(mutator_.below(mutator_.below(2) ? size : std::min(size, 2 * kNudgedOffsets)));
  return {offsets.begin(), offsets.end()};
}

/// How far the bad access went past its object's end, and each of the patch's comparisons.
std::vector<Explorer::Gauge> Explorer::gauges_of(const Pair& pair) const {
  std::vector<Gauge> gauges;
  if (pair.before.crashed() && pair.before.object_size > 0)
    gauges.emplace_back([crash = pair.before.crash](const Run& before, const Run&) {
      return before.crashed() && before.crash == crash ? std::optional(before.excess)
                                                       : std::nullopt;
    });
  for (const Comparison& one : pair.after.comparisons)
    if (is_changed(one))
      gauges.emplace_back([site = one.site](const Run&, const Run& after) {
        const Comparison* same = after.comparison_at(site);
        return same ? std::optional(same->last) : std::nullopt;
      });
  return gauges;
}

void Explorer::steer(size_t index) {
  const Pair& pair = study_.pairs[index];
  const std::string& input = pair.input;
  if (input.size() > kLongInput)
    run(shortenings(input, kShortenings * kLongInput * 16 / (input.size() + 16 * kLongInput) + 2));
  const std::vector<Nudge> nudges = nudges_at(input, offsets_to_nudge(pair));
  Inputs inputs;
  for (const Nudge& nudge : nudges) inputs.push_back(nudged(input, nudge));
  const std::vector<Comparer::Tried> tried = run(inputs);

  inputs.clear();
  std::set<size_t> numbers;
  size_t steered_gauges = 0;
  for (const Gauge& gauge : gauges_of(pair)) {
    const int64_t start = *gauge(pair.before, pair.after);
    std::vector<Lever> levers;
    for (size_t at = 0; at < nudges.size(); ++at) {
      const Run& after = tried[at].after;
      const auto now = gauge(tried[at].pair ? study_.pairs[*tried[at].pair].before : after, after);
      if (now && *now != start)
        levers.push_back({nudges[at], static_cast<int64_t>(static_cast<uint64_t>(*now) -
                                                           static_cast<uint64_t>(start))});
    }
    if (!levers.empty() && ++steered_gauges > kSteeredGauges) break;
    for (const Lever& lever : best_levers(std::move(levers))) {
      for (std::string& one : steered(input, lever, start)) inputs.push_back(std::move(one));
      if (lever.nudge.kind != Nudge::Kind::repeat && numbers.size() < kWrappedOffsets)
        numbers.insert(lever.nudge.at);
    }
  }
  for (std::string& one : wrapped(input, {numbers.begin(), numbers.end()}))
    inputs.push_back(std::move(one));
  if (pair.origin == Pair::Origin::known && input.size() <= 4 * kLongInput)
    for (const size_t at : numbers)
      for (std::string& one : swept(input, at)) inputs.push_back(std::move(one));
  sort_by_size(inputs);
  run(inputs);
}

/// A long input costs as much as many short ones.
Inputs Explorer::mutants(size_t count) {
  std::vector<std::vector<size_t>> pools = {values_of(at_boundary_), values_of(at_boundary_),
                                            values_of(near_patch_), values_of(near_patch_),
                                            elsewhere_};
  std::erase_if(pools, [](const auto& pool) { return pool.empty(); });
  const auto pick = [&]() -> const std::string& {
    const std::vector<size_t>& pool = pools[mutator_.below(pools.size())];
    const std::string& one = study_.pairs[pool[mutator_.below(pool.size())]].input;
    const std::string& other = study_.pairs[pool[mutator_.below(pool.size())]].input;
    return one.size() > kLongInput && other.size() < one.size() ? other : one;
  };
  Inputs inputs;
  for (size_t cost = 0; !pools.empty() && cost < count;) {
    const std::string& parent = pick();
    inputs.push_back(nests_ && mutator_.below(4) == 0
                         ? mutator_.nested(parent, size_t{2} << mutator_.below(10))
                         : mutator_.mutant(parent, pick()));
    cost += 1 + inputs.back().size() / (4 * kLongInput);
  }
  return inputs;
}

/// The recursion may have another way round, which the patch does not count. An input that takes
/// more stack the more it is nested is nested to the full.
Inputs Explorer::deep_inputs() {
  constexpr size_t kTries = 150, kShallow = 64, kDeep = 200'000;
  const std::vector<size_t> parents = values_of(near_patch_);
  std::vector<std::pair<unsigned, size_t>> recipes;
  Inputs shallow;
  for (size_t tries = 0; tries < kTries && !parents.empty(); ++tries) {
    const auto& [seed, parent] =
        recipes.emplace_back(mutator_.below(1 << 30), parents[mutator_.below(parents.size())]);
    shallow.push_back(
        Mutator(seed).nested(study_.pairs[parent].input.substr(0, kLongInput), kShallow));
  }
  std::map<uint64_t, size_t> by_path;
  const std::vector<Comparer::Tried> tried = run(shallow);
  for (size_t at = 0; at < tried.size(); ++at)
    if (tried[at].after.stack_bytes >
        study_.pairs[recipes[at].second].after.stack_bytes + 32 * kShallow)
      by_path.emplace(tried[at].after.path, at);
  Inputs deep;
  for (const size_t at : spread(values_of(by_path), kDeepInputs))
    deep.push_back(
        Mutator(recipes[at].first)
            .nested(study_.pairs[recipes[at].second].input.substr(0, kLongInput), kDeep));
  return deep;
}

void Explorer::explore(size_t executions, double seconds) {
  const auto start = Clock::now();
  const size_t goal = study_.executions + executions;
  // On a slow harness, random edits would leave no time for the boundary, which matters most.
  deadline_ = after(start, kPatience * seconds);
  while (steered_.size() < kFewestSteered)
    if (!steer_next()) break;
  deadline_ = after(start, seconds);
  for (size_t done = SIZE_MAX; study_.executions < goal && done != study_.executions;) {
    done = study_.executions;
    run(mutants(kMutantsInARound));
    if (nests_) run(deep_inputs());
    steer_next();
  }
}

bool Explorer::steer_next() {
  const std::optional<size_t> index = Clock::now() < deadline_ ? next_to_steer() : std::nullopt;
  if (index) steer(*index);
  return index.has_value();
}

Inputs Explorer::inputs_near_patch() const {
  Inputs inputs;
  for (const auto* parents : {&at_boundary_, &near_patch_})
    for (const size_t index : values_of(*parents))
      if (const Pair& pair = study_.pairs[index];
          pair.after.returned() && pair.input.size() <= 16 * kLongInput)
        inputs.push_back(pair.input);
  sort_by_size(inputs);
  return inputs;
}

}  // namespace crs::verify
