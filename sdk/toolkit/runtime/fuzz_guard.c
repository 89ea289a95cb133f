/* Stands between libFuzzer and a harness, so that a crash ends one execution and not the process.
 *
 * Instrumented code calls the sanitizer's report function before a bad access takes place. The
 * linker sends those calls here, where the input is noted and the execution abandoned with
 * longjmp. Nothing has been corrupted, and libFuzzer keeps its corpus and its state. Fatal signals
 * are handled alike. What cannot be abandoned safely ends the process, and crs starts another.
 *
 * The folder CRS_FUZZ holds:
 *   counts, sites   the state that outlives the process
 *   found-*         the crashing inputs that are worth keeping
 *   ended           gets the input that made the guard end the process
 *   fatal-N         inputs to skip, because they ended a process while it loaded its corpus
 *   focus           a byte for each edge: inputs that reach none of those set are turned down
 *   reached         if it exists, gets a byte for each edge, and `addresses` their addresses
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define WEAK __attribute__((weak))
#define FRAME ((uintptr_t*)__builtin_frame_address(0))

/* libFuzzer leaves an input out of its corpus on this answer, since version 15. */
#define TURN_DOWN (__clang_major__ >= 15 ? -1 : 0)

enum { RESTART = 75, MOST_SITES = 256, MOST_FATAL = 256, MOST_BLOCKS = 1 << 20, LEAK_CHECKS = 64 };
enum { STACK_OVERFLOW = 1, LEAK = 2 }; /* Sites that are no instruction. */

extern uint8_t __start___sancov_cntrs[] WEAK, __stop___sancov_cntrs[] WEAK;
extern uintptr_t __start___sancov_pcs[] WEAK;
extern const Elf64_Ehdr __ehdr_start;

int __real_LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
size_t __sanitizer_get_current_allocated_bytes(void) WEAK;
int __sanitizer_install_malloc_and_free_hooks(void (*)(void*, size_t), void (*)(void*)) WEAK;
int __lsan_do_recoverable_leak_check(void) WEAK;
void __lsan_ignore_object(const void* block) WEAK;

static const char* folder;
static unsigned quota;
static size_t edges, words; /* `words` of 64 bits hold a bit for each edge. */
static struct counts {
  uint64_t executions, crashes, kept;
}* counts;

static const uint8_t* input;
static size_t input_size;
static int has_crashed;
static jmp_buf escape;
static uintptr_t* entry_frame;
static _Thread_local int in_harness;

/* ---- Files. System calls are made directly, out of the sanitizers' sight. */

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

/* ---- Which crashes to keep.
 *
 * Several faults can end at one instruction, so each site keeps inputs that came by different
 * paths: one that took an edge which none before it took, and one that avoided an edge which all
 * before it took. The second kind is the mark of another cause, and has an allowance of its own. */

struct site {
  uint64_t key, hits, smallest, for_new_edge, for_avoided_edge;
  uint64_t bits[]; /* The edges that some kept input took, then those that all took. */
};

static uint8_t* sites;
static uint64_t* path;

static size_t site_size(void) { return sizeof(struct site) + 2 * words * sizeof(uint64_t); }

static struct site* find_site(uint64_t key) {
  for (size_t probe = 0; probe < MOST_SITES; probe++) {
    struct site* site = (struct site*)(sites + (key + probe) % MOST_SITES * site_size());
    if (site->hits == 0) site->key = key;
    if (site->key == key) return site;
  }
  return NULL;
}

static void read_path(void) {
  for (size_t word = 0; word < words; word++) {
    const uint8_t* counters = __start___sancov_cntrs + word * 64;
    const size_t count = edges - word * 64 < 64 ? edges - word * 64 : 64;
    uint64_t bits = 0;
    for (size_t bit = 0; bit < count; bit++) bits |= (uint64_t)(counters[bit] != 0) << bit;
    path[word] = bits;
  }
}

static int is_worth_keeping(uint64_t key, unsigned base) {
  struct site* site = find_site(key);
  if (!site) return 0;
  uint64_t *some = site->bits, *all = site->bits + words, taken = 0, avoided = 0;
  read_path();
  for (size_t word = 0; word < words; word++) {
    taken |= path[word] & ~some[word];
    avoided |= all[word] & ~path[word];
  }
  /* It grows with the logarithm of the hits, to leave room for a cause that turns up late. */
  const int is_first = site->hits++ == 0;
  const uint64_t allowance = base * (uint64_t)(64 - __builtin_clzll(site->hits)) / 16;
  if (avoided && site->for_avoided_edge <= allowance)
    site->for_avoided_edge++;
  else if (taken && !is_first && site->for_new_edge < allowance)
    site->for_new_edge++;
  else if (!is_first && input_size * 2 >= site->smallest)
    return 0;
  for (size_t word = 0; word < words; word++) {
    some[word] |= path[word];
    all[word] = is_first ? path[word] : all[word] & path[word];
  }
  if (is_first || input_size < site->smallest) site->smallest = input_size;
  return 1;
}

static void keep(const char* kind, uint64_t key) {
  char name[80];
  snprintf(name, sizeof name, "found-%08llu-%s-%llx", (unsigned long long)counts->kept++, kind,
           (unsigned long long)key);
  write_file(name, input, input_size);
}

static void note_crash(uint64_t key) {
  if (has_crashed++) return;
  counts->crashes++;
  if (is_worth_keeping(key, quota)) keep("crash", key);
}

/* The program is loaded at another address each time; libraries too, but by whole pages. */
static uint64_t offset_of(uintptr_t address) {
  const uintptr_t offset = address - (uintptr_t)&__ehdr_start;
  return offset < (1U << 31) ? offset : address % 4096;
}

/* An instruction, and the call of the function that it is in. */
static uint64_t site_at(uintptr_t address, const uintptr_t* frame) {
  const int is_frame = frame > FRAME && frame < entry_frame && (uintptr_t)frame % 8 == 0;
  return (is_frame ? offset_of(frame[1]) << 32 : 0) | offset_of(address);
}

/* ---- Ways out of an execution */

/* `frame` is that of the function which the faulty code called. */
static _Noreturn void abandon(const uintptr_t* frame) {
  if (!counts) abort(); /* In a static constructor, or LLVMFuzzerInitialize. */
  note_crash(site_at(frame[1], (const uintptr_t*)frame[0]));
  if (!in_harness) end_process(); /* On another thread. */
  _longjmp(escape, 1);
}

/* crs passes --wrap to the linker for each of these names. */
#define FAULT(name) \
  void __wrap_##name(void) { abandon(FRAME); }
/* clang-format off */
FAULT(__asan_report_load1) FAULT(__asan_report_store1)
FAULT(__asan_report_load2) FAULT(__asan_report_store2)
FAULT(__asan_report_load4) FAULT(__asan_report_store4)
FAULT(__asan_report_load8) FAULT(__asan_report_store8)
FAULT(__asan_report_load16) FAULT(__asan_report_store16)
FAULT(__asan_report_load_n) FAULT(__asan_report_store_n)
FAULT(__msan_warning_noreturn) FAULT(__msan_warning_with_origin_noreturn)
FAULT(__ubsan_handle_add_overflow_abort) FAULT(__ubsan_handle_sub_overflow_abort)
FAULT(__ubsan_handle_mul_overflow_abort) FAULT(__ubsan_handle_negate_overflow_abort)
FAULT(__ubsan_handle_divrem_overflow_abort) FAULT(__ubsan_handle_shift_out_of_bounds_abort)
FAULT(__ubsan_handle_out_of_bounds_abort) FAULT(__ubsan_handle_type_mismatch_v1_abort)
FAULT(__ubsan_handle_pointer_overflow_abort) FAULT(__ubsan_handle_load_invalid_value_abort)
FAULT(__ubsan_handle_float_cast_overflow_abort) FAULT(__ubsan_handle_nonnull_arg_abort)
FAULT(__assert_fail)
    /* clang-format on */

    static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

static void on_signal(int number, siginfo_t* info, void* context) {
  const mcontext_t* machine = &((const ucontext_t*)context)->uc_mcontext;
#ifdef __x86_64__
  const uintptr_t address = machine->gregs[REG_RIP], stack = machine->gregs[REG_RSP];
  const uintptr_t frame = machine->gregs[REG_RBP];
#else
  const uintptr_t address = machine->pc, stack = machine->sp, frame = machine->regs[29];
#endif
  const int is_frame = frame >= stack && frame < (uintptr_t)entry_frame && frame % 8 == 0;
  if (number == SIGSEGV && (uintptr_t)info->si_addr - stack + 65536 < 131072)
    note_crash(STACK_OVERFLOW);
  else
    note_crash((is_frame ? offset_of(((uintptr_t*)frame)[1]) << 32 : 0) | offset_of(address));
  if (!in_harness) end_process();
  _longjmp(escape, 1);
}

#ifdef CRS_ADDRESS_SANITIZER
void* __asan_region_is_poisoned(const void* start, size_t size);
void* __asan_get_report_bp(void);
int __asan_get_report_access_type(void);
void* __real___asan_memcpy(void* to, const void* from, size_t size);
void* __real___asan_memmove(void* to, const void* from, size_t size);
void* __real___asan_memset(void* to, int byte, size_t size);

static void* (*plain_memmove)(void*, const void*, size_t);
static void* (*plain_memset)(void*, int, size_t);

static inline int is_bad(const void* start, size_t size) {
  return size >> 40 || __asan_region_is_poisoned(start, size);
}

void* __wrap___asan_memcpy(void* to, const void* from, size_t size) {
  if (!in_harness) return __real___asan_memcpy(to, from, size);
  const size_t distance =
      to > from ? (uintptr_t)to - (uintptr_t)from : (uintptr_t)from - (uintptr_t)to;
  if (is_bad(to, size) || is_bad(from, size) || (distance && distance < size)) abandon(FRAME);
  return plain_memmove(to, from, size);
}

void* __wrap___asan_memmove(void* to, const void* from, size_t size) {
  if (!in_harness) return __real___asan_memmove(to, from, size);
  if (is_bad(to, size) || is_bad(from, size)) abandon(FRAME);
  return plain_memmove(to, from, size);
}

void* __wrap___asan_memset(void* to, int byte, size_t size) {
  if (!in_harness) return __real___asan_memset(to, byte, size);
  if (is_bad(to, size)) abandon(FRAME);
  return plain_memset(to, byte, size);
}

/* An error in strlen, free or the like. The sanitizer holds locks here, so there is no leaving,
 * but it lets the execution go on. That does no harm unless the call is about to write. */
void __asan_on_error(void) {
  if (!counts) return;
  const uintptr_t* frame = __asan_get_report_bp();
  if (!frame) frame = FRAME;
  note_crash(site_at(frame[1], (const uintptr_t*)frame[0]));
  if (__asan_get_report_access_type() == 1 || has_crashed > 16) end_process();
}
#endif

/* ---- Leaks. libFuzzer's own check would count what abandoned executions leave behind. */

static uintptr_t* blocks; /* Inverted, so that they do not count as references. */
static size_t allocations, frees;

static void on_malloc(void* block, size_t size) {
  (void)size;
  if (in_harness && allocations < MOST_BLOCKS) blocks[allocations++] = ~(uintptr_t)block;
}

static void on_free(void* block) {
  (void)block;
  frees += in_harness;
}

static void check_leaks(void) {
  if (allocations > frees || has_crashed) {
    /* A check takes long, so only inputs with a new path get one. */
    if (!has_crashed && is_worth_keeping(LEAK, LEAK_CHECKS) && __lsan_do_recoverable_leak_check()) {
      counts->crashes++;
      keep("leak", LEAK);
    }
    for (size_t i = 0; i < allocations; i++) __lsan_ignore_object((void*)~blocks[i]);
  }
  allocations = frees = 0;
}

/* ---- Around each execution */

static struct {
  const uint8_t* bytes;
  size_t size;
} fatal[MOST_FATAL];
static size_t fatal_count;
static uint8_t* reached;
static uint32_t* focus;
static size_t focus_count;

static void* allocate(size_t size) {
  return mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void load_requests(void) {
  for (char name[32]; fatal_count < MOST_FATAL; fatal_count++) {
    snprintf(name, sizeof name, "fatal-%zu", fatal_count);
    fatal[fatal_count].bytes = map_file(name, &fatal[fatal_count].size);
    if (!fatal[fatal_count].bytes) break;
  }
  size_t size = 0;
  const uint8_t* wanted = map_file("focus", &size);
  focus = allocate(size * sizeof *focus);
  for (size_t edge = 0; wanted && edge < size && edge < edges; edge++)
    if (wanted[edge]) focus[focus_count++] = (uint32_t)edge;

  size = 0;
  if (!map_file("reached", &size)) return;
  size = edges;
  reached = map_file("reached", &size);
  const uintptr_t base = __ehdr_start.e_type == ET_DYN ? (uintptr_t)&__ehdr_start : 0;
  uint64_t* addresses = allocate(edges * sizeof *addresses);
  for (size_t edge = 0; edge < edges; edge++)
    addresses[edge] = __start___sancov_pcs[2 * edge] - base;
  write_file("addresses", addresses, edges * sizeof *addresses);
}

static void start(void) {
  folder = getenv("CRS_FUZZ");
  quota = (unsigned)atoi(getenv("CRS_FUZZ_QUOTA"));
  edges = (size_t)(__stop___sancov_cntrs - __start___sancov_cntrs);
  words = (edges + 63) / 64;
  path = allocate(words * sizeof *path);
  sites = map_file("sites", &(size_t){MOST_SITES * site_size()});
  counts = map_file("counts", &(size_t){sizeof *counts});
  load_requests();
#ifdef CRS_ADDRESS_SANITIZER
  plain_memmove = dlsym(RTLD_NEXT, "memmove");
  plain_memset = dlsym(RTLD_NEXT, "memset");
#endif
  if (getenv("CRS_FUZZ_LEAKS") && __lsan_do_recoverable_leak_check) {
    blocks = allocate(MOST_BLOCKS * sizeof *blocks);
    __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
  }
  static struct sigaction action = {.sa_sigaction = on_signal,
                                    .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  for (size_t i = 0; i < sizeof fatal_signals / sizeof *fatal_signals; i++)
    sigaction(fatal_signals[i], &action, NULL);
}

static int is_fatal(const uint8_t* data, size_t size) {
  for (size_t i = 0; i < fatal_count; i++) {
    size_t same = 0;
    while (fatal[i].size == size && same < size && fatal[i].bytes[same] == data[same]) same++;
    if (same == fatal[i].size) return 1;
  }
  return 0;
}

static int misses_focus(void) {
  static int was_reached;
  for (size_t i = 0; i < focus_count; i++)
    if (__start___sancov_cntrs[focus[i]]) return !(was_reached = 1);
  return was_reached;
}

/* Abandoned executions free nothing. A new process is cheaper than a false out-of-memory. */
static void limit_waste(void) {
  static unsigned abandoned;
  if (++abandoned % 64 == 0 && __sanitizer_get_current_allocated_bytes &&
      __sanitizer_get_current_allocated_bytes() > (size_t)512 << 20)
    _exit(RESTART);
}

int __wrap_LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (!counts) start();
  counts->executions++;
  if (is_fatal(data, size)) return TURN_DOWN;
  input = data;
  input_size = size;
  has_crashed = 0;
  entry_frame = FRAME;
  volatile int answer = 0;
  in_harness = 1;
  if (!_setjmp(escape)) answer = __real_LLVMFuzzerTestOneInput(data, size);
  in_harness = 0;
  if (blocks) check_leaks();
  for (size_t edge = 0; reached && edge < edges; edge++)
    reached[edge] |= __start___sancov_cntrs[edge];
  if (has_crashed) limit_waste();
  return has_crashed || misses_focus() ? TURN_DOWN : answer;
}
