// What identifiers say about the things they name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace crs::recon {

/// In lower case: XMLParseBuffer2 and xml_parse_buffer2 both give xml, parse, buffer.
std::vector<std::string> words_of(std::string_view identifier);

/// `choices` has spaces between its words. A final * matches any ending, a leading one any start.
bool has_word(std::string_view identifier, std::string_view choices);

/// Without namespaces and classes.
std::string_view last_name(std::string_view qualified);

/// The function turns bytes into structure.
bool is_parsing_name(std::string_view function);
/// The function turns structure into bytes.
bool is_writing_name(std::string_view function);
bool is_creating_name(std::string_view function);
bool is_destroying_name(std::string_view function);

}  // namespace crs::recon
