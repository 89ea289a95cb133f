/* What the parts of the replay server share. */
#ifndef CRS_REPLAY_SERVER_H
#define CRS_REPLAY_SERVER_H

#include <stddef.h>
#include <stdint.h>

#define HIDDEN __attribute__((visibility("hidden")))
#define WEAK __attribute__((weak))

/* The exit status of a child that reported an error. */
enum { FAILED = 77 };

/* Without stdio's streams, which allocate: a signal may have come inside malloc. */
#define PRINT(...)                                                                        \
  do {                                                                                    \
    static char line[1024];                                                               \
    if (write(STDERR_FILENO, line, snprintf(line, sizeof line, __VA_ARGS__)) < 0) return; \
  } while (0)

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

/* In a signal's handler. */
HIDDEN void print_interrupted_stack(void);

/* Makes a fatal signal print a report, as a sanitizer would. */
HIDDEN void report_signals(void);

/* In a child: calls main, with the data as its standard input and as the file that @@ names. */
HIDDEN _Noreturn void run_program(int (*program_main)(int, char**, char**), int argc, char** argv,
                                  const char* data, size_t size);

/* Reports and exits now, if sampling has started. */
HIDDEN void end_sampling(void);

#endif
