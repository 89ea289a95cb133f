/* Stands before every source of a harness that checks members. A copy that runs from one member of
 * a struct into the next stays inside its block, where AddressSanitizer sees nothing. These
 * overloads are preferred to the C library's functions, and are told the size of the member. */
#define CRS_COPY static __inline__ __attribute__((overloadable, always_inline, nodebug))
#define CRS_SIZED const __attribute__((pass_object_size(1)))

/* Indexes the member as the array that it is, which -fsanitize=array-bounds reports. A constant
 * size is left alone: that is how several members are copied at once on purpose. */
#define CRS_CHECK(to, size)                                               \
  const __SIZE_TYPE__ room = __builtin_object_size(to, 1), needed = size; \
  if (!__builtin_constant_p(needed) && room > 0 && needed > room)         \
  (*(volatile char(*)[room])to)[needed - 1] = 0

CRS_COPY void* memcpy(void* CRS_SIZED to, const void* from, __SIZE_TYPE__ size) {
  CRS_CHECK(to, size);
  return __builtin_memcpy(to, from, size);
}

CRS_COPY void* memmove(void* CRS_SIZED to, const void* from, __SIZE_TYPE__ size) {
  CRS_CHECK(to, size);
  return __builtin_memmove(to, from, size);
}

CRS_COPY char* strcpy(char* CRS_SIZED to, const char* from) {
  CRS_CHECK(to, __builtin_strlen(from) + 1);
  return __builtin_strcpy(to, from);
}

CRS_COPY char* strncpy(char* CRS_SIZED to, const char* from, __SIZE_TYPE__ size) {
  CRS_CHECK(to, size);
  return __builtin_strncpy(to, from, size);
}

CRS_COPY char* strcat(char* CRS_SIZED to, const char* from) {
  CRS_CHECK(to, __builtin_strlen(to) + __builtin_strlen(from) + 1);
  return __builtin_strcat(to, from);
}

#undef CRS_COPY
#undef CRS_SIZED
#undef CRS_CHECK
