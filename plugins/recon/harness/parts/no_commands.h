// The program can run shell commands, which an input must not. Each attempt fails.
int refuse_system(void) __asm__("system");
void* refuse_popen(void) __asm__("popen");
int refuse_system(void) { return -1; }
void* refuse_popen(void) { return NULL; }
