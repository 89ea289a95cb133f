/* The main function of a probe build: runs batches of inputs, and records what each run does.
 * Runs take place in a child, which is replaced when it dies. protocol.h has the messages. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <sys/wait.h>
#include <time.h>

#include "faults.h"
#include "missteps.h"
#include "paths.h"
#include "results.h"
#include "state.h"

enum { POLL_MS = 20, MOST_DESCRIPTORS = 150, PAINTED_STACK = 64 << 10 };

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
int LLVMFuzzerInitialize(int* argc, char*** argv) WEAK;
int __sanitizer_install_malloc_and_free_hooks(void (*)(void*, size_t), void (*)(void*));
pid_t _Fork(void) WEAK;
extern char __libc_single_threaded WEAK;
extern _Thread_local uintptr_t __sancov_lowest_stack;

/* For a harness with a mutator of its own. */
WEAK size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room) {
  (void)data, (void)room;
  return size;
}

static int requests, replies;
static const uint8_t* inputs;
static char* reply;
static long deadline;

static void* map(size_t size, int sharing) {
  return mmap(NULL, size + 1, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1,
              0);
}

static long now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void append(const void* bytes, size_t size) {
  memcpy(reply + work->reply_bytes, bytes, size);
  work->reply_bytes += size;
}
#define APPEND(list, count) append(work->list, work->record.count * sizeof *work->list)

static void finish_record(void) {
  append(&work->record, sizeof work->record);
  APPEND(calls, call_count);
  APPEND(blocks, block_count);
  APPEND(comparisons, comparison_count);
  APPEND(missteps, misstep_count);
  APPEND(kept, kept_count);
  if (work->record.end == PROBE_CRASHED) append(&work->fault, sizeof work->fault);
  work->is_running = 0;
  work->done++;
}

static int has_more(void) { return work->done < request.input_count && now_ms() < deadline; }

/* ---- The child */

/* Plain variables are on the real stack, and hold what was there. */
__attribute__((noinline)) static void paint_stack(void) {
  char below[PAINTED_STACK];
  plain_memset(below, fill_byte, sizeof below);
}

/* A copy of exactly its size, so that reading past the input is caught. */
static uint8_t* take_input(void) {
  uint32_t size;
  memcpy(&size, inputs + work->next_input, sizeof size);
  uint8_t* copy = __real_malloc(request.flags & PROBE_SLACK ? size + SLACK : size);
  memcpy(copy, inputs + work->next_input + sizeof size, size);
  work->next_input += sizeof size + size;
  input = copy;
  input_size = size;
  return copy;
}

static int first_free_descriptor(void) {
  const int descriptor = dup(STDIN_FILENO);
  close(descriptor);
  return descriptor;
}

/* Takes the first free descriptor, and returns the one that is first after the run. */
static int run_next(int first_free) {
  uint8_t* copy = take_input();
  plain_memset(&work->record, 0, sizeof work->record);
  work->is_running = 1;
  start_path();
  start_allocations();
  if (request.flags & PROBE_ALONE) paint_stack();
  __sancov_lowest_stack = entry_frame = FRAME;
  ticks = 0;
  in_harness = 1;
  if (!sigsetjmp(escape, 0)) {
    const int answer = LLVMFuzzerTestOneInput(with_slack((char*)copy, input_size), input_size);
    mix(&work->record.result, answer);
    work->record.end = PROBE_RETURNED;
  }
  in_harness = 0;
  work->record.stack_bytes = entry_frame - __sancov_lowest_stack;
  take_path();
  if (!is_spoilt) {
    take_output();
    if (work->record.end == PROBE_RETURNED) take_kept_blocks();
    free(copy);
  }
  const int now_free = first_free_descriptor();
  work->record.leaves_file_open = now_free != first_free;
  finish_record();
  return now_free;
}

static _Noreturn void run_child(void) {
  close(requests);
  close(replies);
  capture_output();
  start_ticks();
  for (int first_free = first_free_descriptor(); has_more();) {
    const int now_free = run_next(first_free);
    if (is_spoilt || request.flags & PROBE_ALONE || now_free > MOST_DESCRIPTORS) break;
    /* Descriptors and blocks that crashed runs left behind. */
    if (work->record.end != PROBE_RETURNED && (now_free != first_free || is_bloated())) break;
    first_free = now_free;
  }
  _exit(0);
}

/* ---- The server */

/* Kills a child that makes no progress, as when it sleeps. */
static int wait_for(pid_t child, const sigset_t* child_ended) {
  size_t done = work->done;
  long waited = 0;
  while (waitpid(child, NULL, WNOHANG) == 0) {
    if (sigtimedwait(child_ended, NULL, &(struct timespec){0, POLL_MS * 1000000L}) > 0) continue;
    waited = done == work->done ? waited + POLL_MS : 0;
    done = work->done;
    if (waited > 8L * request.milliseconds + 500) kill(child, SIGKILL);
  }
  return waited > 8L * request.milliseconds + 500;
}

static void run_batch(const sigset_t* child_ended) {
  work->done = work->next_input = work->reply_bytes = 0;
  deadline = now_ms() + request.batch_milliseconds;
  while (has_more()) {
    const size_t done = work->done;
    /* The sanitizer's fork handlers are slow, and only guard against other threads. */
    const pid_t child =
        _Fork && &__libc_single_threaded && __libc_single_threaded ? _Fork() : fork();
    if (child == 0) run_child();
    const int was_killed = child > 0 && wait_for(child, child_ended);
    if (!work->is_running && work->done == done) return;
    if (!work->is_running) continue;
    if (work->record.end == PROBE_NOT_RUN) {
      plain_memset(&work->fault, 0, sizeof work->fault);
      SET_TEXT(kind, was_killed ? "timeout" : "exit");
      work->record.end = PROBE_CRASHED;
    }
    finish_record();
  }
}

static void receive(void* buffer, size_t bytes) {
  for (ssize_t got; bytes > 0; bytes -= got, buffer = (char*)buffer + got)
    if ((got = read(requests, buffer, bytes)) <= 0) _exit(0);
}

static void send_bytes(const void* buffer, size_t bytes) {
  for (ssize_t sent; bytes > 0; bytes -= sent, buffer = (const char*)buffer + sent)
    if ((sent = write(replies, buffer, bytes)) <= 0) _exit(0);
}

static void send_reply(const void* buffer, uint64_t bytes) {
  send_bytes(&bytes, sizeof bytes);
  send_bytes(buffer, bytes);
}

static void serve_request(const sigset_t* child_ended) {
  receive(&request, sizeof request);
  uint32_t* body = map(request.bytes, MAP_PRIVATE);
  receive(body, request.bytes);
  focus_blocks = body;
  inputs = (const uint8_t*)(body + request.block_count);
  const size_t room = request.input_count * sizeof *work;
  reply = map(room, MAP_SHARED);
  run_batch(child_ended);
  send_reply(reply, work->reply_bytes);
  munmap(reply, room + 1);
  munmap(body, request.bytes + 1);
}

static void send_blocks(void) {
  int32_t* addresses = map(block_total() * sizeof *addresses, MAP_PRIVATE);
  for (size_t block = 0; block < block_total(); block++)
    addresses[block] = relative(__start___sancov_pcs[2 * block]);
  send_reply(addresses, block_total() * sizeof *addresses);
}

/* Before the program's constructors, which must not see the protocol's descriptors. */
__attribute__((constructor(101))) static void take_descriptors(void) {
  requests = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 200);
  replies = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 200);
  const int nothing = open("/dev/null", O_RDWR);
  for (int standard = 0; standard < 3; standard++) dup2(nothing, standard);
  plain_memset = dlsym(RTLD_NEXT, "memset");
}

/* The one argument is the byte that uninitialised memory holds. */
int main(int argc, char** argv) {
  fill_byte = atoi(argv[--argc]);
  argv[argc] = NULL;
  if (LLVMFuzzerInitialize) LLVMFuzzerInitialize(&argc, &argv);
  static char buffer[BUFSIZ]; /* Else the first run to print would seem to keep a block. */
  fflush(NULL);
  setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  work = map(sizeof *work, MAP_SHARED);
  seen_counts = map(block_total(), MAP_SHARED);
  plain_memset(__start___sancov_cntrs, 0, block_total());
  find_harness_blocks();
  __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
  atexit(on_exit_call);
  catch_signals();
  note_fault(""); /* Loads the unwinder's tables once for all children. */

  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child_ended, NULL);
  send_blocks();
  for (;;) serve_request(&child_ended);
}
