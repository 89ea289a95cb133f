#include "verify/observe/probe.hpp"

#include <fmt/format.h>

#include <chrono>
#include <crs/toolkit/text.hpp>
#include <cstring>

namespace crs::verify {
namespace {

constexpr size_t kLargestReply = size_t{256} << 20;
constexpr double kStartSeconds = 60;

int fill_of(Layout layout) { return layout == Layout::usual ? 0xbe : 0; }

template <class Item>
bool take(std::string_view& bytes, Item* items, size_t count) {
  if (count > bytes.size() / sizeof(Item)) return false;
  bytes.copy(reinterpret_cast<char*>(items), count * sizeof(Item));
  bytes.remove_prefix(count * sizeof(Item));
  return true;
}

template <class Item>
bool take(std::string_view& bytes, std::vector<Item>& items, size_t count) {
  if (count > bytes.size() / sizeof(Item)) return false;
  items.resize(count);
  return take(bytes, items.data(), count);
}

template <class Item>
void put(std::string& message, const Item* items, size_t count) {
  message.append(reinterpret_cast<const char*>(items), count * sizeof(Item));
}

}  // namespace

std::vector<Record> parse_records(std::string_view bytes) {
  std::vector<Record> records;
  for (Record one; take(bytes, &one.head, 1); one = {}) {
    const probe_record& head = one.head;
    if (head.end > PROBE_TOO_COSTLY || !take(bytes, one.calls, head.call_count) ||
        !take(bytes, one.blocks, head.block_count) ||
        !take(bytes, one.comparisons, head.comparison_count) ||
        !take(bytes, one.missteps, head.misstep_count) || !take(bytes, one.kept, head.kept_count) ||
        (head.end == PROBE_CRASHED && !take(bytes, &one.fault.emplace(), 1)))
      break;
    records.push_back(std::move(one));
  }
  return records;
}

std::string layout_options(Layout layout) {
  return fmt::format(
      "redzone={}:max_redzone=2048:malloc_fill_byte={}:max_malloc_fill_size=262144:"
      "detect_stack_use_after_return=1",
      layout == Layout::usual ? 128 : 1024, fill_of(layout));
}

Probe::Probe(Build build, Layout layout) : build_(std::move(build)), layout_(layout) { start(); }

void Probe::start() {
  Command command = build_.command(
      build_.harnesses().front(), {std::to_string(fill_of(layout_))},
      layout_options(layout_) +
          ":halt_on_error=0:detect_leaks=0:quarantine_size_mb=8:malloc_context_size=8:"
          "detect_odr_violation=0:allow_user_segv_handler=1:use_sigaltstack=0");
  command.keep_input = true;
  command.seconds = 24 * 3600;
  command.output_mb = 1 << 20;  // It is taken away as it comes.
  process_ = std::make_unique<Process>(build_.task(), command);
  const std::optional<std::string> greeting = receive(kStartSeconds);
  if (!greeting) throw Error("the probe build does not start");
  std::string_view bytes = *greeting;
  take(bytes, blocks_, bytes.size() / sizeof(int32_t));
}

std::optional<std::string> Probe::receive(double seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  std::string& received = process_->outcome().out;
  uint64_t size = 0;
  const auto is_whole = [&] {
    if (received.size() < sizeof size) return false;
    std::memcpy(&size, received.data(), sizeof size);
    return received.size() - sizeof size >= size;
  };
  while (!is_whole()) {
    if (size <= kLargestReply && std::chrono::steady_clock::now() < deadline && process_->poll(1))
      continue;
    process_.reset();
    return std::nullopt;
  }
  std::string reply = received.substr(sizeof size, size);
  received.clear();
  return reply;
}

std::vector<Record> Probe::run(probe_request request, const std::vector<uint32_t>& focus,
                               const std::vector<std::string_view>& inputs) {
  if (inputs.empty()) return {};
  std::string body;
  put(body, focus.data(), focus.size());
  for (const std::string_view input : inputs) {
    const auto size = static_cast<uint32_t>(input.size());
    put(body, &size, 1);
    body += input;
  }
  request.input_count = static_cast<uint32_t>(inputs.size());
  request.block_count = static_cast<uint32_t>(focus.size());
  request.bytes = static_cast<uint32_t>(body.size());
  std::string message;
  put(message, &request, 1);

  if (!process_) start();
  process_->write(message + body);
  // The server keeps the limits. This one is for a target that has stopped the server.
  const double seconds = (request.batch_milliseconds + 10.0 * request.milliseconds) / 1000 + 30;
  std::vector<Record> records = parse_records(receive(seconds).value_or(""));
  records.resize(inputs.size());
  return records;
}

}  // namespace crs::verify
