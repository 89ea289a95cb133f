// The code under test may end the process. Here that ends only the one input.
static jmp_buf after_exit;
static char* harness_frame;

void exit(int status) {
  // The fuzzer's own exit comes from further up the stack.
  if ((char*)__builtin_frame_address(0) < harness_frame) longjmp(after_exit, 1);
  ((void (*)(int))dlsym(RTLD_NEXT, "exit"))(status);
  abort();
}

// The C library's own calls of exit do not come here, so the functions that make them must.
__attribute__((weak)) void end_by_err(int status) __asm__("err");
__attribute__((weak)) void end_by_errx(int status) __asm__("errx");
__attribute__((weak)) void end_quickly(int status) __asm__("quick_exit");
void end_by_err(int status) { exit(status); }
void end_by_errx(int status) { exit(status); }
void end_quickly(int status) { exit(status); }

static int run_to_exit(int (*run)(const uint8_t*, size_t), const uint8_t* data, size_t size) {
  const int first_free = open("/dev/null", O_RDONLY);
  close(first_free);
  harness_frame = (char*)__builtin_frame_address(0);
  if (!setjmp(after_exit)) run(data, size);
  harness_frame = NULL;
  // Such code counts on the end of the process to close what it opened.
  for (int descriptor = first_free; close(descriptor) == 0;) descriptor++;
  return 0;
}
