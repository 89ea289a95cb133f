/* Keeps huge allocations from eating the search's time.
 *
 * A size that comes from the input is mostly enormous once it is mutated, and filling such a block
 * takes as long as thousands of executions. Large blocks are therefore paid for from a credit that
 * grows with CPU time, and an execution that cannot pay is cut short. */
#pragma once

#include "pace.h"
#include "sites.h"

#define MIB ((size_t)1 << 20)
#define NOTABLE_BLOCK (MIB / 64)
#define LARGE_BLOCK MIB
#define RUNAWAY_BLOCK (2560 * MIB) /* libFuzzer calls this running out of memory. */
/* The allocator returns null, which is worth trying. */
#define IMPOSSIBLE_BLOCK ((size_t)1 << 40)
#define CREDIT_A_TICK (80 * MIB / TICKS_A_SECOND)
#define MOST_CREDIT (512 * MIB)

static int rations_memory;
static size_t credit = 32 * MIB;

static void earn_credit(void) {
  if (credit < MOST_CREDIT) credit += CREDIT_A_TICK;
}

/* A site that has only ever asked for one large size, as for a window, needs it on every input. */
static int is_usual(uint64_t site, size_t size) {
  enum { MOST_ASKERS = 1021 };
  static struct asker {
    uint64_t key, size;
  } askers[MOST_ASKERS];
  const uint64_t key = 2 * site + (size >= LARGE_BLOCK);
  for (size_t probe = 0; probe < MOST_ASKERS; probe++) {
    struct asker* asker = &askers[(key + probe) % MOST_ASKERS];
    if (asker->size == 0) *asker = (struct asker){key, size};
    if (asker->key != key) continue;
    if (asker->size != size) asker->size = SIZE_MAX;
    return asker->size == size && size <= MOST_CREDIT;
  }
  return 0;
}

/* `frame` is that of the function which the allocating code called. */
__attribute__((noinline)) static void pay_for(size_t size, const uintptr_t* frame) {
  if (!in_harness || !rations_memory || size >= IMPOSSIBLE_BLOCK) return;
  const uint64_t site = site_at(frame[1], (const uintptr_t*)frame[0]);
  if (is_usual(site, size)) return;
  if (size < LARGE_BLOCK || size <= credit) {
    pace_block(size);
    if (size >= LARGE_BLOCK) credit -= size;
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
    if ((bytes) >= NOTABLE_BLOCK) pay_for(bytes, FRAME);      \
    __attribute__((musttail)) return __real_##name arguments; \
  }
/* clang-format off */
ALLOCATOR(malloc, (size_t size), (size), size)
ALLOCATOR(calloc, (size_t count, size_t size), (count, size), count * size)
ALLOCATOR(realloc, (void* block, size_t size), (block, size), size)
ALLOCATOR(_Znwm, (size_t size), (size), size)
ALLOCATOR(_Znam, (size_t size), (size), size)
