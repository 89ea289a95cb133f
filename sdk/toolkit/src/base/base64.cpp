#include <openssl/evp.h>

#include <crs/toolkit/base64.hpp>

namespace crs {
namespace {

std::optional<std::string> converted(std::string_view from, decltype(EVP_EncodeBlock)* convert) {
  std::string to(2 * from.size() + 4, '\0');
  const int size =
      convert(reinterpret_cast<unsigned char*>(to.data()),
              reinterpret_cast<const unsigned char*>(from.data()), static_cast<int>(from.size()));
  return size < 0 ? std::nullopt : std::optional(to.substr(0, size));
}

}  // namespace

std::string to_base64(std::string_view bytes) { return *converted(bytes, EVP_EncodeBlock); }

std::optional<std::string> from_base64(std::string_view text) {
  std::optional<std::string> bytes = converted(text, EVP_DecodeBlock);
  // OpenSSL decodes the padding too.
  if (bytes && !bytes->empty())
    bytes->resize(bytes->size() - text.ends_with("=") - text.ends_with("=="));
  return bytes;
}

}  // namespace crs
