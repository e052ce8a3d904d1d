// The dynamic loader knows only exported symbols. The others are read from the files' ELF tables.
#include "support/symbols.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// libm has functions named `y0` and `gamma`, so the name alone shows nothing.
void *find_exported_variable(const char *name, size_t size) {
  void *address = dlsym(RTLD_DEFAULT, name), *entry = NULL;
  Dl_info info;
  if (!address || !dladdr1(address, &info, &entry, RTLD_DL_SYMENT) || !entry)
    return NULL;
  const Elf64_Sym *symbol = entry;
  return ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_size == size ? address : NULL;
}

typedef struct {
  const char *name, *source;
  size_t size;
  bool is_static;
  void *found;
} Search;

static const char *last_component(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

// The symbol of a file comes before those of its static variables. Returns 0 if there is none.
static uint64_t search_table(const Search *search, const Elf64_Sym *symbols, size_t count,
                             const char *names, size_t names_size) {
  bool has_source = false, is_in_source = false;
  for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
    const char *name = symbol->st_name < names_size ? names + symbol->st_name : "";
    int type = ELF64_ST_TYPE(symbol->st_info);
    if (type == STT_FILE)
      has_source |= is_in_source = !strcmp(last_component(name), search->source);
    bool is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
    if (type == STT_OBJECT && symbol->st_size == search->size && !strcmp(name, search->name) &&
        (search->is_static ? is_local && is_in_source : has_source))
      return symbol->st_value;
  }
  return 0;
}

static bool lies_within(uint64_t offset, uint64_t size, size_t whole) {
  return offset <= whole && size <= whole - offset;
}

static uint64_t search_file(const Search *search, const char *bytes, size_t size) {
  const Elf64_Ehdr *header = (const void *)bytes;
  if (size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      !lies_within(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), size))
    return 0;
  const Elf64_Shdr *sections = (const void *)(bytes + header->e_shoff);
  for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
    if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum)
      continue;
    const Elf64_Shdr *names = &sections[table->sh_link];
    if (lies_within(table->sh_offset, table->sh_size, size) && names->sh_size &&
        lies_within(names->sh_offset, names->sh_size, size) &&
        !bytes[names->sh_offset + names->sh_size - 1])
      return search_table(search, (const void *)(bytes + table->sh_offset),
                          table->sh_size / sizeof(Elf64_Sym), bytes + names->sh_offset,
                          names->sh_size);
  }
  return 0;
}

static int search_module(struct dl_phdr_info *module, size_t info_size, void *data) {
  (void)info_size;
  Search *search = data;
  int file = open(*module->dlpi_name ? module->dlpi_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return 0;
  struct stat facts;
  void *bytes =
      fstat(file, &facts) ? MAP_FAILED : mmap(NULL, facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (bytes == MAP_FAILED)
    return 0;
  uint64_t offset = search_file(search, bytes, facts.st_size);
  munmap(bytes, facts.st_size);
  search->found = offset ? (void *)(module->dlpi_addr + offset) : NULL;
  return offset != 0;
}

void *find_compiled_variable(const char *name, size_t size, const char *source, bool is_static) {
  Search search = {name, last_component(source), size, is_static};
  dl_iterate_phdr(search_module, &search);
  return search.found;
}
