// The cost of the sandbox and of the schema validator, each beside a baseline. See ./services.
#include <fmt/format.h>

#include <algorithm>
#include <crs/toolkit/text.hpp>

#include "base/child.hpp"
#include "base/clock.hpp"
#include "schema/schema.hpp"
#include "services/sandbox/sandbox.hpp"

namespace crs::host {
namespace {

void print_median(const char* name, size_t count, const std::function<void()>& work) {
  std::vector<double> seconds;
  for (size_t i = 0; i < count; ++i) {
    const double start = now();
    work();
    seconds.push_back(now() - start);
  }
  std::ranges::sort(seconds);
  fmt::print("{:<48}{:>10.3f} ms\n", name, seconds[count / 2] * 1000);
}

crs_process_t* start(Sandbox& sandbox, const char* program) {
  const char* const argv[] = {program, nullptr};
  const crs_mount_t mount{sizeof mount, false, "/usr/include", "/src"};
  const crs_mount_t* const mounts[] = {&mount, nullptr};
  return sandbox.start(
      {.size = sizeof(crs_command_t), .keep_input = true, .argv = argv, .mounts = mounts});
}

void time_starts() {
  Sandbox sandbox({});
  print_median("run `true` in the sandbox", 100, [&] {
    crs_process_t* process = start(sandbox, "true");
    const crs_update_t* update = Sandbox::poll(process, 10);
    if (update->state != CRS_PROCESS_EXITED) throw Error(update->reason);
    Sandbox::release(process);
  });
  print_median("  baseline: bwrap --unshare-all, no limits", 100, [] {
    Child({.argv = {"bwrap", "--unshare-all", "--ro-bind", "/", "/", "/bin/true"}}).wait();
  });
}

void time_round_trips() {
  Sandbox sandbox({});
  crs_process_t* process = start(sandbox, "cat");
  print_median("send a byte to `cat` and poll for it", 20000, [&] {
    Sandbox::write(process, "x", 1);
    if (Sandbox::poll(process, 10)->out_bytes != 1) throw Error("cat did not answer");
  });
  const Pipe to;
  const Pipe from;
  const Child cat({.argv = {"cat"}, .descriptors = {to.read_end.get(), from.write_end.get()}});
  print_median("  baseline: two bare pipes", 20000, [&] {
    char byte = 0;
    write_all(to.write_end.get(), "x");
    if (read(from.read_end.get(), &byte, 1) != 1) throw Error("cat did not answer");
  });
}

void time_validation() {
  const Schema schema(parse_json(R"({"items": {"$ref": "#/$defs/record"}, "$defs": {"record": {
    "type": "object", "required": ["id", "level"], "additionalProperties": false, "properties": {
      "id": {"type": "string", "pattern": "^r[0-9]+$"}, "level": {"enum": ["low", "high"]},
      "line": {"type": "integer", "minimum": 0}, "text": {"type": "string", "maxLength": 200},
      "tags": {"type": "array", "items": {"type": "string"}}}}}})"));
  std::string text = "[";
  for (int i = 0; text.size() < 50'000'000; ++i)
    text +=
        fmt::format(R"({{"id":"r{0}","level":"low","line":{0},"text":"{1}","tags":["a","b"]}},)", i,
                    std::string(60, 'x'));
  text.back() = ']';
  const json::value document = parse_json(text);
  print_median("validate 50 MB of records", 3, [&] {
    if (!schema.problems(document).empty()) throw Error("the document is not valid");
  });
  print_median("  baseline: parse them", 3, [&] { parse_json(text); });
}

}  // namespace
}  // namespace crs::host

int main() try {
  crs::host::time_starts();
  crs::host::time_round_trips();
  crs::host::time_validation();
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
