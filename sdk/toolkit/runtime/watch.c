/* Records what a harness gets from the library, so that two builds can be compared.
 *
 * The harness's entry point has been renamed, its functions lie in a section of their own, and it
 * reports the results of its calls and the addresses it loads. When CRS_WATCH names a file, each
 * run appends a `struct record` to it, then the input, then the edges it took. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define WEAK __attribute__((weak))

enum { SITES = 64, MOST_EDGES = 1 << 16, LONGEST_TEXT = 4096 };
enum { NEGATIVE = 1, ZERO = 2, POSITIVE = 4, NO_OBJECT = 8, OBJECT = 16 };

static struct record {
  uint64_t result;
  int64_t kept_blocks;
  uint32_t input_size, edge_count;
  uint8_t answers[SITES]; /* For each call in the harness, the kinds of value it returned. */
} record;

extern uint8_t __start___sancov_cntrs[] WEAK, __stop___sancov_cntrs[] WEAK;
extern const char __start_crs_harness[] WEAK, __stop_crs_harness[] WEAK;
extern const char __executable_start[], __data_start[], _end[];

int crs_watched_harness(const uint8_t* data, size_t size);
int __asan_address_is_poisoned(const volatile void* address) WEAK;
int __sanitizer_install_malloc_and_free_hooks(void (*)(void*, size_t), void (*)(void*)) WEAK;

static const uint8_t* input;
static int records = -1, printed = -1;

static int is_between(const void* address, const void* start, const void* end) {
  return (uintptr_t)address - (uintptr_t)start < (uintptr_t)end - (uintptr_t)start;
}

static void mix(uint64_t value) {
  record.result = (record.result ^ value) * 0x9e3779b97f4a7c15U + 1;
  record.result ^= record.result >> 29;
}

/* Addresses differ from one build to the next, so all count as one value. */
static void mix_word(uint64_t value) {
  const int is_address =
      (value >> 40 && !(value >> 48)) || is_between((const void*)value, __executable_start, _end);
  mix(is_address ? OBJECT : value);
}

/* ---- Called by the harness */

void crs_watch_argument(long long value) { mix_word((uint64_t)value); }

void crs_watch_integer(int site, long long value) {
  if (site < SITES) record.answers[site] |= value < 0 ? NEGATIVE : value ? POSITIVE : ZERO;
  mix_word((uint64_t)value);
}

void crs_watch_real(int site, double value) {
  (void)site;
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  mix(bits);
}

void crs_watch_pointer(int site, const volatile void* pointer) {
  if (site < SITES) record.answers[site] |= pointer ? OBJECT : NO_OBJECT;
  mix(pointer != NULL);
}

/* A char pointer need not be a string. It counts as one if it ends within its object. */
void crs_watch_text(int site, const volatile char* text) {
  crs_watch_pointer(site, text);
  if (!text || records < 0 || !__asan_address_is_poisoned) return;
  const uint64_t before = record.result;
  for (int at = 0; at < LONGEST_TEXT && !__asan_address_is_poisoned(text + at); at++) {
    if (!text[at]) return;
    mix((uint8_t)text[at]);
  }
  record.result = before;
}

/* The input is no result, and globals carry over from one run to the next. */
static int is_result(const void* code, const void* address) {
  return is_between(code, __start_crs_harness, __stop_crs_harness) && records >= 0 &&
         !is_between(address, input, input + record.input_size) &&
         !is_between(address, __data_start, _end);
}

#define ON_LOAD(bytes, type)                                                  \
  void __sanitizer_cov_load##bytes(const type* address) {                     \
    if (!is_result(__builtin_return_address(0), address)) return;             \
    for (size_t i = 0; i < (bytes) / sizeof(type); i++) mix_word(address[i]); \
  }
ON_LOAD(1, uint8_t)
ON_LOAD(2, uint16_t)
ON_LOAD(4, uint32_t)
ON_LOAD(8, uint64_t)
ON_LOAD(16, uint64_t)

/* ---- Around each run. System calls are made directly, out of the sanitizers' sight. */

static void on_malloc(void* block, size_t size) { (void)block, (void)size, record.kept_blocks++; }
static void on_free(void* block) { (void)block, record.kept_blocks--; }

static void start(const char* path) {
  records = (int)syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND, 0644);
  printed = memfd_create("stdout", 0);
  dup2(printed, STDOUT_FILENO);
  if (__sanitizer_install_malloc_and_free_hooks)
    __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
}

static void take_output(void) {
  fflush(stdout);
  if (syscall(SYS_lseek, printed, 0, SEEK_CUR) <= 0) return;
  static uint8_t bytes[1 << 16];
  const long count = syscall(SYS_pread64, printed, bytes, sizeof bytes, 0);
  for (long i = 0; i < count; i++) mix(bytes[i]);
  syscall(SYS_ftruncate, printed, 0);
  syscall(SYS_lseek, printed, 0, SEEK_SET);
}

static void write_record(size_t edge_total) {
  static uint32_t edges[MOST_EDGES];
  for (size_t edge = 0; edge < edge_total && record.edge_count < MOST_EDGES; edge++)
    if (__start___sancov_cntrs[edge]) edges[record.edge_count++] = (uint32_t)edge;
  const struct iovec parts[] = {{&record, sizeof record},
                                {(void*)input, record.input_size},
                                {edges, record.edge_count * sizeof *edges}};
  syscall(SYS_writev, records, parts, 3);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static int is_started;
  if (!is_started && getenv("CRS_WATCH")) start(getenv("CRS_WATCH"));
  is_started = 1;
  if (records < 0) return crs_watched_harness(data, size);

  const size_t edge_total = (size_t)(__stop___sancov_cntrs - __start___sancov_cntrs);
  if (input) { /* A screening jumped out of the last run, at a crash, and freed nothing. */
    take_output();
    write_record(edge_total);
  }
  memset(__start___sancov_cntrs, 0, edge_total);
  record = (struct record){.input_size = (uint32_t)size};
  input = data;
  const int answer = crs_watched_harness(data, size);
  mix((uint64_t)answer);
  take_output();
  write_record(edge_total);
  input = NULL;
  return answer;
}
