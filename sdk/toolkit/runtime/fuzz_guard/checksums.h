/* Gets past checksums by correcting the input, so that what crashes is the unmodified code.
 *
 * A checksum is known by what it does: it is a comparison that most bytes of the input affect, and
 * that one field of the input can make equal. Once it is known, an input that fails it is run again
 * with that field corrected. */
#pragma once

#include "execute.h"

enum { MOST_CORRECTIONS = 8, MOST_STUDIES_OF_A_PLACE = 16, FARTHEST_FIELD = 16 };

/* How the field's value relates to the comparison. The optimiser turns `stored == ~crc` into
 * `(stored ^ crc) == ~0`, and then neither side is in the input. */
enum relation { IS_LEFT, IS_RIGHT, IS_XORED, IS_ADDED, IS_SUBTRACTED, RELATIONS };

struct checksum {
  uint64_t place;
  enum relation relation;
  int is_big_endian, counts_from_end;
  size_t width, distance; /* From the input's start or end. */
};

/* Outlives the process. */
static struct lessons {
  struct checksum known[MOST_WATCHED];
  uint8_t studies[1021];
}* lessons;

/* Where the field is in this input; `size` when it is not there. */
static size_t find_field(const struct checksum* sum, const struct comparison* failed,
                         const uint8_t* data, size_t size, size_t width) {
  if (size < width) return size;
  const size_t last = size - width;
  size_t at = sum->counts_from_end ? last - sum->distance : sum->distance;
  if (sum->relation > IS_RIGHT) return sum->distance <= last ? at : size;
  const uint64_t stored = failed->sides[sum->relation];
  if (sum->distance <= last && load(data + at, width, sum->is_big_endian) == stored) return at;
  for (at = 0; at <= last; at++)
    if (load(data + at, width, sum->is_big_endian) == stored) return at;
  return size;
}

/* Returns where it wrote, or `size`. */
static size_t correct(const struct checksum* sum, const struct comparison* failed, uint8_t* data,
                      size_t size) {
  const int grows = sum->relation <= IS_RIGHT && failed->width > sum->width;
  const size_t width = grows ? failed->width : sum->width;
  const size_t at = find_field(sum, failed, data, size, width);
  if (at == size) return size;
  const uint64_t a = failed->sides[0], b = failed->sides[1];
  const uint64_t old = load(data + at, width, sum->is_big_endian);
  const uint64_t values[RELATIONS] = {b, a, old ^ a ^ b, old + a - b, old - a + b};
  for (size_t i = 0; i < width; i++)
    data[at + (sum->is_big_endian ? width - 1 - i : i)] = (uint8_t)(values[sum->relation] >> 8 * i);
  return at;
}

/* Executes, and listens at the known checksums, or else only at `place`. */
static int execute_listening(const uint8_t* data, size_t size, uint64_t place) {
  for (size_t i = 0; i < MOST_WATCHED; i++)
    listener.places[i] = !place ? lessons->known[i].place : i == 0 ? place : 0;
  listener.is_on = listener.hears_all || listener.places[0];
  listener.mismatch.place = listener.matches = listener.recent_count = 0;
  return execute(data, size);
}

/* The known checksum at a place, or else a free slot, or else the last one. */
static struct checksum* checksum_at(uint64_t place) {
  struct checksum* sum = lessons->known;
  while (sum->place && sum->place != place && sum < &lessons->known[MOST_WATCHED - 1]) sum++;
  return sum;
}

/* libFuzzer keeps the input that it made. Later steps have no guard, and need the corrected one. */
static void keep_if_new(void) {
  static uint64_t* seen;
  if (!seen) seen = allocate(words * sizeof *seen);
  read_path();
  uint64_t gained = 0;
  for (size_t word = 0; word < words; word++) {
    gained |= path[word] & ~seen[word];
    seen[word] |= path[word];
  }
  if (gained) keep("corrected", 0);
}

/* After an execution that failed a known checksum. The caller frees the corrected input. */
static uint8_t* execute_corrected(const uint8_t* data, size_t size) {
  uint8_t* copy = copy_of(data, size);
  for (int round = 0; round < MOST_CORRECTIONS && listener.mismatch.place; round++) {
    const struct comparison failed = listener.mismatch;
    const size_t matches = listener.matches;
    if (correct(checksum_at(failed.place), &failed, copy, size) == size) break;
    execute_listening(copy, size, 0);
    hand_on_comparisons();
    if (has_failed() || listener.matches <= matches) break;
    keep_if_new();
  }
  return copy;
}

/* Whether bytes outside a field affect the comparison, as they do not for a magic number. */
static int covers_input(const struct comparison* failed, uint8_t* data, size_t size, size_t field,
                        size_t width) {
  int changes = 0;
  for (int tries = 0; tries < 6 && changes < 3 && tries - changes <= 3; tries++) {
    size_t at = random_below(size - width);
    if (at >= field) at += width;
    data[at] ^= 4;
    execute_listening(data, size, failed->place);
    data[at] ^= 4;
    const uint64_t* sides = listener.mismatch.sides;
    changes +=
        listener.mismatch.place && (sides[0] != failed->sides[0] || sides[1] != failed->sides[1]);
  }
  return changes == 3;
}

/* Learns the guess if it makes the comparison equal once more than `matches`. */
static int try_field(struct checksum guess, const struct comparison* failed, size_t matches,
                     uint8_t* data, size_t size) {
  uint8_t* copy = copy_of(data, size);
  const size_t at = correct(&guess, failed, copy, size);
  if (at < size) execute_listening(copy, size, failed->place);
  free(copy);
  if (at == size || listener.matches <= matches) return 0;
  if (covers_input(failed, data, size, at, guess.width)) *checksum_at(guess.place) = guess;
  return 1;
}

static void study(uint64_t place, uint8_t* data, size_t size) {
  execute_listening(data, size, place);
  const struct comparison failed = listener.mismatch;
  const size_t matches = listener.matches;
  if (!failed.place || size < failed.width + 4 || !covers_input(&failed, data, size, 0, 0)) return;
  lessons->studies[place % sizeof lessons->studies]++;
  for (int relation = 0; relation < RELATIONS; relation++)
    /* The last bytes first, then each of the first, and both in either byte order. */
    for (size_t guess = 0; guess < 2 * (FARTHEST_FIELD + 2); guess++) {
      const size_t spot = guess / 2;
      if (relation <= IS_RIGHT && spot > 1) break; /* A side is found by its value. */
      const struct checksum sum = {place,     relation,     guess % 2,
                                   spot == 0, failed.width, spot ? spot - 1 : 0};
      if (try_field(sum, &failed, matches, data, size)) return;
    }
}

/* A failed checksum is among an execution's last comparisons, and is mostly the widest of them. */
static void look_for_checksum(const uint8_t* data, size_t size) {
  uint8_t* copy = copy_of(data, size);
  listener.hears_all = 1;
  execute_listening(copy, size, 0);
  listener.hears_all = 0;
  uint64_t place = 0;
  size_t best = 0;
  for (size_t age = 0; age < RECENT && age < listener.recent_count; age++) {
    const struct comparison* one = &listener.recent[(listener.recent_count - 1 - age) % RECENT];
    const size_t merit = 1 + random_below(one->width * (age < 2 ? 256 : 32));
    if (merit <= best ||
        lessons->studies[one->place % sizeof lessons->studies] >= MOST_STUDIES_OF_A_PLACE)
      continue;
    best = merit;
    place = one->place;
  }
  if (place) study(place, copy, size);
  free(copy);
}
