/* Keeps huge allocations from eating the search's time.
 *
 * A size that comes from the input is mostly enormous once it is mutated, and filling such a block
 * takes as long as thousands of executions. Large blocks are therefore paid for from a credit that
 * grows with CPU time, and an execution that cannot pay is cut short. */
#pragma once

#include "sites.h"

#define MIB ((size_t)1 << 20)
#define LARGE_BLOCK MIB
#define RUNAWAY_BLOCK (2560 * MIB) /* libFuzzer calls this running out of memory. */
#define IMPOSSIBLE_BLOCK                                                  \
  ((size_t)1 << 40) /* The allocator returns null, which is worth trying. \
                     */
#define CREDIT_A_TICK (80 * MIB / TICKS_A_SECOND)
#define MOST_CREDIT (512 * MIB)

static int rations_memory;
static size_t credit = 32 * MIB;

static void earn_credit(void) {
  if (credit < MOST_CREDIT) credit += CREDIT_A_TICK;
}

/* A site that has only ever asked for one large size, as for a window, needs it on every input. */
static int is_usual(uint64_t site, size_t size) {
  static size_t sizes[251];
  size_t* usual = &sizes[site % (sizeof sizes / sizeof *sizes)];
  *usual = *usual == 0 || *usual == size ? size : SIZE_MAX;
  return *usual == size && size <= MOST_CREDIT;
}

/* `frame` is that of the function which the allocating code called. */
__attribute__((noinline)) static void pay_for(size_t size, const uintptr_t* frame) {
  if (!in_harness || !rations_memory || size >= IMPOSSIBLE_BLOCK) return;
  const uint64_t site = site_at(frame[1], (const uintptr_t*)frame[0]);
  if (is_usual(site, size)) return;
  if (size <= credit) {
    credit -= size;
    return;
  }
  if (size >= RUNAWAY_BLOCK && is_worth_keeping(site, 0)) keep("oom", site);
  was_cut_short = 1;
  _longjmp(escape, 1);
}

/* The tail call leaves the caller's frame on top, where the sanitizer's reports expect it. */
#define ALLOCATOR(name, parameters, arguments, bytes)         \
  void* __real_##name parameters;                             \
  void* __wrap_##name parameters {                            \
    if ((bytes) >= LARGE_BLOCK) pay_for(bytes, FRAME);        \
    __attribute__((musttail)) return __real_##name arguments; \
  }
/* clang-format off */
ALLOCATOR(malloc, (size_t size), (size), size)
ALLOCATOR(calloc, (size_t count, size_t size), (count, size), count * size)
ALLOCATOR(realloc, (void* block, size_t size), (block, size), size)
ALLOCATOR(_Znwm, (size_t size), (size), size)
ALLOCATOR(_Znam, (size_t size), (size), size)
