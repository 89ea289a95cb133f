// Makes the host's calls that a script asks for during one task. Bytes travel as base64.
#pragma once

#include <crs/sandbox.hpp>
#include <crs/toolkit/json.hpp>
#include <memory>

namespace crs::python {

class Calls {
 public:
  explicit Calls(const Task& task) : task_(task) {}

  /// Throws Error or Stopped, as the host does.
  json::value answer(const json::value& call);

 private:
  json::value answer_task(const std::string& name, const json::value& call) const;
  json::value answer_service(const std::string& name, const json::value& call) const;
  json::value answer_process(const std::string& name, const json::value& call);

  const Task& task_;
  std::vector<std::unique_ptr<Process>> processes_;
};

}  // namespace crs::python
