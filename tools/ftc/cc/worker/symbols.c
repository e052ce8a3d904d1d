// An object must link with the project's own link line, which a compiler never sees. So a kernel
// may need only what that line is sure to have: the C library, and the libraries that the source's
// own code needs.
#include "worker.h"

#include <dlfcn.h>
#include <elf.h>
#include <signal.h>
#include <string.h>

// The objects are our own and the compiler's, for 64-bit little-endian machines.
Words undefined_symbols(const char *object) {
  Words names = {0};
  size_t size;
  const char *bytes = read_whole(object, &size);
  const Elf64_Ehdr *header = (const void *)bytes;
  if (!bytes || size < sizeof *header || memcmp(bytes, ELFMAG, SELFMAG) != 0)
    return names;
  const Elf64_Shdr *sections = (const void *)(bytes + header->e_shoff);
  for (size_t i = 0, count = header->e_shnum ? header->e_shnum : sections->sh_size; i < count;
       i++) {
    if (sections[i].sh_type != SHT_SYMTAB)
      continue;
    const Elf64_Sym *symbols = (const void *)(bytes + sections[i].sh_offset);
    const char *strings = bytes + sections[sections[i].sh_link].sh_offset;
    for (size_t k = 0; k < sections[i].sh_size / sizeof *symbols; k++)
      if (symbols[k].st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbols[k].st_info) == STB_GLOBAL)
        add_word(&names, strings + symbols[k].st_name);
  }
  return names;
}

static bool is_in(const char *library, const char *name) {
  void *handle = dlopen(library, RTLD_LAZY);
  return handle && dlsym(handle, name);
}

static bool is_in_libc(const char *name) {
  return matches(name, "pthread_atfork _GLOBAL_OFFSET_TABLE_") || is_in("libc.so.6", name);
}

static bool is_maths(const char *name) {
  return matches(name, "_ZGV*") || (!is_in_libc(name) && is_in("libm.so.6", name));
}

bool is_openmp_symbol(const char *name) {
  return matches(name, "omp_* GOMP_* __kmpc_*");
}

static bool can_forward(const char *name) {
  return matches(name,
                 "GOMP_parallel GOMP_atomic_start GOMP_atomic_end GOMP_barrier "
                 "omp_init_lock omp_destroy_lock omp_set_lock omp_unset_lock "
                 "omp_get_max_threads omp_get_num_threads omp_get_thread_num omp_in_parallel");
}

// `-lm` brings the vector functions along. A shared library may do without it, though, and count on
// the program to have loaded only the scalar ones.
const char *missing_symbol(SourcePlan *plan, Words needed, Words own) {
  bool links_maths = *last_match(plan->build->command.words, "-lm"), has_maths = links_maths;
  for (int i = 0; i < own.count; i++)
    has_maths |= is_maths(own.at[i]);
  bool has_vectors =
      links_maths || *last_match(own, "_ZGV*") || (has_maths && !plan->toolchain->is_for_library);
  for (int i = 0; i < needed.count; i++) {
    const char *name = needed.at[i];
    bool is_there = matches(name, "_ZGV*") ? has_vectors
                    : is_maths(name)       ? has_maths
                                           : is_in_libc(name) || can_forward(name);
    if (!is_there && !*last_match(own, name))
      return name;
  }
  return NULL;
}

// The program's own runtime is used if it has one, and else GCC's. Without either, as in a static
// program, the kernel's one thread runs it all.
static const char finder[] =
    "extern void *dlsym(void *, const char *) __attribute__((__weak__));\n"
    "static void *__ft_find(void **known, const char *name) {\n"
    "  void *found = __atomic_load_n(known, 0), *library = 0;\n"
    "  if (!found) {\n"
    "    void *(*load)(const char *, int) = dlsym ? dlsym(0, \"dlopen\") : 0;\n"
    "    if (load && (dlsym(0, \"GOMP_parallel\") || (library = load(\"libgomp.so.1\", 2))))\n"
    "      found = dlsym(library, name);\n"
    "    __atomic_store_n(known, found ? found : (found = (void *)known), 0);\n"
    "  }\n"
    "  return found == (void *)known ? 0 : found;\n"
    "}\n";

// The program does not know of these threads. So they take none of its signals, but for faults and
// profiling, and they follow the caller's modes of floating point, such as flushing to zero.
static const char quiet_worker[] =
    "extern unsigned long __ft_self(void) __asm__(\"pthread_self\");\n"
    "extern int __ft_mask(int, const void *, void *) __asm__(\"sigprocmask\");\n"
    "struct __ft_job { void (*start)(void *), *data; unsigned long caller, modes; };\n"
    "static void __ft_work(void *given) {\n"
    "  struct __ft_job *job = given;\n"
    "  unsigned long signals[16] = {%#lxul}, own = __ft_modes();\n"
    "  if (__ft_self() == job->caller) { job->start(job->data); return; }\n"
    "  __ft_mask(%d, signals, 0);\n"
    "  __ft_set_modes(job->modes);\n"
    "  job->start(job->data);\n"
    "  __ft_set_modes(own);\n"
    "}\n";

static const char *worker_code(const char *triple) {
  static const char modes[] =
      "static unsigned long __ft_modes(void) {\n"
      "  unsigned long m = 0; __asm__ __volatile__(%s); return m;\n}\n"
      "static void __ft_set_modes(unsigned long m) { __asm__ __volatile__(%s); }\n";
  unsigned long blocked = ~0UL;
  const int kept[] = {SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV, SIGPROF};
  for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
    blocked &= ~(1UL << (kept[i] - 1));
  bool is_x86 = matches(triple, "x86_64*");
  return formatted(
      "%s%s",
      formatted(modes, is_x86 ? "\"stmxcsr %0\" : \"+m\"(m)" : "\"mrs %0, fpcr\" : \"=r\"(m)",
                is_x86 ? "\"ldmxcsr %0\" : : \"m\"(m)" : "\"msr fpcr, %0\" : : \"r\"(m)"),
      formatted(quiet_worker, blocked, SIG_BLOCK));
}

const char *openmp_forwarders(Words names, const char *triple) {
  const char *text = formatted("%s%s", finder, worker_code(triple));
  for (int i = 0; i < names.count; i++) {
    const char *name = names.at[i], *parameters = "void", *arguments = "";
    bool starts_team = !strcmp(name, "GOMP_parallel"), takes_lock = strstr(name, "_lock");
    const char *result = matches(name, "omp_*") && !takes_lock ? "int" : "void";
    if (starts_team) {
      parameters = "void (*start)(void *), void *data, unsigned n, unsigned flags";
      arguments = "__ft_work, &(struct __ft_job){start, data, __ft_self(), __ft_modes()}, n, flags";
    } else if (takes_lock) {
      parameters = "void *lock";
      arguments = "lock";
    }
    const char *alone = starts_team               ? "start(data)"
                        : *result == 'v'          ? "(void)0"
                        : strstr(name, "threads") ? "1"
                                                  : "0";
    text =
        formatted("%s%s __ft_%s(%s) __asm__(\"%s\") __attribute__((__visibility__(\"hidden\")));\n"
                  "%s __ft_%s(%s) {\n"
                  "  static void *known;\n"
                  "  %s (*real)(%s) = __ft_find(&known, \"%s\");\n"
                  "  return real ? real(%s) : %s;\n"
                  "}\n",
                  text, result, name, parameters, name, result, name, parameters, result,
                  parameters, name, arguments, alone);
  }
  return text;
}
