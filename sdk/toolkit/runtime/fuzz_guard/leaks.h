/* Leaks. libFuzzer's own check would count what abandoned executions leave behind.
 *
 * A check takes as long as thousands of executions, so LeakSanitizer is kept disabled. An input
 * runs again with it enabled when a block has outlived the execution, and that block's origin or
 * the input's path is new. */
#pragma once

#include "sites.h"

enum { MOST_BLOCKS = 1 << 20, LEAK_SITES = 61, LEAK_QUOTA = 2, ORIGIN_FRAMES = 4 };

int __sanitizer_install_malloc_and_free_hooks(void (*)(void*, size_t), void (*)(void*)) WEAK;
int __sanitizer_get_ownership(const void* block) WEAK;
size_t __asan_get_alloc_stack(void* block, void** trace, size_t size, int* thread) WEAK;
int __lsan_do_recoverable_leak_check(void) WEAK;
int __lsan_is_turned_off(void) WEAK;
void __lsan_ignore_object(const void* block) WEAK;
void __lsan_disable(void) WEAK;
void __lsan_enable(void) WEAK;

static uintptr_t* blocks; /* Of the last execution. Inverted, so that they are no references. */
static size_t allocations, frees;

static void on_malloc(void* block, size_t size) {
  (void)size;
  if (in_harness && allocations < MOST_BLOCKS) blocks[allocations++] = ~(uintptr_t)block;
}

static void on_free(void* block) {
  (void)block;
  frees += in_harness;
}

static void watch_for_leaks(void) {
  if (!__lsan_do_recoverable_leak_check || (__lsan_is_turned_off && __lsan_is_turned_off())) return;
  blocks = allocate(MOST_BLOCKS * sizeof *blocks);
  __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
  __lsan_disable();
}

/* By where the oldest surviving block was allocated, since the others mostly hang from it. */
static uint64_t leak_site(void) {
  static void* trace[ORIGIN_FRAMES];
  size_t oldest = 0, frames = 0;
  while (oldest < allocations && !__sanitizer_get_ownership((void*)~blocks[oldest])) oldest++;
  if (oldest < allocations && __asan_get_alloc_stack)
    frames = __asan_get_alloc_stack((void*)~blocks[oldest], trace, ORIGIN_FRAMES, NULL);
  uint64_t hash = 0;
  for (size_t i = 0; i < frames; i++) hash = hash * 31 + offset_of((uintptr_t)trace[i]);
  return FIRST_LEAK + hash % LEAK_SITES;
}

/* After an execution that ran to its end. */
static void check_for_leak(int (*execute)(const uint8_t*, size_t)) {
  if (allocations <= frees) return;
  const uint64_t site = leak_site();
  if (!is_worth_keeping(site, LEAK_QUOTA)) return;
  __lsan_enable();
  execute(input, input_size);
  __lsan_disable();
  if (!has_crashed && !was_cut_short && __lsan_do_recoverable_leak_check()) {
    counts->crashes++;
    keep("leak", site);
  }
  for (size_t i = 0; i < allocations; i++) __lsan_ignore_object((void*)~blocks[i]);
}
