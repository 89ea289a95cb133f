/* Keeps alive, for LeakSanitizer, every pointer that the harness gets to see. A block that leaks
 * even so was lost by the library.
 *
 * All code is built with -O0 and -finstrument-functions, and the harness's own functions are in the
 * section crs_harness. A harness may drop a result unread, so each return to it hits a breakpoint.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __x86_64__
typedef uint8_t instruction;
#define BREAKPOINT 0xcc
#else
typedef uint32_t instruction;
#define BREAKPOINT 0xd4200000
#endif

enum { MOST_WORDS = 262139, MOST_PROBES = 64 };

extern char __start_crs_harness[], __stop_crs_harness[];
extern int __asan_option_detect_stack_use_after_return __attribute__((weak));
void __real_free(void* block);

uintptr_t crs_handed_over[MOST_WORDS]; /* Not static, or the compiler could drop it. */
static instruction *after_call, original;
static _Thread_local const uintptr_t* entry_frame; /* Of the harness's outermost function. */

static int is_harness(const char* code) {
  return code >= __start_crs_harness && code < __stop_crs_harness;
}

static void hold(uintptr_t word) {
  for (size_t probe = 0; probe < MOST_PROBES; probe++) {
    uintptr_t* slot = &crs_handed_over[(word + probe) % MOST_WORDS];
    if (*slot == 0) *slot = word;
    if (*slot == word) return;
  }
}

/* A function's variables lie between its frame pointer and that of the function which it called. */
static void hold_harness_variables(const uintptr_t* start, const uintptr_t* frame) {
  for (int is_own = 1; frame > start && frame <= entry_frame;) {
    while (is_own && start < frame) hold(*start++);
    is_own = is_harness((const char*)frame[1]);
    start = frame;
    frame = (const uintptr_t*)frame[0];
  }
}

static void write_instruction(instruction code) {
  *after_call = code;
  __builtin___clear_cache((char*)after_call, (char*)(after_call + 1));
}

static void on_breakpoint(int number, siginfo_t* info, void* context) {
  (void)number, (void)info;
  mcontext_t* machine = &((ucontext_t*)context)->uc_mcontext;
#ifdef __x86_64__
  greg_t* registers = machine->gregs;
  const uintptr_t results[] = {registers[REG_RAX], registers[REG_RDX]};
  hold_harness_variables((uintptr_t*)registers[REG_RSP], (uintptr_t*)registers[REG_RBP]);
  registers[REG_RIP] = (greg_t)after_call;
#else
  const uintptr_t results[] = {machine->regs[0], machine->regs[1]};
  hold_harness_variables((uintptr_t*)machine->sp, (uintptr_t*)machine->regs[29]);
#endif
  hold(results[0]);
  hold(results[1]);
  write_instruction(original);
}

static void start(void) {
  const uintptr_t first = (uintptr_t)__start_crs_harness & -(uintptr_t)getpagesize();
  mprotect((void*)first, (uintptr_t)__stop_crs_harness - first, PROT_READ | PROT_WRITE | PROT_EXEC);
  static struct sigaction action = {.sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, NULL);
}

void __cyg_profile_func_enter(void* function, void* caller) {
  (void)caller;
  if (!is_harness(function)) return;
  const uintptr_t* own = __builtin_frame_address(0);
  if (!entry_frame) start();
  if ((const uintptr_t*)own[0] > entry_frame) entry_frame = (const uintptr_t*)own[0];
}

void __cyg_profile_func_exit(void* function, void* caller) {
  const uintptr_t* own = __builtin_frame_address(0);
  /* A callback's arguments are among its variables. */
  if (is_harness(function)) hold_harness_variables(own, (const uintptr_t*)own[0]);
  if (!entry_frame || !is_harness(caller) || *(instruction*)caller == BREAKPOINT) return;
  after_call = caller;
  original = *after_call;
  write_instruction(BREAKPOINT);
}

/* The harness's own free may be the wrong way to release a block that others hang from. */
void __wrap_free(void* block) {
  if (!is_harness(__builtin_return_address(0))) __attribute__
    ((musttail)) return __real_free(block);
  hold((uintptr_t)block);
}

/* The harness's variables must be on the real stack. */
__attribute__((constructor)) static void use_real_stack(void) {
  if (&__asan_option_detect_stack_use_after_return) __asan_option_detect_stack_use_after_return = 0;
}
