// The first inputs of a generated harness.
#include "library.hpp"

using namespace crs;
using test::Library;

TEST_CASE("the library's own encoder gives the seeds that get past a seal") {
  const Library library(
      R"(size_t seal_encode(const char *in, size_t in_size, char *out, size_t out_size);
int seal_decode(const char *in, size_t in_size);
)",
      R"(static unsigned char mask(size_t i) { return i * i * 37 + 11; }
size_t seal_encode(const char *in, size_t in_size, char *out, size_t out_size) {
  if (in_size + 24 > out_size) return 0;
  for (size_t i = 0; i < 24; i++) out[i] = mask(i);
  memcpy(out + 24, in, in_size);
  return in_size + 24;
}
int seal_decode(const char *in, size_t in_size) {
  volatile unsigned char wrong = 0;
  if (in_size < 25) return -1;
  for (size_t i = 0; i < 24; i++) wrong |= in[i] ^ mask(i);
  if (wrong) return -1;
  SCORE(in[24]) return in[24] == '~' ? in[in_size] : 0;
}
)");
  CHECK_CONTAINS(library.first_bug(), "in seal_decode");
}

TEST_CASE("the head of a large sample is a seed, wherever the file lies") {
  const Library library("int pic_decode(const char *in, size_t size);\n",
                        R"(int pic_decode(const char *in, size_t size) {
  volatile unsigned char wrong = size < 900;
  for (size_t i = 0; i < 900 && i < size; i++) wrong |= in[i] ^ (i % 2 ? 'p' : 0);
  SCORE(*in) return wrong ? -1 : in[size];
}
)");
  std::string picture(400'000, 'p');
  for (size_t i = 0; i < picture.size(); i += 2) picture[i] = 0;
  library.write("lib/city.pic", picture);
  CHECK_CONTAINS(library.first_bug(), "in pic_decode");
}

TEST_CASE("a tag in the head of a common binary format is given each small value") {
  const Library library("int sound_decode(const unsigned char *in, size_t size);\n",
                        R"(int sound_decode(const unsigned char *in, size_t size) {
  static volatile char codecs[256] = {[19] = 1};
  SCORE(*in)
  if (size < 44 || memcmp(in + 8, "WAVEfmt ", 8) != 0) return -1;
  return codecs[in[20]] ? in[size] : 0;
}
)");
  CHECK_CONTAINS(library.first_bug(), "in sound_decode");
}
