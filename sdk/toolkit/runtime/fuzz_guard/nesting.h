/* Finds recursion without a bound.
 *
 * It takes some hundred thousand levels to use up the stack, and no mutation makes an input that
 * long. So a piece of an input is repeated a few times, and if the stack grows in step with the
 * repeats, as many times as it takes. */
#pragma once

#include "execute.h"

enum { FEW_REPEATS = 64, MANY_REPEATS = 8192, SMALLEST_FRAME = 16, LONGEST_PIECE = 24 };
enum { TWICE_THE_STACK = 16 << 20, LONGEST_NEST = 4 << 20, MOST_NESTS = 6 };

struct piece {
  size_t start, length;
};

/* Returns how much deeper than `depth` the stack goes with the piece repeated. */
static size_t growth_with(const uint8_t* data, size_t size, struct piece piece, size_t repeats,
                          size_t depth) {
  const size_t added = repeats * piece.length;
  uint8_t* longer = malloc(size + added);
  memcpy(longer, data, piece.start);
  for (size_t i = 0; i < added; i++) longer[piece.start + i] = data[piece.start + i % piece.length];
  memcpy(longer + piece.start + added, data + piece.start, size - piece.start);
  const int was_rationed = rations_time;
  rations_time = 0; /* It is meant to be slow. */
  execute(longer, size + added);
  rations_time = was_rationed;
  free(longer);
  return !has_failed() && stack_depth() > depth ? stack_depth() - depth : 0;
}

/* What lies between a byte and its next occurrence is likely to be one level. */
static struct piece choose_piece(const uint8_t* data, size_t size) {
  const size_t start = random_below(size);
  const size_t longest = size - start < LONGEST_PIECE ? size - start : LONGEST_PIECE;
  for (size_t length = 1; length < longest; length++)
    if (data[start + length] == data[start] && random_below(4))
      return (struct piece){start, length};
  return (struct piece){start, 1 + random_below(1 + random_below(longest))};
}

/* `depth` is that of the input as it is. Returns whether the stack grew. */
static int try_nesting(const uint8_t* data, size_t size, size_t depth) {
  if (counts->nests >= MOST_NESTS) return 0;
  const struct piece piece = choose_piece(data, size);
  const size_t level = growth_with(data, size, piece, FEW_REPEATS, depth) / FEW_REPEATS;
  if (level < SMALLEST_FRAME) return 0;
  const int is_unbounded =
      growth_with(data, size, piece, MANY_REPEATS, depth) >= level * MANY_REPEATS / 2;
  const size_t needed = TWICE_THE_STACK / level, most = LONGEST_NEST / piece.length;
  counts->nests += is_unbounded || has_crashed;
  if (is_unbounded) growth_with(data, size, piece, needed < most ? needed : most, depth);
  return 1;
}
