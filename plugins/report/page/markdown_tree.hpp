#pragma once

#include <crs/toolkit/json.hpp>
#include <string_view>

namespace crs::report {

/// Markdown as a tree for the page: a string, or [element name, children...]. The names are ours
/// and there are no attributes, so HTML, links and images in the text come out as plain text.
json::array markdown_tree(std::string_view markdown);

}  // namespace crs::report
