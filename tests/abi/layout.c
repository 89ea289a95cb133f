// The layout of version 1 on a 64-bit machine. This file is compiled against today's header and
// against the frozen one. Lines may be added for a minor version, but never changed.
#include <crs/plugin.h>

// A struct may grow, so only the frozen header must have the exact size.
#ifdef FROZEN
#define SIZE(type, bytes) _Static_assert(sizeof(type) == (bytes), #type)
#else
#define SIZE(type, bytes) _Static_assert(sizeof(type) >= (bytes), #type)
#endif
#define MEMBER(type, name, offset, bytes) \
  _Static_assert(                         \
      offsetof(type, name) == (offset) && sizeof(__typeof__(((type*)0)->name)) == (bytes), #name)
#define VALUE(name, value) _Static_assert((name) == (value), #name)

VALUE(CRS_ABI_MAJOR, 1);

SIZE(crs_pair_t, 24);
MEMBER(crs_pair_t, size, 0, 4);
MEMBER(crs_pair_t, name, 8, 8);
MEMBER(crs_pair_t, value, 16, 8);

SIZE(crs_artifact_t, 56);
MEMBER(crs_artifact_t, size, 0, 4);
MEMBER(crs_artifact_t, is_folder, 4, 1);
MEMBER(crs_artifact_t, id, 8, 8);
MEMBER(crs_artifact_t, type, 16, 8);
MEMBER(crs_artifact_t, digest, 24, 8);
MEMBER(crs_artifact_t, bytes, 32, 8);
MEMBER(crs_artifact_t, labels, 40, 8);
MEMBER(crs_artifact_t, references, 48, 8);

SIZE(crs_output_t, 56);
MEMBER(crs_output_t, size, 0, 4);
MEMBER(crs_output_t, type, 8, 8);
MEMBER(crs_output_t, data, 16, 8);
MEMBER(crs_output_t, bytes, 24, 8);
MEMBER(crs_output_t, path, 32, 8);
MEMBER(crs_output_t, labels, 40, 8);
MEMBER(crs_output_t, references, 48, 8);

SIZE(crs_task_t, 72);
MEMBER(crs_task_t, size, 0, 4);
MEMBER(crs_task_t, cores, 4, 4);
MEMBER(crs_task_t, jobs, 8, 4);
MEMBER(crs_task_t, round, 12, 4);
MEMBER(crs_task_t, seconds, 16, 8);
MEMBER(crs_task_t, spent, 24, 8);
MEMBER(crs_task_t, step, 32, 8);
MEMBER(crs_task_t, target, 40, 8);
MEMBER(crs_task_t, origin, 48, 8);
MEMBER(crs_task_t, options, 56, 8);
MEMBER(crs_task_t, host_data, 64, 8);

SIZE(crs_host_t, 136);
MEMBER(crs_host_t, size, 0, 4);
MEMBER(crs_host_t, abi_major, 4, 2);
MEMBER(crs_host_t, abi_minor, 6, 2);
MEMBER(crs_host_t, version, 8, 8);
MEMBER(crs_host_t, inputs, 16, 8);
MEMBER(crs_host_t, find, 24, 8);
MEMBER(crs_host_t, read, 32, 8);
MEMBER(crs_host_t, path, 40, 8);
MEMBER(crs_host_t, emit, 48, 8);
MEMBER(crs_host_t, option, 56, 8);
MEMBER(crs_host_t, folder, 64, 8);
MEMBER(crs_host_t, declare_fact, 72, 8);
MEMBER(crs_host_t, describe, 80, 8);
MEMBER(crs_host_t, service, 88, 8);
MEMBER(crs_host_t, log, 96, 8);
MEMBER(crs_host_t, progress, 104, 8);
MEMBER(crs_host_t, should_stop, 112, 8);
MEMBER(crs_host_t, explain, 120, 8);
MEMBER(crs_host_t, last_error, 128, 8);

SIZE(crs_input_t, 24);
MEMBER(crs_input_t, size, 0, 4);
MEMBER(crs_input_t, mode, 4, 4);
MEMBER(crs_input_t, type, 8, 8);
MEMBER(crs_input_t, batch, 16, 4);
MEMBER(crs_input_t, optional, 20, 1);

SIZE(crs_step_t, 80);
MEMBER(crs_step_t, size, 0, 4);
MEMBER(crs_step_t, flags, 4, 4);
MEMBER(crs_step_t, name, 8, 8);
MEMBER(crs_step_t, description, 16, 8);
MEMBER(crs_step_t, consumes, 24, 8);
MEMBER(crs_step_t, produces, 32, 8);
MEMBER(crs_step_t, cores, 40, 4);
MEMBER(crs_step_t, max_cores, 44, 4);
MEMBER(crs_step_t, memory_mb, 48, 4);
MEMBER(crs_step_t, timeout_seconds, 52, 4);
MEMBER(crs_step_t, prepare, 56, 8);
MEMBER(crs_step_t, run, 64, 8);
MEMBER(crs_step_t, plugin_data, 72, 8);

SIZE(crs_type_t, 24);
MEMBER(crs_type_t, size, 0, 4);
MEMBER(crs_type_t, descriptor, 8, 8);
MEMBER(crs_type_t, schema, 16, 8);

SIZE(crs_plugin_t, 72);
MEMBER(crs_plugin_t, size, 0, 4);
MEMBER(crs_plugin_t, abi_major, 4, 2);
MEMBER(crs_plugin_t, abi_minor, 6, 2);
MEMBER(crs_plugin_t, name, 8, 8);
MEMBER(crs_plugin_t, version, 16, 8);
MEMBER(crs_plugin_t, role, 24, 8);
MEMBER(crs_plugin_t, description, 32, 8);
MEMBER(crs_plugin_t, options, 40, 8);
MEMBER(crs_plugin_t, types, 48, 8);
MEMBER(crs_plugin_t, steps, 56, 8);
MEMBER(crs_plugin_t, environment, 64, 8);

SIZE(crs_mount_t, 24);
MEMBER(crs_mount_t, size, 0, 4);
MEMBER(crs_mount_t, writable, 4, 1);
MEMBER(crs_mount_t, outside, 8, 8);
MEMBER(crs_mount_t, inside, 16, 8);

SIZE(crs_command_t, 64);
MEMBER(crs_command_t, size, 0, 4);
MEMBER(crs_command_t, keep_input, 4, 1);
MEMBER(crs_command_t, argv, 8, 8);
MEMBER(crs_command_t, environment, 16, 8);
MEMBER(crs_command_t, mounts, 24, 8);
MEMBER(crs_command_t, folder, 32, 8);
MEMBER(crs_command_t, seconds, 40, 8);
MEMBER(crs_command_t, memory_mb, 48, 4);
MEMBER(crs_command_t, processes, 52, 4);
MEMBER(crs_command_t, disk_mb, 56, 4);
MEMBER(crs_command_t, output_mb, 60, 4);

SIZE(crs_update_t, 56);
MEMBER(crs_update_t, size, 0, 4);
MEMBER(crs_update_t, state, 4, 4);
MEMBER(crs_update_t, code, 8, 4);
MEMBER(crs_update_t, out, 16, 8);
MEMBER(crs_update_t, out_bytes, 24, 8);
MEMBER(crs_update_t, err, 32, 8);
MEMBER(crs_update_t, err_bytes, 40, 8);
MEMBER(crs_update_t, reason, 48, 8);

SIZE(crs_sandbox_t, 40);
MEMBER(crs_sandbox_t, size, 0, 4);
MEMBER(crs_sandbox_t, isolated, 4, 1);
MEMBER(crs_sandbox_t, start, 8, 8);
MEMBER(crs_sandbox_t, write, 16, 8);
MEMBER(crs_sandbox_t, poll, 24, 8);
MEMBER(crs_sandbox_t, release, 32, 8);

SIZE(crs_model_t, 24);
MEMBER(crs_model_t, size, 0, 4);
MEMBER(crs_model_t, name, 8, 8);
MEMBER(crs_model_t, complete, 16, 8);

SIZE(crs_schema_t, 16);
MEMBER(crs_schema_t, size, 0, 4);
MEMBER(crs_schema_t, validate, 8, 8);

SIZE(crs_user_t, 16);
MEMBER(crs_user_t, size, 0, 4);
MEMBER(crs_user_t, ask, 8, 8);

VALUE(CRS_LOG_DEBUG, 0);
VALUE(CRS_LOG_INFO, 1);
VALUE(CRS_LOG_WARNING, 2);
VALUE(CRS_METRIC_SUM, 0);
VALUE(CRS_METRIC_MAX, 1);
VALUE(CRS_METRIC_GAUGE, 2);
VALUE(CRS_FOLDER_SCRATCH, 0);
VALUE(CRS_FOLDER_CACHE, 1);
VALUE(CRS_FOLDER_DATA, 2);
VALUE(CRS_OK, 0);
VALUE(CRS_FAILED, 1);
VALUE(CRS_STOPPED, 2);
VALUE(CRS_SKIPPED, 3);
VALUE(CRS_EACH, 0);
VALUE(CRS_ALL, 1);
VALUE(CRS_EARLIER, 2);
VALUE(CRS_STEP_ATOMIC, 1);
VALUE(CRS_STEP_TIMED, 2);
VALUE(CRS_STEP_BACKGROUND, 4);
VALUE(CRS_STEP_SUMMARY, 8);
VALUE(CRS_STEP_ALWAYS, 16);
VALUE(CRS_STEP_LOCAL, 32);
VALUE(CRS_PROCESS_RUNNING, 0);
VALUE(CRS_PROCESS_EXITED, 1);
VALUE(CRS_PROCESS_NOT_STARTED, 2);
VALUE(CRS_PROCESS_STOPPED, 3);
VALUE(CRS_PROCESS_TIME_LIMIT, 4);
VALUE(CRS_PROCESS_MEMORY_LIMIT, 5);
VALUE(CRS_PROCESS_COUNT_LIMIT, 6);
VALUE(CRS_PROCESS_DISK_LIMIT, 7);
VALUE(CRS_PROCESS_OUTPUT_LIMIT, 8);
