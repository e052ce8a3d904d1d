// This machine: its features from the CPU, its caches and cores from the operating system.
#include "support/context.h"
#include "target/cpus.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)
// The builtin also checks that the operating system saves the registers.
#define HAS(feature) __builtin_cpu_supports(feature)

static const char *host_family(void) {
  __builtin_cpu_init();
  if (HAS("avx512f") && HAS("avx512vl") && HAS("avx512bw") && HAS("avx512dq"))
    return "x86-64-v4";
  if (HAS("avx2") && HAS("fma"))
    return "x86-64-v3";
  if (HAS("avx"))
    return HAS("fma") ? "bdver2" : "sandybridge";
  return HAS("sse4.2") ? "x86-64-v2" : "x86-64";
}
#elif defined(__aarch64__)
static const char *host_family(void) {
  return "generic";
}
#else
#error "Finetile runs on x86-64 and AArch64"
#endif

// The first line of a file that describes one of the first CPU's caches.
static bool read_cache_fact(int cache, const char *name, char line[static 32]) {
  char path[96];
  snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/%s", cache, name);
  FILE *file = fopen(path, "re");
  if (!file)
    return false;
  bool found = fgets(line, 32, file);
  fclose(file);
  return found;
}

// Where the system does not say, the family's typical sizes stay.
static void find_caches(ft_target *t) {
  int64_t *sizes[] = {&t->l1_bytes, &t->l2_bytes, &t->l3_bytes};
  char line[32];
  for (int cache = 0; read_cache_fact(cache, "level", line); cache++) {
    long level = strtol(line, NULL, 10);
    if (level < 1 || level > 3 || !read_cache_fact(cache, "type", line) || line[0] == 'I')
      continue;
    long kib = read_cache_fact(cache, "size", line) ? strtol(line, NULL, 10) : 0;
    if (kib > 0)
      *sizes[level - 1] = (int64_t)kib << 10;
    if (level == 1 && read_cache_fact(cache, "coherency_line_size", line) &&
        strtol(line, NULL, 10) > 0)
      t->cache_line = strtol(line, NULL, 10);
  }
}

// This thread's affinity would not tell: under OMP_PROC_BIND it is bound to one core.
int omp_get_num_procs(void);

static void *describe_host(Arena *a) {
  ft_target *t = NEW(a, ft_target);
  *t = target_of_family(cpu_family_of(host_family()), "native");
  find_caches(t);
  t->cores = omp_get_num_procs();
  return t;
}

Target *target_host(ft_context *ctx) {
  return context_state(ctx, describe_host);
}

const ft_target *ft_target_host(ft_context *ctx) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  return target_host(ctx);
}
