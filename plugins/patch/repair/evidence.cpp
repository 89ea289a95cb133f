#include "repair/evidence.hpp"

#include <algorithm>
#include <random>

namespace crs::repair {
namespace {

constexpr size_t kMutants = 500;
constexpr size_t kMostVariants = 36;
constexpr size_t kMostNeighbours = 24;

/// One line is not enough: many faults end in the same helper.
std::vector<Place> signature(const std::vector<Place>& stack) {
  return {stack.begin(), stack.begin() + std::min<std::ptrdiff_t>(2, std::ssize(stack))};
}

void mutate(std::string& input, const std::string& donor, std::mt19937& dice) {
  const auto below = [&](size_t limit) { return limit ? dice() % limit : 0; };
  // Faults are mostly met at the end of an input, and set up at its start.
  const size_t near = below(std::min<size_t>(input.size(), 4));
  const size_t place = below(4);
  const size_t at = input.empty() || place == 0 ? near
                    : place == 1                ? input.size() - 1 - near
                                                : below(input.size());
  const size_t length = 1 + below(size_t{1} << below(6));
  const std::string piece = donor.substr(below(donor.size()), length);
  switch (input.empty() ? 0 : below(8)) {
    case 0:
      input.insert(at, piece);
      break;
    case 1:
      input += piece;
      break;
    case 2:
      input.erase(at, length);
      break;
    case 3:
      input.resize(at);
      break;
    case 4:
      input.insert(at, input.substr(at, length));
      break;
    case 5:
      input[at] = static_cast<char>(input[at] + (below(2) ? 1 : -1) * static_cast<int>(length));
      break;
    case 6:
      input[at] = static_cast<char>(dice());
      break;
    default:
      input.replace(at, piece.size(), piece);
  }
}

}  // namespace

std::vector<std::string> mutants_of(const std::vector<std::string>& parents,
                                    const std::vector<std::string>& donors, size_t count) {
  std::mt19937 dice(1);
  std::set<std::string> seen(parents.begin(), parents.end());
  std::vector<std::string> mutants;
  for (size_t tries = 0; mutants.size() < count && tries < 4 * count; ++tries) {
    std::string input = parents[dice() % 2 ? 0 : dice() % parents.size()];
    for (unsigned steps = dice() % 4 ? 1 : 3; steps > 0; --steps)
      mutate(input, donors.empty() || dice() % 2 ? input : donors[dice() % donors.size()], dice);
    if (seen.insert(input).second) mutants.push_back(std::move(input));
  }
  return mutants;
}

Evidence::Evidence(const Given& given, const Run& first, const std::string& kind, Lab& lab)
    : is_leak_(kind == "memory-leak"), is_recursion_(kind == "stack-overflow") {
  const std::vector<Trial> trials = {
      {0, keep(given.members)},
      {0, keep(given.other_bugs)},
      {0, keep(given.seeds)},
      {0, keep(mutants_of(given.members, given.corpus, is_recursion_ ? kMutants / 6 : kMutants))},
      {0, keep(given.corpus)}};
  const std::vector<std::vector<Run>> runs = lab.run(trials);
  required.push_back({trials[0].inputs[0], first.stack});
  for (size_t i = 1; i < runs[0].size(); ++i)
    if (fails(runs[0][i]) && signature(runs[0][i].stack) == signature(first.stack))
      alike_members.push_back(i);
  for (const Run& run : runs[0])
    if (!run.ended() && !is_variant(run)) other_faults_.insert(signature(run.stack));
  for (const Run& run : runs[1])
    if (!run.ended()) other_faults_.insert(signature(run.stack));
  other_faults_.erase(signature(first.stack));
  other_faults_.erase(std::vector<Place>());

  std::vector<const std::string*> ended[5];
  for (size_t trial = 0; trial < trials.size(); ++trial)
    for (size_t i = trial == 0 ? 1 : 0; i < runs[trial].size(); ++i) {
      // Members must leave room for mutants, which differ in other ways.
      if (trial == 0 && variants.size() >= kMostVariants / 2) break;
      if (fails(runs[trial][i]))
        sort_crash(trials[trial].inputs[i], runs[trial][i]);
      else
        ended[trial].push_back(trials[trial].inputs[i]);
    }
  valid = ended[2];
  for (size_t i = 0; i < std::max(ended[3].size(), ended[4].size()); ++i)
    for (const auto& source : {&ended[3], &ended[4]})
      if (i < source->size()) clean.push_back((*source)[i]);
}

std::vector<const std::string*> Evidence::keep(const std::vector<std::string>& inputs) {
  std::vector<const std::string*> pointers;
  for (const std::string& input : inputs) pointers.push_back(&kept_.emplace_back(input));
  return pointers;
}

bool Evidence::is_variant(const Run& run) const {
  const std::vector<Place>& stack = required[0].stack;
  if (stack.empty() || run.stack.empty()) return stack.empty() && run.stack.empty();
  if (is_recursion_)
    return run.stack.size() > 12 && std::count(stack.begin(), stack.end(), run.stack.back()) > 0;
  return run.stack[0] == stack[0];
}

bool Evidence::is_other_fault(const Run& run) const {
  return run.state == Run::crashed && other_faults_.contains(signature(run.stack));
}

void Evidence::sort_crash(const std::string* input, const Run& run) {
  if (run.state == Run::timed_out) return;
  if (is_variant(run) && !is_other_fault(run)) {
    if (variants.size() < kMostVariants) variants.push_back({input, run.stack});
  } else if (!run.stack.empty() && !required[0].stack.empty() &&
             run.stack[0].file == required[0].stack[0].file &&
             neighbours.size() < kMostNeighbours && ++neighbours_at_[run.stack[0]] <= 4) {
    neighbours.push_back({input, run.stack});
  }
}

void Evidence::learn(const std::vector<std::string>& inputs, bool were_rejected, Lab& lab) {
  const Trial trial{0, keep(inputs)};
  const std::vector<Run> runs = lab.run({trial})[0];
  for (size_t i = 0; i < runs.size(); ++i) {
    // The verifier has held what seemed another bug against a patch.
    if (is_other_fault(runs[i])) other_faults_.erase(signature(runs[i].stack));
    if (fails(runs[i])) {
      required.push_back({trial.inputs[i], runs[i].stack});
      continue;
    }
    valid.push_back(trial.inputs[i]);
    if (were_rejected) rejected.insert(trial.inputs[i]);
  }
}

std::vector<const std::string*> Evidence::crashing() const {
  std::vector<const std::string*> inputs;
  for (const std::vector<Example>* group : {&required, &variants, &neighbours})
    for (const Example& example : *group) inputs.push_back(example.bytes);
  return inputs;
}

}  // namespace crs::repair
