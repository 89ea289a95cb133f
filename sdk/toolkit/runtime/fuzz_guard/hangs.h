/* The clock, which finds hangs. It counts CPU time, so that a busy machine makes none.
 *
 * An execution that is far slower than those that end is watched for one tick, which shows the
 * edges of the loop that it is in. A loop that is new is waited out, and its input kept. In a known
 * one the execution is cut short. */
#pragma once

#include "allocations.h"
#include "comparisons.h"
#include "faults.h"

enum { MOST_HANGS = 6, LONGEST_SUSPICION = TICKS_A_SECOND / 10, PATIENCES_TO_A_SECOND_TRY = 20 };

static unsigned patience; /* In ticks. */
static uintptr_t code_start = UINTPTR_MAX, code_end;
static uint8_t* known_loops; /* A byte for each edge. It outlives the process. */
static uint8_t* loop;        /* The counters when suspicion arose, and then which of them moved. */

/* Adds up how long this thread was ready to run while others had the core. */
static void note_waiting(void) {
  static uint64_t noted;
  static char text[64];
  const int file = (int)syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY);
  const long size = syscall(SYS_read, file, text, sizeof text);
  syscall(SYS_close, file);
  long at = 0;
  uint64_t waited = 0;
  while (at < size && text[at++] != ' ') continue;
  while (at < size && text[at] != ' ') waited = waited * 10 + (uint64_t)(text[at++] - '0');
  if (waited <= noted || syscall(SYS_gettid) != syscall(SYS_getpid)) return;
  counts->nanoseconds_waited += waited - noted;
  noted = waited;
}

/* Loops share helpers, so one is known by most of its edges. A known loop gets a second try, since
 * its first input may only have been slow. */
static int is_worth_waiting(void) {
  size_t own = 0, known = 0;
  for (size_t edge = 0; edge < edges; edge++) {
    loop[edge] = loop[edge] != __start___sancov_cntrs[edge];
    own += loop[edge];
    known += loop[edge] && known_loops[edge];
  }
  const int is_known = 2 * known > own;
  const int is_time_to_retry =
      counts->hangs == 1 && counts->ticks[0] > PATIENCES_TO_A_SECOND_TRY * patience;
  return counts->hangs < MOST_HANGS && (!is_known || is_time_to_retry);
}

static void keep_hang(uint64_t ticks) {
  int has_edges = 0;
  for (size_t edge = 0; edge < edges; edge++) {
    known_loops[edge] |= loop[edge];
    has_edges |= loop[edge];
  }
  /* A loop without an edge will not be known again. */
  counts->hangs += has_edges ? 1 : MOST_HANGS / 2;
  /* The wait was the guard's choice, and is not held against the next slow input. */
  counts->ticks[band] -= ticks < counts->ticks[band] ? ticks : counts->ticks[band];
  keep("timeout", HANG);
}

static void on_tick(int number, siginfo_t* info, void* context) {
  (void)number, (void)info;
  static uint64_t all_ticks, watched, ticks, useful_ticks, first_execution, suspicion;
  static int is_wanted;
  const int error = errno;
  if (all_ticks++ % 4 == 0) note_waiting();
  errno = error;
  earn_credit();
  counts->ticks[in_harness ? band : 0]++;
  if (!in_harness) return;
  if (!first_execution) first_execution = counts->executions - 1;
  useful_ticks++;
  ticks = watched == counts->executions ? ticks + 1 : 0;
  watched = counts->executions;
  if (ticks == 0) suspicion = 50 * useful_ticks / (watched - first_execution + 1);
  if (suspicion > LONGEST_SUSPICION) suspicion = LONGEST_SUSPICION;
  if (ticks == suspicion)
    for (size_t edge = 0; edge < edges; edge++) loop[edge] = __start___sancov_cntrs[edge];
  if (ticks == suspicion + 1) is_wanted = is_worth_waiting();
  if (ticks <= suspicion || (is_wanted && ticks < patience)) return;
  useful_ticks -= must_leave ? 1 : ticks + 1;
  if (!has_crashed++ && is_wanted) keep_hang(ticks);
  /* Other code than the target's may hold a lock, and is left at the target's next comparison. */
  const uintptr_t address = registers_of(context).address;
  if (address >= code_start && address <= code_end) _longjmp(escape, 1);
  must_leave = 1;
  next_band = attention = 0;
}

static void start_ticks(void) {
  for (size_t edge = 0; edge < edges; edge++) {
    const uintptr_t address = __start___sancov_pcs[2 * edge];
    if (address > 1 && address < code_start) code_start = address;
    if (address + 256 > code_end)
      code_end = address + 256; /* The last block's length is unknown. */
  }
  patience = (unsigned)atoi(getenv("CRS_FUZZ_SECONDS")) * TICKS_A_SECOND;
  known_loops = map_file("loops", &(size_t){edges + 1});
  loop = allocate(edges);
  static struct sigaction action = {.sa_sigaction = on_tick,
                                    .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER};
  static struct itimerval timer = {{0, 1000000 / TICKS_A_SECOND}, {0, 1000000 / TICKS_A_SECOND}};
  sigaction(SIGPROF, &action, NULL);
  setitimer(ITIMER_PROF, &timer, NULL);
}
