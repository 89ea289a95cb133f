/* Records what the probes in a traced build see, in a shared file that outlasts a crash. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "layout.h"

/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*, performance-no-int-to-ptr) */
__attribute__((weak)) void __asan_get_shadow_mapping(size_t* scale, size_t* offset);
__attribute__((weak)) int __sanitizer_install_malloc_and_free_hooks(
    void (*on_malloc)(const volatile void*, size_t), void (*on_free)(const volatile void*));

enum { FREED = 0xfd, GRANULE = 8, LONGEST_SCAN = 1 << 18, WIDEST_GAP = 300, NEIGHBOURS = 16 };

static uint64_t* words;
static int file;
static uint64_t most_ticks;
static size_t shadow_offset;
static uintptr_t top;
static __thread uint64_t* next;

static void swap_live(uintptr_t block, uint64_t from, uint64_t to) {
  for (unsigned i = 0; i < NEIGHBOURS; i++) {
    uint64_t* slot = &words[CRS_LIVE_WORD + ((block >> 4) * 40503U + i) % CRS_LIVE_BLOCKS];
    if (*slot != from) continue;
    *slot = to;
    return;
  }
}

static void on_malloc(const volatile void* block, size_t size) {
  (void)size;
  swap_live((uintptr_t)block, 0, (uintptr_t)block);
}

static void on_free(const volatile void* block) {
  swap_live((uintptr_t)block, (uintptr_t)block, 0);
}

/* CRS_TRACE is "RUN WORDS TICKS PATH". Only a fork that runs an input has it. */
static int start(void) {
  char* plan = getenv("CRS_TRACE");
  if (!plan) return 0;
  const uint64_t run = strtoull(plan, &plan, 10);
  const size_t size = strtoull(plan, &plan, 10) * sizeof *words;
  most_ticks = strtoull(plan, &plan, 10);
  file = open(plan + 1, O_RDWR | O_CREAT | O_TRUNC, 0600);
  if (file < 0 || ftruncate(file, (off_t)size) != 0) _exit(1);
  words = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (words == MAP_FAILED) _exit(1);
  words[CRS_RUN_WORD] = run;
  size_t scale = 0;
  if (__asan_get_shadow_mapping) __asan_get_shadow_mapping(&scale, &shadow_offset);
  top = (uintptr_t)1 << (64 - __builtin_clzll((uintptr_t)__builtin_frame_address(0)));
  if (__sanitizer_install_malloc_and_free_hooks)
    __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
  return 1;
}

static const uint8_t* shadow_of(uintptr_t address) {
  return (const uint8_t*)(address / GRANULE + shadow_offset);
}

static int has_shadow(uintptr_t address) {
  const uintptr_t margin = (uintptr_t)LONGEST_SCAN * GRANULE * 2;
  return shadow_offset && address > margin && address < top &&
         (address + margin < shadow_offset || address - margin > (uintptr_t)shadow_of(top));
}

static int is_poisoned(uintptr_t address) {
  const uint8_t shadow = *shadow_of(address);
  return shadow >= GRANULE || (shadow && address % GRANULE >= shadow);
}

static int can_read(uintptr_t address) {
  static uintptr_t readable[256];
  const uintptr_t page = address >> 12;
  if (!page || (has_shadow(address) && is_poisoned(address))) return 0;
  if (readable[page % 256] == page) return 1;
  const int saved = errno;
  const long written = syscall(SYS_pwrite64, file, address, 1, CRS_SPARE_WORD * sizeof *words);
  errno = saved;
  if (written == 1) readable[page % 256] = page;
  return written == 1;
}

/* The nearest byte that can be used, and the one before where two are as near. */
static uintptr_t nearest_usable(uintptr_t address) {
  for (uintptr_t gap = 0; gap < WIDEST_GAP; gap++) {
    if (!is_poisoned(address - gap)) return address - gap;
    if (!is_poisoned(address + gap)) return address + gap;
  }
  return 0;
}

/* Memory that the sanitizer does not manage has no end within reach, and so is no object. */
static void scan_object(uintptr_t inside, uint64_t* value) {
  const uint8_t *first = shadow_of(inside), *last = first;
  const uint8_t* const highest = shadow_of(top - 1);
  while (last < highest && !*last && last - first < LONGEST_SCAN) last++;
  if (!*last) return;
  while (!first[-1] && last - first < LONGEST_SCAN) first--;
  if (!first[-1]) return;
  value[CRS_OBJECT_BEGIN] = ((uintptr_t)first - shadow_offset) * GRANULE;
  value[CRS_OBJECT_END] =
      ((uintptr_t)last - shadow_offset) * GRANULE + (*last < GRANULE ? *last : 0);
}

static void describe_object(uintptr_t address, uint64_t* value) {
  static __thread uintptr_t begins[NEIGHBOURS], ends[NEIGHBOURS], unmanaged[NEIGHBOURS];
  static __thread unsigned turn;
  if (!has_shadow(address) || unmanaged[(address >> 12) % NEIGHBOURS] == address >> 12) return;
  if (*shadow_of(address) == FREED) value[CRS_FLAGS] |= CRS_FREED;
  const uintptr_t inside = value[CRS_FLAGS] & CRS_FREED ? 0 : nearest_usable(address);
  if (!inside) return;
  // A scan costs as much as the object is large. One whose edges are as they were is not repeated.
  for (unsigned i = 0; i < NEIGHBOURS && !value[CRS_OBJECT_END]; i++) {
    if (inside < begins[i] || inside >= ends[i] || ends[i] - begins[i] < 1024) continue;
    if (!is_poisoned(begins[i] - 1) || is_poisoned(begins[i]) || is_poisoned(ends[i] - 1) ||
        !is_poisoned(ends[i]))
      continue;
    value[CRS_OBJECT_BEGIN] = begins[i];
    value[CRS_OBJECT_END] = ends[i];
  }
  if (!value[CRS_OBJECT_END]) {
    scan_object(inside, value);
    if (!value[CRS_OBJECT_END]) unmanaged[(address >> 12) % NEIGHBOURS] = address >> 12;
    if (value[CRS_OBJECT_END] - value[CRS_OBJECT_BEGIN] >= 1024) {
      begins[turn % NEIGHBOURS] = value[CRS_OBJECT_BEGIN];
      ends[turn++ % NEIGHBOURS] = value[CRS_OBJECT_END];
    }
  }
  const uintptr_t end = value[CRS_OBJECT_END];
  if (end && can_read(end - 1) && *(const char*)(end - 1) == 0) value[CRS_FLAGS] |= CRS_ENDS_IN_NUL;
}

/* Whether to record the terms, which follow in order. */
int crs_visit(unsigned record, unsigned terms) {
  if (!words && !start()) return 0;
  const uint64_t tick = ++words[CRS_TICK_WORD];
  if (tick > most_ticks) {
    words[CRS_CUT_WORD] = 1;
    syscall(SYS_exit_group, 0);
  }
  const uint64_t visit = words[record]++;
  const uint64_t ring = CRS_SLOTS - CRS_FIRST_SLOTS;
  const uint64_t slot =
      visit < CRS_SLOTS ? visit : CRS_FIRST_SLOTS + (visit - CRS_FIRST_SLOTS) % ring;
  next = &words[record + 1 + slot * (1 + (uint64_t)terms * CRS_VALUE_WORDS)];
  *next++ = tick;
  return 1;
}

int crs_skip(void) {
  for (int i = 0; i < CRS_VALUE_WORDS; i++) *next++ = 0;
  return 0;
}

int crs_put(int kind, long number) {
  uint64_t* value = next;
  crs_skip();
  value[CRS_NUMBER] = (uint64_t)number;
  value[CRS_FLAGS] = CRS_KNOWN;
  if (kind == CRS_POINTER) describe_object((uintptr_t)number, value);
  return 0;
}

int crs_can_load(long address, int size) {
  return can_read((uintptr_t)address) && can_read((uintptr_t)address + (uintptr_t)size - 1);
}

int crs_load(int kind, long address, int size) {
  if (size > 8 || !crs_can_load(address, size)) return crs_skip();
  uint64_t number = 0;
  for (int i = size; i-- > 0;) number = number << 8 | ((const volatile uint8_t*)address)[i];
  const int spare = 64 - 8 * size;
  return crs_put(kind, kind == CRS_SIGNED ? (long)(number << spare) >> spare : (long)number);
}
/* NOLINTEND(*-reserved-identifier, cert-dcl*, performance-no-int-to-ptr) */
