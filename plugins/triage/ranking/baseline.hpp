// Marks bugs as new, known or fixed against earlier results.
#pragma once

#include <crs/toolkit/json.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "case.hpp"

namespace crs::triage {

struct EarlierBug {
  std::string identity;
  json::object summary;  ///< Its identity, title, place and severity.
  bool was_reproduced = false;
  std::optional<std::string> input;
};

/// Throws Error unless the artifact is a results folder or a TRIAGE.json.
std::vector<EarlierBug> read_baseline(const Artifact& baseline);

/// Sets `baseline` on each case's record, and returns the document's own `baseline`. `replays`
/// has the verdict/1 for each earlier bug's input, by identity.
json::object compare_with_baseline(Cases& cases, const std::vector<EarlierBug>& earlier,
                                   const std::map<std::string, json::value>& replays);

}  // namespace crs::triage
