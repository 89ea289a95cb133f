// POOL_FUNCTION hands out pieces of one large block, so the sanitizer cannot see where a piece
// ends. It still runs, but its callers get a block of their own in place of each piece.
#include <elf.h>
#include <sanitizer/allocator_interface.h>
#include <sys/mman.h>

typedef void* pool_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t);
static pool_function* real_pool;
static void* pieces[1 << 16];
static size_t piece_count;

static void* take_piece(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d) {
  const uintptr_t arguments[] = {a, b, c, d};
  const size_t size = (uint32_t)arguments[POOL_SIZE_ARGUMENT];
  void* piece = real_pool(a, b, c, d);
  if (!piece || size == 0 || size > 1 << 20 || piece_count == sizeof pieces / sizeof *pieces ||
      (__sanitizer_get_ownership(piece) && __sanitizer_get_allocated_size(piece) == size))
    return piece;
  return pieces[piece_count++] = memcpy(malloc(size), piece, size);
}

// The function may be static, and then only the program's own symbol table has its address.
static char* find_pool_function(void) {
  extern const char program_start[] __asm__("__ehdr_start");
  FILE* program = fopen("/proc/self/exe", "rb");
  if (!program || fseek(program, 0, SEEK_END) != 0) return NULL;
  const char* file = (char*)mmap(NULL, ftell(program), PROT_READ, MAP_PRIVATE, fileno(program), 0);
  fclose(program);
  const Elf64_Ehdr* header = (const Elf64_Ehdr*)file;
  const Elf64_Shdr* sections = (const Elf64_Shdr*)(file + header->e_shoff);
  for (const Elf64_Shdr* table = sections; table < sections + header->e_shnum; table++) {
    if (table->sh_type != SHT_SYMTAB) continue;
    const Elf64_Sym* symbols = (const Elf64_Sym*)(file + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
      if (!strcmp(file + sections[table->sh_link].sh_offset + symbols[i].st_name, POOL_FUNCTION))
        return (char*)(header->e_type == ET_DYN ? program_start : NULL) + symbols[i].st_value;
  }
  return NULL;
}

// Writes a jump over the no-ops that -fpatchable-function-entry=16 left at the function's start.
__attribute__((constructor, no_sanitize("address"))) static void divert_pool(void) {
#ifdef __x86_64__
  char* start = find_pool_function();
  if (!start) return;
  char* page = start - (uintptr_t)start % 4096;
  if (mprotect(page, start + 16 - page, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return;
  pool_function* const diversion = take_piece;
  memcpy(start, "\x48\xb8........\xff\xe0", 12);  // mov rax, ...; jmp rax
  memcpy(start + 2, &diversion, 8);
  real_pool = (pool_function*)(start + 16);
#endif
}

#ifdef __cplusplus
extern "C"
#endif
    int
    LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  while (piece_count > 0) free(pieces[--piece_count]);
  return plain_harness(data, size);
}
