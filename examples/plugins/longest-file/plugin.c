// Consumes line-count/1, of which it knows only the id, and writes LONGEST.txt.
#include <crs/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* file_label(const crs_artifact_t* artifact) {
  for (const crs_pair_t* const* label = artifact->labels; label && *label; ++label)
    if (strcmp((*label)->name, "file") == 0) return (*label)->value;
  return "a file with no name";
}

static int32_t choose(const crs_step_t* step, const crs_host_t* host, const crs_task_t* task) {
  // The input is required, so there is at least one.
  const crs_artifact_t* const* counts = host->inputs(task, "line-count/1", NULL);
  const crs_artifact_t* longest = counts[0];
  long most = 0;
  for (; *counts; ++counts) {
    if (host->should_stop(task)) return CRS_STOPPED;
    const char* json = host->read(task, *counts);
    if (!json) {
      host->explain(task, host->last_error(task));
      return CRS_FAILED;
    }
    const long lines = strtol(json, NULL, 10);
    if (lines <= most) continue;
    most = lines;
    longest = *counts;
  }

  char text[4200];
  const crs_pair_t source = {sizeof source, "count", longest->id};
  crs_output_t output = {.size = sizeof output, .type = step->produces[0], .data = text};
  output.bytes = snprintf(text, sizeof text, "%.4096s has %ld lines\n", file_label(longest), most);
  output.references = (const crs_pair_t* const[]){&source, NULL};
  return host->emit(task, &output) ? CRS_OK : CRS_FAILED;
}

static const crs_type_t longest_file = {
    .size = sizeof(crs_type_t),
    .descriptor =
        "{\"id\": \"longest-file/1\", \"media_type\": \"text/plain\", \"path\": \"LONGEST.txt\","
        " \"description\": \"Names the target's longest file.\"}",
};

static const crs_input_t counts_input = {
    .size = sizeof(crs_input_t), .mode = CRS_ALL, .type = "line-count/1"};

static const crs_step_t choose_step = {
    .size = sizeof(crs_step_t),
    .name = "choose",
    .consumes = (const crs_input_t* const[]){&counts_input, NULL},
    .produces = (const char* const[]){"longest-file/1", NULL},
    .run = choose,
};

static const crs_plugin_t plugin = {
    .size = sizeof(crs_plugin_t),
    .abi_major = CRS_ABI_MAJOR,
    .abi_minor = CRS_ABI_MINOR,
    .name = "longest-file",
    .version = "1.0",
    .description = "Finds the longest file.",
    .types = (const crs_type_t* const[]){&longest_file, NULL},
    .steps = (const crs_step_t* const[]){&choose_step, NULL},
};

const crs_plugin_t* crs_entry(void) { return &plugin; }
