#include "harness/missed.hpp"

namespace crs::recon {

FunctionSet missed_in(const FunctionSet& reach, const Places& reached, const SourceIndex& index) {
  std::vector<const SourceFunction*> waiting;
  for (const auto& [file, line] : reached)
    if (const SourceFunction* function = index.function_at(file, line)) waiting.push_back(function);
  FunctionSet missed = reach, seen;
  while (!waiting.empty()) {
    const SourceFunction* function = waiting.back();
    waiting.pop_back();
    if (!seen.insert(function).second) continue;
    missed.erase(function);
    for (const size_t number : function->calls) {
      const SourceFunction& callee = index.functions()[number];
      // One without a branch leaves no edge when it is inlined.
      if (!callee.is_public || callee.branches == 0) waiting.push_back(&callee);
    }
  }
  return missed;
}

}  // namespace crs::recon
