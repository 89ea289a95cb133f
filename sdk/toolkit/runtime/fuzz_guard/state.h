/* What the parts of the guard share. Together they are one translation unit. */
#pragma once

#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define WEAK __attribute__((weak))
#define FRAME ((uintptr_t*)__builtin_frame_address(0))

/* libFuzzer leaves an input out of its corpus on this answer, since version 15. */
#define TURN_DOWN (__clang_major__ >= 15 ? -1 : 0)

enum { RESTART = 75, MOST_SITES = 256, MOST_FATAL = 256 };
enum { TICKS_A_SECOND = 100, BANDS = 5 };
enum { STACK_OVERFLOW = 1, HANG = 2, FIRST_LEAK = 3 }; /* Sites that are no instruction. */

extern uint8_t __start___sancov_cntrs[] WEAK, __stop___sancov_cntrs[] WEAK;
extern uintptr_t __start___sancov_pcs[] WEAK;
extern const Elf64_Ehdr __ehdr_start;

int __real_LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
size_t __sanitizer_get_current_allocated_bytes(void) WEAK;
void __tsan_init(void) WEAK;

static const char* folder;
static unsigned quota;
static size_t edges, words; /* `words` of 64 bits hold a bit for each edge. */
static struct counts {
  uint64_t executions, crashes, nanoseconds_waited; /* crs reads these three. */
  uint64_t kept, hangs, nests, deepest, median_steps;
  uint64_t ticks[BANDS]; /* The time spent in each band of pace.h. */
}* counts;

static const uint8_t* input;
static size_t input_size;
static int has_crashed, was_cut_short;
static jmp_buf escape;
static uintptr_t* entry_frame;
static _Thread_local int in_harness;

static void* allocate(size_t size) {
  return mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* System calls are made directly, out of the sanitizers' sight. */

static int open_file(const char* name, int flags) {
  char path[4200];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0644);
}

/* Creates the file with `*size` bytes, or when that is zero maps it if it is there. */
static void* map_file(const char* name, size_t* size) {
  const int file = open_file(name, *size ? O_RDWR | O_CREAT : O_RDWR);
  if (file < 0) return NULL;
  if (*size) syscall(SYS_ftruncate, file, *size);
  *size = (size_t)syscall(SYS_lseek, file, 0, SEEK_END);
  void* memory = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  syscall(SYS_close, file);
  return memory == MAP_FAILED ? NULL : memory;
}

static void write_file(const char* name, const void* bytes, size_t size) {
  const int file = open_file("partial", O_WRONLY | O_CREAT | O_TRUNC);
  const int parent = open_file(".", O_RDONLY);
  syscall(SYS_write, file, bytes, size);
  syscall(SYS_renameat2, parent, "partial", parent, name, 0);
  syscall(SYS_close, file);
  syscall(SYS_close, parent);
}

static _Noreturn void end_process(void) {
  write_file("ended", input, input_size);
  _exit(RESTART);
}
