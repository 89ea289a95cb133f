/* Serves a program that is no fuzzer, and reports the signals of one that has no sanitizer. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "replay_server.h"

enum { NEAR_STACK = 1 << 16, INPUT_DESCRIPTOR = 199 };

void run_program(int (*program_main)(int, char**, char**), int argc, char** argv, const char* data,
                 size_t size) {
  static const char path[] = "/proc/self/fd/199";
  dup2(memfd_create("input", 0), INPUT_DESCRIPTOR);
  if (write(INPUT_DESCRIPTOR, data, size) != (ssize_t)size) _exit(FAILED);
  dup2(open(path, O_RDONLY), STDIN_FILENO);
  for (int i = 1; i < argc; ++i) {
    const char* word = argv[i];
    const char* mark = strstr(word, "@@");
    if (mark && asprintf(&argv[i], "%.*s%s%s", (int)(mark - word), word, path, mark + 2) < 0)
      _exit(FAILED);
  }
  exit(program_main(argc, argv, environ));
}

static void print_bad_access(const siginfo_t* info, const ucontext_t* context) {
#ifdef __x86_64__
  const uintptr_t stack = context->uc_mcontext.gregs[REG_RSP];
#else
  const uintptr_t stack = context->uc_mcontext.sp;
#endif
  /* The processor gives no address for one that cannot exist. */
  if (info->si_code == SI_KERNEL) {
    PRINT("SEGV\n");
  } else if ((uintptr_t)info->si_addr - stack + NEAR_STACK < 2 * NEAR_STACK) {
    PRINT("stack-overflow\n");
  } else {
    PRINT("SEGV on unknown address 0x%lx\n", (unsigned long)info->si_addr);
#ifdef __x86_64__
    PRINT("The signal is caused by a %s memory access.\n",
          context->uc_mcontext.gregs[REG_ERR] & 2 ? "WRITE" : "READ");
#endif
  }
}

static void on_signal(int number, siginfo_t* info, void* context) {
  PRINT("\n==%d==ERROR: Signal: ", getpid());
  if (number == SIGSEGV || number == SIGBUS)
    print_bad_access(info, context);
  else
    PRINT("%s\n", number == SIGABRT ? "ABRT" : number == SIGFPE ? "FPE" : "ILL");
  print_interrupted_stack();
  _exit(FAILED);
}

void report_signals(void) {
  static const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
  static char stack[1 << 17];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; ++i)
    sigaction(numbers[i], &action, NULL);
}
