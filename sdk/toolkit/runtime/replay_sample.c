/* Finds the call that never returns.
 *
 * A limit strikes at a random moment, often in a helper of the loop at fault. So the input runs on
 * for an instant while its stack is sampled. The outer frames of all samples are the same; at the
 * first depth where they differ, each address is noted, since inlining may hide further calls. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

#include "replay_server.h"

enum { MAX_FRAMES = 200, MAX_PLACES = 512, PAUSE_MICROSECONDS = 100, MAX_MILLISECONDS = 1000 };

/* The innermost frame first. */
struct stack {
  size_t count;
  uintptr_t frames[MAX_FRAMES];
};

static struct stack first;
static size_t shared; /* How many outer frames every sample has in common. */
static uintptr_t places[MAX_PLACES];
static size_t place_count;
static const char* pending_error;
static unsigned samples_left;
static pid_t sampled_thread;
static long deadline;

static long milliseconds_now(void) {
  static struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context* context, void* data) {
  struct stack* stack = data;
  int interrupted = 0;
  const uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
  if (pc == 0) return _URC_END_OF_STACK;
  /* The frames before the interrupted one are the signal handler's. */
  if (stack->count > 0 || interrupted) stack->frames[stack->count++] = interrupted ? pc : pc - 1;
  return stack->count < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Samples are compared from the outside, so one that is cut short is of no use. */
static int take_stack(struct stack* stack) {
  stack->count = 0;
  _Unwind_Backtrace(add_frame, stack);
  return stack->count > 1 && stack->count < MAX_FRAMES;
}

static uintptr_t at_depth(const struct stack* stack, size_t depth) {
  return stack->frames[stack->count - 1 - depth];
}

static void note(const struct stack* sample) {
  size_t depth = 0;
  while (depth < shared && depth + 1 < sample->count &&
         at_depth(sample, depth) == at_depth(&first, depth))
    ++depth;
  if (depth == 0) return; /* The unwinder lost its way. */
  if (depth < shared) place_count = 0;
  shared = depth;
  const uintptr_t place = at_depth(sample, depth);
  for (size_t i = 0; i < place_count; ++i)
    if (places[i] == place) return;
  if (place_count < MAX_PLACES) places[place_count++] = place;
}

static void print_frame(size_t number, uintptr_t pc) {
  static char program[512];
  static Dl_info info;
  static struct link_map* module;
  if (!*program && readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
  if (dladdr1((void*)pc, &info, (void**)&module, RTLD_DL_LINKMAP))
    PRINT("    #%zu 0x0 (%s+0x%lx)\n", number, *module->l_name ? module->l_name : program,
          (unsigned long)(pc - module->l_addr));
}

void print_interrupted_stack(void) {
  static struct stack stack;
  take_stack(&stack);
  for (size_t number = 0; number < stack.count; ++number) print_frame(number, stack.frames[number]);
}

static void print_report(void) {
  PRINT("\n==%d== ERROR: libFuzzer: %s (sampled)\n", getpid(), pending_error);
  for (size_t number = 0; number <= shared; ++number)
    print_frame(number, at_depth(&first, shared - number));
  for (size_t i = 0; i < place_count; ++i) {
    PRINT("Also sampled at:\n");
    print_frame(0, places[i]);
  }
}

void end_sampling(void) {
  if (!pending_error) return;
  signal(SIGALRM, SIG_IGN);
  print_report();
  _exit(FAILED);
}

static void await_sample(void) {
  static const struct itimerval pause = {.it_value = {0, PAUSE_MICROSECONDS}};
  setitimer(ITIMER_REAL, &pause, NULL);
}

static void on_sample(int signal) {
  (void)signal;
  static struct stack sample;
  if (gettid() == sampled_thread && take_stack(&sample)) note(&sample);
  if (--samples_left == 0 || milliseconds_now() > deadline) end_sampling();
  await_sample();
}

int start_sampling(const char* error, unsigned samples) {
  if (pending_error) return 1;
  if (!take_stack(&first)) return 0;
  shared = first.count - 1;
  pending_error = error;
  samples_left = samples;
  sampled_thread = gettid();
  deadline = milliseconds_now() + MAX_MILLISECONDS;
  signal(SIGALRM, on_sample);
  await_sample();
  return 1;
}
