/* Makes a libFuzzer harness of a program that reads a file. The program's main has been renamed
 * and its calls of exit come here. ARGUMENTS is defined above, with `path` for the input file. */
#define _GNU_SOURCE
#include <getopt.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef ARGUMENTS
#define ARGUMENTS "program", path
#endif

int crs_program_main(int argc, char** argv);
void __real_exit(int status);

/* Whatever is linked in to compare two builds is told how the program ended. */
void crs_watch_status(int status) __attribute__((weak));

static jmp_buf ended;
static _Thread_local char* program_frame;

void __wrap_exit(int status) {
  /* A fuzzer may have left the program by a jump of its own, and now ends from further up. */
  const int in_program = (char*)__builtin_frame_address(0) <= program_frame;
  if (in_program && crs_watch_status) crs_watch_status(status);
  if (in_program) _longjmp(ended, 1);
  __real_exit(status);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static int file = -1;
  static char path[32];
  if (file < 0) {
    file = memfd_create("input", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  }
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != (ssize_t)size) return 0;
  if (!freopen(path, "rb", stdin)) return 0;

  /* Programs may write to their arguments. */
  const char* words[] = {ARGUMENTS};
  enum { count = sizeof words / sizeof *words };
  char copies[count][256];
  char* argv[count + 1] = {0};
  for (int i = 0; i < count; i++) {
    snprintf(copies[i], sizeof copies[i], "%s", words[i]);
    argv[i] = copies[i];
  }

  const int first_free = dup(file);
  close(first_free);
  optind = 0;
  program_frame = __builtin_frame_address(0);
  if (!_setjmp(ended)) __wrap_exit(crs_program_main(count, argv));
  program_frame = NULL;
  /* A program counts on its end to close what it opened. */
  for (int descriptor = first_free; close(descriptor) == 0;) descriptor++;
  return 0;
}
