/* Reads settings such as these:
 *
 *   # A comment
 *   [server]
 *   port = 8080
 *   admin_port = $port
 */
#ifndef SETTINGS_H
#define SETTINGS_H

#include <stddef.h>

typedef struct settings settings;

/* Returns NULL when the text is malformed or too large. */
settings* settings_parse(const char* text, size_t size);

size_t settings_count(const settings* all);

/* The value of a key, or NULL. */
const char* settings_get(const settings* all, const char* key);

/* The section in which a key stands, or NULL. */
const char* settings_section(const settings* all, const char* key);

void settings_free(settings* all);

#endif
