/* The blocks that a run takes, and the comparisons that it makes. Comparisons are also the run's
 * clock, so a hang is found after the same work on any machine. */
#pragma once

#include "state.h"

enum { STEPS_A_BYTE = 200, SLOTS = 512 };

extern uint8_t __start___sancov_cntrs[] WEAK, __stop___sancov_cntrs[] WEAK;
extern const uintptr_t __start___sancov_pcs[] WEAK;

static const uint32_t* focus_blocks;
static uint8_t* seen_counts; /* For each block, a bit for each size of count. Children share it. */
static uint32_t harness_blocks[64 * PROBE_HARNESS_WORDS], harness_block_count;
static uint64_t steps, step_limit;
static uintptr_t loop_frame;
static uint32_t order;
static uint8_t slots[SLOTS]; /* By address: one more than the index of a comparison. */

static size_t block_total(void) { return __stop___sancov_cntrs - __start___sancov_cntrs; }

/* A run that is overdue goes on for a while. The outermost function that still compares anything
 * in that time holds the loop. */
static void watch_loop(uintptr_t frame) {
  if (frame > loop_frame) {
    loop_frame = frame;
    note_fault("timeout");
  }
  if (steps > step_limit + step_limit / 2) end_run(PROBE_CRASHED);
}

static struct probe_comparison* comparison_at(int32_t address, int64_t difference) {
  uint32_t slot = (uint32_t)address * 2654435761U % SLOTS;
  for (; slots[slot]; slot = (slot + 1) % SLOTS)
    if (work->comparisons[slots[slot] - 1].address == address)
      return &work->comparisons[slots[slot] - 1];
  if (work->record.comparison_count == PROBE_MOST_COMPARISONS) return NULL;
  slots[slot] = ++work->record.comparison_count;
  struct probe_comparison* fresh = &work->comparisons[slots[slot] - 1];
  *fresh = (struct probe_comparison){.address = address, .nearest = difference};
  return fresh;
}

static uint64_t magnitude(int64_t value) { return value < 0 ? -(uint64_t)value : (uint64_t)value; }

static void record_comparison(uintptr_t code, uint64_t left, uint64_t right, uint32_t bytes) {
  const int unused_bits = 64 - 8 * (int)bytes;
  const int64_t difference = (int64_t)((left - right) << unused_bits) >> unused_bits;
  struct probe_comparison* one = comparison_at(relative(code - 1), difference);
  if (!one) return;
  one->sides |= difference < 0 ? PROBE_LESS : difference ? PROBE_GREATER : PROBE_EQUAL;
  one->order = ++order;
  one->bytes = bytes;
  one->left = left;
  one->right = right;
  one->last = difference;
  if (magnitude(difference) < magnitude(one->nearest)) one->nearest = difference;
}

#define ON_COMPARISON(name, type)                                                  \
  void name(type left, type right) {                                               \
    if (!in_harness) return;                                                       \
    if (++steps > step_limit) watch_loop(FRAME);                                   \
    if (is_in_focus(CALLER)) record_comparison(CALLER, left, right, sizeof(type)); \
  }
ON_COMPARISON(__sanitizer_cov_trace_cmp1, uint8_t)
ON_COMPARISON(__sanitizer_cov_trace_cmp2, uint16_t)
ON_COMPARISON(__sanitizer_cov_trace_cmp4, uint32_t)
ON_COMPARISON(__sanitizer_cov_trace_cmp8, uint64_t)
ON_COMPARISON(__sanitizer_cov_trace_const_cmp1, uint8_t)
ON_COMPARISON(__sanitizer_cov_trace_const_cmp2, uint16_t)
ON_COMPARISON(__sanitizer_cov_trace_const_cmp4, uint32_t)
ON_COMPARISON(__sanitizer_cov_trace_const_cmp8, uint64_t)
ON_COMPARISON(__wrap___sanitizer_ptr_cmp, uintptr_t)

/* `cases` has their count, their width in bits, and then their values. */
void __sanitizer_cov_trace_switch(uint64_t value, const uint64_t* cases) {
  if (!in_harness) return;
  if (++steps > step_limit) watch_loop(FRAME);
  if (cases[0] > 0 && is_in_focus(CALLER))
    record_comparison(CALLER, value, cases[2], cases[1] < 8 ? 1 : cases[1] / 8);
}

static void find_harness_blocks(void) {
  for (size_t block = 0; block < block_total() && harness_block_count < 64 * PROBE_HARNESS_WORDS;
       block++)
    if (is_in_harness(__start___sancov_pcs[2 * block]))
      harness_blocks[harness_block_count++] = block;
}

static void start_path(void) {
  plain_memset(slots, 0, sizeof slots);
  steps = loop_frame = order = 0;
  step_limit = request.steps + STEPS_A_BYTE * input_size;
}

static void take_block(size_t block, int counts_as_seen) {
  uint8_t* count = &__start___sancov_cntrs[block];
  if (!*count) return;
  const uint8_t size = *count < 3 ? *count : *count < 8 ? 4 : *count < 32 ? 8 : 16;
  mix(&work->record.path, block);
  if (counts_as_seen && !(seen_counts[block] & size)) {
    seen_counts[block] |= size;
    work->record.is_novel = 1;
  }
  *count = 0;
}

/* Leaves every counter at zero for the next run. */
static void take_path(void) {
  struct probe_record* record = &work->record;
  record->steps = steps;
  for (uint32_t i = 0; i < harness_block_count; i++)
    if (__start___sancov_cntrs[harness_blocks[i]]) set_bit(record->harness_blocks, i);
  for (uint32_t i = 0; i < request.block_count && record->block_count < PROBE_MOST_BLOCKS; i++)
    if (__start___sancov_cntrs[focus_blocks[i]])
      work->blocks[record->block_count++] =
          (struct probe_block){i, __start___sancov_cntrs[focus_blocks[i]]};
  const size_t total = block_total();
  for (size_t first = 0; first < total; first += 8) {
    uint64_t any = 1;
    if (first + 8 <= total) memcpy(&any, __start___sancov_cntrs + first, sizeof any);
    for (size_t block = first; any && block < first + 8 && block < total; block++)
      take_block(block, record->end == PROBE_RETURNED);
  }
}
