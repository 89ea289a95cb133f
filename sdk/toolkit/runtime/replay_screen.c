/* Runs many crashing inputs in one process.
 *
 * AddressSanitizer finds a bad access before it happens, so memory is still whole at that point.
 * Its reporting function is redirected here, to note the stacks and jump back to the next input.
 * That spares the fork, the full report and the exit, which are nearly all of a replay's cost. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include "replay_server.h"

#ifdef __x86_64__

WEAK void __asan_get_shadow_mapping(size_t* scale, size_t* offset);
WEAK const char* __asan_locate_address(void* address, char* name, size_t name_size, void** start,
                                       size_t* size);
WEAK size_t __asan_get_alloc_stack(void* address, void** trace, size_t size, int* thread);
WEAK size_t __asan_get_free_stack(void* address, void** trace, size_t size, int* thread);
WEAK int __sanitizer_get_module_and_offset_for_pc(void* pc, char* module, size_t size,
                                                  void** offset);

enum { MAX_FRAMES = 48, NEAR_STACK = 1 << 16 };

struct trace {
  uintptr_t first; /* Frames inside this one are the report's own. */
  size_t count;
  void* frames[MAX_FRAMES];
};

static void* access_reporter;
static void* double_free_reporter;
static sigjmp_buf next_input;
static pid_t main_thread; /* Zero unless this process screens. */
static char text[1 << 16];
static size_t length;

static void print(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const size_t wanted = vsnprintf(text + length, sizeof text - length, format, arguments);
  va_end(arguments);
  if (wanted < sizeof text - length) length += wanted;
}

static void print_frames(void* const* frames, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    char module[512];
    void* offset;
    if (__sanitizer_get_module_and_offset_for_pc(frames[i], module, sizeof module, &offset))
      print("#%zu 0x0 (%s+%p)\n", i, module, offset);
  }
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context* context, void* data) {
  struct trace* trace = data;
  int interrupted = 0;
  const uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
  if (pc == 0) return _URC_END_OF_STACK;
  /* A report shows the call that comes before a return address. */
  if (trace->count > 0 || pc == trace->first)
    trace->frames[trace->count++] = (void*)(interrupted ? pc : pc - 1);
  return trace->count < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void print_stack_from(uintptr_t pc) {
  struct trace trace = {.first = pc};
  _Unwind_Backtrace(add_frame, &trace);
  if (trace.count == 0) _exit(1);
  print_frames(trace.frames, trace.count);
}

static const char* kind_of_access(uintptr_t address, size_t size) {
  size_t scale, offset;
  __asan_get_shadow_mapping(&scale, &offset);
  const unsigned char* shadow = (const unsigned char*)((address >> scale) + offset);
  if (*shadow == 0 && size > (size_t)1 << scale) ++shadow;
  if (*shadow > 0 && *shadow < 128) ++shadow;
  switch (*shadow) {
    case 0xfa:
      return "heap-buffer-overflow";
    case 0xfd:
      return "heap-use-after-free";
    case 0xf1:
      return "stack-buffer-underflow";
    case 0xf2:
    case 0xf3:
      return "stack-buffer-overflow";
    case 0xf9:
      return "global-buffer-overflow";
    default:
      _exit(1);
  }
}

static void print_object(char* address) {
  char name[128] = "";
  void* start = NULL;
  size_t size = 0;
  const char* region = __asan_locate_address(address, name, sizeof name, &start, &size);
  char* end = (char*)start + size;
  if (!strcmp(region, "stack")) {
    print("[0, %zu) '%s' <== Memory access at offset %td\n", size, name, address - (char*)start);
  } else if (!strcmp(region, "global")) {
    print("%p is located near global variable '%s' (%p) of size %zu\n", address, name, start, size);
  } else if (!strcmp(region, "heap")) {
    void* frames[MAX_FRAMES];
    int thread;
    print("%p is located near %zu-byte region [%p,%p)\n", address, size, start, end);
    print("freed by thread T0 here:\n");
    print_frames(frames, __asan_get_free_stack(address, frames, MAX_FRAMES, &thread));
    print("allocated by thread T0 here:\n");
    print_frames(frames, __asan_get_alloc_stack(address, frames, MAX_FRAMES, &thread));
  }
}

/* Takes the place, and the leading parameters, of __asan::ReportGenericError. */
static void on_bad_access(uintptr_t pc, uintptr_t bp, uintptr_t sp, uintptr_t address,
                          _Bool is_write, size_t size) {
  (void)pc, (void)bp, (void)sp;
  if (gettid() != main_thread) _exit(1);
  print("ERROR: AddressSanitizer: %s on address %p\n", kind_of_access(address, size), address);
  print("%s of size %zu at %p\n", is_write ? "WRITE" : "READ", size, address);
  print_stack_from((uintptr_t)__builtin_return_address(0));
  print_object((char*)address);
  siglongjmp(next_input, 1);
}

static void on_fault(int signal, siginfo_t* info, void* data) {
  (void)signal;
  const greg_t* registers = ((ucontext_t*)data)->uc_mcontext.gregs;
  const uintptr_t address = (uintptr_t)info->si_addr;
  const int stack_overflowed = address - registers[REG_RSP] + NEAR_STACK < 2 * NEAR_STACK;
  if (gettid() != main_thread || stack_overflowed) _exit(1);
  /* The kernel gives no address for one that no page could have. */
  print("ERROR: AddressSanitizer: SEGV on unknown address");
  print(info->si_code == SI_KERNEL ? "\n" : " 0x%012zx\n", address);
  print("The signal is caused by a %s memory access.\n", registers[REG_ERR] & 2 ? "WRITE" : "READ");
  print_stack_from(registers[REG_RIP]);
  siglongjmp(next_input, 1);
}

/* Takes the place of __asan::ReportDoubleFree. */
static void on_double_free(char* address) {
  if (gettid() != main_thread) _exit(1);
  print("ERROR: AddressSanitizer: attempting double-free on %p\n", address);
  print_stack_from((uintptr_t)__builtin_return_address(0));
  print_object(address);
  siglongjmp(next_input, 1);
}

/* What the assert macro calls. */
void __assert_fail(const char* assertion, const char* file, unsigned line, const char* function) {
  if (gettid() != main_thread) {
    __typeof__(__assert_fail)* fail = dlsym(RTLD_NEXT, "__assert_fail");
    fail(assertion, file, line, function);
  }
  print("%s:%u: %s: Assertion `%s' failed.\n", file, line, function, assertion);
  print_stack_from((uintptr_t)__builtin_return_address(0));
  siglongjmp(next_input, 1);
}

/* Overwrites a function's first instructions, in this process alone, with a jump. */
static int redirect(char* function, const void* destination) {
  unsigned char jump[] = {0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xe0}; /* mov rax; jmp rax */
  memcpy(jump + 2, &destination, sizeof destination);
  char* page = function - (uintptr_t)function % getpagesize();
  const size_t span = function + sizeof jump - page;
  if (!function || mprotect(page, span, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return 0;
  memcpy(function, jump, sizeof jump);
  return 1;
}

void prepare_screening(void) {
  access_reporter = program_symbol("_ZN6__asan18ReportGenericErrorEmmmmbmjb");
  double_free_reporter =
      program_symbol("_ZN6__asan16ReportDoubleFreeEmPN11__sanitizer18BufferedStackTraceE");
  if (!__sanitizer_get_module_and_offset_for_pc) return;
  /* The first stack loads the list of modules and the unwinder's tables, for full reports too. */
  print_stack_from((uintptr_t)__builtin_return_address(0));
}

void screen(const char* inputs, size_t bytes, int report) {
  if (!redirect(access_reporter, on_bad_access)) return;
  redirect(double_free_reporter, on_double_free);
  const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaction(SIGSEGV, &action, NULL);
  main_thread = gettid();
  for (size_t at = 0, index = 0; at < bytes; ++index) {
    uint32_t size;
    memcpy(&size, inputs + at, sizeof size);
    const char* input = inputs + at + sizeof size;
    at += sizeof size + size;
    length = 0;
    print("\f%zu\n", index);
    if (sigsetjmp(next_input, 1) == 0) run_harness(input, size);
    if (write(report, text, length) < 0) return;
  }
}

#else

/* Elsewhere nothing is screened, and each input gets a fork. */
void prepare_screening(void) {}
void screen(const char* inputs, size_t bytes, int report) {
  (void)inputs, (void)bytes, (void)report;
}

#endif
