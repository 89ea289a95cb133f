// What the compiler and the static analyzer say about the changed functions.
#pragma once

#include "verify/observe/changed_code.hpp"

namespace crs::verify {

/// The warnings of a tool's output, each with its notes.
std::vector<Diagnostic> parse_diagnostics(std::string_view output);

/// Fills in both lists. The unpatched code is looked at only when the patched code has warnings.
void find_diagnostics(const Change& change, const ChangedCode& code, const Build& unpatched,
                      const Build& patched, ChangeFacts& facts);

}  // namespace crs::verify
