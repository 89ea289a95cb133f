/* What the harness gets from the library. Its functions lie in a section of their own, and it has
 * been rewritten to report its calls: see watch_prelude.h. */
#pragma once

#include "state.h"

enum { LONGEST_TEXT = 4096 };

int __asan_address_is_poisoned(const volatile void* address);
int __sanitizer_get_ownership(const volatile void* block);

static int printed = -1;

/* Addresses differ from one build to the next, so all count as one value. */
static void mix_word(uint64_t* digest, uint64_t value) {
  mix(digest, is_address(value) ? PROBE_OBJECT : value);
}

static void note_answer(int site, uint32_t answer, int64_t value) {
  struct probe_record* record = &work->record;
  if (site < PROBE_SITES) record->answers[site] |= answer;
  record->errors += answer == PROBE_NEGATIVE || answer == PROBE_NULL;
  if (record->call_count < PROBE_CALLS)
    work->calls[record->call_count++] = (struct probe_call){site, answer, value};
  mix_word(&record->result, value);
}

void crs_watch_argument(long long value) {
  if (in_harness) mix_word(&work->record.result, value);
}

void crs_watch_integer(int site, long long value) {
  if (in_harness)
    note_answer(site, value < 0 ? PROBE_NEGATIVE : value ? PROBE_POSITIVE : PROBE_ZERO, value);
}

/* From the harness that crs wraps around a program. */
void crs_watch_status(int status) {
  if (in_harness) note_answer(0, status ? PROBE_NEGATIVE : PROBE_ZERO, status);
}

void crs_watch_real(int site, double value) {
  (void)site;
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  if (in_harness) mix(&work->record.result, bits);
}

void crs_watch_pointer(int site, const volatile void* pointer) {
  if (in_harness) note_answer(site, pointer ? PROBE_OBJECT : PROBE_NULL, pointer != NULL);
}

/* A char pointer need not be a string. It counts as one if it ends within its object. */
static void mix_text(uint64_t* digest, const volatile char* text) {
  uint64_t longer = *digest;
  for (int at = 0; at < LONGEST_TEXT; at++) {
    if (__asan_address_is_poisoned(text + at) && !(at > 0 && request.flags & PROBE_SLACK)) return;
    if (!text[at]) break;
    mix(&longer, (uint8_t)text[at]);
  }
  *digest = longer;
}

void crs_watch_text(int site, const volatile char* text) {
  crs_watch_pointer(site, text);
  if (text && in_harness) mix_text(&work->record.result, text);
}

/* The harness's own variables, after a call that was given their addresses. */

static void mix_bytes(uint64_t* digest, const volatile void* start, size_t size, int is_text) {
  const volatile uint8_t* bytes = start;
  for (size_t at = 0; at < size && at < 16 * LONGEST_TEXT && (bytes[at] || !is_text); at++)
    mix(digest, bytes[at]);
}

void crs_watch_value(const volatile void* start, size_t size) {
  if (in_harness) mix_bytes(&work->record.contents, start, size, 0);
}

void crs_watch_characters(const volatile void* start, size_t size) {
  if (in_harness) mix_bytes(&work->record.contents, start, size, 1);
}

void crs_watch_string(const volatile void* start, size_t size) {
  (void)size;
  const char* text = *(const char* const volatile*)start;
  if (in_harness && __sanitizer_get_ownership(text)) mix_text(&work->record.contents, text);
}

void crs_watch_member(const volatile void* start, size_t size) {
  if (in_harness) mix_bytes(&work->record.members, start, size, 0);
}

/* The input is no result, and globals carry over from one run to the next. */
static int is_result(uintptr_t code, uintptr_t address) {
  return is_in_harness(code) && in_harness && !is_between(address, input, input + input_size) &&
         !is_between(address, __data_start, _end);
}

#define ON_LOAD(bytes, type)                              \
  void __sanitizer_cov_load##bytes(const type* address) { \
    if (!is_result(CALLER, (uintptr_t)address)) return;   \
    for (size_t i = 0; i < (bytes) / sizeof(type); i++)   \
      mix_word(&work->record.result, address[i]);         \
  }
ON_LOAD(1, uint8_t)
ON_LOAD(2, uint16_t)
ON_LOAD(4, uint32_t)
ON_LOAD(8, uint64_t)
ON_LOAD(16, uint64_t)

_Noreturn void __real___cxa_throw(void* object, void* type, void* destructor) WEAK;
_Noreturn void __wrap___cxa_throw(void* object, void* type, void* destructor) {
  if (in_harness) {
    work->record.answers[PROBE_SITES - 1] |= PROBE_NEGATIVE;
    work->record.errors++;
  }
  __real___cxa_throw(object, type, destructor);
}

static void capture_output(void) {
  printed = memfd_create("stdout", 0);
  dup2(printed, STDOUT_FILENO);
}

static void take_output(void) {
  fflush(stdout);
  if (syscall(SYS_lseek, printed, 0, SEEK_CUR) <= 0) return;
  static uint8_t bytes[1 << 16];
  const long count = syscall(SYS_pread64, printed, bytes, sizeof bytes, 0);
  mix_bytes(&work->record.result, bytes, count > 0 ? count : 0, 0);
  syscall(SYS_ftruncate, printed, 0);
  syscall(SYS_lseek, printed, 0, SEEK_SET);
}
