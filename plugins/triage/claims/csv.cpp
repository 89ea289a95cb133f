// A finding for each row under a header that names the file.
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <crs/toolkit/csv.hpp>

#include "claims/scanners.hpp"
#include "ranking/fault_class.hpp"

namespace crs::triage {
namespace {

/// A title and remarks may stand above the header.
constexpr size_t max_title_rows = 10;

bool is_header(const std::vector<std::string>& row) {
  return row.size() > 1 && std::ranges::any_of(row, [](const std::string& cell) {
           return names_a_place(squeezed(cell));
         });
}

/// A spreadsheet may save line 12 as 1.2E+01.
std::string without_exponent(const std::string& cell) {
  static const RE2 scientific(R"((\d(?:\.\d+)?[Ee]\+?0?\d))");
  double number = 0;
  return RE2::FullMatch(cell, scientific, &number) ? std::to_string(std::llround(number)) : cell;
}

}  // namespace

std::optional<Claims> claims_in_csv(std::string_view text) {
  std::vector<std::vector<std::string>> rows;
  try {
    rows = parse_csv(text);
  } catch (const Error&) {
    if (!std::ranges::any_of(parse_csv(text.substr(0, text.find('"'))), is_header))
      return std::nullopt;
    throw;
  }
  const auto header = std::ranges::find_if(rows, is_header);
  if (header == rows.end() || header - rows.begin() > std::ptrdiff_t{max_title_rows})
    return std::nullopt;
  Claims claims;
  for (auto row = header + 1; row != rows.end(); ++row) {
    json::object fields;
    for (size_t i = 0; i < std::min(row->size(), header->size()); ++i)
      fields.emplace((*header)[i], without_exponent((*row)[i]));
    // Files that were joined repeat their header.
    if (*row != *header) claims.push_back(claim_of(fields));
  }
  return claims;
}

}  // namespace crs::triage
