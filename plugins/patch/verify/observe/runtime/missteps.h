/* What goes wrong without a crash: the checks of UndefinedBehaviorSanitizer, a copy that leaves its
 * member of a struct, and a null string in a format. The run goes on. */
#pragma once

#include <printf.h>
#include <stdarg.h>

#include "state.h"

enum { MOST_ARGUMENTS = 32 };

/* As the compiler lays them out. */
struct checked_type {
  uint16_t kind, is_signed : 1, log_bits : 15;
};
struct checked_place {
  const char* file;
  uint32_t line, column;
  const struct checked_type *type, *new_type;
};

static void note_misstep(uintptr_t code, uint32_t kind) {
  if (!in_harness) return;
  const int32_t address = relative(code - 1);
  uint32_t* count = &work->record.misstep_count;
  for (uint32_t i = *count; i-- > 0;)
    if (work->missteps[i].address == address) return;
  /* Wraps are common, and must leave room for the rest. */
  if (*count < PROBE_MOST_MISSTEPS - (kind >= PROBE_WRAP ? 4 : 0))
    work->missteps[(*count)++] = (struct probe_misstep){address, kind};
}

#define ON_CHECK(name, kind)                                          \
  void __wrap___ubsan_handle_##name(const struct checked_place* at) { \
    (void)at;                                                         \
    note_misstep(CALLER, kind);                                       \
  }
#define OVERFLOW (at->type->is_signed ? PROBE_ARITHMETIC : PROBE_WRAP)
ON_CHECK(add_overflow, OVERFLOW)
ON_CHECK(sub_overflow, OVERFLOW)
ON_CHECK(mul_overflow, OVERFLOW)
ON_CHECK(negate_overflow, OVERFLOW)
ON_CHECK(divrem_overflow, PROBE_ARITHMETIC)
ON_CHECK(shift_out_of_bounds, PROBE_ARITHMETIC)
ON_CHECK(float_cast_overflow, PROBE_ARITHMETIC)
ON_CHECK(out_of_bounds, PROBE_BOUNDS)
ON_CHECK(implicit_conversion,
         at->type->log_bits == 3 && at->new_type->log_bits == 3 && at->new_type->is_signed
             ? PROBE_BYTE_SIGN
             : PROBE_WRAP)

/* See spans.h. */
void crs_probe_span(size_t room, size_t size) {
  if (size > room) note_misstep(CALLER, PROBE_BOUNDS);
}

static void check_format(uintptr_t code, const char* format, va_list given) {
  int types[MOST_ARGUMENTS];
  const size_t count = in_harness ? parse_printf_format(format, MOST_ARGUMENTS, types) : 0;
  va_list arguments;
  va_copy(arguments, given);
  for (size_t i = 0; i < count && i < MOST_ARGUMENTS; i++) {
    if (types[i] == (PA_DOUBLE | PA_FLAG_LONG_DOUBLE))
      va_arg(arguments, long double);
    else if (types[i] == PA_DOUBLE)
      va_arg(arguments, double);
    else if (!va_arg(arguments, void*) && types[i] == PA_STRING)
      note_misstep(code, PROBE_NULL_STRING);
  }
  va_end(arguments);
}

#define UNPACK(...) __VA_ARGS__
#define ON_FORMAT(name, parameters, leading)                                    \
  int __real_v##name(UNPACK parameters const char* format, va_list arguments);  \
  int __wrap_v##name(UNPACK parameters const char* format, va_list arguments) { \
    check_format(CALLER, format, arguments);                                    \
    return __real_v##name(UNPACK leading format, arguments);                    \
  }                                                                             \
  int __wrap_##name(UNPACK parameters const char* format, ...) {                \
    va_list arguments;                                                          \
    va_start(arguments, format);                                                \
    check_format(CALLER, format, arguments);                                    \
    const int count = __real_v##name(UNPACK leading format, arguments);         \
    va_end(arguments);                                                          \
    return count;                                                               \
  }
ON_FORMAT(printf, (), ())
ON_FORMAT(fprintf, (FILE * to, ), (to, ))
ON_FORMAT(sprintf, (char* to, ), (to, ))
ON_FORMAT(snprintf, (char* to, size_t room, ), (to, room, ))
