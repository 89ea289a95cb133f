// The formats of particular tools. A reader gives nothing for text that is not its tool's, and an
// empty list for a clean report.
#pragma once

#include "claims/claim.hpp"
#include "claims/xml.hpp"

namespace crs::triage {

std::optional<Claims> claims_in_valgrind_text(const std::vector<std::string_view>& lines);
std::optional<Claims> claims_in_valgrind_xml(const Element& root);
std::optional<Claims> claims_in_cppcheck_xml(const Element& root);
/// The lines of compilers, clang-tidy and cppcheck.
std::optional<Claims> claims_in_diagnostics(const std::vector<std::string_view>& lines);
/// What --export-fixes writes. Throws Error when it is damaged.
std::optional<Claims> claims_in_tidy_yaml(const std::string& text);
/// What -fdiagnostics-format=json writes.
std::optional<Claims> claims_in_gcc_json(const json::value& document);
/// A table with a column for the file.
std::optional<Claims> claims_in_csv(std::string_view text);

}  // namespace crs::triage
