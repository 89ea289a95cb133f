#ifndef RECORD_H
#define RECORD_H

#include <stddef.h>
#include <stdint.h>

/* The length of the record's name; 0 when it has none, and -1 when it is malformed. */
int record_read(const uint8_t* data, size_t size);

#endif
