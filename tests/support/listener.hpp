#pragma once

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <stdexcept>

namespace crs::test {

/// A TCP port on the loopback interface that only notes whether anyone connected.
class Listener {
 public:
  Listener() {
    socklen_t size = sizeof address_;
    auto* generic = reinterpret_cast<sockaddr*>(&address_);
    if (bind(fd_, generic, size) != 0 || listen(fd_, 16) != 0 ||
        getsockname(fd_, generic, &size) != 0)
      throw std::runtime_error("cannot listen on the loopback interface");
  }

  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { close(fd_); }

  int port() const { return ntohs(address_.sin_port); }

  bool was_reached() const {
    pollfd wanted{fd_, POLLIN, 0};
    return poll(&wanted, 1, 0) > 0;
  }

 private:
  int fd_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

}  // namespace crs::test
