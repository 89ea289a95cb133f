/* Crashes. AddressSanitizer finds a bad access before it happens, so memory is still whole, and the
 * probe can note the fault and jump to the next input. */
#pragma once

#include <sys/time.h>
#include <ucontext.h>

#include "memory.h"
#include "missteps.h"

enum { NEAR_STACK = 1 << 16, SMALLEST_REDZONE = 12, TICK_MS = 10 };

void __asan_get_shadow_mapping(size_t* scale, size_t* offset);
const char* __asan_locate_address(void* address, char* name, size_t name_size, void** start,
                                  size_t* size);
size_t __asan_get_free_stack(void* address, void** trace, size_t size, int* thread);
const char* __asan_get_report_description(void);

static unsigned ticks;

static uint8_t poison_at(uintptr_t address, size_t size) {
  size_t scale, offset;
  __asan_get_shadow_mapping(&scale, &offset);
  const uint8_t* shadow = (const uint8_t*)((address >> scale) + offset);
  if (*shadow == 0 && size > (size_t)1 << scale) ++shadow;
  return *shadow > 0 && *shadow < 128 ? shadow[1] : shadow[0];
}

static const char* kind_of(uint8_t poison) {
  static const char* const kinds[] = {[0x1] = "stack-buffer-underflow",
                                      [0x2] = "stack-buffer-overflow",
                                      [0x3] = "stack-buffer-overflow",
                                      [0x5] = "stack-use-after-return",
                                      [0x7] = "use-after-poison",
                                      [0x8] = "stack-use-after-scope",
                                      [0x9] = "global-buffer-overflow",
                                      [0xa] = "heap-buffer-overflow",
                                      [0xc] = "container-overflow",
                                      [0xd] = "heap-use-after-free",
                                      [0xf] = NULL};
  if (poison == 0xca || poison == 0xcb) return "dynamic-stack-buffer-overflow";
  return poison >= 0xf0 && kinds[poison & 15] ? kinds[poison & 15] : "wild-access";
}

static void note_object(void* address) {
  struct probe_fault* fault = &work->fault;
  void* start = NULL;
  size_t size = 0;
  const char* region =
      __asan_locate_address(address, fault->name, sizeof fault->name, &start, &size);
  if (!start) return;
  SET_TEXT(region, region);
  fault->object_size = size;
  fault->offset = (char*)address - (char*)start;
  if (*region != 'h') return;
  void* frames[PROBE_HEAP_FRAMES];
  int thread;
  copy_frames(fault->allocated, frames,
              __asan_get_alloc_stack(address, frames, PROBE_HEAP_FRAMES, &thread));
  copy_frames(fault->freed, frames,
              __asan_get_free_stack(address, frames, PROBE_HEAP_FRAMES, &thread));
}

/* A variable's slack is its redzone. That of a global holds zeros in every layout, so what is read
 * there would pass for a result. */
static int is_in_slack(uintptr_t address, size_t size, int is_write) {
  const uint8_t poison = poison_at(address, size);
  if (poison == 0xf7) return size <= SLACK;
  if (poison == 0xfd) return !is_write; /* A freed block keeps its content in quarantine. */
  if (poison != 0xf2 && poison != 0xf3 && !(poison == 0xf9 && is_write)) return 0;
  char name[8];
  void* start = NULL;
  size_t length = 0;
  __asan_locate_address((void*)address, name, sizeof name, &start, &length);
  return address - (uintptr_t)start < length + SMALLEST_REDZONE &&
         size <= length + SMALLEST_REDZONE;
}

/* Takes the place of __asan::ReportGenericError, which every check of an access calls. */
void __wrap__ZN6__asan18ReportGenericErrorEmmmmbmjb(uintptr_t pc, uintptr_t bp, uintptr_t sp,
                                                    uintptr_t address, _Bool is_write,
                                                    size_t size) {
  (void)pc, (void)sp;
  if (!work || !work->is_running) return;
  if (request.flags & PROBE_SLACK && is_in_slack(address, size, is_write)) {
    note_misstep(((const uintptr_t*)bp)[1], PROBE_BOUNDS); /* `bp` is the checking function's. */
    return;
  }
  note_fault("wild-access");
  SET_TEXT(access, is_write ? "WRITE" : "READ");
  work->fault.size = size;
  SET_TEXT(kind, kind_of(poison_at(address, size)));
  note_object((void*)address);
  end_run(PROBE_CRASHED);
}

void __wrap__ZN6__asan16ReportDoubleFreeEmPN11__sanitizer18BufferedStackTraceE(void* block) {
  note_fault("double-free");
  note_object(block);
  end_run(PROBE_CRASHED);
}

/* Any other error. The sanitizer holds locks here. */
void __asan_on_error(void) {
  if (!work) return;
  note_fault(__asan_get_report_description());
  is_spoilt = 1;
  end_run(PROBE_CRASHED);
}

void __wrap___assert_fail(void) { crash("assertion-failure"); }
void __wrap_abort(void) { crash("abort"); }

static void on_exit_call(void) {
  if (!in_harness) return;
  is_spoilt = 1;
  crash("exit");
}

static uintptr_t stack_pointer(const ucontext_t* context) {
#ifdef __x86_64__
  return context->uc_mcontext.gregs[REG_RSP];
#else
  return context->uc_mcontext.sp;
#endif
}

static void on_signal(int number, siginfo_t* info, void* context) {
  const uintptr_t address = (uintptr_t)info->si_addr;
  if (number == SIGFPE) crash("division-by-zero");
  if (number == SIGILL || number == SIGTRAP) crash("illegal-instruction");
  if (number == SIGABRT) {
    is_spoilt = 1;
    crash("abort");
  }
  if (address - stack_pointer(context) + NEAR_STACK < 2 * NEAR_STACK) {
    is_spoilt = 1; /* It may have struck inside the allocator. */
    crash("stack-overflow");
  }
  crash(info->si_code != SI_KERNEL && address < 4096 ? "null-dereference" : "wild-access");
}

/* For a run that is slow without comparing anything. */
static void on_tick(int number) {
  (void)number;
  if (!in_harness || ++ticks * TICK_MS < request.milliseconds) return;
  is_spoilt = 1;
  crash("timeout");
}

static void catch_signals(void) {
  static const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
  static char stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  const struct sigaction fault = {.sa_sigaction = on_signal,
                                  .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) sigaction(numbers[i], &fault, NULL);
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
}

static void start_ticks(void) {
  const struct timeval tick = {0, TICK_MS * 1000};
  setitimer(ITIMER_PROF, &(struct itimerval){tick, tick}, NULL);
}
