#include "worker/message.hpp"

#include <random>

#include "base/words.hpp"
#include "results/result_files.hpp"
#include "support/catch.hpp"

using namespace crs;
using namespace crs::host;

namespace {

std::string random_bytes(std::mt19937& dice, size_t most) {
  std::string bytes(dice() % (most + 1), '\0');
  for (char& byte : bytes) byte = static_cast<char>(dice());
  return bytes;
}

Message random_message(std::mt19937& dice) {
  Message message{{{"is", "emit"}, {"path", random_bytes(dice, 20)}}};
  for (unsigned count = dice() % 3; count > 0; --count) {
    const std::string data = random_bytes(dice, 300);
    attach(message, make_artifact("target", "word/1", {sha256(data), data.size(), false, data},
                                  {{"name", random_bytes(dice, 9)}}));
  }
  return message;
}

}  // namespace

TEST_CASE("messages survive being cut anywhere") {
  std::mt19937 dice(1);
  std::vector<Message> sent;
  std::string stream;
  for (int i = 0; i < 300; ++i) stream += encode(sent.emplace_back(random_message(dice)));
  Decoder decoder;
  size_t received = 0;
  for (size_t at = 0, size = 0; at < stream.size(); at += size) {
    size = 1 + dice() % 200;
    decoder.feed(std::string_view(stream).substr(at, size));
    while (const auto message = decoder.next()) {
      REQUIRE(encode(*message) == encode(sent.at(received++)));
      for (const StoredArtifact& artifact : attached(*message))
        REQUIRE(sha256(*artifact.content.data) == artifact.content.digest);
    }
  }
  CHECK(received == sent.size());
}

TEST_CASE("a damaged message is refused, or still holds well-formed artifacts") {
  std::mt19937 dice(2);
  size_t refused = 0;
  for (int i = 0; i < 3000; ++i) {
    std::string frame = encode(random_message(dice));
    frame[dice() % frame.size()] = "0123456789f-\"{}./"[dice() % 17];
    Decoder decoder;
    decoder.feed(frame);
    std::vector<StoredArtifact> artifacts;
    try {
      if (const auto message = decoder.next()) artifacts = attached(*message);
    } catch (const Error&) {
      ++refused;
    }
    for (const StoredArtifact& artifact : artifacts) {
      REQUIRE(artifact.content.digest.find_first_not_of("0123456789abcdef") == std::string::npos);
      REQUIRE((!artifact.content.data || artifact.content.data->size() == artifact.content.bytes));
    }
  }
  CHECK(refused > 500);
}

TEST_CASE("an oversized message is refused from its first bytes") {
  Decoder decoder;
  decoder.feed("7fffffff00000000");
  CHECK_THROWS_AS(decoder.next(), Error);
}

TEST_CASE("a label cannot lead a result out of its folder") {
  const auto path = [](const std::string& name) {
    return fill_path("bugs/{name}", {.labels = {{"name", name}}});
  };
  CHECK(path("a/b") == "bugs/a/b");
  for (const char* name : {"..", "../../x", "a/../..", "/etc", ".crs/index.db"})
    CHECK(path(name).empty());
  CHECK(fill_path("{absent}", {}).empty());
}

TEST_CASE("printable text holds nothing that drives a terminal") {
  CHECK(printable("a\x1b[2J\r\xc2\x9b\xe2\x80\xae\xff é") ==
        "a\\x1b[2J\\x0d\\x9b\\u202e\xef\xbf\xbd é");
  std::mt19937 dice(3);
  for (int i = 0; i < 2000; ++i) {
    const std::string text = printable(random_bytes(dice, 40));
    REQUIRE(
        std::ranges::none_of(text, [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; }));
    REQUIRE(valid_utf8(text) == text);
  }
}
