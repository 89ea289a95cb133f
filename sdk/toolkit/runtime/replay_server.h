/* What the two halves of the replay server share. */
#ifndef CRS_REPLAY_SERVER_H
#define CRS_REPLAY_SERVER_H

#include <stddef.h>
#include <stdint.h>

#define HIDDEN __attribute__((visibility("hidden")))
#define WEAK __attribute__((weak))

/* Finds any symbol of the program, exported or not. NULL when it has none of that name. */
HIDDEN void* program_symbol(const char* name);

/* Calls the harness on a copy of exactly `size` bytes, so that reading past them is caught. */
HIDDEN void run_harness(const char* data, size_t size);

/* Before the first fork: finds what screening needs, so that no child has to. */
HIDDEN void prepare_screening(void);

/* In a child: runs inputs, each preceded by its 32-bit size, and writes briefly to `report` how
 * each ended. Stops early at an error that it cannot step out of. */
HIDDEN void screen(const char* inputs, size_t bytes, int report);

#endif
