#pragma once

namespace crs::host {

/// `crs worker`: loads one plugin and runs its tasks until the coordinator goes away.
[[noreturn]] void serve_as_worker();

}  // namespace crs::host
