#include <crs/plugin.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>

static bool ends_with(const char* name, const char* suffix) {
  return strlen(name) >= strlen(suffix) && !strcmp(name + strlen(name) - strlen(suffix), suffix);
}

static int32_t count(const crs_step_t* step, const crs_host_t* host, const crs_task_t* task) {
  const crs_artifact_t* target = host->inputs(task, "target/1", NULL)[0];
  char* roots[] = {(char*)host->path(task, target), NULL};
  FTS* walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
  if (!walk) {
    host->explain(task, "cannot read the target's folder");
    return CRS_FAILED;
  }
  int files = 0;
  for (const FTSENT* entry; !host->should_stop(task) && (entry = fts_read(walk));)
    files += entry->fts_info == FTS_F && ends_with(entry->fts_name, host->option(task, "suffix"));
  fts_close(walk);
  if (host->should_stop(task)) return CRS_STOPPED;

  char json[64];
  crs_output_t output = {.size = sizeof output, .type = step->produces[0], .data = json};
  output.bytes = snprintf(json, sizeof json, "{\"files\": %d}\n", files);
  return host->emit(task, &output) ? CRS_OK : CRS_FAILED;
}

static const crs_type_t count_type = {
    .size = sizeof(crs_type_t),
    .descriptor =
        "{\"id\": \"my-plugin.count/1\", \"description\": \"A count of files.\","
        " \"media_type\": \"application/json\", \"path\": \"my-plugin.json\"}",
    .schema =
        "{\"type\": \"object\", \"required\": [\"files\"],"
        " \"properties\": {\"files\": {\"type\": \"integer\", \"minimum\": 0}}}",
};

static const crs_input_t target_input = {
    .size = sizeof(crs_input_t), .mode = CRS_ALL, .type = "target/1"};

static const crs_step_t count_step = {
    .size = sizeof(crs_step_t),
    .name = "count",
    .consumes = (const crs_input_t* const[]){&target_input, NULL},
    .produces = (const char* const[]){"my-plugin.count/1", NULL},
    .run = count,
};

static const crs_plugin_t plugin = {
    .size = sizeof(crs_plugin_t),
    .abi_major = CRS_ABI_MAJOR,
    .abi_minor = CRS_ABI_MINOR,
    .name = "my-plugin",
    .version = "0.1.0",
    .description = "Counts the target's files.",
    .options =
        "{\"type\": \"object\", \"properties\": {\"suffix\": {\"type\": \"string\","
        " \"default\": \".c\", \"description\": \"The ending of names to count.\"}}}",
    .types = (const crs_type_t* const[]){&count_type, NULL},
    .steps = (const crs_step_t* const[]){&count_step, NULL},
};

const crs_plugin_t* crs_entry(void) { return &plugin; }
