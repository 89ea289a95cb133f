/* Stands between libFuzzer and the comparisons that the instrumentation reports to it.
 *
 * They are most of a parser's running time. Unless its value profile is on, libFuzzer uses only the
 * last wide comparison in each of 32 slots, so those are kept here and handed on afterwards. */
#pragma once

#include "pace.h"

enum { RECENT = 32, MOST_WATCHED = 4, LONGEST_DIGEST = 64, SLOTS = 32 };

struct comparison {
  uint64_t place; /* In the program. Zero when there was no comparison. */
  uint64_t sides[2];
  size_t width; /* The bytes that hold both sides. */
};

static struct {
  int is_on;
  int hears_all; /* And keeps the last unequal ones in `recent`. */
  uint64_t places[MOST_WATCHED];
  struct comparison mismatch; /* The first at one of `places`. */
  size_t matches;             /* At those places, before it. */
  struct comparison recent[RECENT];
  size_t recent_count;
} listener;

__attribute__((noinline)) static void hear(const void* address, uint64_t a, uint64_t b,
                                           size_t size) {
  const uint64_t place = (uintptr_t)address - (uintptr_t)&__ehdr_start;
  int is_wanted = listener.hears_all;
  for (size_t i = 0; i < MOST_WATCHED; i++) is_wanted |= listener.places[i] == place;
  if (!is_wanted || !in_harness) return;
  const uint64_t both = a | b;
  const size_t width = both >> 32 ? 8 : both >> 16 ? 4 : both >> 8 || size == 2 ? 2 : 1;
  const struct comparison heard = {place, {a, b}, width};
  if (listener.hears_all && a != b) listener.recent[listener.recent_count++ % RECENT] = heard;
  for (size_t i = 0; i < MOST_WATCHED && !listener.mismatch.place; i++) {
    if (listener.places[i] != heard.place) continue;
    if (a != b) listener.mismatch = heard;
    listener.matches += a == b;
  }
}

static uint64_t load(const uint8_t* at, size_t width, int is_big_endian) {
  uint64_t value = 0;
  for (size_t i = 0; i < width; i++) value = value << 8 | at[is_big_endian ? i : width - 1 - i];
  return value;
}

/* A digest is heard as numbers of eight bytes, up to the first that differs. */
__attribute__((noinline)) static void hear_bytes(const void* address, const uint8_t* a,
                                                 const uint8_t* b, size_t size) {
  for (size_t at = 0; at < size; at += 8) {
    const size_t width = size - at < 8 ? size - at : 8;
    const uint64_t left = load(a + at, width, 0), right = load(b + at, width, 0);
    hear(address, left, right, width);
    if (left != right) return;
  }
}

/* libFuzzer tells comparisons apart by their return address, which the tail call keeps. */
int __real_memcmp(const void* a, const void* b, size_t size);
int __wrap_memcmp(const void* a, const void* b, size_t size) {
  if (listener.is_on && in_harness && size <= LONGEST_DIGEST)
    hear_bytes(__builtin_return_address(0), a, b, size);
  __attribute__((musttail)) return __real_memcmp(a, b, size);
}

static int skips_profile;
static uint64_t attention;           /* The step from which a comparison takes the long way. */
static uint64_t latest[2][SLOTS][2]; /* The sides of comparisons of four bytes, and of eight. */

static void choose_attention(void) { attention = listener.is_on || !skips_profile ? 0 : next_band; }

static inline void remember(uint64_t a, uint64_t b, size_t size) {
  if (size < 4) return;
  uint64_t* sides = latest[size / 8][(a ^ b) % SLOTS];
  sides[0] = a;
  sides[1] = b;
}

#define COMPARISON(name, type)                                             \
  void __real_##name(type a, type b);                                      \
  __attribute__((noinline)) static void attend_##name(type a, type b) {    \
    if (steps >= next_band) enter_next_band(), choose_attention();         \
    if (listener.is_on) hear(__builtin_return_address(0), a, b, sizeof a); \
    if (!skips_profile) __attribute__                                      \
      ((musttail)) return __real_##name(a, b);                             \
    remember(a, b, sizeof a);                                              \
  }                                                                        \
  void __wrap_##name(type a, type b) {                                     \
    if (__builtin_expect(++steps >= attention, 0)) __attribute__           \
      ((musttail)) return attend_##name(a, b);                             \
    remember(a, b, sizeof a);                                              \
  }
/* clang-format off */
COMPARISON(__sanitizer_cov_trace_cmp1, uint8_t)
COMPARISON(__sanitizer_cov_trace_cmp2, uint16_t)
COMPARISON(__sanitizer_cov_trace_cmp4, uint32_t)
COMPARISON(__sanitizer_cov_trace_cmp8, uint64_t)
COMPARISON(__sanitizer_cov_trace_const_cmp1, uint8_t)
COMPARISON(__sanitizer_cov_trace_const_cmp2, uint16_t)
COMPARISON(__sanitizer_cov_trace_const_cmp4, uint32_t)
COMPARISON(__sanitizer_cov_trace_const_cmp8, uint64_t)

static void hand_on_comparisons(void) {
  /* clang-format on */
  for (size_t slot = 0; slot < SLOTS; slot++) {
    uint64_t *four = latest[0][slot], *eight = latest[1][slot];
    if (four[0] | four[1]) __real___sanitizer_cov_trace_cmp4(four[0], four[1]);
    if (eight[0] | eight[1]) __real___sanitizer_cov_trace_cmp8(eight[0], eight[1]);
    four[0] = four[1] = eight[0] = eight[1] = 0;
  }
}
