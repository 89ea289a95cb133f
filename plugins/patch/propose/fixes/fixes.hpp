// Each property that a crash can break has a function here. It states the property in the
// program's variables, and offers edits that establish it.
#pragma once

#include "propose/fault/fault.hpp"
#include "propose/write/edit.hpp"

namespace crs::propose {

/// The parts of a commit message.
struct Explanation {
  std::string subject;  ///< An order, without the function's name.
  std::string cause;    ///< Sentences: what went wrong, and what has to hold.
  std::string effect;   ///< A sentence: what becomes of such input now.
};

struct Candidate {
  std::string kind;
  /// Zero mends the very mistake. It grows with each step away from that, and with each guess.
  int cost = 0;
  const Node* place = nullptr;
  Edit edit;
  Explanation explanation;
};

/// What was found to be broken, whether or not an edit came of it.
struct Violation {
  const Node* place = nullptr;
  std::string cause;
};

struct Proposals {
  std::vector<Candidate> candidates;
  std::vector<Violation> violations;

  void add(Candidate candidate);
  void note(const Node& place, const std::string& cause);
};

/// For whichever properties the crash can be about, the cheapest first.
Proposals proposals_for(const Fault& fault);

void keep_in_bounds(const Fault& fault, Proposals& proposals);
void keep_to_elements(const Fault& fault, Proposals& proposals);
void keep_strings_terminated(const Fault& fault, Proposals& proposals);
void allocate_enough(const Fault& fault, Proposals& proposals);
void allocate_within_reason(const Fault& fault, Proposals& proposals);
void keep_from_wrapping(const Fault& fault, Proposals& proposals);
void keep_divisor_from_zero(const Fault& fault, Proposals& proposals);
void keep_pointer_from_null(const Fault& fault, Proposals& proposals);
void turn_assertion_into_error(const Fault& fault, Proposals& proposals);
void heed_tags(const Fault& fault, Proposals& proposals);
void heed_failures(const Fault& fault, Proposals& proposals);
void heed_short_reads(const Fault& fault, Proposals& proposals);
void make_progress(const Fault& fault, Proposals& proposals);
void loop_for_tail_calls(const Fault& fault, Proposals& proposals);
void bound_depth(const Fault& fault, Proposals& proposals);
void keep_block_alive(const Fault& fault, Proposals& proposals);
void release_block(const Fault& fault, Proposals& proposals);
void initialise(const Fault& fault, Proposals& proposals);

/// In backquotes, on one line.
std::string as_code(std::string_view code);
std::string as_code(const Statements& statements);

}  // namespace crs::propose
