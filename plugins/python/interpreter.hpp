// A Python process that runs one script. Each message is a line of JSON, on a socket.
#pragma once

#include <sys/types.h>

#include <crs/toolkit/files.hpp>
#include <crs/toolkit/json.hpp>
#include <functional>

namespace crs::python {

class Interpreter {
 public:
  /// Throws Error. The process ends with this object, or with the worker.
  explicit Interpreter(const fs::path& script);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  void send(const json::value& message) const;
  /// Calls `while_waiting`, which may throw, ten times a second. Throws Error if Python has ended.
  json::value receive(const std::function<void()>& while_waiting = [] {});
  uint64_t resident_mb() const;

 private:
  pid_t pid_ = -1;
  int socket_ = -1;
  std::string received_;
};

}  // namespace crs::python
