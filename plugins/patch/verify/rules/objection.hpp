// What a rule holds against a patch. Rules are pure functions from Observations to these.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verify/observations.hpp"

namespace crs::verify {

struct Objection {
  /// A doubt is for what could not be shown, and a refusal for what was.
  enum class Weight { doubt, refusal };

  Weight weight;
  TierName tier;
  std::string reason;  ///< A sentence.

  /// The pair that shows it, as indexes into Observations::studies and Study::pairs.
  std::optional<std::pair<size_t, size_t>> pair = {};
  std::optional<Sample> input = {};     ///< For an input that is in no study.
  std::optional<Id> crash = {};         ///< What the pair's input does with the patch.
  std::vector<std::string> flags = {};  ///< That the compiler needs to show it.
  std::string log = {};

  bool refuses() const { return weight == Weight::refusal; }
};

using Objections = std::vector<Objection>;

inline Objection doubt(TierName tier, std::string reason) {
  return {Objection::Weight::doubt, tier, std::move(reason)};
}

inline Objection refusal(TierName tier, std::string reason) {
  return {Objection::Weight::refusal, tier, std::move(reason)};
}

inline void append(Objections& all, Objections more) {
  for (Objection& one : more) all.push_back(std::move(one));
}

}  // namespace crs::verify
