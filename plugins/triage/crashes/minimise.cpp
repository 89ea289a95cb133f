#include "crashes/minimise.hpp"

#include <algorithm>

namespace crs::triage {
namespace {

/// Candidates that are tried together. Those after the first success are wasted.
constexpr size_t max_batch = 16;
constexpr size_t max_batch_bytes = size_t{16} << 20;

/// One pass from the end to the start, deleting each piece that the fault does without.
void delete_pieces(std::string& input, size_t piece, size_t& budget,
                   const FirstFailing& first_failing) {
  for (size_t end = input.size(); end > 0 && budget > 0 && piece < input.size();) {
    const size_t batch = std::min({max_batch, budget, max_batch_bytes / input.size() + 1});
    std::vector<std::string> candidates;
    std::vector<size_t> starts;
    while (end > 0 && candidates.size() < batch) {
      const size_t start = end - std::min(end, piece);
      candidates.push_back(input.substr(0, start) + input.substr(end));
      starts.push_back(start);
      end = start;
    }
    budget -= candidates.size();
    const size_t found = first_failing({candidates.begin(), candidates.end()});
    if (found == candidates.size()) continue;
    input = std::move(candidates[found]);
    end = starts[found];
  }
}

}  // namespace

std::string minimise(std::string input, size_t budget, const FirstFailing& first_failing) {
  for (size_t before = 0; before != input.size() && budget > 0;) {
    before = input.size();
    for (size_t piece = input.size() / 2; piece > 0; piece = std::min(piece, input.size()) / 2)
      delete_pieces(input, piece, budget, first_failing);
  }
  return input;
}

}  // namespace crs::triage
