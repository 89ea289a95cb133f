/* Stands between libFuzzer and a harness, so that a crash ends one execution and not the process.
 *
 * Instrumented code calls the sanitizer's report function before a bad access takes place. The
 * linker sends those calls here, where the input is noted and the execution abandoned with
 * longjmp. Nothing has been corrupted, and libFuzzer keeps its corpus and its state. Fatal signals
 * are handled alike. What cannot be abandoned safely ends the process, and crs starts another.
 *
 * The folder CRS_FUZZ holds:
 * - counts, sites, lessons, loops: the state that outlives the process
 * - found-*: the crashing inputs that are worth keeping, and inputs with a corrected checksum
 * - ended: gets the input that made the guard end the process
 * - fatal-N: inputs to skip, because they ended a process while it loaded its corpus
 * - focus: a byte for each edge; inputs that reach none of those set are turned down
 * - reached: if it exists, gets a byte for each edge, and `addresses` their addresses
 */
#include "checksums.h"
#include "hangs.h"
#include "nesting.h"
#ifdef CRS_ADDRESS_SANITIZER
#include "c_library.h"
#endif

static struct {
  const uint8_t* bytes;
  size_t size;
} fatal[MOST_FATAL];
static size_t fatal_count;
static uint8_t* reached;
static uint32_t* focus;
static size_t focus_count;
static int may_lengthen;
static long left_to_load; /* The inputs that libFuzzer was given are never too slow. */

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
  lessons = map_file("lessons", &(size_t){sizeof *lessons});
  may_lengthen = !getenv("CRS_FUZZ_SHORT");
  skips_profile = !getenv("CRS_FUZZ_VALUES");
  left_to_load = atol(getenv("CRS_FUZZ_INPUTS"));
  has_plain_exit = (void*)__real_exit == dlsym(RTLD_NEXT, "exit");
  load_requests();
#ifdef CRS_ADDRESS_SANITIZER
  find_plain_functions();
#endif
  if (getenv("CRS_FUZZ_LEAKS")) watch_for_leaks();
  /* ThreadSanitizer deadlocks after a jump out of a signal handler. */
  if (__tsan_init) return;
  start_ticks();
  rations_memory = !reached;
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

/* Tries inputs of the guard's own, in about one execution of thirty. libFuzzer must not credit its
 * input with what they reach. */
static void experiment(const uint8_t* data, size_t size) {
  enum { SHORTEST_PAUSE = 256, PAUSE_FOR_AN_EXECUTION = 32, TRIES_AT_A_RECORD = 48 };
  static uint64_t next_turn;
  static uint8_t* counters;
  const size_t depth = stack_depth();
  const int is_record = depth > counts->deepest + counts->deepest / 8;
  if (size == 0 || (!is_record && counts->executions < next_turn)) return;
  if (is_record) counts->deepest = depth;
  if (!counters) counters = allocate(edges);
  memcpy(counters, __start___sancov_cntrs, edges);
  const uintptr_t lowest = __sancov_lowest_stack;
  const uint64_t before = counts->executions;

  look_for_checksum(data, size);
  int has_grown = 0;
  for (int i = 0; may_lengthen && !has_grown && i < (is_record ? TRIES_AT_A_RECORD : 2); i++)
    has_grown = try_nesting(data, size, depth);

  const uint64_t spent = counts->executions - before + (has_grown ? SHORTEST_PAUSE : 0);
  next_turn = counts->executions + SHORTEST_PAUSE + PAUSE_FOR_AN_EXECUTION * spent;
  memcpy(__start___sancov_cntrs, counters, edges);
  __sancov_lowest_stack = lowest;
}

int __wrap_LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (!counts) start();
  rations_time = left_to_load-- < 0 && !reached;
  if (is_fatal(data, size)) {
    counts->executions++;
    return TURN_DOWN;
  }
  const int answer = execute_listening(data, size, 0);
  hand_on_comparisons();
  uint8_t* corrected =
      listener.mismatch.place && !has_failed() ? execute_corrected(data, size) : NULL;
  for (size_t edge = 0; reached && edge < edges; edge++)
    reached[edge] |= __start___sancov_cntrs[edge];
  if (blocks && !has_failed()) check_for_leak(execute);
  const int is_unwanted = has_failed() || misses_focus();
  if (!is_unwanted && !reached) experiment(corrected ? corrected : data, size);
  free(corrected);
  return is_unwanted ? TURN_DOWN : answer;
}
