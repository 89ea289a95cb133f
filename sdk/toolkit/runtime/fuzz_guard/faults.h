/* Ways out of an execution: a sanitizer's report or a fatal signal. */
#pragma once

#include "sites.h"

/* `frame` is that of the function which the faulty code called. */
static _Noreturn void abandon(const uintptr_t* frame) {
  if (!counts) abort(); /* In a static constructor, or LLVMFuzzerInitialize. */
  note_crash(site_at(frame[1], (const uintptr_t*)frame[0]));
  if (!in_harness) end_process(); /* On another thread. */
  _longjmp(escape, 1);
}

static int has_plain_exit;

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

    /* A harness that catches exit itself defines that function, or this one. */
    void __real_exit(int status);
WEAK void __wrap_exit(int status) {
  if (in_harness && has_plain_exit) abandon(FRAME);
  __real_exit(status);
}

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
