// Registers a type of its own, line-count/1, and emits one for each of the target's files.
#include <crs/plugin.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>

static long lines_in(const char* path) {
  FILE* file = fopen(path, "rb");
  if (!file) return 0;
  long lines = 0;
  for (int byte; (byte = getc(file)) != EOF;) lines += byte == '\n';
  fclose(file);
  return lines;
}

static bool emit_count(const crs_host_t* host, const crs_task_t* task, const char* name,
                       long lines) {
  char json[32];
  const crs_pair_t label = {sizeof label, "file", name};
  crs_output_t output = {.size = sizeof output, .type = "line-count/1", .data = json};
  output.bytes = snprintf(json, sizeof json, "%ld", lines);
  output.labels = (const crs_pair_t* const[]){&label, NULL};
  return host->emit(task, &output);
}

static int32_t count(const crs_step_t* step, const crs_host_t* host, const crs_task_t* task) {
  const crs_artifact_t* target = host->inputs(task, step->consumes[0]->type, NULL)[0];
  char* roots[] = {(char*)host->path(task, target), NULL};
  // FTS_PHYSICAL, because a target's symbolic links may point anywhere.
  FTS* walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
  if (!walk) {
    host->explain(task, "cannot read the target's folder");
    return CRS_FAILED;
  }
  int32_t status = CRS_OK;
  for (const FTSENT* entry; status == CRS_OK && (entry = fts_read(walk));) {
    if (entry->fts_info != FTS_F) continue;
    const char* name = entry->fts_path + strlen(roots[0]) + 1;
    if (!emit_count(host, task, name, lines_in(entry->fts_path))) status = CRS_FAILED;
    if (host->should_stop(task)) status = CRS_STOPPED;
  }
  fts_close(walk);
  return status;
}

static const crs_type_t line_count = {
    .size = sizeof(crs_type_t),
    .descriptor =
        "{\"id\": \"line-count/1\", \"media_type\": \"application/json\","
        " \"description\": \"The number of lines in the file that the label `file` names.\"}",
    .schema = "{\"type\": \"integer\", \"minimum\": 0}",
};

static const crs_input_t target_input = {
    .size = sizeof(crs_input_t), .mode = CRS_ALL, .type = "target/1"};

static const crs_step_t count_step = {
    .size = sizeof(crs_step_t),
    .name = "count",
    .consumes = (const crs_input_t* const[]){&target_input, NULL},
    .produces = (const char* const[]){"line-count/1", NULL},
    .run = count,
};

static const crs_plugin_t plugin = {
    .size = sizeof(crs_plugin_t),
    .abi_major = CRS_ABI_MAJOR,
    .abi_minor = CRS_ABI_MINOR,
    .name = "line-counts",
    .version = "1.0",
    .description = "Counts the lines of each file.",
    .types = (const crs_type_t* const[]){&line_count, NULL},
    .steps = (const crs_step_t* const[]){&count_step, NULL},
};

const crs_plugin_t* crs_entry(void) { return &plugin; }
