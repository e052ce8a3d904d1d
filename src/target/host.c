// This machine: its features from the CPU, its caches and cores from the operating system.
#include "support/context.h"
#include "support/openmp.h"
#include "support/text.h"
#include "target/cpus.h"

typedef struct {
  const char *name;
  bool is_present;
} Extension;

static const char *with_extensions(Arena *a, const ft_target *t, const Extension *all, int count) {
  const char *features = t->features;
  for (int i = 0; i < count; i++)
    if (all[i].is_present && !target_has(t, all[i].name))
      features = format(a, "%s %s", features, all[i].name);
  return features;
}

#if defined(__x86_64__)
#include <cpuid.h>

// The builtin also checks that the operating system saves the registers.
#define HAS(feature) __builtin_cpu_supports(feature)

enum { EAX, EBX, ECX, EDX };

static bool has_bit(unsigned leaf, unsigned subleaf, int reg, unsigned bit) {
  unsigned r[4];
  return __get_cpuid_count(leaf, subleaf, &r[EAX], &r[EBX], &r[ECX], &r[EDX]) && r[reg] & bit;
}

static const char *host_family(void) {
  __builtin_cpu_init();
  if (!has_bit(1, 0, ECX, bit_F16C)) // every later family has it
    return HAS("avx") ? "sandybridge" : HAS("sse4.2") ? "x86-64-v2" : "x86-64";
  if (HAS("avx512f") && HAS("avx512vl") && HAS("avx512bw") && HAS("avx512dq"))
    return "x86-64-v4";
  if (HAS("avx2") && HAS("fma"))
    return "x86-64-v3";
  if (HAS("avx"))
    return HAS("fma") ? "bdver2" : "ivybridge";
  return HAS("sse4.2") ? "x86-64-v2" : "x86-64";
}

static const char *host_features(Arena *a, const ft_target *t) {
  Extension all[] = {{"avxvnni", target_has(t, "avx2") && has_bit(7, 1, EAX, bit_AVXVNNI)},
                     {"avx512vnni", target_has(t, "avx512") && has_bit(7, 0, ECX, bit_AVX512VNNI)},
                     {"avx512bf16", target_has(t, "avx512") && has_bit(7, 1, EAX, bit_AVX512BF16)}};
  return with_extensions(a, t, all, COUNT_OF(all));
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

static const char *host_features(Arena *a, const ft_target *t) {
  Extension all[] = {{"dotprod", getauxval(AT_HWCAP) & HWCAP_ASIMDDP},
                     {"i8mm", getauxval(AT_HWCAP2) & HWCAP2_I8MM},
                     {"bf16", getauxval(AT_HWCAP2) & HWCAP2_BF16}};
  return with_extensions(a, t, all, COUNT_OF(all));
}

static const char *host_family(void) {
  return "generic";
}
#else
#error "Finetile runs on x86-64 and AArch64"
#endif

static void *describe_host(Arena *a) {
  ft_target *t = NEW(a, ft_target);
  *t = target_of_family(cpu_family_of(host_family()), "native");
  t->features = host_features(a, t);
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
