#include "documents/escape.hpp"

#include <md4c.h>

#include <algorithm>
#include <random>

#include "page/markdown_tree.hpp"
#include "support/catch.hpp"

using namespace crs;
using namespace crs::report;

namespace {

/// What a renderer of GitHub's Markdown makes of a document.
struct Rendering {
  std::string text;
  int blocks = 0;
  int markup = 0;  ///< Spans, HTML and entities.
};

Rendering render(const std::string& markdown) {
  MD_PARSER parser{};
  parser.flags = MD_DIALECT_GITHUB | MD_FLAG_LATEXMATHSPANS;
  parser.enter_block = [](MD_BLOCKTYPE type, void*, void* out) {
    static_cast<Rendering*>(out)->blocks += type != MD_BLOCK_DOC;
    return 0;
  };
  parser.enter_span = [](MD_SPANTYPE, void*, void* out) {
    ++static_cast<Rendering*>(out)->markup;
    return 0;
  };
  parser.leave_block = [](MD_BLOCKTYPE, void*, void*) { return 0; };
  parser.leave_span = [](MD_SPANTYPE, void*, void*) { return 0; };
  parser.text = [](MD_TEXTTYPE type, const MD_CHAR* text, MD_SIZE size, void* out) {
    static_cast<Rendering*>(out)->markup += type == MD_TEXT_HTML || type == MD_TEXT_ENTITY;
    static_cast<Rendering*>(out)->text.append(text, size);
    return 0;
  };
  Rendering rendering;
  md_parse(markdown.data(), static_cast<MD_SIZE>(markdown.size()), &parser, &rendering);
  return rendering;
}

std::string random_text(std::mt19937& dice) {
  static const std::vector<std::string> pieces{
      "a",     "1",       " ",          "\n",   "_",  "*",        "`",    "```",   "~",
      "[",     "]",       "(",          ")",    "<",  ">",        "<b>",  "&amp;", "|",
      "\\",    "#",       "-",          "+",    "=",  ".",        "!",    "$",     ":",
      "a@b.c", "www.a.b", "http://a.b", "\x1b", "\r", "\xc2\x9b", "\xff", "\u202e"};
  std::string text;
  for (size_t count = 1 + dice() % 8; count > 0; --count) text += pieces[dice() % pieces.size()];
  return text;
}

}  // namespace

TEST_CASE("control codes and reordering marks are spelled out") {
  CHECK(visible("a\x1b[2J\tb\r\n\xc2\x9b\u202e\u2026é\xff") ==
        "a\\x1b[2J\tb\n\\x9b\\u202e\u2026é\ufffd");
}

TEST_CASE("any text renders as itself in Markdown") {
  std::mt19937 dice(1);
  for (int round = 0; round < 5000; ++round) {
    const std::string text = random_text(dice);
    std::string line = visible(trim(text));
    std::ranges::replace(line, '\n', ' ');
    if (line.empty()) continue;
    INFO(markdown_text(text));
    const Rendering paragraph = render(markdown_text(text));
    REQUIRE(paragraph.text == line);
    REQUIRE(paragraph.blocks == 1);
    REQUIRE(paragraph.markup == 0);
    REQUIRE(render("| a | b |\n|---|---|\n| " + markdown_text(text) + " | z |\n").text ==
            "ab" + line + "z");
    const Rendering block = render(markdown_block(text) + "\nafter");
    REQUIRE(trim(block.text.substr(0, block.text.size() - 5)) == trim(visible(text)));
    REQUIRE(block.blocks == 2);
  }
}

TEST_CASE("ordinary names need no escapes") {
  CHECK(markdown_text("read_value() at src/a-b.c:12") == "read_value() at src/a-b.c:12");
}

TEST_CASE("SARIF text has no links or placeholders, and URIs no scheme") {
  CHECK(sarif_text("a[0](1) {0}") == "a\\[0\\](1) {{0}}");
  CHECK(uri_of("javascript:a b/é.c") == "javascript%3Aa%20b/%C3%A9.c");
}

TEST_CASE("a Markdown tree has no HTML or addresses, and a bounded depth") {
  CHECK(compact_json(markdown_tree("<b>x</b> [y](http://z.test) *e*")) ==
        R"(["div",["div",["p","<b>x</b> ",["span","y"]," ",["em","e"]]]])");
  const std::string deep = compact_json(markdown_tree(std::string(500, '>') + " end"));
  CHECK(std::ranges::count(deep, '[') == 33);
  CHECK_CONTAINS(deep, "\"end\"");
}
