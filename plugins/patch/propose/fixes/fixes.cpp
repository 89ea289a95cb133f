#include "propose/fixes/fixes.hpp"

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "propose/source/ordering.hpp"

namespace crs::propose {
namespace {

using Fixer = void (*)(const Fault&, Proposals&);

std::vector<Fixer> fixers_for(const CrashReport& crash) {
  const std::string& kind = crash.kind;
  if (kind == "memory-leak") return {release_block};
  if (kind == "stack-overflow") return {loop_for_tail_calls, bound_depth};
  if (kind == "timeout")
    return {make_progress, heed_short_reads, heed_failures, keep_from_wrapping};
  if (kind == "assertion-failure" || kind == "abort")
    return {turn_assertion_into_error, heed_failures};
  if (kind == "division-by-zero") return {keep_divisor_from_zero, heed_failures};
  if (kind == "null-dereference")
    return {heed_tags, keep_pointer_from_null, keep_to_elements, heed_failures, initialise};
  if (kind == "use-of-uninitialized-value") return {heed_short_reads, heed_failures, initialise};
  if (contains(kind, "after-free") || kind == "double-free")
    return {keep_block_alive, heed_failures};
  if (kind == "wild-access")
    return {heed_tags,          keep_pointer_from_null, keep_in_bounds,
            keep_from_wrapping, heed_failures,          initialise};
  if (kind == "bad-free") return {heed_tags, initialise, heed_failures};
  if (kind == "out-of-memory" || kind == "allocation-size-too-big" || kind == "calloc-overflow")
    return {keep_from_wrapping, allocate_within_reason, make_progress, heed_failures};
  if (crash.tool == "undefined" && kind != "index-out-of-bounds") return {keep_from_wrapping};
  return {keep_in_bounds,     keep_strings_terminated, allocate_enough,
          keep_from_wrapping, heed_failures,           heed_tags,
          initialise};
}

}  // namespace

void Proposals::add(Candidate candidate) {
  note(*candidate.place, candidate.explanation.cause);
  candidates.push_back(std::move(candidate));
}

void Proposals::note(const Node& place, const std::string& cause) {
  // Each way to establish a property adds a sentence of its own to the cause.
  const auto opening = [](const std::string& text) { return text.substr(0, text.find(". ") + 1); };
  const auto known = std::ranges::find_if(violations, [&](const Violation& one) {
    return opening(one.cause + " ") == opening(cause + " ");
  });
  if (known == violations.end())
    violations.push_back({&place, cause});
  else if (known->cause == opening(cause))
    known->cause = cause;
}

Proposals proposals_for(const Fault& fault) {
  Proposals proposals;
  if (fault.path.empty()) return proposals;
  for (const Fixer fixer : fixers_for(fault.crash)) {
    try {
      fixer(fault, proposals);
    } catch (const std::out_of_range&) {
      // A template or an extension can have fewer parts than its kind of node usually has.
      proposals.note(*fault.path[0],
                     "Some of the code there has a form that the analysis does not know.");
    }
  }
  order_by(proposals.candidates, &Candidate::cost);
  return proposals;
}

std::string as_code(std::string_view code) {
  constexpr size_t kLongest = 90;
  const std::string flat = flatten(code);
  return "`" + (flat.size() > kLongest ? flat.substr(0, kLongest) + " ..." : flat) + "`";
}

std::string as_code(const Statements& statements) { return as_code(join(statements, " ")); }

}  // namespace crs::propose
