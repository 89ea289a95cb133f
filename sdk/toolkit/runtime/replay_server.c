/* A fork server, preloaded into any libFuzzer program in place of its main. With CRS_PROGRAM
 * set it is any other program, whose main each child calls.
 *
 * A request on standard input is a `struct request`, then NAME=VALUE strings that each end in NUL,
 * then the input. A reply on standard output is a `struct reply`, then the child's output. The
 * first reply, which is empty, says that the harness is initialised. Errors that libFuzzer would
 * have caught are reported in its words, so that one parser reads both. */
#define _GNU_SOURCE
#include "replay_server.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

WEAK void __sanitizer_print_stack_trace(void);
WEAK int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void*, size_t),
                                                   void (*)(const volatile void*));
WEAK int __lsan_do_recoverable_leak_check(void);
WEAK void __msan_scoped_disable_interceptor_checks(void);
WEAK void __msan_scoped_enable_interceptor_checks(void);
WEAK void __msan_unpoison_param(size_t);
WEAK void __asan_init(void);
WEAK pid_t _Fork(void);
WEAK extern char __libc_single_threaded;

enum { SCREEN = 1, CHECK_LEAKS = 2 };

struct request {
  uint32_t flags, milliseconds, memory_mb, environment_bytes, input_bytes;
};

struct reply {
  uint32_t status; /* The exit status, or 128 plus a signal's number. */
  uint32_t output_bytes;
};

enum { OUTPUT_LIMIT = 1 << 20, TICK_MS = 50, GRACE_MS = 2000, SCREEN_MS = 2000 };
enum { MIN_SAMPLES = 200, MAX_SAMPLES = 2000 };

static int requests, replies, output;
static int (*harness)(const char*, size_t);
static struct request request;
static long live_blocks;
static int in_child;
static struct {
  int (*main)(int, char**, char**); /* NULL for a fuzzer. */
  int argc;
  char** argv;
} program;

void* program_symbol(const char* name) {
  static const char* image;
  if (!image) {
    struct stat status;
    const int file = open("/proc/self/exe", O_RDONLY);
    if (file < 0 || fstat(file, &status) != 0) return NULL;
    image = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
  }
  if (image == MAP_FAILED) return NULL;
  const ElfW(Ehdr)* header = (const ElfW(Ehdr)*)image;
  const ElfW(Shdr)* sections = (const ElfW(Shdr)*)(image + header->e_shoff);
  for (const ElfW(Shdr)* table = sections; table < sections + header->e_shnum; ++table) {
    if (table->sh_type != SHT_SYMTAB) continue;
    const char* names = image + sections[table->sh_link].sh_offset;
    const ElfW(Sym)* symbols = (const ElfW(Sym)*)(image + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; ++i) {
      const char* candidate = names + symbols[i].st_name;
      if (symbols[i].st_shndx != SHN_UNDEF && *candidate == *name && !strcmp(candidate, name))
        return (void*)(_r_debug.r_map->l_addr + symbols[i].st_value);
    }
  }
  return dlsym(RTLD_DEFAULT, name);
}

/* ---- The child ---------------------------------------------------------------------------- */

static void die(const char* error) {
  in_child = 0;
  dprintf(STDERR_FILENO, "\n==%d== ERROR: libFuzzer: %s\n", getpid(), error);
  (__sanitizer_print_stack_trace ? __sanitizer_print_stack_trace : print_interrupted_stack)();
  _exit(FAILED);
}

static void on_limit(int signal, siginfo_t* info, void* context) {
  (void)context;
  const char* error = signal == SIGPROF ? "timeout" : "out-of-memory";
  /* The server sends SIGPROF to an input that waits, and samples would only wake that one. */
  const int is_running = signal == SIGXCPU || info->si_code != SI_USER;
  /* Ten samples take over a millisecond, so they add about a tenth to a short limit. */
  unsigned samples = request.milliseconds < MAX_SAMPLES ? request.milliseconds : MAX_SAMPLES;
  if (samples < MIN_SAMPLES || signal == SIGXCPU) samples = MIN_SAMPLES;
  if (is_running && !(request.flags & SCREEN) && start_sampling(error, samples)) return;
  end_sampling();
  die(error);
}

static void on_exit_call(void) {
  if (!in_child) return;
  if (!program.main) die("fuzz target exited");
  end_sampling();
  fflush(NULL);
  _exit(0);
}

static void on_malloc(const volatile void* block, size_t size) {
  (void)block;
  __atomic_add_fetch(&live_blocks, 1, __ATOMIC_RELAXED);
  if (in_child && size >> 20 >= request.memory_mb) die("out-of-memory (in one malloc)");
}

static void on_free(const volatile void* block) {
  (void)block;
  __atomic_sub_fetch(&live_blocks, 1, __ATOMIC_RELAXED);
}

void run_harness(const char* data, size_t size) {
  char* copy = malloc(size);
  memcpy(copy, data, size);
  if (__msan_unpoison_param) {
    __msan_scoped_enable_interceptor_checks();
    __msan_unpoison_param(2);
  }
  harness(copy, size);
  if (__msan_unpoison_param) __msan_scoped_disable_interceptor_checks();
  if (memcmp(copy, data, size) != 0) die("fuzz target overwrites its const input");
  free(copy);
}

static void enter_child(char* environment) {
  close(requests);
  close(replies);
  setpgid(0, 0);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  for (char* entry = environment; entry < environment + request.environment_bytes;
       entry += strlen(entry) + 1)
    putenv(entry);
  const int sink = request.flags & SCREEN ? open("/dev/null", O_WRONLY) : output;
  dup2(sink, STDOUT_FILENO);
  dup2(sink, STDERR_FILENO);
  const struct sigaction action = {.sa_sigaction = on_limit, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigaction(SIGPROF, &action, NULL);
  sigaction(SIGXCPU, &action, NULL);
  const struct itimerval limit = {
      .it_value = {request.milliseconds / 1000, request.milliseconds % 1000 * 1000}};
  setitimer(ITIMER_PROF, &limit, NULL);
  in_child = 1;
}

static void run_child(char* body) {
  enter_child(body);
  const char* input = body + request.environment_bytes;
  if (program.main)
    run_program(program.main, program.argc, program.argv, input, request.input_bytes);
  if (request.flags & SCREEN) {
    screen(input, request.input_bytes, output);
    _exit(0);
  }
  const long blocks_before = live_blocks;
  run_harness(input, request.input_bytes);
  const struct itimerval no_limit = {0};
  setitimer(ITIMER_PROF, &no_limit, NULL);
  end_sampling();
  fflush(NULL);
  const int may_leak = request.flags & CHECK_LEAKS && live_blocks > blocks_before;
  const int leaked =
      may_leak && __lsan_do_recoverable_leak_check && __lsan_do_recoverable_leak_check();
  _exit(leaked ? FAILED : 0);
}

/* ---- The server --------------------------------------------------------------------------- */

static void receive(void* buffer, size_t bytes) {
  for (ssize_t got; bytes > 0; bytes -= got, buffer = (char*)buffer + got)
    if ((got = read(requests, buffer, bytes)) <= 0) _exit(0);
}

static void send_all(const void* buffer, size_t bytes) {
  for (ssize_t sent; bytes > 0; bytes -= sent, buffer = (const char*)buffer + sent)
    if ((sent = write(replies, buffer, bytes)) <= 0) _exit(0);
}

/* Sends the end of what the child wrote, which is where a report is. */
static void send_reply(uint32_t status) {
  static struct {
    struct reply reply;
    char text[OUTPUT_LIMIT];
  } message;
  const off_t written = lseek(output, 0, SEEK_END);
  const off_t start = written > OUTPUT_LIMIT ? written - OUTPUT_LIMIT : 0;
  const ssize_t got = pread(output, message.text, OUTPUT_LIMIT, start);
  message.reply = (struct reply){status, got > 0 ? got : 0};
  send_all(&message, sizeof message.reply + message.reply.output_bytes);
  if (ftruncate(output, 0) != 0) _exit(1);
}

static long resident_mb(pid_t child) {
  char text[128] = {0};
  snprintf(text, sizeof text, "/proc/%d/statm", child);
  const int file = open(text, O_RDONLY);
  const char* pages = read(file, text, sizeof text - 1) > 0 ? strchr(text, ' ') : NULL;
  close(file);
  return pages ? atol(pages) * getpagesize() >> 20 : 0;
}

/* Frees all but the end of a flood of output. */
static void trim_output(void) {
  const off_t excess = lseek(output, 0, SEEK_END) - OUTPUT_LIMIT;
  if (excess > 0) fallocate(output, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, excess);
}

/* Waits for the child. Past a limit it is asked for its stack, and soon after that killed. */
static uint32_t watch(pid_t child, const sigset_t* child_ended) {
  const struct timespec tick = {0, TICK_MS * 1000000L};
  long deadline = request.flags & SCREEN ? SCREEN_MS : 5L * request.milliseconds;
  int status = 0, warned = 0;
  for (long waited = 0; waitpid(child, &status, WNOHANG) == 0;) {
    if (sigtimedwait(child_ended, NULL, &tick) > 0) continue;
    waited += TICK_MS;
    trim_output();
    if (waited < deadline && (warned || resident_mb(child) < request.memory_mb)) continue;
    kill(child, warned ? SIGKILL : waited < deadline ? SIGXCPU : SIGPROF);
    warned = 1;
    deadline = waited + GRACE_MS;
  }
  kill(-child, SIGKILL);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* AddressSanitizer's fork handlers walk its whole table of stacks, to guard against other threads.
 */
static pid_t fork_cheaply(void) {
  return __asan_init && _Fork && __libc_single_threaded ? _Fork() : fork();
}

static void initialise_fuzzer(int argc, char** argv) {
  int (*initialise_harness)(int*, char***) = program_symbol("LLVMFuzzerInitialize");
  harness = program_symbol("LLVMFuzzerTestOneInput");
  if (!harness) _exit(1);
  if (__msan_unpoison_param) {
    __msan_scoped_disable_interceptor_checks();
    __msan_unpoison_param(2);
  }
  if (initialise_harness) initialise_harness(&argc, &argv);
  fflush(NULL);
}

static void initialise(int argc, char** argv) {
  program.argc = argc;
  program.argv = argv;
  if (!program.main) initialise_fuzzer(argc, argv);
  if (!__sanitizer_print_stack_trace) report_signals();
  if (__sanitizer_install_malloc_and_free_hooks)
    __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
  atexit(on_exit_call);
  if (!program.main) prepare_screening();
  output = memfd_create("output", MFD_CLOEXEC);
  fcntl(output, F_SETFL, O_APPEND);
}

static int serve(int argc, char** argv, char** environment) {
  (void)environment;
  initialise(argc, argv);
  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child_ended, NULL);
  send_reply(0);
  for (;;) {
    receive(&request, sizeof request);
    /* Not on the heap, so that every child starts from the same one. */
    const size_t bytes = (size_t)request.environment_bytes + request.input_bytes;
    char* body = mmap(NULL, bytes + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    receive(body, bytes);
    const pid_t child = fork_cheaply();
    if (child < 0) _exit(1);
    if (child == 0) run_child(body);
    send_reply(watch(child, &child_ended));
    munmap(body, bytes + 1);
  }
}

/* Runs before the program's constructors, which must not see the protocol's descriptors. */
int __libc_start_main(void* program_main, int argc, char** argv, void* init, void* fini,
                      void* loader_fini, void* stack_end) {
  if (getenv("CRS_PROGRAM")) program.main = program_main;
  int (*start)(void*, int, char**, void*, void*, void*, void*) =
      dlsym(RTLD_NEXT, "__libc_start_main");
  unsetenv("LD_PRELOAD");
  requests = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 200);
  replies = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 200);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return start(serve, argc, argv, init, fini, loader_fini, stack_end);
}
