#include "jansson.h"
#include "observe.h"

static void observe_json(const json_t* json) {
  char* text = json_dumps(json, JSON_ENCODE_ANY | JSON_COMPACT);
  observe_text(text);
  free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  json_object_seed(1);
  json_error_t error;
  json_t* json = json_loadb((const char*)data, size, JSON_DECODE_ANY, &error);
  if (!json) return 0;
  observe_json(json);
  json_object_del(json, "id");
  json_array_remove(json, 4);
  observe_json(json);
  json_decref(json);
  return 0;
}
