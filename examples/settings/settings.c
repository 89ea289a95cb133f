#include "settings.h"

#include <stdlib.h>
#include <string.h>

#define MAX_ENTRIES 8
#define NAME_SIZE 16
#define VALUE_SIZE 32

struct entry {
  char value[VALUE_SIZE];
  char key[NAME_SIZE];
  char section[NAME_SIZE];
};

struct settings {
  size_t count;
  struct entry entries[MAX_ENTRIES];
};

/* A piece of the text. It does not end with NUL. */
struct span {
  const char* start;
  size_t length;
};

static struct span trim(const char* start, const char* end) {
  while (start < end && *start == ' ') start++;
  while (start < end && (end[-1] == ' ' || end[-1] == '\r')) end--;
  struct span trimmed = {start, (size_t)(end - start)};
  return trimmed;
}

static const struct entry* find(const settings* all, const char* key, size_t length) {
  for (size_t i = 0; i < all->count; i++) {
    const struct entry* entry = &all->entries[i];
    if (strlen(entry->key) == length && memcmp(entry->key, key, length) == 0) return entry;
  }
  return NULL;
}

/* Reads "[name]". */
static int read_section(struct span line, char* section) {
  if (line.length < 2 || line.start[line.length - 1] != ']') return -1;
  size_t length = line.length - 2;
  char name[NAME_SIZE] = {0};
  memcpy(name, line.start + 1, length);
  memcpy(section, name, NAME_SIZE - 1);
  return 0;
}

/* Reads a plain value, or "$key", which stands for an earlier key's value. */
static int read_value(const settings* all, struct span text, char* value) {
  if (text.length >= VALUE_SIZE) return -1;
  if (text.length == 0 || text.start[0] != '$') {
    memcpy(value, text.start, text.length);
    return 0;
  }
  const struct entry* other = find(all, text.start + 1, text.length - 1);
  for (size_t i = 0; i < VALUE_SIZE && other->value[i]; i++) value[i] = other->value[i];
  return 0;
}

/* Reads "key = value". */
static int read_entry(settings* all, struct span line, const char* section) {
  const char* equals = memchr(line.start, '=', line.length);
  if (!equals) return -1;
  struct span key = trim(line.start, equals);
  if (key.length >= NAME_SIZE) return -1;

  struct entry entry = {{0}, {0}, {0}};
  memcpy(entry.key, key.start, key.length);
  memcpy(entry.section, section, NAME_SIZE);
  if (read_value(all, trim(equals + 1, line.start + line.length), entry.value) != 0) return -1;
  if (all->count > MAX_ENTRIES) return -1;
  all->entries[all->count++] = entry;
  return 0;
}

static int read_line(settings* all, struct span line, char* section) {
  if (line.length == 0 || line.start[0] == '#') return 0;
  if (line.start[0] == '[') return read_section(line, section);
  return read_entry(all, line, section);
}

settings* settings_parse(const char* text, size_t size) {
  settings* all = calloc(1, sizeof *all);
  if (!all) return NULL;
  char section[NAME_SIZE] = {0};
  for (size_t start = 0; start < size;) {
    const char* newline = memchr(text + start, '\n', size - start);
    size_t end = newline ? (size_t)(newline - text) : size;
    if (read_line(all, trim(text + start, text + end), section) != 0) {
      settings_free(all);
      return NULL;
    }
    start = end + 1;
  }
  return all;
}

size_t settings_count(const settings* all) { return all->count; }

const char* settings_get(const settings* all, const char* key) {
  const struct entry* entry = find(all, key, strlen(key));
  if (!entry) return NULL;
  return entry->value;
}

const char* settings_section(const settings* all, const char* key) {
  const struct entry* entry = find(all, key, strlen(key));
  if (!entry) return NULL;
  return entry->section;
}

void settings_free(settings* all) { free(all); }
