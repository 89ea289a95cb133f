/* Stands before a harness whose calls have been wrapped in CRS_WATCH; see watch.c. */
#ifndef CRS_WATCH

#ifdef __cplusplus
extern "C" {
#endif
void crs_watch_argument(long long value);
void crs_watch_integer(int site, long long value);
void crs_watch_real(int site, double value);
void crs_watch_pointer(int site, const volatile void* pointer);
void crs_watch_text(int site, const volatile char* text);
#ifdef __cplusplus
}

/* A function, so that the call's temporaries live as long as they did. */
extern "C++" template <class Plain, class Value>
Value crs_watched(void (*watch)(int, Plain), int site, Value value) {
  watch(site, (Plain)value);
  return value;
}
#define CRS_WATCH(kind, site, ...) crs_watched(crs_watch_##kind, site, (__VA_ARGS__))
#else
#define CRS_WATCH(kind, site, ...)         \
  ({                                       \
    __auto_type crs_value = (__VA_ARGS__); \
    crs_watch_##kind(site, crs_value);     \
    crs_value;                             \
  })
#endif

#define CRS_HARNESS_BEGIN _Pragma("clang section text=\"crs_harness\"")
#define CRS_HARNESS_END _Pragma("clang section text=\"\"")

#endif
