// Chooses the entry points worth a harness, and drafts one for each.
#pragma once

#include "harness/compose.hpp"
#include "harness/headers.hpp"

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
  std::vector<Draft> encoders;  ///< Of the library's functions that may write what it reads.
  double exposure = 0;          ///< From 0 to 1: how likely it is to be given untrusted bytes.
};

class Proposer {
 public:
  Proposer(const Task& task, const Sources& sources, const SourceIndex& index);

  /// For the entry points that take bytes and lead into the focus, the most promising first.
  std::vector<Proposal> propose_all(const json::value& focus);
  /// Nothing when the function is not one to write a harness for.
  std::optional<Proposal> propose(const SourceFunction& entry, const Hindsight& hindsight = {});

 private:
  const Task& task_;
  const Sources& sources_;
  const SourceIndex& index_;
  const json::value api_;
  Headers headers_;
};

/// For the programs that read a file. `api` is a source-api/1.
std::vector<Proposal> propose_programs(const Build& build, const SourceIndex& index,
                                       const json::value& api, bool has_library);

}  // namespace crs::recon
