// OSS-CRS's builder and runner, through the libCRS program. They run the target's code in
// containers of their own; libCRS only sends it to them, so it runs outside the sandbox.
#pragma once

#include <crs/task.hpp>
#include <string>
#include <vector>

namespace crs::oss {

struct Response {
  int status = 0;
  /// The builder got as far as running something. Status 1 alone may mean that it is unreachable.
  bool has_exit_code = false;
  std::string rebuild_id;
  std::string log;
};

/// Why there are no sidecars to ask; empty when there are.
std::string why_no_sidecars();

/// Runs `libCRS COMMAND FILE FOLDER OPTIONS...`, with `bytes` in the file.
Response ask_sidecar(const Task& task, const std::string& command, std::string_view bytes,
                     const std::vector<std::string>& options = {});

}  // namespace crs::oss
