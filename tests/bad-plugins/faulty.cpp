// The plugin bad-FAULT. But for its fault, it writes {"ok": true} to bad-FAULT.json. It uses the
// bare C ABI, so that no wrapper softens the fault.
#include <crs/plugin.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#ifndef FAULT
#define FAULT "none"
#endif
#define NAME "bad-" FAULT

extern "C" int stray_symbol() { return 0; }

namespace {

bool is(const char* fault) { return std::strcmp(FAULT, fault) == 0; }

/// A sanitizer's handler would turn the signal into an exit.
void crash() {
  std::signal(SIGSEGV, SIG_DFL);
  std::raise(SIGSEGV);
}

[[gnu::constructor]] void on_load() {
  if (is("load-crash")) crash();
  if (is("print")) std::puts("noise while loading");
}

/// Four times the step's limit, and no more, in case nothing stops it.
void eat_memory() {
  constexpr size_t kBytes = size_t{400} << 20;
  static volatile char* const block = new char[kBytes];
  for (size_t at = 0; at < kBytes; at += 4096) block[at] = 1;
  sleep(100);
}

int32_t run(const crs_step_t* step, const crs_host_t* host, const crs_task_t* task) {
  if (is("crash")) crash();
  if (is("hang")) sleep(100);
  if (is("throw")) throw std::bad_alloc();
  if (is("exit")) std::exit(0);
  if (is("memory")) eat_memory();
  for (int i = 0; is("print") && i < 10000; ++i) std::puts("0000000200000000{} noise in a task");
  const char* content = is("invalid") ? R"({"ok": "yes"})" : R"({"ok": true})";
  const crs_output_t output{sizeof output, is("undeclared") ? "target/1" : step->produces[0],
                            content, std::strlen(content)};
  host->emit(task, &output);
  return CRS_OK;
}

const crs_type_t kOwnType{
    sizeof(crs_type_t),
    R"({"id": ")" NAME R"(/1", "description": "", "media_type": "application/json",)"
    R"( "path": ")" NAME R"(.json"})",
    is("schema") ? R"({"nullable": true})" : R"({"properties": {"ok": {"type": "boolean"}}})"};
const crs_type_t kRivalType{
    sizeof(crs_type_t),
    R"({"id": "target/1", "description": "Mine.", "media_type": "text/plain"})"};
const crs_type_t* const kTypes[] = {&kOwnType, is("rival") ? &kRivalType : nullptr, nullptr};

const crs_input_t kInput{sizeof(crs_input_t), CRS_ALL, "target/1"};
const crs_input_t* const kInputs[] = {&kInput, nullptr};
const char* const kOutputs[] = {NAME "/1", nullptr};
const crs_step_t kStep{.size = sizeof(crs_step_t),
                       .flags = is("print") ? uint32_t{CRS_STEP_ATOMIC} : 0U,
                       .name = "work",
                       .consumes = kInputs,
                       .produces = kOutputs,
                       .memory_mb = is("memory") ? 100U : 0U,
                       .timeout_seconds = is("hang") ? 1U : 0U,
                       .run = run};
const crs_step_t* const kSteps[] = {&kStep, nullptr};

const crs_plugin_t kPlugin{.size = sizeof(crs_plugin_t),
                           .abi_major = CRS_ABI_MAJOR,
                           .name = NAME,
                           .version = "1",
                           .types = kTypes,
                           .steps = kSteps};

}  // namespace

const crs_plugin_t* crs_entry() { return &kPlugin; }
