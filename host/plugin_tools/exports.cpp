#include "plugin_tools/exports.hpp"

#include <elf.h>

#include <crs/task.hpp>
#include <cstring>

namespace crs::host {
namespace {

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    throw Error("the file is cut short or damaged. Build it again.");
  return bytes.substr(offset, size);
}

template <class T>
T entry_of(std::string_view table, uint64_t index) {
  T entry;
  std::memcpy(&entry, slice(table, index * sizeof entry, sizeof entry).data(), sizeof entry);
  return entry;
}

std::vector<std::string> defined_in(std::string_view symbols, std::string_view names) {
  std::vector<std::string> defined;
  for (uint64_t i = 0; i < symbols.size() / sizeof(Elf64_Sym); ++i) {
    const auto symbol = entry_of<Elf64_Sym>(symbols, i);
    if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) continue;
    const std::string_view rest = slice(names, symbol.st_name, names.size() - symbol.st_name);
    defined.emplace_back(rest.substr(0, rest.find('\0')));
  }
  return defined;
}

}  // namespace

std::vector<std::string> exported_symbols(const fs::path& file) {
  const std::string bytes = read_file(file);
  if (!bytes.starts_with(ELFMAG))
    throw Error("it is not a shared object. Give the built .so file.");
  const auto header = entry_of<Elf64_Ehdr>(bytes, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_type != ET_DYN)
    throw Error("it is not a 64-bit shared object. Link it with -shared.");
  const auto sections = slice(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (uint64_t i = 0; i < header.e_shnum; ++i) {
    const auto symbols = entry_of<Elf64_Shdr>(sections, i);
    if (symbols.sh_type != SHT_DYNSYM) continue;
    const auto names = entry_of<Elf64_Shdr>(sections, symbols.sh_link);
    return defined_in(slice(bytes, symbols.sh_offset, symbols.sh_size),
                      slice(bytes, names.sh_offset, names.sh_size));
  }
  return {};
}

}  // namespace crs::host
