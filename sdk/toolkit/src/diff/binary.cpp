// Git's binary patches: base 85 around zlib around the content, or around a delta.
#include <fmt/format.h>
#include <openssl/evp.h>
#include <zlib.h>

#include "diff/commits.hpp"

namespace crs {
namespace {

constexpr std::string_view kDigits =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// A line starts with its number of bytes, from 1, as one of these.
constexpr std::string_view kLengths = kDigits.substr(10, 52);
constexpr size_t kLargestFile = size_t{64} << 20;

void require(bool condition) {
  if (!condition) throw Error("its binary patch is damaged, too large or for other content");
}

std::string decode_line(std::string_view line) {
  const size_t length = kLengths.find(line[0]) + 1;
  require(length > 0 && line.size() == 1 + (length + 3) / 4 * 5);
  std::string bytes;
  for (size_t at = 1; at < line.size(); at += 5) {
    uint64_t group = 0;
    for (const char digit : line.substr(at, 5)) {
      require(kDigits.find(digit) != std::string_view::npos);
      group = group * 85 + kDigits.find(digit);
    }
    for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(group >> shift);
  }
  return bytes.substr(0, length);
}

std::string encode_line(std::string_view bytes) {
  std::string line(1, kLengths[bytes.size() - 1]);
  for (size_t at = 0; at < bytes.size(); at += 4) {
    uint32_t group = 0;
    for (size_t index = at; index < at + 4; ++index)
      group = group << 8 | (index < bytes.size() ? static_cast<uint8_t>(bytes[index]) : 0);
    for (uint32_t unit = 85 * 85 * 85 * 85; unit > 0; unit /= 85)
      line += kDigits[group / unit % 85];
  }
  return line + '\n';
}

std::string inflated(const BinaryHunk& hunk) {
  require(hunk.size <= kLargestFile);
  std::string packed;
  for (const std::string& line : hunk.lines) packed += decode_line(line);
  std::string bytes(hunk.size, '\0');
  uLongf size = bytes.size();
  const int status = uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size,
                                reinterpret_cast<const Bytef*>(packed.data()), packed.size());
  require(status == Z_OK && size == hunk.size);
  return bytes;
}

size_t take_byte(std::string_view& delta) {
  require(!delta.empty());
  const auto byte = static_cast<uint8_t>(delta[0]);
  delta.remove_prefix(1);
  return byte;
}

/// Seven bits a byte, lowest first.
size_t take_size(std::string_view& delta) {
  size_t size = 0;
  for (int shift = 0;; shift += 7) {
    const size_t byte = take_byte(delta);
    require(shift < 56);
    size |= (byte & 0x7f) << shift;
    if (byte < 0x80) return size;
  }
}

/// A number of which only the bytes with a bit in `present` are stored.
size_t take_sparse(std::string_view& delta, size_t present) {
  size_t number = 0;
  for (int shift = 0; present != 0; shift += 8, present >>= 1)
    if (present & 1) number |= take_byte(delta) << shift;
  return number;
}

/// What the next instruction adds: bytes of its own, or a range of `before`.
std::string_view take_piece(std::string_view& delta, std::string_view before) {
  const size_t code = take_byte(delta);
  if (code < 0x80) {
    require(code > 0 && code <= delta.size());
    const std::string_view piece = delta.substr(0, code);
    delta.remove_prefix(code);
    return piece;
  }
  const size_t offset = take_sparse(delta, code & 0xf);
  const size_t stated = take_sparse(delta, code >> 4 & 7);
  const size_t size = stated == 0 ? 0x10000 : stated;
  require(offset + size <= before.size());
  return before.substr(offset, size);
}

std::string apply_delta(std::string_view delta, std::string_view before) {
  require(take_size(delta) == before.size());
  const size_t size = take_size(delta);
  require(size <= kLargestFile);
  std::string after;
  while (!delta.empty() && after.size() <= size) after += take_piece(delta, before);
  require(after.size() == size);
  return after;
}

}  // namespace

std::string blob_id(std::string_view content) {
  const std::string object = fmt::format("blob {}{}{}", content.size(), '\0', content);
  unsigned char digest[20];
  if (!EVP_Digest(object.data(), object.size(), digest, nullptr, EVP_sha1(), nullptr))
    throw Error("OpenSSL has no SHA-1, which git's binary patches need");
  std::string id;
  for (const unsigned char byte : digest) id += fmt::format("{:02x}", byte);
  return id;
}

std::string apply_binary(const BinaryHunk& hunk, std::string_view before) {
  return hunk.is_delta ? apply_delta(inflated(hunk), before) : inflated(hunk);
}

std::string binary_literal(std::string_view content) {
  uLongf size = compressBound(content.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size,
               reinterpret_cast<const Bytef*>(content.data()), content.size()) != Z_OK)
    throw Error("there is not enough memory to compress a binary file");
  packed.resize(size);
  std::string text = fmt::format("literal {}\n", content.size());
  for (size_t at = 0; at < packed.size(); at += kLengths.size())
    text += encode_line(std::string_view(packed).substr(at, kLengths.size()));
  return text + '\n';
}

}  // namespace crs
