/* Runs the harness once: on libFuzzer's input, or on one that the guard has made from it. */
#pragma once

#include "comparisons.h"
#include "leaks.h"
#include "locks.h"

/* The instrumentation lowers this to the deepest frame that it has been in. */
extern _Thread_local uintptr_t __sancov_lowest_stack;

static int has_failed(void) { return has_crashed || was_cut_short; }
static size_t stack_depth(void) { return (uintptr_t)entry_frame - __sancov_lowest_stack; }

/* Abandoned executions free nothing, and nor does a library that ends by exit. A new process is
 * cheaper than a false out-of-memory. Blocks that were never touched cost little. */
static void limit_waste(void) {
  static unsigned suspicion;
  suspicion += has_failed() ? 16 : 1;
  if (suspicion < 1024 || !__sanitizer_get_current_allocated_bytes) return;
  suspicion = 0;
  const size_t allocated_mb = __sanitizer_get_current_allocated_bytes() >> 20;
  static struct rusage usage;
  syscall(SYS_getrusage, RUSAGE_SELF, &usage);
  if (allocated_mb > (usage.ru_maxrss >> 10 > 1024 ? 512 : 4096)) _exit(RESTART);
}

static int execute(const uint8_t* data, size_t size) {
  counts->executions++;
  input = data;
  input_size = size;
  has_crashed = was_cut_short = 0;
  entry_frame = FRAME;
  __sancov_lowest_stack = (uintptr_t)entry_frame;
  allocations = frees = 0;
  start_pacing();
  choose_attention();
  volatile int answer = 0;
  in_harness = 1;
  if (!_setjmp(escape)) answer = __real_LLVMFuzzerTestOneInput(data, size);
  in_harness = 0;
  if (has_failed()) remember_abandoned();
  end_pacing();
  limit_waste();
  return answer;
}

/* A block of exactly that size, so that the sanitizer sees a read of one byte too many. */
static uint8_t* copy_of(const uint8_t* data, size_t size) {
  return memcpy(malloc(size), data, size);
}

static size_t random_below(size_t limit) {
  static uint64_t state;
  state = state * 6364136223846793005U + counts->executions;
  return (state >> 33) % limit;
}
