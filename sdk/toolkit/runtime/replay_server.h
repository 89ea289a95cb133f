/* What the two halves of the replay server share. */
#ifndef CRS_REPLAY_SERVER_H
#define CRS_REPLAY_SERVER_H

#include <stddef.h>
#include <stdint.h>

#define HIDDEN __attribute__((visibility("hidden")))
#define WEAK __attribute__((weak))

/* The exit status of a child that reported an error. */
enum { FAILED = 77 };

/* Finds any symbol of the program, exported or not. NULL when it has none of that name. */
HIDDEN void* program_symbol(const char* name);

/* Calls the harness on a copy of exactly `size` bytes, so that reading past them is caught. */
HIDDEN void run_harness(const char* data, size_t size);

/* Before the first fork: finds what screening needs, so that no child has to. */
HIDDEN void prepare_screening(void);

/* In a child: runs inputs, each preceded by its 32-bit size, and writes briefly to `report` how
 * each ended. Stops early at an error that it cannot step out of. */
HIDDEN void screen(const char* inputs, size_t bytes, int report);

/* In the handler of a limit's signal: lets the input run on while its stack is sampled, and then
 * reports `error` and exits. Returns 0 when the stack cannot be sampled. */
HIDDEN int start_sampling(const char* error, unsigned samples);

/* Reports and exits now, if sampling has started. */
HIDDEN void end_sampling(void);

#endif
