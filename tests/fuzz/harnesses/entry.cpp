#include "harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    crs::test::try_input({reinterpret_cast<const char*>(data), size});
  } catch (const crs::Error&) {
    return 0;
  }
  return 0;
}
