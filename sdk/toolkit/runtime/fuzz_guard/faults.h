/* Ways out of an execution: a sanitizer's report, a fatal signal, a hang. */
#pragma once

#include "allocations.h"

/* `frame` is that of the function which the faulty code called. */
static _Noreturn void abandon(const uintptr_t* frame) {
  if (!counts) abort(); /* In a static constructor, or LLVMFuzzerInitialize. */
  note_crash(site_at(frame[1], (const uintptr_t*)frame[0]));
  if (!in_harness) end_process(); /* On another thread. */
  _longjmp(escape, 1);
}

/* crs passes --wrap to the linker for each of these names. */
#define FAULT(name) \
  void __wrap_##name(void) { abandon(FRAME); }
/* clang-format off */
FAULT(__asan_report_load1) FAULT(__asan_report_store1)
FAULT(__asan_report_load2) FAULT(__asan_report_store2)
FAULT(__asan_report_load4) FAULT(__asan_report_store4)
FAULT(__asan_report_load8) FAULT(__asan_report_store8)
FAULT(__asan_report_load16) FAULT(__asan_report_store16)
FAULT(__asan_report_load_n) FAULT(__asan_report_store_n)
FAULT(__msan_warning_noreturn) FAULT(__msan_warning_with_origin_noreturn)
FAULT(__ubsan_handle_add_overflow_abort) FAULT(__ubsan_handle_sub_overflow_abort)
FAULT(__ubsan_handle_mul_overflow_abort) FAULT(__ubsan_handle_negate_overflow_abort)
FAULT(__ubsan_handle_divrem_overflow_abort) FAULT(__ubsan_handle_shift_out_of_bounds_abort)
FAULT(__ubsan_handle_out_of_bounds_abort) FAULT(__ubsan_handle_type_mismatch_v1_abort)
FAULT(__ubsan_handle_pointer_overflow_abort) FAULT(__ubsan_handle_load_invalid_value_abort)
FAULT(__ubsan_handle_float_cast_overflow_abort) FAULT(__ubsan_handle_nonnull_arg_abort)
FAULT(__assert_fail)
    /* clang-format on */

    static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

struct registers {
  uintptr_t address, stack, frame;
};

static struct registers registers_of(const ucontext_t* context) {
  const mcontext_t* machine = &context->uc_mcontext;
#ifdef __x86_64__
  return (struct registers){machine->gregs[REG_RIP], machine->gregs[REG_RSP],
                            machine->gregs[REG_RBP]};
#else
  return (struct registers){machine->pc, machine->sp, machine->regs[29]};
#endif
}

static void on_signal(int number, siginfo_t* info, void* context) {
  const struct registers at = registers_of(context);
  const int is_frame = in_harness && at.frame >= at.stack && at.frame < (uintptr_t)entry_frame;
  if (number == SIGSEGV && (uintptr_t)info->si_addr - at.stack + 65536 < 131072)
    note_crash(STACK_OVERFLOW);
  else
    note_crash((is_frame ? offset_of(((uintptr_t*)at.frame)[1]) << 32 : 0) | offset_of(at.address));
  if (!in_harness) end_process();
  _longjmp(escape, 1);
}

static unsigned patience; /* In ticks. */
static uintptr_t code_start = UINTPTR_MAX, code_end;

/* Counts CPU time, so that a busy machine makes no hangs. The first hangs are waited out and kept;
 * after them, an execution is cut short once it is far slower than those that end. */
static void on_tick(int number, siginfo_t* info, void* context) {
  (void)number, (void)info;
  static uint64_t watched, ticks, useful_ticks, first_execution;
  earn_credit();
  if (!in_harness) return;
  if (!first_execution) first_execution = counts->executions - 1;
  useful_ticks++;
  ticks = watched == counts->executions ? ticks + 1 : 0;
  watched = counts->executions;
  const int is_wanted = counts->hangs < KEPT_HANGS;
  /* Other code than the target's may hold a lock. */
  const uintptr_t address = registers_of(context).address;
  const uint64_t slow = 1 + 50 * (useful_ticks - ticks) / (watched - first_execution + 1);
  const uint64_t limit = is_wanted                    ? patience
                         : slow < TICKS_A_SECOND / 10 ? slow
                                                      : TICKS_A_SECOND / 10;
  if (ticks < limit || address < code_start || address > code_end) return;
  useful_ticks -= ticks + 1;
  counts->hangs++;
  if (!has_crashed++ && is_wanted) keep("timeout", HANG);
  _longjmp(escape, 1);
}

static void start_ticks(void) {
  for (size_t edge = 0; edge < edges; edge++) {
    const uintptr_t address = __start___sancov_pcs[2 * edge];
    if (address > 1 && address < code_start) code_start = address;
    if (address + 256 > code_end)
      code_end = address + 256; /* The last block's length is unknown. */
  }
  patience = (unsigned)atoi(getenv("CRS_FUZZ_SECONDS")) * TICKS_A_SECOND;
  static struct sigaction action = {.sa_sigaction = on_tick,
                                    .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER};
  static struct itimerval timer = {{0, 1000000 / TICKS_A_SECOND}, {0, 1000000 / TICKS_A_SECOND}};
  sigaction(SIGVTALRM, &action, NULL);
  setitimer(ITIMER_VIRTUAL, &timer, NULL);
}

#ifdef CRS_ADDRESS_SANITIZER
void* __asan_region_is_poisoned(const void* start, size_t size);
void* __asan_get_report_bp(void);
int __asan_get_report_access_type(void);
void* __real___asan_memcpy(void* to, const void* from, size_t size);
void* __real___asan_memmove(void* to, const void* from, size_t size);
void* __real___asan_memset(void* to, int byte, size_t size);

static void* (*plain_memmove)(void*, const void*, size_t);
static void* (*plain_memset)(void*, int, size_t);

static inline int is_bad(const void* start, size_t size) {
  return size >> 40 || __asan_region_is_poisoned(start, size);
}

void* __wrap___asan_memcpy(void* to, const void* from, size_t size) {
  if (!in_harness) return __real___asan_memcpy(to, from, size);
  const size_t distance =
      to > from ? (uintptr_t)to - (uintptr_t)from : (uintptr_t)from - (uintptr_t)to;
  if (is_bad(to, size) || is_bad(from, size) || (distance && distance < size)) abandon(FRAME);
  return plain_memmove(to, from, size);
}

void* __wrap___asan_memmove(void* to, const void* from, size_t size) {
  if (!in_harness) return __real___asan_memmove(to, from, size);
  if (is_bad(to, size) || is_bad(from, size)) abandon(FRAME);
  return plain_memmove(to, from, size);
}

void* __wrap___asan_memset(void* to, int byte, size_t size) {
  if (!in_harness) return __real___asan_memset(to, byte, size);
  if (is_bad(to, size)) abandon(FRAME);
  return plain_memset(to, byte, size);
}

/* An error in strlen, free or the like. The sanitizer holds locks here, so there is no leaving,
 * but it lets the execution go on. That does no harm unless the call is about to write. */
void __asan_on_error(void) {
  if (!counts) return;
  const uintptr_t* frame = __asan_get_report_bp();
  if (!frame) frame = FRAME;
  note_crash(site_at(frame[1], (const uintptr_t*)frame[0]));
  if (__asan_get_report_access_type() == 1 || has_crashed > 16) end_process();
}
#endif
