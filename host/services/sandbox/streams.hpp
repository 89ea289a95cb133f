// A command's standard input, output and error.
#pragma once

#include <atomic>
#include <string>

#include "base/owned_fd.hpp"

namespace crs::host::sandbox {

/// For one thread at a time, except for `overflowed`.
class Streams {
 public:
  /// The descriptors must not block. Output past `limit` bytes is not kept.
  Streams(OwnedFd input, OwnedFd out, OwnedFd err, uint64_t limit);

  /// False once the command no longer reads.
  bool write(std::string_view bytes);
  void close_input();

  /// Sends what is queued, and waits up to `seconds` for output or for `wake` to be readable.
  /// True when output came.
  bool pump(double seconds, int wake = -1);

  bool has_output() const { return !out_.bytes.empty() || !err_.bytes.empty(); }
  /// Replaces both strings with what came since the last call.
  void take(std::string& out, std::string& err);
  /// The start of standard error, even after it was taken.
  const std::string& first_error() const { return first_error_; }
  bool overflowed() const { return overflowed_; }

 private:
  struct Output {
    OwnedFd fd;
    std::string bytes = {};
  };

  void send();
  bool receive(Output& output);

  OwnedFd input_;
  std::string queue_;
  size_t sent_ = 0;
  bool closing_ = false;
  Output out_;
  Output err_;
  std::string first_error_;
  uint64_t room_;
  std::atomic<bool> overflowed_ = false;
};

}  // namespace crs::host::sandbox
