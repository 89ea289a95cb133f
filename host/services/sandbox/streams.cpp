#include "services/sandbox/streams.hpp"

#include <poll.h>

#include <algorithm>
#include <cmath>

namespace crs::host::sandbox {

Streams::Streams(OwnedFd input, OwnedFd out, OwnedFd err, uint64_t limit)
    : input_(std::move(input)), out_{std::move(out)}, err_{std::move(err)}, room_(limit) {}

bool Streams::write(std::string_view bytes) {
  if (input_.get() < 0 || closing_) return false;
  queue_ += bytes;
  send();
  return input_.get() >= 0;
}

void Streams::close_input() {
  closing_ = true;
  send();
}

void Streams::send() {
  while (sent_ < queue_.size()) {
    const ssize_t count = ::write(input_.get(), queue_.data() + sent_, queue_.size() - sent_);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count < 0) {
      closing_ = true;
      break;
    }
    sent_ += static_cast<size_t>(count);
  }
  queue_.clear();
  sent_ = 0;
  if (closing_) input_ = {};
}

bool Streams::pump(double seconds, int wake) {
  pollfd wanted[] = {{out_.fd.get(), POLLIN, 0},
                     {err_.fd.get(), POLLIN, 0},
                     {queue_.empty() ? -1 : input_.get(), POLLOUT, 0},
                     {wake, POLLIN, 0}};
  const double milliseconds = seconds > 0 ? std::min(std::ceil(seconds * 1000), 1e9) : 0;
  if (poll(wanted, std::size(wanted), static_cast<int>(milliseconds)) <= 0) return false;
  if (wanted[2].revents) send();
  const bool got_out = wanted[0].revents && receive(out_);
  const bool got_err = wanted[1].revents && receive(err_);
  return got_out || got_err;
}

bool Streams::receive(Output& output) {
  constexpr size_t kFirstErrorBytes = 500;
  char buffer[1 << 16];
  const ssize_t count = read(output.fd.get(), buffer, sizeof buffer);
  if (count == 0) output.fd = {};
  if (count <= 0) return false;
  const std::string_view kept(buffer, std::min<uint64_t>(count, room_));
  output.bytes += kept;
  room_ -= kept.size();
  if (&output == &err_) first_error_ += kept.substr(0, kFirstErrorBytes - first_error_.size());
  if (kept.size() < static_cast<size_t>(count)) {
    overflowed_ = true;
    output.fd = {};
  }
  return !kept.empty();
}

void Streams::take(std::string& out, std::string& err) {
  out.clear();
  err.clear();
  out.swap(out_.bytes);
  err.swap(err_.bytes);
}

}  // namespace crs::host::sandbox
