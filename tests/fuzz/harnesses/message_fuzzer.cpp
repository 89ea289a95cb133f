// The stream from a worker.
#include "harness.hpp"
#include "worker/message.hpp"

void crs::test::try_input(std::string_view text) {
  host::Decoder decoder;
  decoder.feed(text);
  while (const auto message = decoder.next()) host::attached(*message);
}
