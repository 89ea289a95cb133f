// Findings, in every format that triage reads.
#include "claims/claim.hpp"
#include "harness.hpp"

void crs::test::try_input(std::string_view text) { triage::claims_in_text(text); }
