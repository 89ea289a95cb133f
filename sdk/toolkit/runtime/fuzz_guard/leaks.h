/* Leaks. libFuzzer's own check would count what abandoned executions leave behind. */
#pragma once

#include "sites.h"

static uintptr_t* blocks; /* Inverted, so that they do not count as references. */
static size_t allocations, frees;

static void on_malloc(void* block, size_t size) {
  (void)size;
  if (in_harness && allocations < MOST_BLOCKS) blocks[allocations++] = ~(uintptr_t)block;
}

static void on_free(void* block) {
  (void)block;
  frees += in_harness;
}

static void check_leaks(void) {
  if (allocations > frees || has_crashed || was_cut_short) {
    /* A check takes long, so only inputs with a new path get one. */
    if (!has_crashed && !was_cut_short && is_worth_keeping(LEAK, LEAK_CHECKS) &&
        __lsan_do_recoverable_leak_check()) {
      counts->crashes++;
      keep("leak", LEAK);
    }
    for (size_t i = 0; i < allocations; i++) __lsan_ignore_object((void*)~blocks[i]);
  }
  allocations = frees = 0;
}
