#include <fmt/format.h>

#include <algorithm>

#include "verify/rules/rules.hpp"

namespace crs::verify {

/// The compiler's warnings are certain. The analyzer's are about paths that may not exist, and a
/// new test teaches it of values that it did not consider, so only a report on the patch's own
/// lines refutes the patch.
Objections judge_diagnostics(const ChangeFacts& change) {
  Objections objections;
  for (const Diagnostic& found : change.diagnostics_after) {
    if (std::ranges::any_of(change.diagnostics_before, [&](const Diagnostic& old) {
          return old.function == found.function && old.message == found.message;
        }))
      continue;
    const std::string reason = fmt::format("The {} has a new warning at {}: {}.",
                                           found.is_from_analyzer ? "static analyzer" : "compiler",
                                           found.place.text(), found.message);
    objections.push_back(found.is_from_analyzer && !found.is_on_changed_line
                             ? doubt(TierName::build, reason)
                             : refusal(TierName::build, reason));
    objections.back().log = found.text;
  }
  return objections;
}

}  // namespace crs::verify
