// Puts probes into the source of chosen functions, and builds it.
#pragma once

#include "propose/trace/evidence.hpp"

namespace crs::propose {

/// Adds the sites of `functions`, the first ones first, until there are too many terms. Sites on
/// the way to a node of `focus` record all that is in scope.
void choose_sites(const Program& program, const std::vector<const Function*>& functions,
                  const std::vector<const Node*>& focus, Evidence& evidence);

/// The length of the trace file, in words.
size_t trace_words(const Evidence& evidence);

/// Lines keep their numbers. A probe that does not compile is left out. Throws BuildError.
Build build_with_probes(const Build& build, Evidence& evidence);

}  // namespace crs::propose
