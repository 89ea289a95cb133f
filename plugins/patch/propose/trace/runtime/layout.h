/* The trace file, in 64-bit words: a header, the live blocks, and a record for each site. A record
 * is a count of visits and CRS_SLOTS slots. A slot is a tick and CRS_VALUE_WORDS for each term. */
#pragma once

enum {
  CRS_RUN_WORD,   /* The run's number, which tells a stale file from an empty trace. */
  CRS_TICK_WORD,  /* Visits to all sites so far. */
  CRS_CUT_WORD,   /* Set when the run was ended for its length. */
  CRS_SPARE_WORD, /* Written to, to learn whether an address can be read. */
  CRS_LIVE_WORD
};

enum {
  CRS_LIVE_BLOCKS = 4096,
  CRS_FIRST_RECORD = CRS_LIVE_WORD + CRS_LIVE_BLOCKS,
  CRS_FIRST_SLOTS = 3, /* They keep the first visits; the others are a ring of the last. */
  CRS_SLOTS = 8
};

/* A value's words. The object is the one that a pointer is in, or nearest to. */
enum { CRS_NUMBER, CRS_FLAGS, CRS_OBJECT_BEGIN, CRS_OBJECT_END, CRS_VALUE_WORDS };
enum { CRS_KNOWN = 1, CRS_FREED = 2, CRS_ENDS_IN_NUL = 4 };

/* The kind of a term. */
enum { CRS_UNSIGNED, CRS_SIGNED, CRS_POINTER };
