// The program's exit statuses, and the errors that lead to them.
#pragma once

#include <crs/task.hpp>

namespace crs::host {

enum ExitStatus { kExitDone = 0, kExitGateMet = 1, kExitUsage = 2, kExitPartial = 3 };

/// The results folder cannot be read or written. Any other Error that ends the program is one of
/// usage or configuration.
struct StoreError : Error {
  using Error::Error;
};

}  // namespace crs::host
