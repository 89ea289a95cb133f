// A plugin built against the frozen header, which poses as one of several versions. It uses the
// host's table, the sandbox and the validator, and writes what it saw to NAME.txt.
#include <crs/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FROZEN, OLDER, NEWER, NEXT_MAJOR, UNSIZED };
#ifndef VARIANT
#define VARIANT FROZEN
#define NAME "abi-frozen"
#endif

// A struct as this variant's version has it. An older one ends at `older_size`, and a newer one
// is longer. What follows the known members is garbage that no host may act on.
static const void* versioned(const void* known, uint32_t size, uint32_t older_size) {
  enum { kExtra = 64 };
  static _Alignas(16) char arena[1 << 14];
  static size_t used;
  char* copy = memset(arena + used, 0xa5, size + kExtra);
  used += size + kExtra;
  const uint32_t kept = VARIANT == OLDER ? older_size : size;
  const uint32_t stated = VARIANT == UNSIZED ? 0 : VARIANT == NEWER ? size + kExtra : kept;
  memcpy(copy, known, kept);
  return memcpy(copy, &stated, sizeof stated);
}

#define VERSIONED(value, first_missing) \
  versioned(&(value), sizeof(value), offsetof(__typeof__(value), first_missing))

static int sandboxed_status(const crs_host_t* host, const crs_task_t* task) {
  const crs_sandbox_t* sandbox = host->service(task, CRS_SANDBOX);
  const crs_command_t command = {.argv = (const char* const[]){"sh", "-c", "exit 5", NULL}};
  crs_process_t* process = sandbox->start(task, VERSIONED(command, environment));
  const crs_update_t* update = sandbox->poll(process, 1);
  while (update->state == CRS_PROCESS_RUNNING) update = sandbox->poll(process, 1);
  const int status = update->code;
  sandbox->release(process);
  return status;
}

static int32_t run(const crs_step_t* step, const crs_host_t* host, const crs_task_t* task) {
  const crs_artifact_t* target = host->inputs(task, "target/1", NULL)[0];
  const crs_schema_t* schema = host->service(task, CRS_SCHEMA);
  char text[200];
  crs_output_t output = {.type = step->produces[0], .data = text};
  output.bytes = snprintf(
      text, sizeof text, "abi %d, round %u, folder %d, word %s, status %d, valid %d, unknown %d",
      host->abi_major, task->round, host->find(task, target->id)->is_folder,
      host->option(task, "word"), sandboxed_status(host, task),
      schema->validate(task, "{\"type\": \"null\"}", "1"), !!host->service(task, "crs.later/9"));
  return host->emit(task, VERSIONED(output, path)) ? CRS_OK : CRS_FAILED;
}

const crs_plugin_t* crs_entry(void) {
  static const crs_input_t* inputs[2];
  static const crs_step_t* steps[2];
  static const crs_type_t* types[2];
  static const char* const outputs[] = {NAME "/1", NULL};
  const crs_input_t input = {.mode = CRS_ALL, .type = "target/1"};
  const crs_step_t step = {.flags = VARIANT == NEWER ? 1U << 30 : 0,
                           .name = "probe",
                           .consumes = inputs,
                           .produces = outputs,
                           .run = run};
  const crs_type_t type = {.descriptor =
                               "{\"id\": \"" NAME
                               "/1\", \"description\": \"\", \"later_field\": 1,"
                               " \"media_type\": \"text/plain\", \"path\": \"" NAME ".txt\"}"};
  const crs_plugin_t plugin = {
      .abi_major = VARIANT == NEXT_MAJOR ? 2 : 1,
      .abi_minor = VARIANT == NEWER ? 99 : 0,
      .name = NAME,
      .version = "1",
      .options =
          "{\"type\": \"object\", \"properties\":"
          " {\"word\": {\"default\": \"hello\", \"description\": \"Any.\"}}}",
      .types = types,
      .steps = steps};
  inputs[0] = VERSIONED(input, batch);
  steps[0] = VERSIONED(step, plugin_data);
  types[0] = VERSIONED(type, schema);
  return VERSIONED(plugin, environment);
}
