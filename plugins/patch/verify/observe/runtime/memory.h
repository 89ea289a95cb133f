/* Allocations: their limits, slack after them, failing them, and those that a run keeps. Also what
 * a new stack frame holds. The linker sends the program's calls here. */
#pragma once

#include "state.h"

enum { LARGEST_DATA = 16 << 10 };
enum { SLACK = 8192, MOST_TRACKED = 4096, DEEP_STACK = 256 << 10, FRAME_HEADER = 32 };
static const size_t costly_block = (size_t)64 << 20;
static const size_t costly_total = (size_t)512 << 20;
static const size_t fatal_block = (size_t)2560 << 20;
static const size_t refused_block = (size_t)1 << 40; /* The sanitizer answers with NULL. */

void __asan_poison_memory_region(const volatile void* start, size_t size);
size_t __asan_get_alloc_stack(void* address, void** trace, size_t size, int* thread);
int __sanitizer_get_ownership(const volatile void* block);
size_t __sanitizer_get_allocated_size(const volatile void* block);
size_t __sanitizer_get_current_allocated_bytes(void);
void* __real_malloc(size_t size);
void* __real_calloc(size_t count, size_t size);
void* __real_realloc(void* block, size_t size);
void* __real__Znwm(size_t size);
void* __real__Znam(size_t size);

static void* tracked[MOST_TRACKED];
static size_t allocations, frees, allocated_bytes, allocations_in_focus;

static void on_malloc(void* block, size_t size) {
  (void)size;
  if (in_harness && allocations++ < MOST_TRACKED) tracked[allocations - 1] = block;
}

/* Six letters and their terminator make a number as large as an address. */
static int looks_like_text(uint64_t word) {
  for (int byte = 0; byte < 6; byte++, word >>= 8)
    if ((word & 0xff) < '\t' || (word & 0xff) > '~') return 0;
  return 1;
}

/* A harness often frees what the library made without looking at it. Blocks that hold no address
 * are data, not structure. Zeros and the fill byte are left out, so that a block's size and the
 * layout make no difference. */
static void note_data(const void* block) {
  const size_t size = __sanitizer_get_allocated_size(block);
  uint64_t digest = 0;
  for (size_t at = 0; at < size && at < LARGEST_DATA; at += sizeof(uint64_t)) {
    uint64_t word = *(const volatile uint64_t*)((const char*)block + at);
    if (size - at < sizeof word) word &= ((uint64_t)1 << 8 * (size - at)) - 1;
    if (word == 0 || word == 0xbebebebebebebebeU) continue;
    if (is_address(word) && !looks_like_text(word)) return;
    for (; word; word >>= 8)
      if ((word & 0xff) != 0 && (word & 0xff) != 0xbe) mix(&digest, word & 0xff);
  }
  if (digest) set_bit(work->record.data, digest % (64 * PROBE_DATA_WORDS));
}

static void on_free(void* block) {
  frees += in_harness;
  if (in_harness && __sanitizer_get_ownership(block)) note_data(block);
}

/* The size to ask for. */
static size_t admit(size_t size) {
  if (!in_harness || size >= refused_block) return size;
  if (size > work->record.largest_block) work->record.largest_block = size;
  if (size >= fatal_block) crash("out-of-memory");
  allocated_bytes += size;
  if (!(request.flags & PROBE_PATIENT) && (size >= costly_block || allocated_bytes >= costly_total))
    end_run(PROBE_TOO_COSTLY);
  return request.flags & PROBE_SLACK ? size + SLACK : size;
}

static void* with_slack(char* block, size_t size) {
  if (block && in_harness && request.flags & PROBE_SLACK) {
    plain_memset(block + size, fill_byte, SLACK);
    __asan_poison_memory_region(block + size, SLACK);
  }
  return block;
}

/* The allocation may come through a wrapper or two of the project's. */
static int must_fail(const uintptr_t* frame) {
  if (!in_harness || !request.failing_allocation) return 0;
  for (int depth = 0; depth < 3 && (uintptr_t)frame < entry_frame; depth++) {
    if (is_in_focus(frame[1])) return ++allocations_in_focus == request.failing_allocation;
    if (frame[0] <= (uintptr_t)frame) break;
    frame = (const uintptr_t*)frame[0];
  }
  return 0;
}
#define MUST_FAIL must_fail(__builtin_frame_address(0))

void* __wrap_malloc(size_t size) {
  return MUST_FAIL ? NULL : with_slack(__real_malloc(admit(size)), size);
}

void* __wrap_calloc(size_t count, size_t size) {
  size_t total;
  if (MUST_FAIL || __builtin_mul_overflow(count, size, &total)) return NULL;
  return with_slack(__real_calloc(admit(total), 1), total);
}

void* __wrap_realloc(void* block, size_t size) {
  if (MUST_FAIL) return NULL;
  const size_t wanted = size ? admit(size) : 0;
  char* moved = __real_realloc(block, wanted);
  if (moved && wanted > size) __asan_poison_memory_region(moved + size, SLACK);
  return moved;
}

void* __wrap__Znwm(size_t size) { return with_slack(__real__Znwm(admit(size)), size); }
void* __wrap__Znam(size_t size) { return with_slack(__real__Znam(admit(size)), size); }

/* The sanitizer keeps arrays, and variables whose address is taken, in frames of its own. Filling
 * those gives uninitialised variables a chosen value. Its search for a free frame is slow in deep
 * recursion, which therefore uses the real stack. */
#define ON_FRAME(size_class)                                                                       \
  char* __real___asan_stack_malloc_##size_class(size_t size);                                      \
  char* __wrap___asan_stack_malloc_##size_class(size_t size) {                                     \
    if (!in_harness || entry_frame - FRAME > DEEP_STACK || request.flags & PROBE_REAL_STACK)       \
      return NULL;                                                                                 \
    char* frame = __real___asan_stack_malloc_##size_class(size);                                   \
    if (frame) plain_memset(frame + FRAME_HEADER, fill_byte, size - FRAME_HEADER - sizeof(void*)); \
    return frame;                                                                                  \
  }
ON_FRAME(0)
ON_FRAME(1)
ON_FRAME(2)
ON_FRAME(3)
ON_FRAME(4)
ON_FRAME(5)
ON_FRAME(6)
ON_FRAME(7)
ON_FRAME(8)
ON_FRAME(9)
ON_FRAME(10)

static void start_allocations(void) {
  allocations = frees = allocated_bytes = allocations_in_focus = 0;
}

static void keep_block(void* block) {
  void* frames[PROBE_HEAP_FRAMES];
  int thread;
  struct probe_kept kept = {0};
  copy_frames(kept.allocated, frames,
              __asan_get_alloc_stack(block, frames, PROBE_HEAP_FRAMES, &thread));
  for (uint32_t i = 0; i < work->record.kept_count; i++)
    if (!memcmp(&work->kept[i], &kept, sizeof kept)) return;
  work->kept[work->record.kept_count++] = kept;
}

static void take_kept_blocks(void) {
  for (size_t i = 0, left = allocations > frees ? allocations - frees : 0;
       left > 0 && i < allocations && i < MOST_TRACKED && work->record.kept_count < PROBE_MOST_KEPT;
       i++) {
    if (!__sanitizer_get_ownership(tracked[i])) continue;
    keep_block(tracked[i]);
    left--;
  }
}

/* Runs that crash free nothing. */
static int is_bloated(void) { return __sanitizer_get_current_allocated_bytes() > costly_total / 2; }
