// The ways to make claims hold at a place: mend a test, add one, or refuse the value at its origin.
#pragma once

#include "propose/fixes/fixes.hpp"
#include "propose/write/corrections.hpp"
#include "propose/write/exits.hpp"

namespace crs::propose {

struct Need {
  const Node* at = nullptr;
  Claims claims;
  Refusal refusal;
  std::string kind;
  std::string subject;
  std::string cause;
  int cost = 0;
  /// Clean runs may break the claims too, as when an overflow stays inside a struct.
  bool can_break_silently = false;
  /// The code at fault is a short cut, and what follows does the same job.
  bool is_short_cut = false;
  Edit more = {};  ///< Such as an #include.
};

void establish(const Fault& fault, const Need& need, Proposals& proposals);
/// Only in the caller that the crashing run came from.
void establish_in_caller(const Fault& fault, const Need& need, Proposals& proposals);
/// Only with a guard after `statement`.
void establish_after(const Fault& fault, const Need& need, const Node& statement,
                     Proposals& proposals);

/// "Such input now ..."
std::string effect_of(const Exit& exit, const Function& function);

}  // namespace crs::propose
