// The folders of the OSS-CRS exchange, and libCRS's names in them.
#pragma once

#include <crs/task.hpp>
#include <crs/toolkit/files.hpp>
#include <functional>
#include <string>
#include <string_view>

namespace crs::oss {

/// Set on what came from the exchange, which is never sent back to it.
inline constexpr const char* kFetchedLabel = "fetched";

/// Empty when it is not set.
std::string variable(const char* name);

/// Whether the option `fetch` or `submit` lists the channel.
bool is_open(const Task& task, std::string_view option, const std::string& channel);

/// A channel's subfolder, as in "povs".
std::string folder_of(const std::string& channel);

/// Throws Error outside OSS-CRS.
fs::path submit_folder();

/// The content's MD5 and the suffix.
std::string exchange_name(std::string_view bytes, std::string_view suffix = {});

/// Unless the channel has `name` already, has `write` make a file or folder at the path it is
/// given, and moves that there. The exchange copies each name once, so it must never see a part.
void submit(const std::string& channel, const std::string& name,
            const std::function<void(const fs::path&)>& write);

void submit_bytes(const std::string& channel, std::string_view bytes, std::string_view suffix = {});

}  // namespace crs::oss
