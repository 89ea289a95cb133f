/* An abandoned execution can leave one of the library's locks held, and every later one would wait
 * for it. Only a new process frees it. */
#pragma once

#include <pthread.h>
#include <time.h>

#include "state.h"

enum { LONGEST_REMEMBERED = 1 << 16 };

unsigned __real_sleep(unsigned seconds);
int __real_usleep(useconds_t microseconds);
int __real_pthread_mutex_lock(pthread_mutex_t* mutex);

static uint8_t abandoned[LONGEST_REMEMBERED];
static size_t abandoned_size;
static int has_abandoned;

static void remember_abandoned(void) {
  has_abandoned = 1;
  abandoned_size = input_size <= sizeof abandoned ? input_size : 0;
  memcpy(abandoned, input, abandoned_size);
}

/* The input that is blamed is skipped, if it is one that each process loads. */
static void restart_if_stuck(void) {
  if (!in_harness || !has_abandoned) return;
  write_file("ended", abandoned, abandoned_size);
  _exit(RESTART);
}

unsigned __wrap_sleep(unsigned seconds) {
  restart_if_stuck();
  return __real_sleep(seconds);
}

int __wrap_usleep(useconds_t microseconds) {
  restart_if_stuck();
  return __real_usleep(microseconds);
}

int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  if (!in_harness || !has_abandoned) return __real_pthread_mutex_lock(mutex);
  /* Another thread may hold it for a moment. */
  struct timespec limit;
  clock_gettime(CLOCK_REALTIME, &limit);
  limit.tv_sec += 1;
  const int error = pthread_mutex_timedlock(mutex, &limit);
  if (error == ETIMEDOUT) restart_if_stuck();
  return error;
}
