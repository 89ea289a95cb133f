/* Stands before a harness whose calls have been wrapped in these macros; see results.h. The
 * functions are weak so that the project's own build still links the harness. */
#ifndef CRS_WATCH

#ifdef __cplusplus
extern "C" {
#endif
#define CRS_WATCHER __attribute__((weak)) void
CRS_WATCHER crs_watch_argument(long long value);
CRS_WATCHER crs_watch_integer(int site, long long value);
CRS_WATCHER crs_watch_real(int site, double value);
CRS_WATCHER crs_watch_pointer(int site, const volatile void* pointer);
CRS_WATCHER crs_watch_text(int site, const volatile char* text);
CRS_WATCHER crs_watch_value(const volatile void* start, __SIZE_TYPE__ size);
CRS_WATCHER crs_watch_characters(const volatile void* start, __SIZE_TYPE__ size);
CRS_WATCHER crs_watch_string(const volatile void* start, __SIZE_TYPE__ size);
CRS_WATCHER crs_watch_member(const volatile void* start, __SIZE_TYPE__ size);
#ifdef __cplusplus
}

/* Functions, so that the call's temporaries live as long as they did. */
extern "C++" {
template <class Plain, class Value>
Value crs_watched(void (*watch)(int, Plain), int site, Value value) {
  watch(site, (Plain)value);
  return value;
}
template <class Action>
struct crs_later {
  Action action;
  ~crs_later() { action(); }
};
template <class Action>
crs_later<Action> crs_then(Action action) {
  return {action};
}
}
#define CRS_WATCH(kind, site, ...) crs_watched(crs_watch_##kind, site, (__VA_ARGS__))
#define CRS_THEN(outputs, ...) (crs_then([&] { outputs; }), __VA_ARGS__)
#define CRS_VOID_THEN CRS_THEN
#else
#define CRS_WATCH(kind, site, ...)         \
  ({                                       \
    __auto_type crs_value = (__VA_ARGS__); \
    crs_watch_##kind(site, crs_value);     \
    crs_value;                             \
  })
#define CRS_THEN(outputs, ...)              \
  ({                                        \
    __auto_type crs_answer = (__VA_ARGS__); \
    outputs;                                \
    crs_answer;                             \
  })
#define CRS_VOID_THEN(outputs, ...) \
  ({                                \
    __VA_ARGS__;                    \
    outputs;                        \
  })
#endif

#define CRS_OUTPUT(kind, variable) crs_watch_##kind(&(variable), sizeof(variable));
#define CRS_HARNESS_BEGIN _Pragma("clang section text=\"crs_harness\"")
#define CRS_HARNESS_END _Pragma("clang section text=\"\"")

#endif
