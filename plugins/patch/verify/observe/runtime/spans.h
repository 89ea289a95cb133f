/* Stands before every source of a probe build. A copy that runs from one member of a struct into
 * the next stays inside its block, where AddressSanitizer sees nothing. These overloads are
 * preferred to the C library's functions, and are told the size of the member. */
#ifndef __ASSEMBLER__
#ifdef __cplusplus
extern "C" void crs_probe_span(__SIZE_TYPE__ room, __SIZE_TYPE__ size) __attribute__((weak));
#else
void crs_probe_span(__SIZE_TYPE__ room, __SIZE_TYPE__ size) __attribute__((weak));
#endif

#define CRS_SPAN static __inline__ __attribute__((overloadable, always_inline, nodebug))
#define CRS_SIZED const __attribute__((pass_object_size(1)))
#define CRS_CHECK(object, size) crs_probe_span(__builtin_object_size(object, 1), size)

CRS_SPAN void* memcpy(void* CRS_SIZED to, const void* CRS_SIZED from, __SIZE_TYPE__ size) {
  CRS_CHECK(to, size), CRS_CHECK(from, size);
  return __builtin_memcpy(to, from, size);
}

CRS_SPAN void* memmove(void* CRS_SIZED to, const void* CRS_SIZED from, __SIZE_TYPE__ size) {
  CRS_CHECK(to, size), CRS_CHECK(from, size);
  return __builtin_memmove(to, from, size);
}

CRS_SPAN char* strcpy(char* CRS_SIZED to, const char* from) {
  CRS_CHECK(to, __builtin_strlen(from) + 1);
  return __builtin_strcpy(to, from);
}

CRS_SPAN char* strncpy(char* CRS_SIZED to, const char* from, __SIZE_TYPE__ size) {
  CRS_CHECK(to, size);
  return __builtin_strncpy(to, from, size);
}

#undef CRS_SPAN
#undef CRS_SIZED
#undef CRS_CHECK
#endif
