// Tables as spreadsheets save them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace crs {

/// The rows that hold any text, with their cells trimmed. Cells are parted by commas, semicolons
/// or tabs, whichever gives the most rows of one width. Throws Error for a quote that never ends.
std::vector<std::vector<std::string>> parse_csv(std::string_view text);

}  // namespace crs
