/* The crs plugin ABI. This header is its specification.
 *
 * A plugin is a shared object that exports one symbol, crs_entry. It describes itself with
 * static data: the artifact types it registers and the steps that consume and produce
 * artifacts. The host builds the pipeline from those declarations and calls a step once for
 * each task.
 *
 * Compatibility
 *   Every struct starts with its size in bytes, is nested only by pointer, and only grows at
 *   its end. Set `size` to sizeof the struct as you compiled it. The reader takes a member past
 *   `size` as zero, and zero always means the default. Before using a member that a minor
 *   version added, test it with CRS_HAS. The host loads a plugin of the same major version,
 *   whatever its minor version, and ignores members and flags that it does not know.
 *
 * Processes and threads
 *   Plugin code runs in worker processes, never in the coordinator. A worker loads one plugin,
 *   never unloads it, and runs one task at a time. Several workers may run at once, on several
 *   machines, and a worker may end between any two tasks, so globals are good only as caches.
 *   Standard input is empty, and standard error goes to the worker's log. Printing to standard
 *   output fails the task.
 *     [main]      Called on the thread that loaded the plugin.
 *     [any]       May be called from any thread, concurrently.
 *     [one]       May be called from any thread, but by one at a time for the same object.
 *
 * Ownership
 *   Neither side frees the other's memory. The host copies what a plugin passes before the call
 *   returns. What the host returns is borrowed and stays valid until the task's callback returns,
 *   unless the function says otherwise. Join your threads before returning.
 *
 * Text and errors
 *   Strings are UTF-8 and end with NUL. Lists end with a NULL element, and a NULL list is empty.
 *   A host function reports failure with NULL or false, and last_error says why. No exception or
 *   longjmp may cross this boundary.
 */
#ifndef CRS_PLUGIN_H
#define CRS_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CRS_ABI_MAJOR 1
#define CRS_ABI_MINOR 0

#define CRS_EXPORT __attribute__((visibility("default")))

/* Whether the struct at `pointer`, as its writer compiled it, has `member`. */
#define CRS_HAS(pointer, type, member) \
  ((pointer)->size >= offsetof(type, member) + sizeof(((type*)0)->member))

/* ---- Artifacts ---------------------------------------------------------------------------- */

/* A named string: a label, a reference or an environment variable. */
typedef struct crs_pair {
  uint32_t size;
  const char* name;
  const char* value;
} crs_pair_t;

/* An immutable file or folder of some type, which belongs to one target. Its id is a hash of its
 * target, type, content, labels and references, so emitting the same thing twice gives one
 * artifact. */
typedef struct crs_artifact {
  uint32_t size;
  bool is_folder;
  const char* id;
  const char* type;   /* With its version, as in "note/1". */
  const char* digest; /* SHA-256 of the content alone, in hex. */
  uint64_t bytes;
  const crs_pair_t* const* labels;     /* Sorted by name. */
  const crs_pair_t* const* references; /* Sorted by name; each value is an artifact's id. */
} crs_artifact_t;

/* What a task hands to emit. Give either `data` or `path`. */
typedef struct crs_output {
  uint32_t size;
  const char* type; /* One of the step's `produces`. */
  const void* data;
  uint64_t bytes;
  const char* path; /* A file or folder to copy. Symbolic links are never followed. */
  const crs_pair_t* const* labels;
  const crs_pair_t* const* references;
} crs_output_t;

/* ---- The host ----------------------------------------------------------------------------- */

/* One call of a step's `prepare` or `run`. Owned by the host. */
typedef struct crs_task {
  uint32_t size;
  uint32_t cores;      /* Cores reserved for this task. */
  uint32_t jobs;       /* Cores that the whole run may give this target. */
  uint32_t round;      /* From 1. */
  double seconds;      /* For a CRS_STEP_TIMED step, how long it should run; otherwise 0. */
  double spent;        /* For such a step, how long earlier attempts at this task ran. */
  const char* step;    /* The step's name. */
  const char* target;  /* The target's name. */
  const char* origin;  /* The user's folder that the target was copied from. Never write there. */
  const char* options; /* The plugin's options as a JSON object, with defaults filled in. */
  void* host_data;
} crs_task_t;

enum { CRS_LOG_DEBUG = 0, CRS_LOG_INFO = 1, CRS_LOG_WARNING = 2 };

/* How the values that a step's tasks report for one metric add up. */
enum {
  CRS_METRIC_SUM = 0,  /* The last value of every task, added. */
  CRS_METRIC_MAX = 1,  /* The largest value of any task. */
  CRS_METRIC_GAUGE = 2 /* The last value of every running task, added: a rate, for one. */
};

enum {
  /* Empty, private to the task, and deleted when it ends. */
  CRS_FOLDER_SCRATCH = 0,
  /* Shared by the plugin's tasks for this target, at the same time too, and kept between runs.
   * The user may delete it between runs, and no task's key covers it. */
  CRS_FOLDER_CACHE = 1,
  /* The installation's data folder, share/crs. Read-only. */
  CRS_FOLDER_DATA = 2
};

/* What the host does for a plugin. The table lives as long as the process. Every function is
 * [any], and may be called only while the callback that was given `task` is running. */
typedef struct crs_host {
  uint32_t size;
  uint16_t abi_major;
  uint16_t abi_minor;
  const char* version;

  /* The task's inputs of `type`, in the order they were made: the batch of an `each` input, or
   * the whole of an `all` or `earlier` one. `type` is spelled as the step declared it; under
   * CRS_ANY_TYPE it may also be one type's id. Stores the length in `count` unless that is NULL.
   * Fails for a type that the step does not consume. Empty during `prepare`. */
  const crs_artifact_t* const* (*inputs)(const crs_task_t* task, const char* type, size_t* count);

  /* The artifact with this id, such as the value of a reference. */
  const crs_artifact_t* (*find)(const crs_task_t* task, const char* id);

  /* A file artifact's content: `artifact->bytes` bytes, then a NUL. Fails for a folder. */
  const char* (*read)(const crs_task_t* task, const crs_artifact_t* artifact);

  /* The absolute path of the artifact's file or folder. Never write there. */
  const char* (*path)(const crs_task_t* task, const crs_artifact_t* artifact);

  /* Validates and stores an artifact, hands it to the steps that consume it, and returns its id.
   * An undeclared type or an invalid artifact fails the whole task, whatever `run` returns.
   * Fails during `prepare`. */
  const char* (*emit)(const crs_task_t* task, const crs_output_t* output);

  /* One option: a string as it is, any other value as JSON. NULL when it has no value. */
  const char* (*option)(const crs_task_t* task, const char* name);

  /* The absolute path of a CRS_FOLDER_ folder, which exists on return. */
  const char* (*folder)(const crs_task_t* task, uint32_t kind);

  /* During `prepare`, names something outside the inputs that the step's results depend on, such
   * as a compiler's version. When a value changes, the step's tasks run again. */
  bool (*declare_fact)(const crs_task_t* task, const char* name, const char* value);

  /* JSON about the run, for steps that report on it; docs/abi.md gives the fields.
   *   "types"  The descriptor and schema of every registered type.
   *   "run"    The pipeline's graph, and each step's state, failures and metrics so far. */
  const char* (*describe)(const crs_task_t* task, const char* subject);

  /* The table of a service by its versioned name, such as CRS_SANDBOX. It lives as long as the
   * process. NULL when this host has no such service. */
  const void* (*service)(const crs_task_t* task, const char* name);

  /* Writes to the run's log. Warnings are also shown to the user. */
  void (*log)(const crs_task_t* task, uint32_t level, const char* text);

  /* Reports a figure for the progress display. Cheap enough to call in a loop. */
  void (*progress)(const crs_task_t* task, const char* metric, double value, uint32_t kind);

  /* True once the user has stopped the run. Return CRS_STOPPED within half a second, or the
   * worker is killed. Cheap enough to call in a loop. */
  bool (*should_stop)(const crs_task_t* task);

  /* Gives the reason for the CRS_FAILED or CRS_SKIPPED that the callback is about to return. Name
   * the cause and the user's next step. */
  void (*explain)(const crs_task_t* task, const char* reason);

  /* Why the calling thread's last failed call failed. Valid until its next call. */
  const char* (*last_error)(const crs_task_t* task);
} crs_host_t;

/* ---- The plugin --------------------------------------------------------------------------- */

/* What a callback returns. */
enum {
  CRS_OK = 0,
  CRS_FAILED = 1,  /* The run goes on without this task, and says so. */
  CRS_STOPPED = 2, /* Unfinished because of should_stop. The next run takes the task up again. */
  CRS_SKIPPED = 3  /* From `prepare`: the step has no part in this run. */
};

/* How a step consumes a type. */
enum {
  CRS_EACH = 0,   /* New artifacts as they arrive, in batches. A task gets one batch of one type. */
  CRS_ALL = 1,    /* Every artifact of the type, once its producers are done. */
  CRS_EARLIER = 2 /* What earlier rounds made. The only edge that may point backwards. */
};

/* As an input's type: every type that is not made by this step or one downstream of it. */
#define CRS_ANY_TYPE "*"

typedef struct crs_input {
  uint32_t size;
  uint32_t mode;
  const char* type;
  uint32_t batch; /* For CRS_EACH, the most artifacts that one task gets. 0 means 1. */
  /* Whether the step can do without. A required type must have a producer, and the step is
   * skipped when a required CRS_ALL or CRS_EARLIER input turns out to be empty. */
  bool optional;
} crs_input_t;

/* Flags of a step. */
enum {
  /* Outputs are held back until the task returns CRS_OK, and dropped if it does not. Otherwise
   * each is passed on at once, and kept even if the task is interrupted. */
  CRS_STEP_ATOMIC = 1 << 0,
  /* A task works for `task->seconds` instead of to an end. Given more time, a later run calls it
   * again with the same inputs for the remainder, and keeps what it has emitted. */
  CRS_STEP_TIMED = 1 << 1,
  /* A task lends its cores to other steps' tasks, and what it starts in the sandbox runs at a
   * lower priority than they do. */
  CRS_STEP_BACKGROUND = 1 << 2,
  /* The step also runs after the user has stopped the run, on what exists by then, with
   * should_stop already true. It must then be quick. */
  CRS_STEP_SUMMARY = 1 << 3,
  /* The step reads or writes the outside world, so an earlier run's tasks are never reused. */
  CRS_STEP_ALWAYS = 1 << 4,
  /* The step's tasks run on the coordinator's machine, whatever the executor. */
  CRS_STEP_LOCAL = 1 << 5
};

typedef struct crs_step crs_step_t;

/* [main] A step's code. `step` is the plugin's own descriptor. Returns a CRS_ status. */
typedef int32_t (*crs_callback_t)(const crs_step_t* step, const crs_host_t* host,
                                  const crs_task_t* task);

/* A step with a CRS_EACH input runs once for each batch, after its CRS_ALL inputs are complete.
 * Any other step runs once for each target and round. A task is skipped when an earlier one with
 * the same plugin binary, options, facts and inputs has finished. */
struct crs_step {
  uint32_t size;
  uint32_t flags;
  const char* name; /* Lower-case letters, digits and dashes; unique in the plugin. */
  const char* description;
  const crs_input_t* const* consumes;
  const char* const* produces;
  uint32_t cores;     /* Cores that a task needs. 0 means 1. */
  uint32_t max_cores; /* Cores that it can use when they are free. 0 means `cores`. */
  /* Memory that a task needs, with what it starts. A worker that alone holds more is killed.
   * 0 means 2048. */
  uint32_t memory_mb;
  /* A task that runs this much longer than `task->seconds` is killed. 0 means one hour. */
  uint32_t timeout_seconds;
  /* Optional. Called once for each target before any task of the run starts, perhaps in another
   * process than `run`, and by `crs doctor` with an empty `origin`. It declares facts, and must be
   * quick. CRS_FAILED is a configuration error: nothing runs. */
  crs_callback_t prepare;
  crs_callback_t run;
  void* plugin_data;
};

/* An artifact type. docs/artifact-types.md gives the descriptor's fields. Register only your own
 * types: to use another plugin's, name its id. Two plugins may register one id only with equal
 * descriptors and schemas. */
typedef struct crs_type {
  uint32_t size;
  const char* descriptor; /* A JSON object. */
  const char* schema;     /* A JSON Schema for the content, or NULL. */
} crs_type_t;

typedef struct crs_plugin {
  uint32_t size;
  uint16_t abi_major; /* CRS_ABI_MAJOR */
  uint16_t abi_minor; /* CRS_ABI_MINOR */
  const char* name;   /* Lower-case letters, digits and dashes. */
  const char* version;
  /* The part it plays in a pipeline, which one plugin fills at a time. NULL for a plugin that
   * only runs beside others. */
  const char* role;
  const char* description;
  /* A JSON Schema of an object, with a `default` and a `description` for each property, or NULL. */
  const char* options;
  const crs_type_t* const* types;
  const crs_step_t* const* steps;
  /* Variables of the user's environment that its workers keep; a final * matches any ending.
   * A model's key is never among them. */
  const char* const* environment;
} crs_plugin_t;

/* [main] The one exported symbol. Called once in each process, before anything else. It must be
 * quick and have no side effects. All that it returns must live as long as the process. */
CRS_EXPORT const crs_plugin_t* crs_entry(void);

/* ---- Service: the sandbox ----------------------------------------------------------------- */

/* Runs programs with no network, no home folder, and no inherited environment or descriptors.
 * They see the system's programs and libraries, the user's --mount folders, an empty /tmp and the
 * command's mounts. All code that comes from a target must run here. */
#define CRS_SANDBOX "crs.sandbox/1"

typedef struct crs_mount {
  uint32_t size;
  bool writable;
  const char* outside; /* An absolute path to a file or folder. */
  const char* inside;  /* The absolute path at which the program sees it. */
} crs_mount_t;

/* Zero selects the default that docs/limits.md gives for each limit. */
typedef struct crs_command {
  uint32_t size;
  bool keep_input;         /* Leave standard input open for `write`. Otherwise it is empty. */
  const char* const* argv; /* argv[0] is looked up in the sandbox's PATH. */
  const crs_pair_t* const* environment; /* Added to PATH, HOME, TMPDIR and LANG. */
  const crs_mount_t* const* mounts;     /* Applied in order. */
  const char* folder;                   /* The working folder, inside. NULL means /tmp. */
  double seconds;                       /* Wall time. */
  uint32_t memory_mb;                   /* Resident memory of all its processes. */
  uint32_t processes;                   /* Processes and threads at one time. */
  uint32_t disk_mb;                     /* Growth of the writable mounts. */
  uint32_t output_mb;                   /* Standard output and error together. */
} crs_command_t;

/* The state of a process. */
enum {
  CRS_PROCESS_RUNNING = 0,
  CRS_PROCESS_EXITED = 1,      /* `code` is the exit status, or 128 plus a signal's number. */
  CRS_PROCESS_NOT_STARTED = 2, /* The sandbox or the program could not be started. */
  CRS_PROCESS_STOPPED = 3,     /* Killed because the run was stopped. */
  CRS_PROCESS_TIME_LIMIT = 4,
  CRS_PROCESS_MEMORY_LIMIT = 5,
  CRS_PROCESS_COUNT_LIMIT = 6,
  CRS_PROCESS_DISK_LIMIT = 7,
  CRS_PROCESS_OUTPUT_LIMIT = 8
};

/* What happened since the last poll. */
typedef struct crs_update {
  uint32_t size;
  uint32_t state;
  int32_t code;
  const char* out; /* New bytes of standard output. */
  uint64_t out_bytes;
  const char* err; /* New bytes of standard error. */
  uint64_t err_bytes;
  const char* reason; /* The state in words, as in "ran past its limit of 60 s". */
} crs_update_t;

typedef struct crs_process crs_process_t;

typedef struct crs_sandbox {
  uint32_t size;
  /* False under --no-sandbox. Mounts then have no effect: use the outside paths. */
  bool isolated;

  /* [any] Starts a command. It outlives the calling thread, but not the task. */
  crs_process_t* (*start)(const crs_task_t* task, const crs_command_t* command);

  /* [one] Queues bytes for standard input without blocking; `poll` sends what is left. NULL
   * closes the input once the queue is empty. */
  bool (*write)(crs_process_t* process, const void* data, uint64_t bytes);

  /* [one] Waits up to `seconds` for output or the end. The result is valid until the next call
   * for this process. All output comes no later than the first final state. */
  const crs_update_t* (*poll)(crs_process_t* process, double seconds);

  /* [one] Kills whatever is left of the process and its children, and frees it. */
  void (*release)(crs_process_t* process);
} crs_sandbox_t;

/* ---- Service: the model ------------------------------------------------------------------- */

/* Calls the model that the user chose for this step. The coordinator makes the call: it holds
 * the key and the budget, retries, and records the exchange. docs/abi.md gives the JSON. */
#define CRS_MODEL "crs.model/1"

typedef struct crs_model {
  uint32_t size;

  /* [any] "provider:name", or NULL when the step has no model. A step that calls this during
   * `prepare` has thereby declared the model as a fact. */
  const char* (*name)(const crs_task_t* task);

  /* [any] Sends a conversation and blocks until the reply. A refusal, a spent budget or a
   * provider's error is a reply too; NULL means a malformed request or a stopped run. */
  const char* (*complete)(const crs_task_t* task, const char* request);
} crs_model_t;

/* ---- Service: schemas --------------------------------------------------------------------- */

/* The validator that the host applies to artifacts. */
#define CRS_SCHEMA "crs.schema/1"

typedef struct crs_schema {
  uint32_t size;

  /* [any] Whether the JSON `document` satisfies `schema`. If not, last_error gives each place
   * with what was expected and what was found. */
  bool (*validate)(const crs_task_t* task, const char* schema, const char* document);
} crs_schema_t;

/* ---- Service: the user -------------------------------------------------------------------- */

#define CRS_USER "crs.user/1"

typedef struct crs_user {
  uint32_t size;

  /* [any] Shows a question and blocks until the user has typed a line. NULL when the run has no
   * terminal. */
  const char* (*ask)(const crs_task_t* task, const char* question);
} crs_user_t;

#ifdef __cplusplus
}
#endif

#endif /* CRS_PLUGIN_H */
