// The entry point that the harnesses share. A parser may refuse its input with Error; any other
// exception, or a broken promise, is a crash.
#pragma once

#include <crs/task.hpp>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace crs::test {

void try_input(std::string_view text);

}  // namespace crs::test
