// Answers a task's questions about artifacts, from the store.
#pragma once

#include "store/store.hpp"
#include "worker/message.hpp"

namespace crs::host {

/// For a request "for" "inputs" or "artifact". `inputs` are those that the task consumes whole.
/// Throws Error for any other request, or an unknown id.
Message look_up(Store& store, const RowsByType& inputs, const Message& request);

}  // namespace crs::host
