/* The main of a program that holds many edits behind a switch: repair_server PLAN RESULTS.
 *
 * Both files are 64-bit words.
 *   PLAN     what to record, CPU microseconds for an input,
 *            the number of inputs, each as its size and its padded bytes,
 *            the number of runs, each as a struct Run.
 *   RESULTS  records: a tag, the number of words, the words. A RUN record ends those of a run.
 *
 * The library is compiled to call __cyg_profile_func_enter_bare, and only the harness to call the
 * coverage functions. */
#define _GNU_SOURCE
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

typedef uint64_t word;

enum Tag { RUN = 1, CALLS, VISITS, SAMPLE, UNSAFE_TERM };
enum State { CLEAN, LEAKED, CRASHED, TIMED_OUT };
enum { RECORD_CALLS = 1, RECORD_VISITS = 2 };
enum { SITES = 1 << 15, PROBED_SITES = 256, TERMS = 256, FRAMES = 24, CALL_SLOTS = 1 << 14 };
/* Samples kept of a site: its first visit and its last ones. */
enum { KEPT = 3, MOST_PROBES = 3000, UNKNOWN = 2 };

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
__attribute__((weak)) int LLVMFuzzerInitialize(int* argc, char*** argv);
__attribute__((weak)) void __sanitizer_set_death_callback(void (*callback)(void));
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);
__attribute__((weak)) void* __asan_get_report_address(void);
extern char __executable_start[], etext[];

/* A harness's own mutator may name it. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t limit) {
  (void)data, (void)limit;
  return size;
}

struct Run {
  word edit, input;
  word trial;                   /* Runs of one trial share a process, until one crashes. */
  word after_crash, after_hang; /* The runs to go on with. */
};

/* What outlives a child. */
static struct {
  word run;
  word term; /* One more than the term being evaluated. */
  enum State reported;
  char is_unsafe[PROBED_SITES * TERMS];
}* shared;

static struct Sample {
  word site, outcome, count, values[TERMS];
} samples[PROBED_SITES][KEPT], *latest[PROBED_SITES], *filling;

static int results;
static word recording, edit, ticks, result_digest, path_digest, bad_address;
static word visited_at[SITES], visits[SITES], site_count;
static word calls[CALL_SLOTS][2];
static word buffer[1 << 16], buffered;

static void flush(void) {
  if (write(results, buffer, buffered * sizeof(word)) < 0) _exit(2);
  buffered = 0;
}

static void put(word tag, const word* words, word count) {
  if (buffered + count + 2 > sizeof buffer / sizeof(word)) flush();
  buffer[buffered++] = tag;
  buffer[buffered++] = count;
  for (word i = 0; i < count; i++) buffer[buffered++] = words[i];
}

static word offset_of(const void* address) { return (const char*)address - __executable_start; }
static void mix(word* digest, word value) { *digest = (*digest ^ value) * 0x100000001b3 + 1; }

/* ---- Called by instrumented code */

void __cyg_profile_func_enter_bare(void) {
  const word place = offset_of(__builtin_return_address(0));
  mix(&path_digest, place);
  if (!(recording & RECORD_CALLS)) return;
  word* slot = calls[(place * 0x9e3779b97f4a7c15 >> 40) % CALL_SLOTS];
  slot[0] = place;
  slot[1] = ++ticks;
}

void __sanitizer_cov_trace_pc(void) { mix(&result_digest, offset_of(__builtin_return_address(0))); }
void __sanitizer_cov_load1(const uint8_t* at) { mix(&result_digest, *at); }
void __sanitizer_cov_load2(const uint16_t* at) { mix(&result_digest, *at); }
void __sanitizer_cov_load4(const uint32_t* at) { mix(&path_digest, *at); }
/* Wider values are mostly addresses. */
void __sanitizer_cov_load8(const void* at) { (void)at; }
void __sanitizer_cov_load16(const void* at) { (void)at; }

int crs_edit(int number) { return edit == (word)number; }

void crs_visit(int site) {
  visited_at[site] = ++ticks;
  if ((word)site >= site_count) site_count = site + 1;
}

int crs_probe(int site) {
  if (shared->term) return 0; /* A term called a function that is probed. */
  crs_visit(site);
  const word visit = visits[site]++;
  latest[site] = NULL;
  if (visit >= MOST_PROBES) return 0;
  filling = latest[site] = &samples[site][visit ? 1 + (visit - 1) % (KEPT - 1) : 0];
  filling->site = site;
  filling->outcome = UNKNOWN;
  filling->count = 0;
  return 1;
}

int crs_term(int index) {
  const word term = filling->site * TERMS + index;
  if (shared->is_unsafe[term]) return 0;
  shared->term = term + 1;
  return 1;
}

void crs_value(long long value) {
  const word index = (shared->term - 1) % TERMS;
  filling->values[index] = value;
  filling->count = index + 1;
  shared->term = 0;
}

int crs_outcome(int site, int value) {
  if (latest[site] && !shared->term) latest[site]->outcome = value;
  return value;
}

/* ---- Reporting a run */

static void put_site(word site) {
  const word visit[] = {site, visited_at[site]};
  if (recording & RECORD_VISITS) put(VISITS, visit, 2);
  if (site >= PROBED_SITES || !visits[site]) return;
  const word count = visits[site] < MOST_PROBES ? visits[site] : MOST_PROBES;
  put(SAMPLE, &samples[site][0].site, 3 + samples[site][0].count);
  for (word i = count > KEPT ? count - KEPT + 1 : 1; i < count; i++) {
    const struct Sample* sample = &samples[site][1 + (i - 1) % (KEPT - 1)];
    put(SAMPLE, &sample->site, 3 + sample->count);
  }
}

static void report(enum State state) {
  for (word site = 0; site < site_count; site++)
    if (visited_at[site]) put_site(site);
  for (word i = 0; recording & RECORD_CALLS && i < CALL_SLOTS; i++)
    if (calls[i][0]) put(CALLS, calls[i], 2);
  word run[5 + FRAMES] = {shared->run, state, result_digest, path_digest, bad_address};
  word count = 5;
  void* frames[FRAMES];
  const int depth = state >= CRASHED ? backtrace(frames, FRAMES) : 0;
  for (int i = 0; i < depth; i++)
    if (offset_of(frames[i]) < offset_of(etext)) run[count++] = offset_of(frames[i]) - 1;
  put(RUN, run, count);
  flush();
}

static void die(enum State state) {
  if (!shared->term) report(state);
  shared->reported = state;
  _exit(1);
}

static void on_crash(void) { die(CRASHED); }
static void on_signal(int signal) {
  die(signal == SIGPROF || signal == SIGALRM ? TIMED_OUT : CRASHED);
}

/* Comes before the report, which would take most of the time. */
void __asan_on_error(void) {
  bad_address = (word)__asan_get_report_address();
  on_crash();
}

/* ---- Running the plan */

static word allocated(void) {
  return __sanitizer_get_current_allocated_bytes ? __sanitizer_get_current_allocated_bytes() : 0;
}

/* Returns whether more memory is in use afterwards. */
static int run_once(const word* input, word microseconds) {
  for (word site = 0; site < site_count; site++) visited_at[site] = visits[site] = 0;
  result_digest = path_digest = 0;
  const struct itimerval limit = {.it_value = {microseconds / 1000000, microseconds % 1000000}};
  setitimer(ITIMER_PROF, &limit, NULL);
  alarm(20 + microseconds / 100000);
  const word before = allocated();
  uint8_t* copy = malloc(input[0]);
  memcpy(copy, input + 1, input[0]);
  LLVMFuzzerTestOneInput(copy, input[0]);
  free(copy);
  return allocated() > before;
}

static void serve(const word* const* inputs, const struct Run* runs, word count,
                  word microseconds) {
  if (__sanitizer_set_death_callback) __sanitizer_set_death_callback(on_crash);
  signal(SIGPROF, on_signal);
  signal(SIGALRM, on_signal);
  signal(SIGABRT, on_signal);
  signal(SIGILL, on_signal);
  signal(SIGTRAP, on_signal);
  const struct Run first = runs[shared->run];
  edit = first.edit;
  while (shared->run < count && runs[shared->run].trial == first.trial) {
    const word* input = inputs[runs[shared->run].input];
    /* What a library sets up once is no leak. */
    report(run_once(input, microseconds) && run_once(input, microseconds) ? LEAKED : CLEAN);
    shared->run++;
  }
  _exit(0);
}

/* After a child has died: leave out the term that killed it, or move past the run. */
static void recover(const struct Run* runs) {
  if (shared->term) {
    const word term[] = {(shared->term - 1) / TERMS, (shared->term - 1) % TERMS};
    shared->is_unsafe[shared->term - 1] = 1;
    put(UNSAFE_TERM, term, 2);
  } else {
    const word run[] = {shared->run, CRASHED, 0, 0, 0};
    if (shared->reported == CLEAN) put(RUN, run, 5);
    const struct Run* ended = &runs[shared->run];
    shared->run = shared->reported == TIMED_OUT ? ended->after_hang : ended->after_crash;
  }
  flush();
}

int main(int argc, char** argv) {
  struct stat about;
  const int plan_file = argc == 3 ? open(argv[1], O_RDONLY) : -1;
  if (plan_file < 0 || fstat(plan_file, &about) != 0) return 2;
  const word* plan = mmap(NULL, about.st_size, PROT_READ, MAP_PRIVATE, plan_file, 0);
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  results = open(argv[2], O_WRONLY | O_CREAT | O_APPEND, 0644);
  if (plan == MAP_FAILED || shared == MAP_FAILED || results < 0) return 2;

  const word microseconds = plan[1], input_count = plan[2];
  const word** inputs = calloc(input_count + 1, sizeof *inputs);
  const word* next = plan + 3;
  for (word i = 0; i < input_count; i++, next += 1 + (*next + 7) / 8) inputs[i] = next;
  const word count = *next;
  const struct Run* runs = (const struct Run*)(next + 1);

  argc = 1;
  argv[1] = NULL;
  if (LLVMFuzzerInitialize) LLVMFuzzerInitialize(&argc, &argv);
  void* frame;
  backtrace(&frame, 1); /* Its first call loads a library. */
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, 1);
  dup2(nowhere, 2);
  recording = plan[0];
  while (shared->run < count) {
    const word first = shared->run;
    shared->term = 0;
    shared->reported = CLEAN;
    const pid_t child = fork();
    if (child < 0) return 2;
    if (child == 0) serve(inputs, runs, count, microseconds);
    int status = 0;
    waitpid(child, &status, 0);
    if (status != 0 || shared->run == first) recover(runs);
  }
  _exit(0);
}
