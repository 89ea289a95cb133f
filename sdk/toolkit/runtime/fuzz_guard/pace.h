/* Keeps slow inputs from eating the search's time.
 *
 * An execution's length is its comparisons and large blocks. Past 16 times the median it enters the
 * first of several bands, each 8 times as long as the one before. A band may take half the time of
 * the one below it, so all of them together take no more than the ordinary executions do. An
 * execution that enters a band which has had its share is cut short. */
#pragma once

#include "state.h"

enum { SHORTEST_SLOW = 1 << 15, SLOW_FACTOR = 16, BAND_FACTOR = 8 };
enum { BAND_GRACE = TICKS_A_SECOND / 10, BYTES_A_STEP = 4 };

static int rations_time;
static uint64_t steps, next_band = UINT64_MAX;
static unsigned band;                    /* Of the running execution. Zero while it is ordinary. */
static volatile sig_atomic_t must_leave; /* Set by the clock, where it cannot jump itself. */

static void start_pacing(void) {
  const uint64_t slow = SLOW_FACTOR * counts->median_steps;
  steps = band = must_leave = 0;
  next_band = !rations_time ? UINT64_MAX : slow > SHORTEST_SLOW ? slow : SHORTEST_SLOW;
}

static void end_pacing(void) {
  const uint64_t median = counts->median_steps, step = median / 32 + 1;
  if (steps != median) counts->median_steps = steps > median ? median + step : median - step;
}

static void enter_next_band(void) {
  if (!in_harness) return;
  if (must_leave) _longjmp(escape, 1);
  band++;
  next_band = band + 1 < BANDS ? next_band * BAND_FACTOR : UINT64_MAX;
  if (counts->ticks[band] <= (counts->ticks[0] >> band) + BAND_GRACE) return;
  was_cut_short = 1;
  _longjmp(escape, 1);
}

/* The instrumentation leaves out a loop's own test, so the work on a block is known by its size. */
static void pace_block(size_t size) {
  steps += size / BYTES_A_STEP;
  while (steps >= next_band) enter_next_band();
}
