#include "engine/worker_link.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <cstring>

namespace crs::host {

WorkerLink::WorkerLink(ChildSettings command, int log) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    throw Error(fmt::format("cannot start a worker: {}", std::strerror(errno)));
  socket_ = OwnedFd(ends[0]);
  const OwnedFd theirs(ends[1]);
  command.descriptors = {theirs.get(), theirs.get(), log};
  child_.emplace(command);
}

void WorkerLink::send(const Message& message) {
  outbox_ += encode(message);
  flush();
}

void WorkerLink::flush() {
  const ssize_t count = ::send(fd(), outbox_.data(), outbox_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count > 0) outbox_.erase(0, static_cast<size_t>(count));
  if (count < 0 && errno != EAGAIN && errno != EINTR) outbox_.clear();  // Reading finds the end.
}

bool WorkerLink::receive() {
  char block[1 << 16];
  const ssize_t count = recv(fd(), block, sizeof block, MSG_DONTWAIT);
  if (count > 0) decoder_.feed({block, static_cast<size_t>(count)});
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

}  // namespace crs::host
