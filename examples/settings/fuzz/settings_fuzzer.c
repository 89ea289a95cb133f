#include <stdint.h>

#include "settings.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  settings* all = settings_parse((const char*)data, size);
  if (!all) return 0;
  settings_count(all);
  settings_get(all, "port");
  settings_section(all, "port");
  settings_free(all);
  return 0;
}
