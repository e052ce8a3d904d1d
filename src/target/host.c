// This machine: its features from the CPU, its caches and cores from the operating system.
#include "support/context.h"
#include "support/openmp.h"
#include "target/cpus.h"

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

static void *describe_host(Arena *a) {
  ft_target *t = NEW(a, ft_target);
  *t = target_of_family(cpu_family_of(host_family()), "native");
  target_read_system(t, "", openmp_cpu_count());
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
