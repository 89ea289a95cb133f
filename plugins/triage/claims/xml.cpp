#include "claims/xml.hpp"

#include <expat.h>
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <memory>

namespace crs::triage {
namespace {

constexpr size_t max_nesting = 64;

struct XmlReader {
  XML_Parser parser;
  std::vector<Element> open = {Element()};
};

void start(void* data, const char* name, const char** attributes) {
  XmlReader& reader = *static_cast<XmlReader*>(data);
  Element& element = reader.open.emplace_back(Element{name});
  for (; *attributes; attributes += 2) element.attributes[attributes[0]] = attributes[1];
  if (reader.open.size() > max_nesting) XML_StopParser(reader.parser, false);
}

void end(void* data, const char*) {
  std::vector<Element>& open = static_cast<XmlReader*>(data)->open;
  open.end()[-2].children.push_back(std::move(open.back()));
  open.pop_back();
}

void add_text(void* data, const char* text, int size) {
  static_cast<XmlReader*>(data)->open.back().text.append(text, size);
}

}  // namespace

std::string Element::attribute(const std::string& wanted) const {
  const auto found = attributes.find(wanted);
  return found == attributes.end() ? "" : found->second;
}

std::string Element::text_of(std::string_view child) const {
  const auto found = std::ranges::find(children, child, &Element::name);
  return found == children.end() ? "" : std::string(trim(found->text));
}

Element parse_xml(std::string_view text) {
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
      XML_ParserCreate("UTF-8"), XML_ParserFree);
  XmlReader reader{parser.get()};
  XML_SetUserData(parser.get(), &reader);
  XML_SetElementHandler(parser.get(), start, end);
  XML_SetCharacterDataHandler(parser.get(), add_text);
  if (XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), true) == XML_STATUS_OK)
    return std::move(reader.open.front().children.at(0));
  const XML_Error error = XML_GetErrorCode(parser.get());
  throw Error(fmt::format("it is not whole XML: {} at line {}",
                          error == XML_ERROR_ABORTED ? "over 64 levels" : XML_ErrorString(error),
                          XML_GetCurrentLineNumber(parser.get())));
}

}  // namespace crs::triage
