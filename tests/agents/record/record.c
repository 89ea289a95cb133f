/* Two planted faults: one that any fuzzer finds, and one behind a hash, which none does. */
#include "record.h"

#include <string.h>

static int is_named(const uint8_t* data, size_t size) {
  uint64_t hash = 14695981039346656037U;
  for (size_t i = 0; i < 8 && i < size; i++) hash = (hash ^ data[i]) * 1099511628211U;
  return hash == 10062157789786065212U; /* "NAMED-v1" */
}

static int read_name(const uint8_t* data, size_t size) {
  char name[8] = {0};
  memcpy(name, data, size);
  return (int)strnlen(name, sizeof name);
}

static int read_comment(const uint8_t* data, size_t size) {
  const uint8_t* end = memchr(data, ';', size);
  return end[0] == ';' ? (int)(end - data) : -1;
}

int record_read(const uint8_t* data, size_t size) {
  if (size == 0) return -1;
  if (data[0] == '#') return read_comment(data, size);
  if (is_named(data, size)) return read_name(data + 8, size - 8);
  return 0;
}
