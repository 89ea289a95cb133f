/* What passes between the verifier and a probe build, over standard input and output.
 *
 * The probe starts by sending a count and the address of each block. It then answers each request
 * with a count of bytes and a record for each input. Addresses are relative to crs_probe_anchor. */
#ifndef CRS_PROBE_PROTOCOL_H
#define CRS_PROBE_PROTOCOL_H

#include <stdint.h>

enum {
  PROBE_SITES = 64, /* The last stands for a thrown exception. */
  PROBE_CALLS = 12,
  PROBE_FRAMES = 40,
  PROBE_HEAP_FRAMES = 8,
  PROBE_MOST_RANGES = 64,
  PROBE_MOST_BLOCKS = 8192,
  PROBE_MOST_COMPARISONS = 128,
  PROBE_MOST_MISSTEPS = 24,
  PROBE_MOST_KEPT = 6,
  PROBE_HARNESS_WORDS = 4,
  PROBE_DATA_WORDS = 16,
};

/* Flags of a request. */
enum {
  PROBE_ALONE = 1,   /* Each input gets a process of its own. */
  PROBE_PATIENT = 2, /* Large allocations are made. */
  PROBE_SLACK = 4,   /* An access just past an object goes ahead, into room that is left there. */
  PROBE_REAL_STACK = 8, /* Frames have one size at any depth, but are not filled. */
};

struct probe_range {
  int32_t first, end;
};

/* Followed by `block_count` block indexes, then by the inputs, each after its 32-bit size. */
struct probe_request {
  uint32_t flags, input_count, bytes, block_count, range_count;
  uint32_t failing_allocation; /* Which one made in `ranges` returns NULL, from 1. */
  uint32_t milliseconds;       /* For one input. */
  uint32_t batch_milliseconds; /* Inputs that have not started by then are not run. */
  uint64_t steps;              /* Comparisons for one input, besides some for each of its bytes. */
  struct probe_range ranges[PROBE_MOST_RANGES]; /* Comparisons in these are recorded. */
};

enum { PROBE_NOT_RUN, PROBE_RETURNED, PROBE_CRASHED, PROBE_TOO_COSTLY };
enum { PROBE_NEGATIVE = 1, PROBE_ZERO = 2, PROBE_POSITIVE = 4, PROBE_NULL = 8, PROBE_OBJECT = 16 };
enum { PROBE_LESS = 1, PROBE_EQUAL = 2, PROBE_GREATER = 4 };
enum { PROBE_BOUNDS, PROBE_NULL_STRING, PROBE_ARITHMETIC, PROBE_WRAP, PROBE_BYTE_SIGN };

struct probe_call {
  uint32_t site, answer;
  int64_t value;
};

struct probe_block {
  uint32_t position : 24, count : 8; /* In the request's list. */
};

struct probe_comparison {
  int32_t address;
  uint32_t sides, order, bytes;
  uint64_t left, right;  /* The last operands. */
  int64_t last, nearest; /* Left less right. */
};

struct probe_misstep {
  int32_t address;
  uint32_t kind;
};

/* Each list of frames ends at a zero, or when it is full. */
struct probe_kept {
  int32_t allocated[PROBE_HEAP_FRAMES];
};

struct probe_fault {
  char kind[40], access[8], region[8], name[48];
  uint64_t size, object_size, stack_span;
  int64_t offset;
  int32_t stack[PROBE_FRAMES], allocated[PROBE_HEAP_FRAMES], freed[PROBE_HEAP_FRAMES];
};

/* Followed by its calls, blocks, comparisons, missteps and kept blocks, and then by any fault. */
struct probe_record {
  uint32_t end, is_novel, errors, leaves_file_open;
  uint32_t call_count, block_count, comparison_count, misstep_count, kept_count;
  uint64_t result, contents, members, path;
  uint64_t steps, stack_bytes, largest_block;
  uint64_t harness_blocks[PROBE_HARNESS_WORDS]; /* A bit for each of the harness's first blocks. */
  uint64_t data[PROBE_DATA_WORDS]; /* A bit for the digest of each freed block of plain data. */
  uint8_t answers[PROBE_SITES]; /* For each call in the harness, the kinds of value it returned. */
};

#endif
