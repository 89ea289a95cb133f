#include "exchange.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <crs/toolkit/json.hpp>
#include <cstdlib>

namespace crs::oss {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

bool is_open(const Task& task, std::string_view option, const std::string& channel) {
  return std::ranges::count(texts_at(options_of(task), option), channel) > 0;
}

std::string folder_of(const std::string& channel) {
  if (channel == "harnesses") return channel;
  return channel + (channel == "patch" ? "es" : "s");
}

fs::path submit_folder() {
  const std::string folder = variable("OSS_CRS_SUBMIT_DIR");
  if (!fs::path(folder).is_absolute())
    throw Error(
        "OSS_CRS_SUBMIT_DIR does not hold an absolute path. Run inside OSS-CRS, set it, or leave "
        "out --with oss-crs");
  return folder;
}

std::string exchange_name(std::string_view bytes, std::string_view suffix) {
  std::array<unsigned char, 16> digest{};
  if (!EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_md5(), nullptr))
    throw Error("OpenSSL here has no MD5, by which libCRS names files");
  return fmt::format("{:02x}{}", fmt::join(digest, ""), suffix);
}

void submit(const std::string& channel, const std::string& name,
            const std::function<void(const fs::path&)>& write) {
  const fs::path destination = submit_folder() / folder_of(channel) / name;
  if (fs::exists(destination)) return;
  fs::create_directories(destination.parent_path());
  // Beside the channels' folders, because the exchange copies even hidden files from those.
  const TemporaryFolder staging(submit_folder());
  write(staging / name);
  fs::rename(staging / name, destination);
}

void submit_bytes(const std::string& channel, std::string_view bytes, std::string_view suffix) {
  submit(channel, exchange_name(bytes, suffix),
         [&](const fs::path& path) { write_file(path, bytes); });
}

}  // namespace crs::oss
