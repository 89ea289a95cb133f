/* Which crashes to keep.
 *
 * Several faults can end at one instruction, so each site keeps inputs that came by different
 * paths: one that took an edge which none before it took, and one that avoided an edge which all
 * before it took. The second kind is the mark of another cause, and has an allowance of its own. */
#pragma once

#include "state.h"

struct site {
  uint64_t key, hits, smallest, for_new_edge, for_avoided_edge;
  uint64_t bits[]; /* The edges that some kept input took, then those that all took. */
};

static uint8_t* sites;
static uint64_t* path;

static size_t site_size(void) { return sizeof(struct site) + 2 * words * sizeof(uint64_t); }

static struct site* find_site(uint64_t key) {
  for (size_t probe = 0; probe < MOST_SITES; probe++) {
    struct site* site = (struct site*)(sites + (key + probe) % MOST_SITES * site_size());
    if (site->hits == 0) site->key = key;
    if (site->key == key) return site;
  }
  return NULL;
}

/* A bit for each. The sum sets a byte's top bit, and the product gathers those. */
static uint64_t nonzero_bytes(uint64_t bytes) {
  const uint64_t low = 0x7f7f7f7f7f7f7f7f;
  return (((bytes & low) + low | bytes) & ~low) * 0x0002040810204081 >> 56;
}

static void read_path(void) {
  for (size_t word = 0; word < words; word++) {
    const uint8_t* counters = __start___sancov_cntrs + word * 64;
    const size_t count = edges - word * 64 < 64 ? edges - word * 64 : 64;
    uint64_t bits = 0;
    size_t bit = 0;
    for (uint64_t eight; bit + 8 <= count; bit += 8) {
      __builtin_memcpy(&eight, counters + bit, 8);
      bits |= nonzero_bytes(eight) << bit;
    }
    for (; bit < count; bit++) bits |= (uint64_t)(counters[bit] != 0) << bit;
    path[word] = bits;
  }
}

static int is_worth_keeping(uint64_t key, unsigned base) {
  struct site* site = find_site(key);
  if (!site) return 0;
  uint64_t *some = site->bits, *all = site->bits + words, taken = 0, avoided = 0;
  read_path();
  for (size_t word = 0; word < words; word++) {
    taken |= path[word] & ~some[word];
    avoided |= all[word] & ~path[word];
  }
  /* It grows with the logarithm of the hits, to leave room for a cause that turns up late. */
  const int is_first = site->hits++ == 0;
  const uint64_t allowance = base * (uint64_t)(64 - __builtin_clzll(site->hits)) / 16;
  if (avoided && site->for_avoided_edge <= allowance)
    site->for_avoided_edge++;
  else if (taken && !is_first && site->for_new_edge < allowance)
    site->for_new_edge++;
  else if (!is_first && input_size * 2 >= site->smallest)
    return 0;
  for (size_t word = 0; word < words; word++) {
    some[word] |= path[word];
    all[word] = is_first ? path[word] : all[word] & path[word];
  }
  if (is_first || input_size < site->smallest) site->smallest = input_size;
  return 1;
}

static void keep(const char* kind, uint64_t key) {
  char name[80];
  snprintf(name, sizeof name, "found-%08llu-%s-%llx", (unsigned long long)counts->kept++, kind,
           (unsigned long long)key);
  write_file(name, input, input_size);
}

static void note_crash(uint64_t key) {
  if (has_crashed++) return;
  counts->crashes++;
  if (is_worth_keeping(key, quota)) keep("crash", key);
}

/* The program is loaded at another address each time; libraries too, but by whole pages. */
static uint64_t offset_of(uintptr_t address) {
  const uintptr_t offset = address - (uintptr_t)&__ehdr_start;
  return offset < (1U << 31) ? offset : address % 4096;
}

/* An instruction, and the call of the function that it is in. */
static uint64_t site_at(uintptr_t address, const uintptr_t* frame) {
  const int is_frame = frame > FRAME && frame < entry_frame && (uintptr_t)frame % 8 == 0;
  return (is_frame ? offset_of(frame[1]) << 32 : 0) | offset_of(address);
}
