// Chooses the entry points worth a harness, and drafts one for each.
#pragma once

#include "harness/compose.hpp"
#include "survey/source/sources.hpp"

namespace crs::recon {

struct Proposal {
  const SourceFunction* entry = nullptr;
  /// The most daring first. Empty when none could be written, and `problem` then says why.
  std::vector<Draft> drafts;
  std::string problem;
  /// The drafts are equally safe, and the one that reaches the most is kept.
  bool are_rivals = false;
  FunctionSet core_reach;
  FunctionSet reach;
  std::vector<std::string> samples;
  double exposure = 0;  ///< From 0 to 1: how likely it is to be given untrusted bytes.
};

/// For the entry points that take bytes and lead into the focus, the most promising first.
std::vector<Proposal> propose_harnesses(const Task& task, const Sources& sources,
                                        const SourceIndex& index, const json::value& focus);

/// For the programs that read a file. `api` is a source-api/1.
std::vector<Proposal> propose_programs(const Build& build, const SourceIndex& index,
                                       const json::value& api, bool has_library);

}  // namespace crs::recon
