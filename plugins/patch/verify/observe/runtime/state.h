/* What the parts of the probe share. Together they are one translation unit. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include "protocol.h"

#define WEAK __attribute__((weak))
#define CALLER ((uintptr_t)__builtin_return_address(0))
#define FRAME ((uintptr_t)__builtin_frame_address(0))

extern const char __executable_start[], etext[], __data_start[], _end[];
extern const char __start_crs_harness[] WEAK, __stop_crs_harness[] WEAK;

/* The run in hand. The server shares it, and so can finish the record of a child that died. */
static struct work {
  struct probe_record record;
  struct probe_fault fault;
  struct probe_call calls[PROBE_CALLS];
  struct probe_block blocks[PROBE_MOST_BLOCKS];
  struct probe_comparison comparisons[PROBE_MOST_COMPARISONS];
  struct probe_misstep missteps[PROBE_MOST_MISSTEPS];
  struct probe_kept kept[PROBE_MOST_KEPT];
  size_t done, next_input, reply_bytes;
  int is_running;
}* work;

static struct probe_request request;
static const uint8_t* input;
static size_t input_size;
static _Thread_local int in_harness;
static uintptr_t entry_frame;
static sigjmp_buf escape;
static int is_spoilt; /* The process may hold a lock, and must end after this run. */

/* The sanitizer checks its own memset, and the probe writes to poisoned memory on purpose. */
static void* (*plain_memset)(void*, int, size_t);
static int fill_byte;

void crs_probe_anchor(void) {}

static int is_between(uintptr_t address, const void* start, const void* end) {
  return address - (uintptr_t)start < (uintptr_t)end - (uintptr_t)start;
}

static int is_in_program(uintptr_t code) { return is_between(code, __executable_start, etext); }
static int is_in_harness(uintptr_t code) {
  return is_between(code, __start_crs_harness, __stop_crs_harness);
}

static int is_address(uint64_t value) {
  return (value >> 40 && !(value >> 48)) || is_between(value, __executable_start, _end);
}

static void set_bit(uint64_t* words, uint64_t bit) { words[bit / 64] |= (uint64_t)1 << bit % 64; }

static int32_t relative(uintptr_t code) { return (int32_t)(code - (uintptr_t)crs_probe_anchor); }

static int is_in_focus(uintptr_t code) {
  const int32_t address = relative(code);
  for (uint32_t i = 0; i < request.range_count && address >= request.ranges[i].first; i++)
    if (address < request.ranges[i].end) return 1;
  return 0;
}

static void mix(uint64_t* digest, uint64_t value) {
  *digest = (*digest ^ value) * 0x9e3779b97f4a7c15U + 1;
  *digest ^= *digest >> 29;
}

static _Noreturn void end_run(uint32_t end) {
  work->record.end = end;
  if (!in_harness) _exit(0); /* On another thread. */
  siglongjmp(escape, 1);
}

struct unwinding {
  size_t count;
  uintptr_t innermost;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context* context, void* data) {
  struct unwinding* state = data;
  int interrupted = 0;
  const uintptr_t code = _Unwind_GetIPInfo(context, &interrupted);
  if (interrupted) *state = (struct unwinding){0}; /* What came before was the signal's handler. */
  if (!is_in_program(code)) return _URC_NO_REASON;
  if (!state->innermost) state->innermost = _Unwind_GetCFA(context);
  work->fault.stack_span = _Unwind_GetCFA(context) - state->innermost;
  work->fault.stack[state->count++] = relative(interrupted ? code : code - 1);
  return state->count < PROBE_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void copy_text(char* to, size_t room, const char* text) {
  size_t at = 0;
  for (; at + 1 < room && text[at]; at++) to[at] = text[at];
  to[at] = 0;
}
#define SET_TEXT(member, text) copy_text(work->fault.member, sizeof work->fault.member, text)

static void note_fault(const char* kind) {
  plain_memset(&work->fault, 0, sizeof work->fault);
  SET_TEXT(kind, kind);
  struct unwinding state = {0};
  _Unwind_Backtrace(add_frame, &state);
  if (state.count < PROBE_FRAMES) work->fault.stack[state.count] = 0;
}

static _Noreturn void crash(const char* kind) {
  note_fault(kind);
  end_run(PROBE_CRASHED);
}

static void copy_frames(int32_t* to, void* const* frames, size_t count) {
  for (size_t from = 0, kept = 0; from < count && kept < PROBE_HEAP_FRAMES; from++)
    if (is_in_program((uintptr_t)frames[from])) to[kept++] = relative((uintptr_t)frames[from] - 1);
}
