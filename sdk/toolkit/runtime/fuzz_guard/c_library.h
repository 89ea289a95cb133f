/* Checks the C library's common functions before they touch memory, under AddressSanitizer.
 *
 * The sanitizer's own report of such a fault cannot be abandoned, so a bad write would cost a new
 * process each time. crs passes --wrap to the linker for each __wrap_ in this file. */
#pragma once

#include <limits.h>
#include <stdarg.h>

#include "faults.h"

void* __asan_region_is_poisoned(const void* start, size_t size);
void* __asan_get_report_bp(void);
int __asan_get_report_access_type(void);
void* __real___asan_memcpy(void* to, const void* from, size_t size);
void* __real___asan_memmove(void* to, const void* from, size_t size);
void* __real___asan_memset(void* to, int byte, size_t size);
size_t __real_strlen(const char* text);
char* __real_strcpy(char* to, const char* from);
char* __real_strncpy(char* to, const char* from, size_t size);
char* __real_strcat(char* to, const char* from);
char* __real_strncat(char* to, const char* from, size_t most);
int __real_vsnprintf(char* to, size_t most, const char* format, va_list arguments);
size_t __real_fread(void* to, size_t size, size_t count, FILE* file);
ssize_t __real_read(int file, void* to, size_t size);

static void* (*plain_memmove)(void*, const void*, size_t);
static void* (*plain_memset)(void*, int, size_t);
static size_t (*plain_strnlen)(const char*, size_t);

static void find_plain_functions(void) {
  plain_memmove = dlsym(RTLD_NEXT, "memmove");
  plain_memset = dlsym(RTLD_NEXT, "memset");
  plain_strnlen = dlsym(RTLD_NEXT, "strnlen");
}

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

static size_t length_of(const char* text) { return plain_strnlen(text, PTRDIFF_MAX); }

size_t __wrap_strlen(const char* text) {
  if (!in_harness) return __real_strlen(text);
  const size_t length = length_of(text);
  if (is_bad(text, length + 1)) abandon(FRAME);
  return length;
}

char* __wrap_strcpy(char* to, const char* from) {
  if (in_harness && is_bad(to, length_of(from) + 1)) abandon(FRAME);
  __attribute__((musttail)) return __real_strcpy(to, from);
}

char* __wrap_strncpy(char* to, const char* from, size_t size) {
  if (in_harness && is_bad(to, size)) abandon(FRAME);
  __attribute__((musttail)) return __real_strncpy(to, from, size);
}

char* __wrap_strcat(char* to, const char* from) {
  if (in_harness && is_bad(to, length_of(to) + length_of(from) + 1)) abandon(FRAME);
  __attribute__((musttail)) return __real_strcat(to, from);
}

char* __wrap_strncat(char* to, const char* from, size_t most) {
  if (in_harness && is_bad(to, length_of(to) + plain_strnlen(from, most) + 1)) abandon(FRAME);
  __attribute__((musttail)) return __real_strncat(to, from, most);
}

/* Most results are short, and formatting one twice would double the cost. */
static int print_checked(char* to, size_t most, const char* format, va_list arguments,
                         const uintptr_t* frame) {
  if (!in_harness || most == 0) return __real_vsnprintf(to, most, format, arguments);
  char text[256];
  va_list copy;
  va_copy(copy, arguments);
  const int length = __real_vsnprintf(text, sizeof text, format, copy);
  va_end(copy);
  if (length < 0) return length;
  const size_t size = (size_t)length < most ? (size_t)length + 1 : most;
  if (is_bad(to, size)) abandon(frame);
  if (size > sizeof text) return __real_vsnprintf(to, size, format, arguments);
  plain_memmove(to, text, size - 1);
  to[size - 1] = 0;
  return length;
}

int __wrap_vsprintf(char* to, const char* format, va_list arguments) {
  return print_checked(to, INT_MAX, format, arguments, FRAME);
}

int __wrap_vsnprintf(char* to, size_t most, const char* format, va_list arguments) {
  return print_checked(to, most, format, arguments, FRAME);
}

int __wrap_sprintf(char* to, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = print_checked(to, INT_MAX, format, arguments, FRAME);
  va_end(arguments);
  return length;
}

int __wrap_snprintf(char* to, size_t most, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = print_checked(to, most, format, arguments, FRAME);
  va_end(arguments);
  return length;
}

/* Asking for too much is a fault only when the file has that much. So a read gets the room that
 * there is, and fails if it fills that and a byte is left. */
static size_t room_at(void* to, size_t wanted) {
  enum { FARTHEST = 1 << 26 };
  const char* end = __asan_region_is_poisoned(to, wanted < FARTHEST ? wanted : FARTHEST);
  return end && end >= (char*)to ? (size_t)(end - (char*)to) : wanted;
}

size_t __wrap_fread(void* to, size_t size, size_t count, FILE* file) {
  const size_t room = in_harness ? room_at(to, size * count) : size * count;
  if (room >= size * count) __attribute__
    ((musttail)) return __real_fread(to, size, count, file);
  const size_t got = __real_fread(to, 1, room, file);
  if (got == room && getc(file) != EOF) abandon(FRAME);
  return got / size;
}

ssize_t __wrap_read(int file, void* to, size_t size) {
  const size_t room = in_harness ? room_at(to, size) : size;
  if (room >= size) __attribute__
    ((musttail)) return __real_read(file, to, size);
  static char next;
  const ssize_t got = __real_read(file, to, room);
  if (got == (ssize_t)room && __real_read(file, &next, 1) == 1) abandon(FRAME);
  return got;
}

/* An error in strcmp, free or the like. The sanitizer holds locks here, so there is no leaving,
 * but it lets the execution go on. That does no harm unless the call is about to write. */
void __asan_on_error(void) {
  if (!counts) return;
  const uintptr_t* frame = __asan_get_report_bp();
  if (!frame) frame = FRAME;
  note_crash(site_at(frame[1], (const uintptr_t*)frame[0]));
  if (__asan_get_report_access_type() == 1 || has_crashed > 16) end_process();
}
