#include "propose/source/tokens.hpp"

#include <random>

#include "support/catch.hpp"

namespace crs::propose {

TEST_CASE("flattening drops comments and keeps strings") {
  CHECK(flatten("a /* b */ +\r\n  f(\"// x\",'\\'') // c") == "a + f(\"// x\",'\\'')");
  CHECK(key_of("(a<b)") == key_of("a < b"));
  CHECK(key_of("(a) < (b)") != key_of("a) < (b"));
}

TEST_CASE("conditions are negated as a programmer would") {
  CHECK(negated("a + 1 < b") == "a + 1 >= b");
  CHECK(negated("(p == NULL)") == "p != NULL");
  CHECK(negated("!(a && b)") == "a && b");
  CHECK(negated("!a && b") == "a || !b");
  CHECK(negated("a < b || c") == "a >= b && !c");
  CHECK(negated("has(a < b)") == "!has(a < b)");
  CHECK(negated("*p") == "!*p");
}

TEST_CASE("operands get only the parentheses that they need") {
  CHECK(operand("a || b", "&&") == "(a || b)");
  CHECK(operand("a && b", "&&") == "a && b");
  CHECK(operand("a && b", "||") == "(a && b)");
  CHECK(operand("a + b", "<") == "a + b");
  CHECK(operand("a - b", "-") == "(a - b)");
  CHECK(operand("a & b", "==") == "(a & b)");
}

TEST_CASE("renaming leaves members and longer names alone") {
  CHECK(renamed("n + p->n + s.n + nn", {{"n", "size"}}) == "size + p->n + s.n + nn");
}

TEST_CASE("any text splits into tokens that lie in it, in order") {
  std::mt19937 dice(1);
  const std::string alphabet = "a1 \n\"'\\/*()<=!&|-,;\xff";
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (size_t length = dice() % 16; length > 0; --length)
      text += alphabet[dice() % alphabet.size()];
    const char* end = text.data();
    bool is_in_order = true;
    for (const std::string_view token : tokens_of(text)) {
      is_in_order &= !token.empty() && token.data() >= end;
      end = token.data() + token.size();
    }
    INFO(text);
    REQUIRE((is_in_order && end <= text.data() + text.size()));
    REQUIRE(renamed(text, {}) == text);
    REQUIRE(negated(text).empty() == tokens_of(text).empty());
  }
}

}  // namespace crs::propose
