#include "page/markdown_tree.hpp"

#include <md4c.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <map>
#include <string>
#include <vector>

namespace crs::report {
namespace {

constexpr size_t kMostDepth = 32;

/// Elements past the limit of depth give their text to the deepest that is kept.
class Builder {
 public:
  int open(std::string_view name) {
    if (++depth_ <= kMostDepth) open_.push_back(json::array{json::value(name)});
    return 0;
  }

  int close() {
    if (depth_-- > kMostDepth) return 0;
    json::array closed = std::move(open_.back());
    open_.pop_back();
    open_.back().push_back(std::move(closed));
    return 0;
  }

  int add(std::string_view text) {
    open_.back().emplace_back(text);
    return 0;
  }

  json::array tree() && { return std::move(open_.front()); }

 private:
  std::vector<json::array> open_{json::array{json::value("div")}};
  size_t depth_ = 0;
};

Builder& builder(void* context) { return *static_cast<Builder*>(context); }

int open_block(MD_BLOCKTYPE type, void* detail, void* context) {
  static const std::map<MD_BLOCKTYPE, std::string_view> names{{MD_BLOCK_QUOTE, "blockquote"},
                                                              {MD_BLOCK_UL, "ul"},
                                                              {MD_BLOCK_OL, "ol"},
                                                              {MD_BLOCK_LI, "li"},
                                                              {MD_BLOCK_HR, "hr"},
                                                              {MD_BLOCK_CODE, "pre"},
                                                              {MD_BLOCK_P, "p"},
                                                              {MD_BLOCK_TABLE, "table"},
                                                              {MD_BLOCK_THEAD, "thead"},
                                                              {MD_BLOCK_TBODY, "tbody"},
                                                              {MD_BLOCK_TR, "tr"},
                                                              {MD_BLOCK_TH, "th"},
                                                              {MD_BLOCK_TD, "td"}};
  if (type == MD_BLOCK_H) {  // One level down, since h1 is the page's own.
    const unsigned level = static_cast<MD_BLOCK_H_DETAIL*>(detail)->level;
    return builder(context).open("h" + std::to_string(std::min(level + 1, 6U)));
  }
  return builder(context).open(names.contains(type) ? names.at(type) : "div");
}

int open_span(MD_SPANTYPE type, void*, void* context) {
  static const std::map<MD_SPANTYPE, std::string_view> names{
      {MD_SPAN_EM, "em"}, {MD_SPAN_STRONG, "strong"}, {MD_SPAN_CODE, "code"}};
  return builder(context).open(names.contains(type) ? names.at(type) : "span");
}

int add_text(MD_TEXTTYPE type, const MD_CHAR* start, MD_SIZE size, void* context) {
  static const std::map<std::string_view, std::string_view> entities{
      {"&lt;", "<"}, {"&gt;", ">"}, {"&amp;", "&"}, {"&quot;", "\""}};
  const std::string_view text(start, size);
  return builder(context).add(type == MD_TEXT_ENTITY && entities.contains(text) ? entities.at(text)
                                                                                : text);
}

}  // namespace

json::array markdown_tree(std::string_view markdown) {
  markdown = without_bom(markdown);
  MD_PARSER parser{};
  parser.flags = MD_FLAG_TABLES | MD_FLAG_NOHTML;
  parser.enter_block = open_block;
  parser.leave_block = [](MD_BLOCKTYPE, void*, void* context) { return builder(context).close(); };
  parser.enter_span = open_span;
  parser.leave_span = [](MD_SPANTYPE, void*, void* context) { return builder(context).close(); };
  parser.text = add_text;
  Builder result;
  md_parse(markdown.data(), static_cast<MD_SIZE>(markdown.size()), &parser, &result);
  return std::move(result).tree();
}

}  // namespace crs::report
