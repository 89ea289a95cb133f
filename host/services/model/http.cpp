#include "services/model/http.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <memory>
#include <utility>

#include "base/clock.hpp"

namespace crs::host::model {
namespace {

/// An event takes some 300 bytes to carry one token.
constexpr size_t kResponseBytes = size_t{64} << 20;
constexpr long kConnectSeconds = 10;
/// For a server that keeps the line busy and never finishes.
constexpr long kCallSeconds = 4L * 3600;

size_t on_body(char* data, size_t, size_t count, void* context) {
  std::string& body = static_cast<HttpResponse*>(context)->body;
  if (body.size() + count > kResponseBytes) return 0;
  body.append(data, count);
  return count;
}

size_t on_header(char* data, size_t, size_t count, void* context) {
  const std::string_view line(data, count);
  if (const size_t colon = line.find(':'); colon != std::string_view::npos)
    static_cast<HttpResponse*>(context)->headers[lower(line.substr(0, colon))] =
        trim(line.substr(colon + 1));
  return count;
}

/// Unlike curl_easy_perform, this asks `go_on` while the server is silent too.
CURLcode perform(CURL* easy, const std::function<bool()>& go_on) {
  const std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi(curl_multi_init(),
                                                                    curl_multi_cleanup);
  curl_multi_add_handle(multi.get(), easy);
  int running = 0;
  while (curl_multi_perform(multi.get(), &running) == CURLM_OK && running && go_on())
    curl_multi_poll(multi.get(), nullptr, 0, 100, nullptr);
  int left = 0;
  const CURLMsg* done = curl_multi_info_read(multi.get(), &left);
  const CURLcode result = done ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
  curl_multi_remove_handle(multi.get(), easy);
  return result;
}

std::optional<double> number_in(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (text.empty() || *end || !(number >= 0)) return std::nullopt;
  return number;
}

}  // namespace

HttpResponse post(const std::string& url, const std::vector<std::string>& headers,
                  const std::string& body, unsigned silence, const std::atomic<bool>& stop) {
  [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  curl_slist* list = curl_slist_append(nullptr, "content-type: application/json");
  list = curl_slist_append(list, "Expect:");
  for (const std::string& header : headers) list = curl_slist_append(list, header.c_str());
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> owner(list,
                                                                          curl_slist_free_all);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy(curl_easy_init(),
                                                                 curl_easy_cleanup);
  HttpResponse response;
  CURL* handle = easy.get();
  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "crs");
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, list);
  curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body.data());
  curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(handle, CURLOPT_TIMEOUT, kCallSeconds);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &response);
  curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(handle, CURLOPT_HEADERDATA, &response);

  size_t heard = 0;
  double heard_at = now();
  const CURLcode result = perform(handle, [&] {
    if (std::exchange(heard, response.body.size()) != response.body.size()) heard_at = now();
    return !stop && now() - heard_at < silence;
  });
  long sent = 0;
  curl_easy_getinfo(handle, CURLINFO_REQUEST_SIZE, &sent);
  response.was_sent = sent > 0;
  if (result == CURLE_OK)
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response.status);
  else if (result == CURLE_WRITE_ERROR)
    response.failure = "The response is larger than 64 MiB";
  else if (result == CURLE_ABORTED_BY_CALLBACK && !stop)
    response.failure =
        fmt::format("It was silent for {} s; --model-silence changes the limit", silence);
  else
    response.failure = curl_easy_strerror(result);
  return response;
}

std::optional<double> retry_after(const HttpResponse& response) {
  if (const auto exact = response.headers.find("retry-after-ms"); exact != response.headers.end())
    if (const auto milliseconds = number_in(exact->second)) return *milliseconds / 1000;
  const auto header = response.headers.find("retry-after");
  if (header == response.headers.end()) return std::nullopt;
  if (const auto seconds = number_in(header->second)) return seconds;
  const time_t date = curl_getdate(header->second.c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return std::max(0.0, std::difftime(date, std::time(nullptr)));
}

}  // namespace crs::host::model
