// One HTTP POST. libcurl stays behind this file.
#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace crs::host::model {

struct HttpResponse {
  long status = 0;                             ///< 0 when no whole response came.
  std::map<std::string, std::string> headers;  ///< By lower-case name.
  std::string body;
  std::string failure;    ///< Why no whole response came.
  bool was_sent = false;  ///< The server may have worked on the request.
};

/// Follows no redirect, so that the key goes only where the user said. Returns within a tenth of
/// a second once `stop` is set, and gives up when no byte of the body has come for `silence`
/// seconds.
HttpResponse post(const std::string& url, const std::vector<std::string>& headers,
                  const std::string& body, unsigned silence, const std::atomic<bool>& stop);

/// The seconds that a response asks its client to wait, if it does.
std::optional<double> retry_after(const HttpResponse& response);

}  // namespace crs::host::model
