// Keeps text from a target, a finding or a model from becoming markup or a terminal's command.
#pragma once

#include <string>
#include <string_view>

namespace crs::report {

/// Valid UTF-8 with control codes, and the marks that reorder text, spelled out as in \x1b.
/// Newlines and tabs stay.
std::string visible(std::string_view text);

/// One line of Markdown that renders as the text, in a table's cell too.
std::string markdown_text(std::string_view text);

/// A fenced block that the text cannot close.
std::string markdown_block(std::string_view text, std::string_view language = {});

/// JSON that can stand in a script element.
std::string script_json(std::string json);

/// A SARIF message's text, in which brackets would make links and braces placeholders.
std::string sarif_text(std::string_view text);

/// A path as a relative URI.
std::string uri_of(std::string_view path);

}  // namespace crs::report
